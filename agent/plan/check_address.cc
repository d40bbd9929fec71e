#include "plan/check_address.h"

#include "api/schema.h"
#include "plan/policy.h"

namespace kvsync::plan {

Result<> CheckAddress(const api::VaultSpec& vault) {
  if (Value(vault.port).AsInt().value_or(0) > UINT16_MAX)
    return InvalidSpec("the port must be at most 65535");
  const std::string name = vault.host.substr(0, vault.host.find('.'));
  const bool legal =
      name.size() >= 3 && name.size() <= 24 && api::MatchesPattern(name, "^[a-z][a-z0-9]*(-[a-z0-9]+)*$");
  for (const api::Cloud& cloud : BuiltInClouds()) {
    if (legal || vault.host != fmt::format("{}.{}", name, cloud.vault_suffix)) continue;
    return InvalidSpec(
        "no vault can be called {}, as a name has 3 to 24 letters and digits, with single hyphens between "
        "them, and starts with a letter",
        name);
  }
  return {};
}

}  // namespace kvsync::plan
