#pragma once

#include <functional>
#include <string>

#include "api/source.h"
#include "http/transport.h"

namespace kvsync::azure {

struct Token {
  SecretBytes bearer;
  Duration lifetime;  // what is left of it
};

class TokenProxy;

// The AZURE_KUBERNETES_* variables, which AKS gives a pod that asks for its identity binding.
struct TokenProxyVariables {
  std::string url;  // with no final slash
  std::string server_name;
  std::string ca_file;
  std::string ca_data;
};

// The standard AZURE_* variables.
struct Environment {
  static Environment OfProcess();

  std::string tenant_id;
  std::string client_id;
  SecretBytes client_secret;
  std::string client_certificate_path;
  SecretBytes client_certificate_password;
  std::string federated_token_file;
  std::string authority_host;  // with no final slash
  std::string metadata_host = "http://169.254.169.254";
  TokenProxyVariables token_proxy;
};

// What credentials have to work with. It outlives them.
struct Context {
  using AccountTokens = std::function<Handle(const api::Reference& account, const std::string& audience,
                                             Callback<SecretBytes>)>;

  Loop& loop;
  http::Transport& transport;
  Environment environment;
  AccountTokens account_tokens;
  Duration request_timeout = std::chrono::seconds(10);
  TokenProxy* token_proxy = nullptr;
};

}  // namespace kvsync::azure
