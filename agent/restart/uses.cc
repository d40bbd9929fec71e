#include "restart/uses.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/schema.h"
#include "api/secret_spec.h"
#include "base/text.h"

namespace kvsync::restart {
namespace {

// These bound what one annotation can make the agent compile and track.
constexpr size_t kMaxListedNames = 100;
constexpr size_t kMaxNameBytes = 253;
constexpr int64_t kMaxPatternMemory = int64_t{64} << 10;

// People put these on the workload or on its pod template, and Reloader takes both.
const Value& Annotation(const Value& workload, std::string_view name) {
  const Value* own = workload["metadata"]["annotations"].Find(name);
  return own != nullptr ? *own : workload["spec"]["template"]["metadata"]["annotations"][name];
}

std::vector<std::string> Names(const Value& annotation) {
  std::vector<std::string> names;
  for (const std::string_view part : Split(annotation.text(), ',')) {
    const std::string_view name = Trim(part);
    if (!name.empty() && name.size() <= kMaxNameBytes && names.size() < kMaxListedNames)
      names.emplace_back(name);
  }
  return names;
}

bool IsConfigMap(const Use& use) { return use.secret.starts_with(api::kConfigMapPrefix); }

void AddReference(const Value& source, std::string_view name_field, std::vector<Use>& uses) {
  if (source[name_field].text().empty()) return;
  const std::string secret = api::DataId(source.name().starts_with("configMap"), source[name_field].text());
  const Need need = source["optional"].IsTrue() ? Need::kOptional : Need::kRequired;
  const std::vector<Value>& items = source["items"].children();
  if (items.empty()) uses.push_back({secret, source["key"].text(), need});
  for (const Value& item : items) uses.push_back({secret, item["key"].text(), need});
}

// All that the workload's pods refer to: Secrets, ConfigMaps and mounted KeyVaultSecrets.
std::vector<Use> References(const Value& workload) {
  const Value& pod = workload["spec"]["template"]["spec"];
  std::vector<Use> uses = ReadPodUses(pod);
  for (const Value& volume : pod["volumes"].children()) {
    const std::string_view name = Trim(volume["csi"]["volumeAttributes"]["keyVaultSecret"].text());
    if (api::IsObjectName(name))
      uses.push_back({.secret = std::string(kMountedPrefix).append(name), .as_env = HasLauncher(volume)});
  }
  return uses;
}

// An item of Reloader's `reload` list is a name, which the pods need not refer to, or a regular expression.
void AddListed(const std::string& item, std::string_view prefix, const std::vector<Use>& references,
               std::vector<Use>& uses) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxPatternMemory);
  const RE2 pattern(item, options);
  bool referenced = false;
  for (const Use& use : references) {
    if (IsConfigMap(use) == prefix.empty() || !RE2::FullMatch(use.secret.substr(prefix.size()), pattern))
      continue;
    uses.push_back(use);
    referenced = true;
  }
  if (!referenced && item.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos) {
    uses.push_back({.secret = std::string(prefix) + item, .need = Need::kNamed});
  }
}

std::vector<Use> ReloaderUses(const Value& workload, const std::vector<Use>& references) {
  if (IsOn(Annotation(workload, "reloader.stakater.com/ignore"))) return {};
  std::vector<Use> uses;
  const bool all = IsOn(Annotation(workload, "reloader.stakater.com/auto"));
  const bool secrets = IsOn(Annotation(workload, "secret.reloader.stakater.com/auto"));
  const bool config_maps = IsOn(Annotation(workload, "configmap.reloader.stakater.com/auto"));
  const bool search = IsOn(Annotation(workload, "reloader.stakater.com/search"));
  for (const Use& use : references) {
    const bool always = all || (IsConfigMap(use) ? config_maps : secrets);
    if (always || search) uses.emplace_back(use).only_if_matched = !always;
  }
  for (const std::string& item : Names(Annotation(workload, "secret.reloader.stakater.com/reload")))
    AddListed(item, "", references, uses);
  for (const std::string& item : Names(Annotation(workload, "configmap.reloader.stakater.com/reload")))
    AddListed(item, api::kConfigMapPrefix, references, uses);
  for (Use& use : uses) use.any_writer = true;
  return uses;
}

