#include "inputs/volume/import.h"

#include "identity/credential.h"
#include "render/keys.h"

namespace kvsync::inputs::importer {
namespace {

// Null if something is missing.
Value ConvertAuth(const Field& origin, const api::Auth& auth, const PodCredential& pod,
                  const ImportOptions& options) {
  const std::string& account = pod.service_account.empty() ? options.service_account : pod.service_account;
  const std::string& secret =
      pod.credential_secret.empty() ? options.credential_secret : pod.credential_secret;
  Value fields = Value::Object();
  if (!auth.client_id.empty()) fields.Add("clientId", auth.client_id);
  if (!auth.service_account && !auth.secret_ref && !auth.needs_pod_token) {
    origin.Note(kNeedsNodeIdentity);
    return Value::Object({{auth.credential->name(), fields}});
  }
  fields.Add("tenantId", auth.tenant_id);
  if (auth.service_account && !account.empty()) {
    return Value::Object(
        {{auth.credential->name(), fields.Add("serviceAccountName", origin.Traced(account))}});
  }
  if (auth.secret_ref && !secret.empty()) {
    for (const auto& [name, key] : {std::pair{"clientIdRef", "clientid"}, {"secretRef", "clientsecret"}}) {
      fields.Add(name, Value::Object({{"name", origin.Traced(secret)}, {"key", key}}));
    }
    return Value::Object({{"clientSecret", fields}});
  }
  origin.Problem(auth.service_account ? "the KeyVault needs the pods' service account; add "
                                        "their workload to the input, or pass --service-account"
                 : auth.secret_ref    ? "the KeyVault needs the Secret with clientid and "
                                        "clientsecret; add a workload that names it to the "
                                        "input, or pass --credential-secret"
                                      : "a KeyVault cannot use pod identity; write one with "
                                        "workloadIdentity, or mount the volume as it is");
  return {};
}

}  // namespace

const plan::Policy& BuiltInPolicy() {
  static const plan::Policy kPolicy{.clouds = plan::Share(plan::BuiltInClouds())};
  return kPolicy;
}

std::string AddVolumeVault(Document& document, const Field& origin, const std::string& name,
                           const api::VaultSpec& vault, const PodCredential& pod, Context& context) {
  const Value auth = ConvertAuth(origin, vault.auth, pod, context.options);
  if (auth.IsNull()) return name;
  return context.output.AddUnderFreeName(
      document, {.kind = "KeyVault",
                 .name = name,
                 .spec = Value::Object({{"url", "https://" + vault.host}, {"auth", auth}}),
                 .successor = false});
}

bool CheckFileName(const Field& origin, const std::string& path) {
  const std::string_view fault = render::KeyFault(path);
  if (!fault.empty()) {
    origin.Problem(fmt::format(
        R"(the file "{}" cannot be a key, as it {}; rename it, or mount the volume as it is)", path, fault));
  }
  return fault.empty();
}

}  // namespace kvsync::inputs::importer
