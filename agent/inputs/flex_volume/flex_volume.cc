#include "inputs/flex_volume/flex_volume.h"

#include <algorithm>

#include "base/faults.h"
#include "base/text.h"
#include "identity/credentials.h"
#include "inputs/volume/parameters.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs {
namespace {

using Column = std::vector<Parameter>;

Parameter Option(const StringMap& options, std::string_view name) { return Lookup(options, "options", name); }

// The list's items, one for each object. One that is empty throughout says nothing.
Result<Column> DecodeColumn(const Parameter& list, size_t objects) {
  std::vector<std::string_view> parts = Split(list.text, ';');
  const auto blank = [](std::string_view part) { return Trim(part).empty(); };
  if (std::ranges::all_of(parts, blank)) parts.assign(objects, "");
  while (parts.size() > objects && blank(parts.back())) parts.pop_back();
  if (parts.size() != objects) {
    return list.Invalid(
        fmt::format(R"(has {} items for {} object names; give one for each, with ";" between them)",
                    parts.size(), objects));
  }
  Column column;
  for (std::string_view part : parts)
    column.emplace_back(fmt::format("{}[{}]", list.path, column.size()), part);
  return column;
}

Result<std::vector<api::Entry>> DecodeColumns(const StringMap& options) {
  const bool singular = Option(options, "keyvaultobjectnames").text.empty() &&
                        !Option(options, "keyvaultobjectname").text.empty();
  const auto list = [&](std::string_view name) {
    return Option(options, fmt::format("{}{}", name, singular ? "" : "s"));
  };
  const Parameter listed = list("keyvaultobjectname");
  KVSYNC_TRY(Require(listed, options));
  KVSYNC_TRY(Require(list("keyvaultobjecttype"), options));
  const size_t count = Split(listed.text.substr(0, listed.text.find_last_not_of("; ") + 1), ';').size();
  if (count > kMaxFiles) return listed.Invalid(fmt::format("must list at most {} objects", kMaxFiles));

  const Column names = KVSYNC_UNWRAP(DecodeColumn(listed, count));
  const Column types = KVSYNC_UNWRAP(DecodeColumn(list("keyvaultobjecttype"), count));
  const Column versions = KVSYNC_UNWRAP(DecodeColumn(list("keyvaultobjectversion"), count));
  const Column aliases = KVSYNC_UNWRAP(DecodeColumn(Option(options, "keyvaultobjectaliases"), count));

  std::vector<api::Entry> entries;
  Faults faults;
  for (size_t i = 0; i < count; ++i) {
    Result<api::Entry> decoded = DecodeObject(names[i], types[i], versions[i], aliases[i]);
    if (!faults.Check(decoded)) continue;
    api::Entry& entry = *decoded;
    entry.origin = api::Entry::Origin::kFlexVolume;
    entry.index = static_cast<uint16_t>(i);
    if (entry.object_type == api::ObjectType::kCertificate) entry.format = api::Format::kDer;
    if (entry.object_type == api::ObjectType::kKey) entry.format = api::Format::kJwk;
    entries.push_back(std::move(entry));
  }
  return faults.Or(std::move(entries));
}

Result<api::Auth> DecodeAuth(const StringMap& options, const plan::Policy& policy) {
  if (KVSYNC_UNWRAP(Option(options, "usepodidentity").AsBool())) {
    // The agent is on the host's network, so a pod that chose the port could reach any local service.
    const Parameter port = Option(options, "nmiport");
    if (!port.text.empty() && Value(port.text).AsInt() != policy.nmi_port) {
      return port.Invalid(
          fmt::format("kvsync asks NMI on port {} only; remove this option, or have an administrator change "
                      "the setting node.nmiPort",
                      policy.nmi_port));
    }
    return identity::PodIdentityAuth();
  }
  if (!KVSYNC_UNWRAP(Option(options, "usevmmanagedidentity").AsBool())) return identity::VolumeSecretAuth();
  const std::string client_id = KVSYNC_UNWRAP(Option(options, "vmmanagedidentityclientid").AsId());
  return api::Auth{.credential = &identity::ManagedIdentity(), .client_id = client_id};
}

}  // namespace

Result<api::Recipe> FromFlexOptions(const api::Field& /*manifest*/, const StringMap& options,
                                    const plan::Policy& policy) {
  const Parameter name = Option(options, "keyvaultname");
  const Parameter tenant = Option(options, "tenantid");
  Faults faults;
  faults.Check(Require(name, options));
  faults.Check(RequireTenant(tenant, options, policy));
  Result<api::VaultSpec> vault =
      DecodeVault(name, Option(options, "cloudname"), tenant, DecodeAuth(options, policy), policy);
  faults.CheckOtherFields(vault);
  Result<std::vector<api::Entry>> entries = DecodeColumns(options);
  faults.Check(entries);
  KVSYNC_TRY(faults.result());
  // The files are written once; the default interval only says how recent a read they may share.
  return MakeVolume(std::move(*vault), {.entries = std::move(*entries)});
}

}  // namespace kvsync::inputs
