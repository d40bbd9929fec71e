#include "inputs/volume/parameters.h"

#include <algorithm>
#include <cctype>

#include "api/schema.h"
#include "base/faults.h"
#include "base/text.h"

namespace kvsync::inputs {
namespace {

constexpr size_t kMaxPathBytes = 1024;
constexpr size_t kMaxNameBytes = 255;

}  // namespace

Parameter::Parameter(std::string where, std::string_view typed)
    : path(std::move(where)), text(Trim(WithoutBom(typed))) {}

Failure Parameter::Invalid(std::string_view problem) const {
  return Failure(InvalidSpec("{}", problem).value().At({.field = path}));
}

Result<bool> Parameter::AsBool() const {
  if (api::MatchesPattern(text, "^(1|t|T|true|True|TRUE)$")) return true;
  if (api::MatchesPattern(text, "^(|0|f|F|false|False|FALSE)$")) return false;
  return Invalid(R"(must be "true" or "false")");
}

Result<std::string> Parameter::AsId() const {
  if (api::MatchesPattern(text, "^([A-Za-z0-9][-._A-Za-z0-9]{0,252})?$")) return text;
  return Invalid("must be an id, such as 00000000-0000-0000-0000-000000000000");
}

Parameter Lookup(const StringMap& members, std::string_view path, std::string_view name) {
  const auto found = members.find(name);
  return Parameter(fmt::format("{}.{}", path, name),
                   found == members.end() ? std::string_view() : found->second);
}

Result<> Require(const Parameter& parameter, const StringMap& given) {
  if (!parameter.text.empty()) return {};
  const std::string name(Split(parameter.path, '.').back());
  for (const auto& [typed, value] : given) {
    if (typed != name && Lower(typed) == Lower(name)) {
      return parameter.Invalid(fmt::format("is required; {} differs from it in letter case", typed));
    }
  }
  return parameter.Invalid("is required");
}

Result<> RequireTenant(const Parameter& tenant, const StringMap& given, const plan::Policy& policy) {
  const Result<> named = Require(tenant, given);
  if (named || !policy.default_tenant_id.empty()) return {};
  return Failure(named.error().Adding(
      " (a cluster, or a command with --config, can take it from the setting azure.tenantId)"));
}

Result<api::VaultSpec> DecodeVault(const Parameter& name, const Parameter& cloud, const Parameter& tenant,
                                   const Result<api::Auth>& auth, const plan::Policy& policy) {
  Faults faults;
  if (!api::MatchesPattern(name.text, "^[-A-Za-z0-9]{3,24}$"))
    faults.Add(name.Invalid("must be the vault's name alone: 3 to 24 letters, digits and hyphens"));
  const auto found = plan::CloudNamed(cloud.text.empty() ? policy.default_cloud : cloud.text, policy);
  if (!found) {
    faults.Add(cloud.Invalid(
        found.error().problem() +
        ". Have an administrator add it to the setting clouds; kvsync reads no cloud environment file"));
  }
  faults.Check(tenant.AsId());
  const std::string tenant_id = tenant.text.empty() ? policy.default_tenant_id : tenant.text;
  if (Lower(tenant_id) == "adfs")
    faults.Add(tenant.Invalid("kvsync does not sign in to AD FS; use a tenant of Microsoft Entra ID"));
  faults.Check(auth);
  KVSYNC_TRY(faults.result());
  api::VaultSpec vault{.host = fmt::format("{}.{}", Lower(name.text), (*found)->vault_suffix), .auth = *auth};
  vault.auth.tenant_id = tenant_id;
  return vault;
}

Result<std::string> DecodePath(const Parameter& alias) {
  const std::string& text = alias.text;
  if (text.starts_with('/') || text.find("..") != std::string::npos) {
    return alias.Invalid(R"(must be a relative path with no ".." in it)");
  }
  if (std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    return alias.Invalid("must not hold line breaks or other control characters");
  }
  std::vector<std::string> parts;
  for (std::string_view part : Split(text, '/')) {
    if (text.size() > kMaxPathBytes || part.size() > kMaxNameBytes) {
      return alias.Invalid(
          fmt::format("must be at most {} bytes, and {} between slashes", kMaxPathBytes, kMaxNameBytes));
    }
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (parts.empty()) return alias.Invalid("must name a file");
  return Join(parts, "/");
}

Result<api::Entry> DecodeObject(const Parameter& name, const Parameter& type, const Parameter& version,
                                const Parameter& alias) {
  if (!api::MatchesPattern(name.text, "^[-A-Za-z0-9]{1,127}$")) {
    return name.Invalid("must be a vault object's name: 1 to 127 letters, digits and hyphens");
  }
  api::Entry entry{.object_name = name.text};
  if (type.text == "cert") {
    entry.object_type = api::ObjectType::kCertificate;
  } else if (type.text == "key") {
    entry.object_type = api::ObjectType::kKey;
  } else if (type.text != "secret") {
    return type.Invalid("must be secret, key or cert");
  }
  if (Lower(version.text) != "latest") entry.object_version = Lower(version.text);
  if (!api::MatchesPattern(entry.object_version, "^([a-z0-9]{32})?$")) {
    return version.Invalid("must be a version of 32 letters and digits, or empty for the latest");
  }
  entry.key = KVSYNC_UNWRAP(DecodePath(alias.text.empty() ? name : alias));
  return entry;
}

}  // namespace kvsync::inputs
