#include "inputs/import/output.h"

#include <algorithm>

#include "api/schema.h"
#include "base/json.h"
#include "inputs/kvsync/decode.h"
#include "inputs/volume/value_size.h"
#include "render/check_keys.h"
#include "render/render.h"

namespace kvsync::inputs::importing {
namespace {

constexpr size_t kMaxOutputBytes = size_t{32} << 20;

// What kubectl, Argo CD, Flux and Helm write on an object that they have applied.
bool IsDeploymentRecord(const std::string& name) {
  return api::MatchesPattern(name,
                             R"(^(kubectl\.kubernetes\.io/last-applied-configuration|)"
                             R"(argocd\.argoproj\.io/(tracking-id|instance)|)"
                             R"((kustomize|helm)\.toolkit\.fluxcd\.io/(name|namespace)|meta\.helm\.sh/.*)$)");
}

bool IsCluster(const Draft& draft) { return draft.kind.starts_with("Cluster"); }
bool IsVault(const Draft& draft) { return draft.kind.ends_with("Vault"); }

std::string Identify(const Document& source, const Draft& draft) {
  return fmt::format("{}/{}/{}", draft.kind, source.ns(), draft.name);
}

Value SpecOf(const Draft& draft, bool may_adopt) {
  Value spec = draft.spec;
  Value target = draft.target;
  if (draft.adopt && may_adopt) target.Add("adopt", true);
  if (!target.children().empty()) spec.Add("target", std::move(target));
  if (draft.namespace_selector.IsNull()) return spec;
  return Value::Object({{"namespaceSelector", draft.namespace_selector}, {"secret", spec}});
}

bool AreAlike(const Draft& one, const Draft& other) {
  return ToJson(SpecOf(one, true)) == ToJson(SpecOf(other, true));
}

Value ManifestOf(Document& source, const Draft& draft) {
  const Node old = source.root()["metadata"];
  Value metadata = Value::Object({{"name", old["name"].Traced(draft.name)}});
  if (!IsCluster(draft)) old["namespace"].CopyTo(metadata, "namespace");
  if (draft.successor) CopyMetadata(old, metadata);
  return source.root()["spec"].Traced(Value::Object({{"apiVersion", api::kApiVersion},
                                                     {"kind", draft.kind},
                                                     {"metadata", metadata},
                                                     {"spec", SpecOf(draft, !source.faulty())}}));
}

// The source has the same fault, so this one was carried over faithfully, but the user should hear of it.
void NoteLackingKeys(Document& source, const api::SecretSpec& spec) {
  if (const auto keys = render::CheckKeys(spec); !keys)
    source.root()["spec"].Note("as it is, the resource will not become ready: " + keys.error().message());
}

Result<> Check(Document& source, const api::Variables::Filled& filled, bool vault) {
  const api::Field resource(filled.manifest, api::Field::Lines::kShown);
  if (vault) {
    KVSYNC_TRY(DecodeVault(resource));
  } else {
    const Result<SecretResource> decoded = DecodeSecret(resource);
    KVSYNC_TRY(decoded);
    KVSYNC_TRY(render::Validate(*decoded->spec));
    if (filled.uses.empty()) NoteLackingKeys(source, *decoded->spec);
  }
  for (const api::Variables::Use& use : filled.uses) {
    source.root()["spec"].Note(fmt::format("{} of the {} holds a variable, which is carried over unchecked",
                                           use.path, resource["kind"].text()));
  }
  return {};
}

}  // namespace

void CopyMetadata(const Node& metadata, Value& object) {
  for (const char* section : {"labels", "annotations"}) {
    Value kept = Value::Object();
    for (const Node& member : metadata[section].Members()) {
      const std::string& name = member.value().name();
      if (!IsDeploymentRecord(name)) kept.Add(name, member.Copy());
      if (name == "app.kubernetes.io/instance")
        member.Note(
            "is kept; if Argo CD tracks by this label, take it out of target.labels, or it may prune the "
            "Secret");
    }
    if (!kept.children().empty()) object.Add(section, std::move(kept));
  }
}

bool Output::Reserve(Document& source, size_t bytes) {
  bytes_ += bytes;
  if (bytes_ <= kMaxOutputBytes) return true;
  source.root()["spec"].Problem(fmt::format(
      "the output exceeds {} MiB in memory; import fewer objects at once", kMaxOutputBytes >> 20));
  return false;
}

void Output::Add(Document& source, Draft draft) {
  const Value& metadata = source.manifest()["metadata"];
  const size_t copied = draft.successor ? SizeOf(metadata["labels"]) + SizeOf(metadata["annotations"]) : 0;
  if (!Reserve(source, SizeOf(draft.spec) + SizeOf(draft.target) + copied)) return;
  const auto [known, fresh] = by_name_.try_emplace(Identify(source, draft), entries_.size());
  if (fresh) {
    entries_.push_back({&source, std::move(draft)});
  } else if (const Entry& first = entries_[known->second]; !AreAlike(first.draft, draft)) {
    source.root()["metadata"]["name"].Problem(
        fmt::format("an earlier {} gives a different {} of this name; rename one, or import them separately",
                    first.source->kind(), draft.kind));
  }
}

std::string Output::AddUnderFreeName(Document& source, Draft draft) {
  const std::string wanted = draft.name;
  auto& namesakes = chosen_names_[Identify(source, draft)];
  const auto [chosen, fresh] = namesakes.try_emplace(ToJson(SpecOf(draft, true)));
  if (!fresh) return chosen->second;
  for (size_t number = std::max<size_t>(2, namesakes.size()); by_name_.contains(Identify(source, draft));
       ++number) {
    draft.name = fmt::format("{}-{}", wanted, number);
  }
  chosen->second = draft.name;
  Add(source, std::move(draft));
  return chosen->second;
}

std::vector<Imported::Resource> Output::Finish(api::Variables& variables) {
  std::vector<Imported::Resource> resources;
  for (const bool vaults : {true, false}) {
    for (const auto& [source, draft] : entries_) {
      if (IsVault(draft) != vaults) continue;
      const bool complete = !source->faulty();
      Value manifest = variables.Restore(ManifestOf(*source, draft));
      const api::Variables::Filled filled = variables.Fill(manifest, api::Variables::Choices::kLeftOut);
      if (const Result<> verdict = Check(*source, filled, vaults); !verdict) {
        source->Refused(draft.kind, verdict.error());
      } else {
        resources.push_back({std::move(manifest), complete});
      }
    }
  }
  return resources;
}

}  // namespace kvsync::inputs::importing
