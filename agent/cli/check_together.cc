#include "cli/checks.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "api/metadata.h"
#include "base/faults.h"
#include "base/text.h"
#include "cli/manifest_files.h"
#include "inputs/kvsync/decode.h"
#include "kube/client.h"
#include "kube/kinds.h"
#include "plan/make_plan.h"
#include "render/check_keys.h"

namespace kvsync::cli {
namespace {

// Bounds the search for near names.
constexpr size_t kMaxVaultsCompared = 200;
constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";

// A resource's wish to write a Secret.
struct Claim {
  size_t resource;
  api::Field place;
  std::optional<api::LabelSelector> namespaces;
  bool merges = false;
  std::set<std::string> keys;
};

enum class Overlap : uint8_t { kUnknown, kLikely, kCertain };

class Comparison {
 public:
  explicit Comparison(const std::vector<CheckedResource>& resources) : resources_(resources) {}

  std::vector<Conflict> Run() {
    std::map<std::string, size_t> latest;
    for (size_t i = 0; i < resources_.size(); ++i) {
      if (HasOpenChoice(resources_[i].filled) || resources_[i].faulty) continue;
      latest[Title(i)] = i;
      if (Kind(i).ends_with("Vault") || Kind(i).ends_with("Store")) AddVault(i);
    }
    for (size_t i = 0; i < resources_.size(); ++i) {
      if (HasOpenChoice(resources_[i].filled)) continue;
      if (resources_[i].faulty) {
        CheckAccessOfFaulty(i);
        continue;
      }
      // Of two objects with one name, the later replaces the earlier.
      const bool stands = latest[Title(i)] == i;
      if (Kind(i) == "SecretProviderClass" && stands) ClaimSecretObjects(i);
      if (Kind(i) == kube::kKeyVaultPush.kind && stands) CheckPush(i);
      if (!Kind(i).ends_with("Secret") || kube::IsPush(Kind(i))) continue;
      const inputs::SecretResource decoded = inputs::DecodeSecret(Root(i)).value();
      CheckReferences(i);
      CheckAccess(i, decoded);
      if (stands && Kind(i) != "ClusterExternalSecret") ClaimTarget(i, decoded);
    }
    return std::move(found_);
  }

 private:
  api::Field Root(size_t i) const {
    return api::Field(resources_[i].filled.manifest, api::Field::Lines::kShown);
  }
  const std::string& Kind(size_t i) const { return resources_[i].filled.manifest["kind"].text(); }
  kube::Name NameOf(size_t i) const {
    kube::Name name = kube::Name::Of(resources_[i].filled.manifest);
    if (Kind(i).starts_with("Cluster")) name.ns.clear();
    return name;
  }
  std::string Title(size_t i) const { return Kind(i) + " " + NameOf(i).ToString(); }

  void Report(size_t i, bool certain, const api::Field& place, const std::string& problem) {
    found_.push_back({i, certain, place.Invalid(problem).value()});
  }

  // Each doubt counts as access: a namespace's labels, a variable, and which of two namesakes is applied.
  void AddVault(size_t i) {
    vault_names_[Kind(i)].push_back(NameOf(i).name);
    if (!Kind(i).starts_with("Cluster")) return;
    std::vector<api::AllowRule> rules = inputs::DecodeVault(Root(i)).value().allow;
    if (resources_[i].filled.Touches("spec.allow")) rules = open_vault_.allow;
    std::vector<api::AllowRule>& known =
        shared_vaults_[{true, NameOf(i).name, Kind(i).ends_with("Store")}].allow;
    for (api::AllowRule& rule : rules) {
      if (rule.selector) rule.selector.emplace();
      known.push_back(std::move(rule));
    }
  }

  void CheckReferences(size_t i) {
    const api::Field spec = SecretSpecOf(Root(i));
    CheckReference(i, spec["vaultRef"]);
    for (const char* list : {"data", "dataFrom"}) {
      for (const api::Field& entry : spec[list].Children()) CheckReference(i, entry["vaultRef"]);
    }
  }

