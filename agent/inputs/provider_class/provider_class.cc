#include "inputs/provider_class/provider_class.h"

#include "base/text.h"
#include "identity/credentials.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/objects.h"

namespace kvsync::inputs {
namespace {

// A class's parameters, with a pod's attributes laid over them.
class Parameters {
 public:
  Parameters(StringMap own, const StringMap& overrides) : own_(std::move(own)), overrides_(overrides) {}

  Parameter operator[](std::string_view name) const {
    return overrides_.contains(name) ? Lookup(overrides_, "volumeAttributes", name)
                                     : Lookup(own_, "spec.parameters", name);
  }

  Result<> Require(const Parameter& parameter) const { return inputs::Require(parameter, own_); }

 private:
  StringMap own_;
  const StringMap& overrides_;
};

Result<api::Auth> DecodeAuth(const Parameters& parameters) {
  const Result<bool> pod = parameters["usePodIdentity"].AsBool();
  const Result<bool> node = parameters["useVMManagedIdentity"].AsBool();
  const Result<bool> proxy = parameters["useAzureTokenProxy"].AsBool();
  for (const Result<bool>* flag : {&pod, &node, &proxy}) KVSYNC_TRY(*flag);
  if (*proxy) {
    return parameters["useAzureTokenProxy"].Invalid(
        "kvsync does not use AKS identity bindings; remove this, and give the identity a federated "
        "credential for the service account");
  }
  if (*pod && *node)
    return parameters["usePodIdentity"].Invalid("cannot be true together with useVMManagedIdentity");
  if (*pod) return identity::PodIdentityAuth();
  const Result<std::string> client_id = parameters[*node ? "userAssignedIdentityID" : "clientID"].AsId();
  KVSYNC_TRY(client_id);
  if (*node) return api::Auth{.credential = &identity::ManagedIdentity(), .client_id = *client_id};
  if (client_id->empty()) return identity::VolumeSecretAuth();
  return api::Auth{.credential = &identity::WorkloadIdentity(),
                   .client_id = *client_id,
                   .service_account = api::Reference{}};
}

}  // namespace

Result<ProviderClass> DecodeProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                          const plan::Policy& policy) {
  const api::Field provider = provider_class["spec"]["provider"];
  if (provider.text() != "azure") {
    return provider.Invalid(fmt::format(
        R"(kvsync serves the provider azure, not "{}"; mount this class through that provider's own driver)",
        Abbreviate(provider.text(), 100)));
  }
  const Parameters parameters(provider_class["spec"]["parameters"].value().AsMap(), overrides);
  const Parameter name = parameters["keyvaultName"];
  const Parameter tenant = parameters[parameters["tenantID"].text.empty() ? "tenantId" : "tenantID"];
  const Parameter objects = parameters["objects"];
  const api::Field written = provider_class["spec"]["parameters"]["objects"];
  if (objects.text.empty() && !written.value().children().empty()) {
    return written.Invalid(R"(must be text; write "objects: |" above it)");
  }
  for (const Parameter* parameter : {&name, &tenant, &objects}) KVSYNC_TRY(parameters.Require(*parameter));

  const Result<api::Auth> auth = DecodeAuth(parameters);
  Result<api::VaultSpec> vault =
      DecodeVault(name, parameters["cloudName"], tenant, auth.value_or(api::Auth()), policy);
  KVSYNC_TRY(vault);
  KVSYNC_TRY(auth);
  Result<std::vector<Item>> items = DecodeObjects(objects);
  KVSYNC_TRY(items);
  const api::Field annotation = provider_class["metadata"]["annotations"][kIntervalAnnotation];
  const Result<Duration> interval =
      annotation ? DecodeInterval(annotation) : api::SecretSpec().refresh_interval;
  KVSYNC_TRY(interval);
  return ProviderClass{std::move(*vault), std::move(*items), *interval};
}

Result<api::Recipe> FromProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                      const plan::Policy& policy) {
  Result<ProviderClass> decoded = DecodeProviderClass(provider_class, overrides, policy);
  KVSYNC_TRY(decoded);
  return MakeVolume(std::move(decoded->vault), std::move(decoded->items), decoded->refresh_interval);
}

}  // namespace kvsync::inputs
