#include "canary/registry.h"

#include <algorithm>

#include "canary/coordinator.h"

namespace kvsync::canary {

Handle Registry::Add(Workload& workload) {
  std::vector<decltype(workloads_)::iterator> entries;
  entries.reserve(workload.uses.size());
  for (const std::string& name : workload.uses)
    entries.push_back(workloads_.emplace(kube::Name{workload.subject.name.ns, name}, &workload));
  return Handle([this, &workload, entries] {
    for (const auto entry : entries) workloads_.erase(entry);
    Notify(workload);
  });
}

Handle Registry::Add(Coordinator& coordinator, const kube::Name& data) {
  return Handle([this, entry = coordinators_.emplace(data, &coordinator)] {
    for (const Workload* workload : UsersOf(entry->first)) {
      if (workload->blocked) workload->wake();
    }
    coordinators_.erase(entry);
  });
}

void Registry::MarkResourcesKnown() {
  resources_known_ = true;
  WakeAll();
}

void Registry::MarkWorkloadsKnown() {
  workloads_known_ = true;
  WakeAll();
}

void Registry::WakeAll() const {
  for (const auto& [data, coordinator] : coordinators_) coordinator->Wake();
  for (const auto& [data, workload] : workloads_) {
    if (workload->blocked) workload->wake();
  }
}

void Registry::Notify(const Workload& workload) const {
  for (Coordinator* coordinator : CoordinatorsOf(workload, workload.uses)) coordinator->Wake();
}

bool Registry::MayRoll(const Workload& workload) const {
  const std::vector<Coordinator*> all = CoordinatorsOf(workload, workload.outdated);
  const auto allows = [&workload](const Coordinator* each) { return each->Allows(workload); };
  // A canary that has rolled before goes on whatever other resources say, or two could wait for each other.
  const auto insists = [&](const Coordinator* each) { return each->HasRolled(workload) && allows(each); };
  return resources_known_ && (std::ranges::all_of(all, allows) || std::ranges::any_of(all, insists));
}

std::string Registry::CanaryFor(const Workload& workload) const {
  for (const Coordinator* coordinator : CoordinatorsOf(workload, workload.outdated)) {
    const std::optional<Trial>& trial = coordinator->trial();
    if (trial && !trial->workload.empty() && trial->workload != workload.Id()) return trial->workload;
  }
  return "";
}

bool Registry::IsCanary(const Workload& workload) const {
  return std::ranges::any_of(CoordinatorsOf(workload, workload.outdated), [&](const Coordinator* each) {
    return each->trial() && each->trial()->workload == workload.Id();
  });
}

std::vector<Workload*> Registry::UsersOf(const kube::Name& data) const {
  std::vector<Workload*> users;
  for (auto [it, end] = workloads_.equal_range(data); it != end; ++it) users.push_back(it->second);
  return users;
}

std::vector<Coordinator*> Registry::CoordinatorsOf(const Workload& workload,
                                                   const std::set<std::string>& names) const {
  std::vector<Coordinator*> found;
  for (const std::string& name : names) {
    for (auto [it, end] = coordinators_.equal_range({workload.subject.name.ns, name}); it != end; ++it)
      found.push_back(it->second);
  }
  return found;
}

}  // namespace kvsync::canary
