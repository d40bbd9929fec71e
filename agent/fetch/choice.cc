#include "fetch/choice.h"

#include <algorithm>
#include <functional>

namespace kvsync::fetch {
namespace {

// Consistency::kWriteGap, and a second more since creation times are whole seconds.
constexpr UnixSeconds kWrittenTogether = 3;
// Objects that are written all the time must not hold the others up for ever.
constexpr UnixSeconds kLongestExtraAge = 30;

}  // namespace

Maturity MaturityAt(UnixSeconds now, UnixSeconds min_age, std::vector<UnixSeconds> latest) {
  if (min_age == 0) return {};
  Maturity maturity{min_age, now - min_age};
  std::ranges::sort(latest, std::greater<>());
  UnixSeconds oldest_young = kNever;
  for (const UnixSeconds created : latest) {
    if (created >= now - min_age) {
      maturity.changes_at = created + min_age + 1;
    } else if (oldest_young - created <= kWrittenTogether && created >= now - min_age - kLongestExtraAge) {
      maturity.cutoff = created;
    } else {
      break;
    }
    oldest_young = created;
  }
  return maturity;
}

Choice Choose(std::span<const Candidate> candidates, api::Track track, UnixSeconds now,
              const Maturity& maturity, const api::ObjectVersion* delivered) {
  Choice choice;
  const auto may_change_at = [&choice, now](UnixSeconds time) {
    if (time > now) choice.changes_at = std::min(choice.changes_at, time);
  };
  const auto ripens_at = [&](const Candidate& each) {
    if (delivered == nullptr || each.created < maturity.cutoff) return UnixSeconds{0};
    const UnixSeconds own = each.created + maturity.min_age + 1;
    return own > now ? own : maturity.changes_at;
  };

  // The dates of the latest version are for the gate to judge.
  std::vector<const Candidate*> valid;
  for (const Candidate& each : candidates) {
    const bool expired = each.expires != 0 && each.expires <= now;
    if (track == api::Track::kLatest || (!expired && each.not_before <= now)) {
      valid.push_back(&each);
    } else if (!expired) {
      may_change_at(each.not_before);
      if (valid.empty())
        choice.newer_at = std::min(choice.newer_at, std::max(each.not_before, ripens_at(each)));
    }
  }

  // If only the previous version was delivered, the one just above it was the active one.
  const size_t lead = delivered != nullptr && delivered->track == api::Track::kPrevious ? 1 : 0;
  const auto is_known = [&](size_t index) {
    return index < valid.size() &&
           (valid[index]->version == delivered->version || valid[index]->created < delivered->created);
  };
  size_t active = 0;
  for (; active < valid.size() && ripens_at(*valid[active]) != 0 && !is_known(active + lead); ++active) {
    may_change_at(ripens_at(*valid[active]));
    choice.newer_at = std::min(choice.newer_at, ripens_at(*valid[active]));
  }

  const size_t index = active + (track == api::Track::kPrevious ? 1 : 0);
  for (size_t i = 0; track != api::Track::kLatest && i <= index && i < valid.size(); ++i)
    may_change_at(valid[i]->expires);
  // Only `active` and `previous` ask to go back.
  const bool goes_back = track == api::Track::kLatest && active > 0 && index < valid.size() &&
                         valid[index]->created < delivered->created;
  if (index < valid.size() && !goes_back) choice.chosen = valid[index];
  return choice;
}

}  // namespace kvsync::fetch
