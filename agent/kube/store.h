#pragma once

#include <map>
#include <set>

#include "kube/client.h"

namespace kvsync::kube {

// The objects that a watch's caller remembers. An object that is deleted while no watch is open causes no
// event, so the watch finds such objects by mark and sweep. An empty `ns` stands for all namespaces.
class Store {
 public:
  virtual ~Store() = default;

  virtual void BeginList(const std::string& ns) = 0;
  virtual void MarkListed(const Name& name) = 0;
  // The names that were stored when the list began, and that it has not shown.
  virtual std::set<Name> Unlisted(const std::string& ns) const = 0;
};

// A Store that is a map. T has a flag `listed`, which starts as true and then belongs to the watch. Key is
// Name or derives from it.
template <typename T, typename Key = Name>
class MapStore final : public Store, public std::map<Key, T, std::less<>> {
  void BeginList(const std::string& ns) override {
    for (auto& [name, item] : *this) item.listed &= !Covers(ns, name);
  }

  void MarkListed(const Name& name) override {
    for (auto [it, end] = this->equal_range(name); it != end; ++it) it->second.listed = true;
  }

  std::set<Name> Unlisted(const std::string& ns) const override {
    std::set<Name> names;
    for (const auto& [name, item] : *this) {
      if (!item.listed && Covers(ns, name)) names.insert(name);
    }
    return names;
  }

  static bool Covers(const std::string& ns, const Name& name) { return ns.empty() || ns == name.ns; }
};

}  // namespace kvsync::kube
