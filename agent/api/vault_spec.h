#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/label_selector.h"

namespace re2 {
class RE2;
}

namespace kvsync::identity {
class Credential;
}

namespace kvsync::api {

// A service account, or a key of a Secret.
struct Reference {
  std::string ns;  // only a ClusterKeyVault can state one; "*" is that of each resource that uses it
  std::string name;
  std::string key;
};

// A credential as a manifest states it. Whoever signs in with it supplies what the references ask for, and so
// needs to know nothing else about it. A reference with no name means the account or the Secret of a pod's
// volume.
struct Auth {
  // Every reference of an Auth, set or not.
  template <typename Self>
  static auto ReferencesOf(Self& auth) {
    return std::array{&auth.service_account, &auth.secret_ref, &auth.password_ref, &auth.client_id_ref,
                      &auth.tenant_id_ref};
  }

  // The references to keys of Secrets that are set.
  std::vector<Reference> secret_keys() const {
    std::vector<Reference> keys;
    for (const auto* ref : ReferencesOf(*this)) {
      if (*ref && ref != &service_account) keys.push_back(**ref);
    }
    return keys;
  }

  bool IsPerNamespace() const {
    return std::ranges::any_of(ReferencesOf(*this),
                               [](const auto* ref) { return *ref && (*ref)->ns == "*"; });
  }

  const identity::Credential* credential = nullptr;
  std::string tenant_id;
  std::string client_id;
  std::optional<Reference> service_account;
  std::optional<Reference> secret_ref;
  std::optional<Reference> client_id_ref;
  std::optional<Reference> tenant_id_ref;
  std::optional<Reference> password_ref;
  bool needs_pod_token = false;  // from NMI
  StringMap options;             // any other fields of the credential
};

struct AllowRule {
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> selector;
  std::vector<std::string> object_globs;                           // lower case; empty takes all
  std::vector<std::shared_ptr<const re2::RE2>> namespace_regexes;  // unanchored
  bool write = false;
};

// A Storage Queue that Event Grid fills with the vault's events.
struct EventQueue {
  std::string host;  // lower case
  std::string url;   // "https://host/name", with the port unless it is 443
};

// The spec of a KeyVault or a ClusterKeyVault.
struct VaultSpec {
  std::string host;  // lower case
  std::string port;  // empty for 443
  Auth auth;
  std::vector<AllowRule> allow;
  std::optional<EventQueue> queue;
};

}  // namespace kvsync::api
