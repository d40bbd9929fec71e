#include "inputs/provider_class/provider_class.h"

#include "base/faults.h"
#include "base/text.h"
#include "identity/credentials.h"
#include "inputs/kvsync/decode.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs {
namespace {

// Gives a parameter of a class by name, or the pod's attribute that overrides it.
using Parameters = std::function<Parameter(std::string_view)>;

Result<api::Auth> DecodeAuth(const Parameters& parameter) {
  const bool pod = KVSYNC_UNWRAP(parameter("usePodIdentity").AsBool());
  const bool node = KVSYNC_UNWRAP(parameter("useVMManagedIdentity").AsBool());
  const bool proxy = KVSYNC_UNWRAP(parameter("useAzureTokenProxy").AsBool());

  if (proxy && (pod || node)) {
    return parameter("useAzureTokenProxy")
        .Invalid("cannot be true together with usePodIdentity or useVMManagedIdentity");
  }
  if (pod && node)
    return parameter("usePodIdentity").Invalid("cannot be true together with useVMManagedIdentity");
  if (pod) return identity::PodIdentityAuth();
  const std::string client_id = KVSYNC_UNWRAP(parameter(node ? "userAssignedIdentityID" : "clientID").AsId());
  if (node) return api::Auth{.credential = &identity::ManagedIdentity(), .client_id = client_id};
  if (client_id.empty() && proxy) return parameter("clientID").Invalid("is required with useAzureTokenProxy");
  if (client_id.empty()) return identity::VolumeSecretAuth();
  return api::Auth{.credential = proxy ? &identity::IdentityBinding() : &identity::WorkloadIdentity(),
                   .client_id = client_id,
                   .service_account = api::Reference{}};
}

}  // namespace

Result<api::Recipe> FromProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                      const plan::Policy& policy) {
  const api::Field provider = provider_class["spec"]["provider"];
  if (provider.text() != "azure") {
    return provider.Invalid(fmt::format(
        R"(kvsync serves the provider azure, not "{}"; mount this class through that provider's own driver)",
        Abbreviate(provider.text(), 100)));
  }
  const api::Field written = provider_class["spec"]["parameters"];
  const StringMap own = written.value().AsMap();
  const Parameters parameter = [&](std::string_view name) {
    return overrides.contains(name) ? Lookup(overrides, "volumeAttributes", name)
                                    : Lookup(own, "spec.parameters", name);
  };
  const Parameter name = parameter("keyvaultName");
  const Parameter tenant = parameter(parameter("tenantID").text.empty() ? "tenantId" : "tenantID");
  const Parameter objects = parameter("objects");
  Faults faults;
  if (objects.text.empty() && !written["objects"].value().children().empty())
    faults.Add(written["objects"].Invalid(R"(must be text; write "objects: |" above it)"));
  faults.Check(Require(name, own));
  faults.Check(RequireTenant(tenant, own, policy));
  faults.CheckOtherFields(Require(objects, own));

  Result<api::VaultSpec> vault =
      DecodeVault(name, parameter("cloudName"), tenant, DecodeAuth(parameter), policy);
  faults.CheckOtherFields(vault);
  Result<std::vector<api::Entry>> entries = DecodeObjects(objects);
  faults.CheckOtherFields(entries);
  const Result<Duration> interval =
      DecodeInterval(provider_class["metadata"]["annotations"][kIntervalAnnotation]);
  faults.Check(interval);
  KVSYNC_TRY(faults.result());
  return MakeVolume(std::move(*vault), {.refresh_interval = *interval, .entries = std::move(*entries)});
}

}  // namespace kvsync::inputs
