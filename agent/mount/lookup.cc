#include "mount/lookup.h"

namespace kvsync::mount {

const Object& Lookup::Find(const kube::Type& type, const kube::Name& name) {
  Held& held = held_[fmt::format("{} {}", type.kind, name.ToString())];
  held.used = true;
  if (!held.object) {
    held.object = objects_.Open(type, name);
    held.listener = held.object->listeners.Add(on_change_);
  }
  return *held.object;
}

void Lookup::EndPass() {
  std::erase_if(held_, [](const auto& entry) { return !entry.second.used; });
  for (auto& [name, held] : held_) held.used = false;
}

std::string Lookup::awaited() const {
  for (const auto& [name, held] : held_) {
    if (!held.object->state) return name;
  }
  return {};
}

}  // namespace kvsync::mount