  void CheckReference(size_t i, const api::Field& ref) {
    if (!ref || resources_[i].filled.Touches("vaultRef")) return;
    const std::string kind = ref["kind"] ? ref["kind"].text() : "KeyVault";
    const std::string& name = ref["name"].text();
    const std::vector<std::string>& known = vault_names_[kind];
    if (known.size() > kMaxVaultsCompared || std::ranges::count(known, name) > 0) return;
    if (const std::string hint = DidYouMean(name, known); !hint.empty())
      Report(i, false, ref["name"], fmt::format("no {} {} is among the files{}", kind, name, hint));
  }

  void CheckAccess(size_t i, const inputs::SecretResource& decoded) {
    const std::string ns = NameOf(i).ns;
    const api::Variables::Filled& filled = resources_[i].filled;
    if (ns.empty() || filled.Touches("metadata.namespace") || filled.Touches("objectName")) return;
    const StringMap no_labels;
    const Result<api::Plan> plan = *plan::MakePlan(
        decoded.spec, {ns, no_labels}, [this](const api::VaultRef& ref) { return VaultCalled(ref); });
    if (!plan) {
      const api::Field ref = Root(i)["spec"][decoded.spec->vault_ref.store ? "secretStoreRef" : "vaultRef"];
      const auto at_ref = [&ref](const Error& fault) { return ref.Invalid(fault.message()).value(); };
      return found_.push_back({i, true, ChangeEach(plan.error(), at_ref)});
    }
    // The object may exist already.
    for (size_t entry = 0; entry < plan->access.size(); ++entry) {
      if (const auto& refusal = plan->access[entry].write_refusal)
        Report(i, false, Root(i)["spec"]["data"].Children()[decoded.spec->entries[entry].index]["generate"],
               refusal->message());
    }
  }

  void CheckAccessOfFaulty(size_t i) {
    if (!Kind(i).ends_with("Secret") || kube::IsPush(Kind(i))) return;
    // No rule admits a namespace that is itself the fault.
    if (!api::CheckObjectMetadata(Root(i)["metadata"])) return;
    const inputs::SecretResource draft = inputs::DraftSecret(Root(i)).decoded;
    if (!draft.spec) return;
    const auto spec = std::make_shared<api::SecretSpec>(*draft.spec);
    std::erase_if(spec->entries,
                  [](const api::Entry& entry) { return entry.object_name.empty() && !entry.selector; });
    CheckAccess(i, {spec});
  }

  const plan::Vault* VaultCalled(const api::VaultRef& ref) const {
    const auto shared = shared_vaults_.find(ref);
    return shared != shared_vaults_.end() ? &shared->second : &open_vault_;
  }

  void CheckPush(size_t i) {
    const api::PushSpec spec = inputs::DecodePush(Root(i)).value();
    const api::Field field = Root(i)["spec"];
    const api::VaultRef& ref = spec.vaults[0].ref;
    const std::string ns = NameOf(i).ns;
    CheckReference(i, field["vaultRef"]);
    if (!resources_[i].filled.uses.empty()) return;
    const StringMap no_labels;
    Faults refusals;
    for (const api::PushItem& item : spec.items) {
      const auto allowed = plan::SourceForWriting(ref, VaultCalled(ref), {ns, no_labels}, item.object_name);
      if (!allowed && !ns.empty()) {
        refusals.Add(field["vaultRef"].Invalid(allowed.error().message()));
        continue;
      }
      const auto [first, fresh] =
          pushed_.try_emplace({ref.cluster ? "" : ns, ref, Lower(item.object_name)}, i);
      if (fresh) continue;
      Report(
          i, !ns.empty(), field,
          fmt::format(
              "{} is written by {} ({}) too, so one of them gets TargetConflict; choose another objectName",
              item.object_name, Title(first->second), resources_[first->second].file->name));
    }
    if (!refusals.empty()) found_.push_back({i, true, refusals.result().error()});
  }

  void ClaimTarget(size_t i, const inputs::SecretResource& decoded) {
    const api::Target& target = decoded.spec->target;
    if (target.policy == api::Policy::kNone || target.name.empty()) return;
    const api::Field name = SecretSpecOf(Root(i))["target"]["name"];
    AddClaim(target.Id(), {i, name ? name : Root(i)["metadata"]["name"], decoded.namespaces,
                           target.policy == api::Policy::kMerge, render::KeysOf(*decoded.spec).names});
  }

  void ClaimSecretObjects(size_t i) {
    for (const api::Field& object : Root(i)["spec"]["secretObjects"].Children())
      AddClaim(std::string(Trim(object["secretName"].text())), {i, object["secretName"]});
  }

