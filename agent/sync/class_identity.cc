#include "sync/class_identity.h"

#include "api/schema.h"
#include "base/text.h"
#include "identity/credentials.h"
#include "inputs/provider_class/provider_class.h"

namespace kvsync::sync {

std::string FormatPodCredential(const PodCredential& credential) {
  return fmt::format("{}{}{}", credential.account, credential.secret.empty() ? "" : ",", credential.secret);
}

std::optional<PodCredential> ParsePodCredential(std::string_view text) {
  const std::vector<std::string_view> names = Split(text, ',');
  if (names.size() > 2 || !api::IsObjectName(names.front()) || !api::IsObjectName(names.back()))
    return std::nullopt;
  return PodCredential{std::string(names[0]), std::string(names.size() > 1 ? names[1] : "")};
}

Result<api::VaultSpec> AdmitClassVault(api::VaultSpec vault, const ClassIdentity& identity,
                                       const std::string& ns, const plan::Policy& policy) {
  api::Auth& auth = vault.auth;
  const std::string fix =
      fmt::format("annotate the class with {}, naming a service account that has a workload identity",
                  inputs::kAccountAnnotation);
  if (!identity.account.empty()) {
    if (!api::IsObjectName(identity.account)) {
      return InvalidSpec("metadata.annotations.{}: {}", inputs::kAccountAnnotation, api::kObjectNameRule);
    }
    // The id of a node's identity says nothing about the account's.
    auth = {.credential = auth.service_account ? auth.credential : &identity::WorkloadIdentity(),
            .tenant_id = auth.tenant_id,
            .client_id = auth.service_account ? auth.client_id : "",
            .service_account = api::Reference{.name = identity.account}};
  } else if (auth.service_account) {
    auth.service_account->name = identity.pod.account;
  } else if (auth.needs_pod_token) {
    return Fail(Reason::kNotAllowed, Next::kStop,
                "the controller writes secretObjects, and cannot use a pod's identity from NMI; {}", fix);
  } else if (auth.secret_ref) {
    if (!api::IsObjectName(identity.pod.secret)) {
      return Fail(Reason::kCredentialNotFound, Next::kWait,
                  "the class names no identity, and the oldest pod that mounts it has no "
                  "nodePublishSecretRef; add one, or {}",
                  fix);
    }
    auth.secret_ref->name = identity.pod.secret;
  }
  return identity::Admit(std::move(vault), ns, policy);
}

}  // namespace kvsync::sync
