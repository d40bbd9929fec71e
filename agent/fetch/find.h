#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "api/plan.h"
#include "azure/vault_client.h"

namespace re2 {
class RE2;
}

namespace kvsync::fetch {

bool HasTags(const StringMap& tags, const StringMap& wanted);

// Which names a `find` entry may take. `globs` must outlive it.
class NameFilter {
 public:
  NameFilter(const api::Selector& selector, const api::Globs& globs);

  // For a name in the vault's own letter case, which counts after "(?-i)".
  bool Matches(const std::string& name) const;
  bool Admits(const std::string& name) const { return globs_.Admits(name) && Matches(name); }
  // For a recorded name, whose letter case is lost.
  bool MayMatch(const std::string& name) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
  std::shared_ptr<const re2::RE2> any_case_;  // may be null
  const api::Globs& globs_;
};

// What the `find` entries that read one listing take from it, so that each is matched against it once,
// however many namespaces have that entry.
class ListMatches {
 public:
  // The sorted names of the enabled secrets that match. They last until the next call.
  const std::vector<std::string>& Of(const std::shared_ptr<const azure::Listing>& listing,
                                     const std::shared_ptr<const api::Selector>& selector,
                                     const api::Globs& globs);

 private:
  struct Found {
    std::weak_ptr<const api::Selector> first_asker;
    std::vector<std::string> names;
  };

  std::weak_ptr<const azure::Listing> listing_;
  std::map<std::tuple<std::string, StringMap, std::vector<std::string>>, Found, std::less<>> found_;
};

}  // namespace kvsync::fetch
