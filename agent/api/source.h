#pragma once

#include <memory>
#include <string>

#include <vector>
#include "api/vault_spec.h"
#include "base/error.h"
#include "base/secret_bytes.h"

namespace kvsync::api {

// The only addresses that credentials and tokens are ever sent to.
struct Cloud {
  std::string name;
  std::string vault_suffix;    // "vault.azure.net"
  std::string authority;       // "https://login.microsoftonline.com", with no final slash
  std::string vault_resource;  // what vault tokens are for: "https://vault.azure.net"
  // What service-account tokens are for, such as "api://AzureADTokenExchange". The first is the cloud's own.
  std::vector<std::string> token_audiences;
  std::string queue_suffix;  // "queue.core.windows.net"; empty if the cloud has no event queues
};

// Who signs in, with all that it takes.
struct Identity {
  // Adds the facts that say who failed.
  Error Blame(const Error& error) const {
    return error.With("identity", description).With("client", public_client_id);
  }

  const identity::Credential* credential = nullptr;
  std::shared_ptr<const Cloud> cloud;
  std::string tenant_id;
  std::string client_id;
  Reference service_account;
  SecretBytes secret;    // a client secret, a certificate with its key, or the token that NMI gave
  SecretBytes password;  // of the certificate
  std::vector<std::string> audiences;  // that the account's token may be for; GetToken uses the first
  std::string description;             // for messages
  std::string public_client_id;        // empty if the id came from a Secret, and so must not be shown
  StringMap options;                   // as in Auth
};

// A vault, and the identity that reads it.
struct Source {
  bool operator==(const Source& other) const { return origin == other.origin && proof == other.proof; }

  std::string host;
  std::string origin;  // "https://host", with the port unless it is 443
  Identity identity;
  // Equal only for those who hold the same credential, so caches are keyed by it. It is an unkeyed hash of a
  // secret, and never leaves the process.
  std::string proof;
};

using SourcePtr = std::shared_ptr<const Source>;

}  // namespace kvsync::api