  void AddClaim(const std::string& secret, Claim claim) {
    // Only a certificate that is stored with its root gives this key.
    claim.keys.erase("ca.crt");
    std::vector<Claim>& earlier = claims_[secret];
    std::optional<Conflict> worst;
    for (const Claim& other : earlier) {
      const Overlap overlap = OverlapOf(claim, other);
      if (overlap == Overlap::kUnknown || (worst && overlap == Overlap::kLikely)) continue;
      std::string problem = Clash(secret, claim, other);
      if (problem.empty()) continue;
      const bool certain = overlap == Overlap::kCertain;
      if (!certain) problem.insert(0, "if both go to one namespace, ");
      worst = {claim.resource, certain, claim.place.Invalid(problem).value()};
      if (certain) break;
    }
    if (worst) found_.push_back(std::move(*worst));
    earlier.push_back(std::move(claim));
  }

  // Empty if the two can share the Secret.
  std::string Clash(const std::string& secret, const Claim& claim, const Claim& other) const {
    const std::string rival =
        fmt::format("{} ({})", Title(other.resource), resources_[other.resource].file->name);
    if (!claim.merges || !other.merges) {
      return fmt::format("{} is written by {} too, so one of them gets TargetConflict; choose another name",
                         kube::DataObject({.name = secret}).Title(), rival);
    }
    for (const std::string& key : claim.keys) {
      if (!other.keys.contains(key)) continue;
      return fmt::format(
          "{} gets its key {} from {} too, so one of them gets TargetConflict; remove it from one of the two",
          kube::DataObject({.name = secret}).Title(), key, rival);
    }
    return "";
  }

  Overlap OverlapOf(const Claim& one, const Claim& other) const {
    if (one.namespaces && other.namespaces) {
      const auto& first = one.namespaces->requirements;
      const auto& second = other.namespaces->requirements;
      const bool same = std::ranges::equal(first, second, [](const auto& a, const auto& b) {
        return a.key == b.key && a.values == b.values && a.negated == b.negated;
      });
      return same || first.empty() || second.empty() ? Overlap::kCertain : Overlap::kUnknown;
    }
    if (one.namespaces) return OverlapOf(*one.namespaces, NameOf(other.resource).ns);
    if (other.namespaces) return OverlapOf(*other.namespaces, NameOf(one.resource).ns);

    const std::string first = NameOf(one.resource).ns;
    const std::string second = NameOf(other.resource).ns;
    if (first != second) return first.empty() || second.empty() ? Overlap::kLikely : Overlap::kUnknown;
    // A kustomization may give its folder a namespace of its own.
    const ManifestFile& a = *resources_[one.resource].file;
    const ManifestFile& b = *resources_[other.resource].file;
    const bool apart = (a.kustomized || b.kustomized) && std::filesystem::path(a.name).parent_path() !=
                                                             std::filesystem::path(b.name).parent_path();
    return first.empty() && apart ? Overlap::kLikely : Overlap::kCertain;
  }

  // Of a namespace's labels, only the one with its name is known.
  static Overlap OverlapOf(const api::LabelSelector& selector, const std::string& ns) {
    const bool known = std::ranges::all_of(selector.requirements, [&](const auto& each) {
      return each.key == kNamespaceNameLabel && !ns.empty();
    });
    return known && selector.Matches({{std::string(kNamespaceNameLabel), ns}}) ? Overlap::kCertain
                                                                               : Overlap::kUnknown;
  }

  const std::vector<CheckedResource>& resources_;
  const plan::Vault open_vault_{.allow = {{.selector = api::LabelSelector(), .write = true}}};
  std::map<std::string, std::vector<std::string>> vault_names_;  // by kind
  std::map<api::VaultRef, plan::Vault> shared_vaults_;
  std::map<std::string, std::vector<Claim>> claims_;  // by Secret
  std::map<std::tuple<std::string, api::VaultRef, std::string>, size_t>
      pushed_;  // by namespace, vault and object
  std::vector<Conflict> found_;
};

}  // namespace

std::vector<Conflict> CheckTogether(const std::vector<CheckedResource>& resources) {
  return Comparison(resources).Run();
}

}  // namespace kvsync::cli
