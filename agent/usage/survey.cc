#include "usage/survey.h"

#include <algorithm>

#include "inputs/formats.h"

namespace kvsync::usage {
namespace {

bool IsPrevious(const api::ObjectVersion& object) { return object.track == api::Track::kPrevious; }

std::array<std::string, 6> PlaceOf(const Row& row) {
  return {row.object, row.vault, row.ns, row.resource, row.via, row.workload};
}

std::string ViaOf(const std::string& id) {
  return id.starts_with(api::kConfigMapPrefix) ? id : "Secret/" + id;
}

Row NotingTrial(Row row, const Source& source) {
  if (source.on_trial && row.note.empty()) row.note = "its canary has not passed yet";
  row.may_need_older |= source.on_trial;
  return row;
}

}  // namespace

Survey::Survey(std::vector<Source> sources, Query query)
    : sources_(std::move(sources)), query_(std::move(query)) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Source& source = sources_[i];
    index_.emplace(std::tuple(source.name.ns, source.kind, source.name.name), i);
    for (const std::string& secret : source.secrets)
      index_.emplace(std::tuple(source.name.ns, "Secret", secret), i);
    NoteVersions(source);
  }
}

void Survey::NoteVersions(const Source& source) {
  for (const api::ObjectVersion& object : source.objects) {
    if (IsPrevious(object) || object.version.empty()) continue;
    UnixSeconds& newest = newest_[{object.vault, object.name}];
    newest = std::max(newest, object.created);
    if (source.doubt.empty() && !object.pinned) confirmed_.insert(object.version);
    // Versions that were made within one second have no order but this.
    for (const api::PastDelivery& delivery : source.history) {
      const api::ObjectVersion* went = api::FindRole(delivery.replaced, object);
      if (went == nullptr) continue;
      if (delivery.trigger != api::PastDelivery::Trigger::kRollback && went->created <= object.created)
        superseded_.insert(went->version);
      break;
    }
  }
}

std::vector<api::ObjectVersion> Survey::ObjectsOf(const Source& source) const {
  std::map<ObjectKey, api::ObjectVersion> objects;
  const auto is_asked = [this](const api::ObjectVersion& each) {
    return (query_.object.empty() || each.name == query_.object) &&
           (query_.vault.empty() || each.vault.empty() || (each.vault + ".").starts_with(query_.vault + "."));
  };
  for (const api::ObjectVersion& object : source.objects) {
    if (!is_asked(object)) continue;
    // Of a resource's several versions, the oldest counts that is not there as `previous`.
    api::ObjectVersion& chosen = objects.try_emplace({object.vault, object.name}, object).first->second;
    if (std::pair(IsPrevious(object), object.created) < std::pair(IsPrevious(chosen), chosen.created))
      chosen = object;
  }
  for (const api::PastDelivery& delivery : source.history) {
    for (const api::ObjectVersion& went : delivery.replaced) {
      if (is_asked(went))
        objects.try_emplace({went.vault, went.name}, api::ObjectVersion{went.vault, went.type, went.name});
    }
  }
  std::vector<api::ObjectVersion> list;
  list.reserve(objects.size());
  for (auto& [key, object] : objects) list.push_back(std::move(object));
  return list;
}

std::pair<Verdict, std::string> Survey::Standing(const Source& source,
                                                 const api::ObjectVersion& object) const {
  if (object.version.empty()) {
    if (source.history.empty()) return {Verdict::kMayBeOlder, source.doubt};
    return {Verdict::kCurrent, "it delivers this object no more"};
  }
  if (IsPrevious(object)) return {Verdict::kOlder, "it delivers only the previous version"};
  const std::string doubt = object.pinned ? "its objectVersion names this version" : source.doubt;
  if (!query_.version.empty()
          ? object.version != query_.version
          : object.created < newest_.at({object.vault, object.name}) || superseded_.contains(object.version))
    return {Verdict::kOlder, doubt.empty() ? "it has not read the new version yet" : doubt};
  if (!query_.version.empty() || confirmed_.contains(object.version)) return {Verdict::kCurrent, ""};
  return {Verdict::kMayBeOlder, doubt};
}