// Makes `use` count whenever either does.
void Absorb(Use& use, const Use& other) {
  const auto takes_any = [](const Use& each) {
    return each.any_writer && !each.only_if_matched && !each.others_need_match;
  };
  use.others_need_match = !takes_any(use) && !takes_any(other);
  use.only_if_matched &= other.only_if_matched;
  use.any_writer |= other.any_writer;
  use.as_env |= other.as_env;
}

}  // namespace

std::vector<Use> ReadPodUses(const Value& pod_spec) {
  std::vector<Use> uses;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Value& container : pod_spec[list].children()) {
      for (const Value& env : container["env"].children()) {
        for (const char* source : {"secretKeyRef", "configMapKeyRef"})
          AddReference(env["valueFrom"][source], "name", uses);
      }
      for (const Value& from : container["envFrom"].children()) {
        for (const char* source : {"secretRef", "configMapRef"}) AddReference(from[source], "name", uses);
      }
    }
  }
  for (Use& use : uses) use.as_env = true;
  for (const Value& volume : pod_spec["volumes"].children()) {
    AddReference(volume["secret"], "secretName", uses);
    AddReference(volume["configMap"], "name", uses);
    for (const Value& source : volume["projected"]["sources"].children()) {
      AddReference(source["secret"], "name", uses);
      AddReference(source["configMap"], "name", uses);
    }
  }
  return uses;
}

std::vector<Use> ReadUses(const Value& workload, bool reloader_annotations) {
  const Value& opt_in = Annotation(workload, "kvsync.io/restart-on-change");
  if (opt_in.IsNull() ? !reloader_annotations : !IsOn(opt_in)) return {};

  const std::vector<Use> references = References(workload);
  std::vector<Use> uses = reloader_annotations ? ReloaderUses(workload, references) : std::vector<Use>();
  if (IsOn(opt_in)) uses.insert(uses.end(), references.begin(), references.end());
  if (reloader_annotations) {
    for (const std::string& name :
         Names(Annotation(workload, "secrets.exclude.reloader.stakater.com/reload"))) {
      std::erase_if(uses, [&name](const Use& use) { return use.secret == name; });
    }
    for (const std::string& name :
         Names(Annotation(workload, "configmaps.exclude.reloader.stakater.com/reload"))) {
      std::erase_if(uses, [&name](const Use& use) {
        return IsConfigMap(use) && use.secret.substr(api::kConfigMapPrefix.size()) == name;
      });
    }
  }
  // Of two uses of the same data, the stricter sorts first and stays.
  std::ranges::sort(uses);
  const auto same = [](const Use& a, const Use& b) { return a.secret == b.secret && a.key == b.key; };
  for (size_t i = uses.size(); i-- > 1;) {
    if (same(uses[i - 1], uses[i])) Absorb(uses[i - 1], uses[i]);
  }
  uses.erase(std::unique(uses.begin(), uses.end(), same), uses.end());
  uses.shrink_to_fit();
  return uses;
}

bool HasLauncher(const Value& volume) {
  return volume["csi"]["volumeAttributes"]["launcher"].text() == "true";
}

bool MayUseSecrets(const Value& workload) { return !References(workload).empty(); }

Duration ReadPausePeriod(const Value& workload) {
  return ParseDuration(Trim(Annotation(workload, "deployment.reloader.stakater.com/pause-period").text()))
      .value_or(Duration::zero());
}

bool IsOn(const Value& annotation) {
  const std::string word = Lower(Trim(annotation.text()));
  return word == "true" || word == "t" || word == "1";
}

}  // namespace kvsync::restart
