#include "inputs/volume/import.h"

#include "identity/credential.h"
#include "render/keys.h"

namespace kvsync::inputs::importing {
namespace {

// Null if something is missing.
Value ConvertAuth(const Node& origin, const api::Auth& auth, const ClassMount& mount,
                  const ImportOptions& options) {
  const std::string& account =
      mount.service_account.empty() ? options.service_account : mount.service_account;
  const std::string& secret =
      mount.credential_secret.empty() ? options.credential_secret : mount.credential_secret;
  Value fields = Value::Object();
  if (!auth.client_id.empty()) fields.Add("clientId", auth.client_id);
  if (!auth.service_account && !auth.secret_ref && !auth.needs_pod_token) {
    origin.Note(kNeedsNodeIdentity);
    return Value::Object({{auth.credential->name(), fields}});
  }
  fields.Add("tenantId", auth.tenant_id);
  if (auth.service_account && !account.empty()) {
    return Value::Object({{"workloadIdentity", fields.Add("serviceAccountName", origin.Traced(account))}});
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
  static const plan::Policy kPolicy = [] {
    plan::Policy policy;
    for (const api::Cloud& cloud : plan::BuiltInClouds())
      policy.clouds.push_back(std::make_shared<api::Cloud>(cloud));
    return policy;
  }();
  return kPolicy;
}

std::string AddVolumeVault(Document& document, const Node& origin, const std::string& name,
                           const api::VaultSpec& vault, const ClassMount& mount, Context& context) {
  const Value auth = ConvertAuth(origin, vault.auth, mount, context.options);
  if (auth.IsNull()) return name;
  return context.output.AddUnderFreeName(
      document, {.kind = "KeyVault",
                 .name = name,
                 .spec = Value::Object({{"url", "https://" + vault.host}, {"auth", auth}}),
                 .successor = false});
}

Value ObjectFields(const api::Entry& entry) {
  Value fields = Value::Object({{"objectName", entry.object_name}});
  if (!entry.object_version.empty()) fields.Add("objectVersion", entry.object_version);
  return fields;
}

bool CheckFileName(const Node& origin, const std::string& path) {
  const std::string_view fault = render::KeyFault(path);
  if (!fault.empty()) {
    origin.Problem(fmt::format(
        R"(the file "{}" cannot be a key, as it {}; rename it, or mount the volume as it is)", path, fault));
  }
  return fault.empty();
}

}  // namespace kvsync::inputs::importing
