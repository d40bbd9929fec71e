// The part of Subscription that reads other versions than the latest: those of a Hold, and those that
// `active`, `previous` and minAge choose. The latest version is polled as ever, and mostly settles the
// choice. Otherwise the list of versions suggests one, and a direct read, which is then polled too, confirms
// it.

#include <algorithm>

#include "base/causes.h"
#include "fetch/subscription.h"

namespace kvsync::fetch {
namespace {

Candidate CandidateOf(const api::VaultObject& object) {
  return {object.version, object.created, object.not_before.value_or(0), object.expires.value_or(0)};
}

// The enabled versions, newest first. A list may lag, so those that are known to exist count even if it omits
// them.
std::vector<Candidate> Enabled(const Slot& latest, const Slot& list,
                               const std::vector<api::ObjectVersion>& delivered) {
  std::map<std::string, Candidate> all;
  for (const api::ObjectVersion& each : delivered) all[each.version] = {each.version, each.created};
  for (const azure::ListItem& item : list.listing() ? *list.listing() : azure::Listing()) {
    all[item.name] = {item.name, item.created, item.not_before, item.expires};
    if (!item.enabled) all.erase(item.name);
  }
  if (latest.object) all[latest.object->version] = CandidateOf(*latest.object);

  // Times are whole seconds. Of versions that were made within one, those that have been seen as newer stay
  // so.
  const auto rank = [&](const Candidate& each) {
    const auto place =
        std::ranges::find(delivered, each.version, &api::ObjectVersion::version) - delivered.begin();
    return std::tuple(!latest.object || each.version != latest.object->version, -each.created, place,
                      each.version);
  };
  std::vector<Candidate> candidates;
  candidates.reserve(all.size());
  for (auto& [version, candidate] : all) candidates.push_back(std::move(candidate));
  std::ranges::sort(candidates, {}, rank);
  return candidates;
}

Error NoVersion(api::Track track, const azure::ObjectId& id, const std::string& host, const Choice& choice) {
  const std::string_view type = api::TypeName(id.type);
  if (track == api::Track::kPrevious) return ErrorOf<causes::kNoPreviousVersion>(type, id.name, host);
  if (track == api::Track::kActive && choice.newer_at == kNever)
    return ErrorOf<causes::kNoActiveVersion>(type, id.name, host);
  const std::string when = FormatTimestamp(choice.newer_at);
  if (track == api::Track::kLatest) return ErrorOf<causes::kVersionTooNew>(type, id.name, host, when);
  return ErrorOf<causes::kNoActiveVersion>(type, id.name, host)
      .Adding(", or wait for the one that is due at " + when);
}

}  // namespace

Subscription::Selection::Selection(Loop& loop, const Reader& model)
    : often(model), seldom(model), timer(loop, [this] { often.on_change(); }) {
  often.polls_versions = true;
  if (model.interval > Duration::zero()) seldom.interval = std::max(model.interval, kSweepPeriod);
}

const Hold& Subscription::hold() const {
  static const Hold kNone;
  return selection_ ? selection_->hold : kNone;
}

const api::ObjectVersion* Subscription::FindHeld(size_t index, const azure::ObjectId& id) const {
  const api::Entry& entry = plan_.spec->entries[index];
  if (!hold().versions || !entry.object_version.empty()) return nullptr;
  return api::FindRole(*hold().versions,
                       {plan_.access[index].source->host, id.type, id.name, false, entry.track});
}

bool Subscription::IsHeld(size_t index, const Slot& slot) const {
  return !slot.id().version.empty() && FindHeld(index, slot.id()) != nullptr;
}

void Subscription::BeginSelection(Draft& draft) {
  const Loop& loop = cache_.loop();
  if (loop.WallNow() >= selection_->changes_at) {
    selection_->date_reached = loop.Now();
    selection_->changes_at = kNever;
  }
  for (auto& [key, joined] : selection_->joined) joined.used = false;

  std::vector<UnixSeconds> latest;
  for (const auto& [poller, slot] : AllSlots()) {
    if (slot->MayRotate() && slot->object) latest.push_back(slot->object->created);
  }
  const auto min_age = std::chrono::ceil<std::chrono::seconds>(plan_.spec->min_age());
  draft.maturity = MaturityAt(loop.WallNow(), min_age.count(), std::move(latest));
}

void Subscription::Select(size_t index, Slot& latest, Draft& draft) {
  const api::Track track = plan_.spec->entries[index].track;
  const bool skips_latest = track != api::Track::kLatest && latest.FailedWith(Reason::kObjectDisabled);
  if (!skips_latest && !Usable(latest, index, draft)) return;

  const api::ObjectVersion* delivered = nullptr;
  for (const api::Track each :
       {track == api::Track::kPrevious ? api::Track::kActive : track, api::Track::kPrevious}) {
    if (delivered == nullptr && draft.delivered != nullptr)
      delivered = api::FindDelivered(*draft.delivered, plan_.access[index].source->host, latest.id().type,
                                     latest.id().name, each);
  }
  if (latest.object && track != api::Track::kPrevious) {
    const std::array alone{CandidateOf(*latest.object)};
    const Choice choice = Choose(alone, track, cache_.loop().WallNow(), draft.maturity, delivered);
    if (choice.chosen != nullptr) {
      draft.changes_at = std::min(draft.changes_at, choice.changes_at);
      return TakeChosen(index, latest, selection_->date_reached, draft);
    }
  }
  SelectFromList(index, latest, delivered, draft);
}

void Subscription::SelectFromList(size_t index, Slot& latest, const api::ObjectVersion* delivered,
                                  Draft& draft) {
  const api::Entry& entry = plan_.spec->entries[index];
  const std::string& host = plan_.access[index].source->host;
  const azure::ObjectId& id = latest.id();
  Poller& poller = *joined_[index].poller;

  Slot& list = Use(poller, {id.type, id.name, "", true}, selection_->seldom);
  // Behind a disabled version no read would show a new one, and a list that lags may lack others too.
  const auto is_latest = [&latest](const azure::ListItem& item) {
    return item.name == latest.object->version;
  };
  if (!latest.object || (list.listing() && std::ranges::none_of(*list.listing(), is_latest)))
    Use(poller, list.id(), selection_->often);
  const TimePoint changed = latest.object ? latest.arrived : latest.gone_since();
  if (!ReadSince(poller, list, std::max(changed, selection_->date_reached), draft) ||
      !Answered(poller, list, draft))
    return;
  // minAge can do without the list, since it only keeps the delivered version for longer.
  const bool unlisted = entry.track == api::Track::kLatest && list.FailedWith(Reason::kAccessDenied);
  if (!unlisted && !Usable(list, index, draft)) return;

  std::vector<api::ObjectVersion> known;
  if (delivered != nullptr) {
    known.push_back(*delivered);
    if (const auto* previous =
            api::FindDelivered(*draft.delivered, host, id.type, id.name, api::Track::kPrevious))
      known.push_back(*previous);
  }
  std::vector<Candidate> candidates = Enabled(latest, list, known);
  // Each turn takes a version, or corrects the list by a direct read.
  while (true) {
    const Choice choice = Choose(candidates, entry.track, cache_.loop().WallNow(), draft.maturity, delivered);
    Slot* slot = choice.chosen == nullptr ? nullptr
                 : latest.object && latest.object->version == choice.chosen->version
                     ? &latest
                     : &Use(poller, {id.type, id.name, choice.chosen->version}, selection_->often);
    if (slot != nullptr && slot != &latest) {
      if (!Answered(poller, *slot, draft)) return;
      const auto listed = candidates.begin() + (choice.chosen - candidates.data());
      if (slot->IsGone()) {
        // Others may have been disabled with it.
        if (!ReadSince(poller, list, slot->gone_since(), draft)) return;
        candidates.erase(listed);
        continue;
      }
      const Candidate read = slot->object ? CandidateOf(*slot->object) : *listed;
      if (read.not_before != listed->not_before || read.expires != listed->expires) {
        *listed = read;
        continue;
      }
    }
    draft.changes_at = std::min(draft.changes_at, choice.changes_at);
    draft.newer_at = std::min(draft.newer_at, choice.newer_at);
    if (slot != nullptr)
      return TakeChosen(index, *slot, slot == &latest ? selection_->date_reached : list.started, draft);
    if (entry.track != api::Track::kPrevious || !entry.optional)
      draft.Note({index, "", NoVersion(entry.track, id, host, choice)});
    return;
  }
}

// A version that takes another's place must have been read since `not_before`, as it may have been disabled
// meanwhile.
void Subscription::TakeChosen(size_t index, Slot& slot, TimePoint not_before, Draft& draft) {
  const api::ObjectVersion* delivered =
      draft.delivered == nullptr
          ? nullptr
          : api::FindDelivered(*draft.delivered, plan_.access[index].source->host, slot.id().type,
                               slot.id().name, plan_.spec->entries[index].track);
  if (draft.delivered != nullptr && slot.object &&
      (delivered == nullptr || delivered->version != slot.object->version)) {
    if (!ReadSince(*joined_[index].poller, slot, not_before, draft)) return;
    if (slot.error) return draft.Note({index, slot.id().name, *slot.error});
  }
  if (Usable(slot, index, draft)) draft.objects[index].push_back(slot.object);
}

Slot& Subscription::Use(Poller& poller, const azure::ObjectId& id, Reader& reader) {
  Slot& slot = poller.Join(id, reader);
  const auto [entry, added] =
      selection_->joined.insert_or_assign({&slot, &reader}, Selection::Joined{&poller, true});
  if (!added) poller.Leave(slot, reader);
  return slot;
}

void Subscription::EndSelection(const Draft& draft) {
  selection_->often.waiting = selection_->seldom.waiting = draft.waiting;
  if (draft.waiting) return;
  // During an outage, what has been read may be needed again.
  if (!draft.gravest || draft.failure()->next != Next::kRetry) LeaveSelected(false);
  selection_->changes_at = draft.changes_at;
  if (draft.changes_at == kNever) return;
  // The wall clock may be set meanwhile.
  const UnixSeconds wait = std::clamp<UnixSeconds>(draft.changes_at - cache_.loop().WallNow(), 1, 3600);
  selection_->timer.Fire(std::chrono::seconds(wait));
}

void Subscription::LeaveSelected(bool all) {
  if (!selection_) return;
  std::erase_if(selection_->joined, [all](const auto& item) {
    const auto& [key, joined] = item;
    if (joined.used && !all) return false;
    joined.poller->Leave(*key.first, *key.second);
    return true;
  });
}

}  // namespace kvsync::fetch
