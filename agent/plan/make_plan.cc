#include "plan/make_plan.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>
#include "base/causes.h"
#include "base/faults.h"

namespace kvsync::plan {
namespace {

// The union of what the rules grant; nothing if none covers the tenant.
std::optional<api::Globs> Granted(const std::vector<api::AllowRule>& rules, const Tenant& tenant,
                                  bool write = false) {
  std::optional<api::Globs> granted;
  for (const api::AllowRule& rule : rules) {
    if (write && !rule.write) continue;
    const bool named = std::ranges::find(rule.namespaces, tenant.ns) != rule.namespaces.end() ||
                       std::ranges::any_of(rule.namespace_regexes, [&](const auto& regex) {
                         return RE2::PartialMatch(tenant.ns, *regex);
                       });
    if (!named && !(rule.selector && rule.selector->Matches(tenant.labels))) continue;
    if (rule.object_globs.empty()) return api::Globs{};
    if (!granted) granted.emplace();
    granted->patterns.insert(granted->patterns.end(), rule.object_globs.begin(), rule.object_globs.end());
  }
  return granted;
}

// A ClusterSecretStore's conditions cannot tell reading from writing, and admit to both.
Result<> CheckWrite(const api::VaultRef& ref, const Vault& vault, const Tenant& tenant,
                    const std::string& object_name) {
  if (vault.read_only)
    return Fail<causes::kNodeIdentityReadOnly>(ref.kind(), ref.name, tenant.ns, object_name);
  if (!ref.cluster || ref.store) return {};
  const std::optional<api::Globs> globs = Granted(vault.allow, tenant, true);
  if (globs && globs->Admits(object_name)) return {};
  return Fail<causes::kWriteNotGranted>(ref.name, tenant.ns, object_name);
}

Result<api::Plan::Access> AccessFor(const api::Entry& entry, const api::VaultRef& ref, const Tenant& tenant,
                                    const Vault* vault) {
  if (vault == nullptr && ref.store) return Fail<causes::kStoreMissing>(ref.kind(), ref.name);
  if (vault == nullptr && ref.cluster) return Fail<causes::kClusterKeyVaultMissing>(ref.name);
  if (vault == nullptr) return Fail<causes::kKeyVaultMissing>(ref.name, tenant.ns);
  // Access comes first, so that those who have none learn nothing about the credential.
  std::optional<api::Globs> globs = ref.cluster ? Granted(vault->allow, tenant) : api::Globs{};
  if (!globs && ref.store) return Fail<causes::kStoreDoesNotAdmit>(ref.name, tenant.ns);
  if (!globs) return Fail<causes::kNamespaceNotAdmitted>(ref.name, tenant.ns);
  if (entry.kind != api::Entry::Kind::kFind && !globs->Admits(entry.object_name)) {
    return Failure(ErrorOf<causes::kObjectNotGranted>(ref.name, tenant.ns, entry.object_name)
                       .At({.field = entry.Path()}));
  }
  if (ref.name.empty()) KVSYNC_TRY(vault->source);
  if (!vault->source) {
    Error error = InVault(ref, vault->source.error());
    error.next = Next::kWait;  // the edit that would help is not to this resource
    return Failure(std::move(error));
  }
  const Result<> writable = entry.generator ? CheckWrite(ref, *vault, tenant, entry.object_name) : Result<>();
  return api::Plan::Access{*vault->source, std::move(*globs),
                           writable ? nullptr : std::make_shared<const Error>(writable.error())};
}

}  // namespace

Error InVault(const api::VaultRef& ref, const Error& error) {
  const std::string_view kind = ref.kind();
  return error.Within(fmt::format("{} {}", kind, ref.name))
      .With("vaultKind", kind)
      .With("vaultName", ref.name);
}

Result<api::SourcePtr> SourceForWriting(const api::VaultRef& ref, const Vault* vault, const Tenant& tenant,
                                        const std::string& object_name) {
  api::SourcePtr source =
      KVSYNC_UNWRAP(AccessFor({.kind = api::Entry::Kind::kFind}, ref, tenant, vault)).source;
  if (!object_name.empty()) KVSYNC_TRY(CheckWrite(ref, *vault, tenant, object_name));
  return source;
}

Awaited<api::Plan> MakePlan(const std::shared_ptr<const api::SecretSpec>& spec, const Tenant& tenant,
                            const FindVault& find_vault) {
  api::Plan plan{spec};
  plan.access.reserve(spec->entries.size());
  Faults faults;
  std::set<api::VaultRef> unusable;
  for (const api::Entry& entry : spec->entries) {
    const api::VaultRef& ref = entry.vault_ref ? *entry.vault_ref : spec->vault_ref;
    const Awaited<const Vault*> vault = find_vault(ref);
    if (!vault && faults.empty()) return std::nullopt;
    if (!vault) continue;
    Result<api::Plan::Access> access =
        vault->and_then([&](const Vault* found) { return AccessFor(entry, ref, tenant, found); });
    if (access) {
      plan.access.push_back(std::move(*access));
    } else if (access.error().cause() == causes::kObjectNotGranted.id) {
      faults.Add(access.error());
    } else if (unusable.insert(ref).second) {
      // The fault is the vault's, and so is said once.
      faults.Add(faults.empty() ? access.error() : access.error().Within(entry.Path()));
    }
  }
  return faults.Or(std::move(plan));
}

}  // namespace kvsync::plan