std::vector<size_t> Survey::SourcesOf(const std::string& ns, const Intake& intake) const {
  std::vector<size_t> found;
  for (const std::string& home : {ns, std::string()}) {
    for (auto [it, end] = index_.equal_range({home, intake.kind, intake.name}); it != end; ++it) {
      const std::optional<api::LabelSelector>& selector = sources_[it->second].namespaces;
      const StringMap* labels = selector && query_.labels_of ? query_.labels_of(ns) : nullptr;
      if (!selector || labels == nullptr || selector->Matches(*labels)) found.push_back(it->second);
    }
  }
  return found;
}

void Survey::AddPod(const Value& pod) {
  const std::string ns = kube::Name::Of(pod).ns;
  for (const Intake& intake : IntakesOf(pod)) {
    if (intake.kind != inputs::kFlexVolume.kind) {
      const std::vector<size_t> found = SourcesOf(ns, intake);
      if (found.empty() && !intake.name.starts_with(api::kConfigMapPrefix)) unexplained_.insert(intake.kind);
      for (const size_t index : found) Add(pod, intake, sources_[index]);
      continue;
    }
    for (const Value& volume : pod["spec"]["volumes"].children()) {
      if (volume["name"].text() != intake.volume) continue;
      const auto recipe =
          inputs::FormatOf(intake.kind)
              ->files(api::Field(volume), volume["flexVolume"]["options"].AsMap(), query_.policy);
      if (recipe) Add(pod, intake, Source::OfRecipe(intake.kind, {ns, intake.name}, *recipe));
    }
  }
}

void Survey::Add(const Value& pod, const Intake& intake, const Source& source) {
  const kube::Name name = kube::Name::Of(pod);
  const std::string via = intake.kind == "Secret" ? ViaOf(intake.name) : "volume/" + intake.volume;
  for (const api::ObjectVersion& object : ObjectsOf(source)) {
    if (!MayTake(intake, source, object)) continue;
    const auto [standing, note] = Standing(source, object);
    // A pod may have an earlier delivery, and that is no better than the present one.
    const Verdict verdict = std::max(standing, Compare(intake, source, object));
    if (verdict == Verdict::kCurrent && object.version.empty()) continue;
    const Row row = NotingTrial(
        {object.vault, object.name, object.version, name.ns, source.Title(), via, WorkloadOf(pod), {}, note},
        source);
    Verdict& worst = rows_.try_emplace(PlaceOf(row), row).first->second.pods[name.name];
    worst = std::max(worst, verdict);
    used_.emplace(source.name, source.kind, ObjectKey(object.vault, object.name));
  }
}

std::vector<Row> Survey::Rows() const {
  std::map<std::array<std::string, 6>, Row> all = rows_;
  for (const Source& source : sources_) {
    const std::string secret = source.secrets.empty() ? "" : *source.secrets.rbegin();
    for (const api::ObjectVersion& object : ObjectsOf(source)) {
      if (used_.contains({source.name, source.kind, {object.vault, object.name}})) continue;
      const auto [standing, note] = Standing(source, object);
      const Row row = NotingTrial({object.vault,
                                   object.name,
                                   object.version,
                                   source.name.ns,
                                   source.Title(),
                                   secret.empty() ? "" : ViaOf(secret),
                                   "",
                                   {},
                                   note,
                                   !object.version.empty() && standing != Verdict::kCurrent},
                                  source);
      all.emplace(PlaceOf(row), row);
    }
  }
  std::vector<Row> rows;
  rows.reserve(all.size());
  for (auto& [place, row] : all) rows.push_back(std::move(row));
  return rows;
}

}  // namespace kvsync::usage
