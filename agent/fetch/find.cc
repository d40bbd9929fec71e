#include "fetch/find.h"

#include <re2/re2.h>

#include <algorithm>

namespace kvsync::fetch {

bool HasTags(const StringMap& tags, const StringMap& wanted) {
  return std::includes(tags.begin(), tags.end(), wanted.begin(), wanted.end());
}

NameFilter::NameFilter(const api::Selector& selector, const api::Globs& globs)
    : regex_(std::make_shared<RE2>("(?i)" + selector.name_regex, RE2::Quiet)), globs_(globs) {
  std::string pattern = regex_->pattern();
  if (RE2::GlobalReplace(&pattern, R"(\(\?-i)", "(?i") > 0)
    any_case_ = std::make_shared<RE2>(pattern, RE2::Quiet);
}

bool NameFilter::Matches(const std::string& name) const { return RE2::PartialMatch(name, *regex_); }

bool NameFilter::MayMatch(const std::string& name) const {
  return Matches(name) || (any_case_ && RE2::PartialMatch(name, *any_case_));
}

const std::vector<std::string>& ListMatches::Of(const std::shared_ptr<const azure::Listing>& listing,
                                                const std::shared_ptr<const api::Selector>& selector,
                                                const api::Globs& globs) {
  if (listing_.lock() != listing) found_.clear();
  listing_ = listing;
  const auto key = std::tie(selector->name_regex, selector->tags, globs.patterns);
  if (const auto known = found_.find(key); known != found_.end()) return known->second.names;

  std::erase_if(found_, [](const auto& each) { return each.second.first_asker.expired(); });
  const NameFilter filter(*selector, globs);
  Found found{selector};
  for (const azure::ListItem& item : *listing) {
    if (item.enabled && HasTags(item.tags, selector->tags) && filter.Admits(item.spelling))
      found.names.push_back(item.name);
  }
  return found_.emplace(key, std::move(found)).first->second.names;
}

}  // namespace kvsync::fetch
