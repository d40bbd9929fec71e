#include "fetch/edits.h"

#include <re2/re2.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace kvsync::fetch {
namespace {

bool SameSelector(const api::Entry& a, const api::Entry& b) {
  if (!a.selector || !b.selector) return a.selector == b.selector;
  return a.selector->name_regex == b.selector->name_regex && a.selector->tags == b.selector->tags;
}

// An entry's place in its list, its file mode and the names that it gives its keys ask nothing new of the
// vault.
bool AsksTheSame(const api::Entry& a, const api::Entry& b) {
  const auto read = [](const api::Entry& e) {
    return std::tie(e.origin, e.object_name, e.kind, e.object_type, e.object_version, e.track, e.history,
                    e.vault_ref);
  };
  const auto made = [](const api::Entry& e) {
    return std::tie(e.key, e.property, e.decode, e.part, e.format, e.optional, e.dialect, e.metadata);
  };
  // In a class, a new alias or encoding keeps the version.
  return read(a) == read(b) && SameSelector(a, b) &&
         (a.origin != api::Entry::Origin::kResource || made(a) == made(b));
}

bool MayShareObject(const api::Entry& a, const api::Entry& b) {
  if (!a.selector) return b.selector ? MayShareObject(b, a) : Lower(a.object_name) == Lower(b.object_name);
  return b.selector || RE2::PartialMatch(b.object_name, RE2("(?i)" + a.selector->name_regex, RE2::Quiet));
}

bool IsIn(const api::Entry& entry, const api::SecretSpec& spec) {
  return std::ranges::any_of(spec.entries,
                             [&entry](const api::Entry& each) { return AsksTheSame(each, entry); });
}

}  // namespace

Edit EditOf(const api::Entry& entry, const api::SecretSpec& now, const api::SecretSpec* before) {
  if (before == nullptr) return Edit::kUnknown;
  if (before == &now || IsIn(entry, *before)) return Edit::kNone;
  // Keys from one object come from one version, so an object stays while an unchanged entry may read it.
  const bool shared = std::ranges::any_of(now.entries, [&](const api::Entry& other) {
    return MayShareObject(entry, other) && IsIn(other, *before);
  });
  return shared ? Edit::kUnknown : Edit::kChanged;
}

}  // namespace kvsync::fetch
