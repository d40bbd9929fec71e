#include "fetch/subscription.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/causes.h"
#include "base/text.h"
#include "fetch/edits.h"

namespace kvsync::fetch {
namespace {

using Mode = Demand::Mode;

bool HasTags(const StringMap& tags, const StringMap& wanted) {
  return std::includes(tags.begin(), tags.end(), wanted.begin(), wanted.end());
}

// Which names a `find` entry may take.
class NameFilter {
 public:
  NameFilter(const api::Selector& selector, const api::Globs& globs)
      : regex_("(?i)" + selector.name_regex, RE2::Quiet), globs_(globs) {
    std::string pattern = regex_.pattern();
    if (RE2::GlobalReplace(&pattern, R"(\(\?-i)", "(?i") > 0) any_case_.emplace(pattern, RE2::Quiet);
  }

  // For a name in the vault's own letter case, which counts after "(?-i)".
  bool Matches(const std::string& name) const { return RE2::PartialMatch(name, regex_); }
  bool Admits(const std::string& name) const { return globs_.Admits(name) && Matches(name); }
  // For a recorded name, whose letter case is lost.
  bool MayMatch(const std::string& name) const {
    return Matches(name) || (any_case_ && RE2::PartialMatch(name, *any_case_));
  }

 private:
  RE2 regex_;
  std::optional<RE2> any_case_;
  const api::Globs& globs_;
};

bool IsGone(const Slot& slot) {
  return slot.error &&
         (slot.error->reason == Reason::kObjectNotFound || slot.error->reason == Reason::kObjectDisabled);
}

const azure::ListItem* FindItem(const azure::Listing& listing, const std::string& name) {
  const auto found = std::partition_point(listing.begin(), listing.end(),
                                          [&](const azure::ListItem& item) { return item.name < name; });
  return found != listing.end() && found->name == name ? &*found : nullptr;
}

// The enabled versions with their times, newest first. One that is held stays, even if the list omits it.
std::set<std::pair<UnixSeconds, std::string>, std::greater<>> Nominees(const azure::Listing& listing,
                                                                       const std::vector<Slot*>& held) {
  std::set<std::pair<UnixSeconds, std::string>, std::greater<>> nominees;
  for (const azure::ListItem& item : listing) {
    if (item.enabled) nominees.emplace(item.created, item.name);
  }
  for (const Slot* slot : held) {
    if (slot->HasValue() && FindItem(listing, slot->id().version) == nullptr)
      nominees.emplace(slot->object->created, slot->id().version);
  }
  return nominees;
}

}  // namespace

bool IsRefusal(const Error& error) {
  switch (error.reason) {
    case Reason::kVaultRefNotFound:
    case Reason::kNotAllowed:
    case Reason::kCredentialNotFound:
    case Reason::kCredentialRejected:
    case Reason::kIdentityNotReady:
    case Reason::kAccessDenied:
    case Reason::kFirewallBlocked:
    case Reason::kObjectDisabled:
      return error.next != Next::kRetry;
    default:
      return false;
  }
}

struct Subscription::Gathering {
  api::Fetched objects;
  bool recorded = false;  // the controller has delivered the very versions that are held, so they go together
  bool waiting = false;
  std::optional<Error> failure;
  std::optional<Error> outage;  // behind a stale value
};

Subscription::Subscription(Cache& cache, api::Plan plan, const Demand& demand, Task on_change)
    : cache_(cache),
      plan_(std::move(plan)),
      since_(cache.loop().Now()),
      mode_(demand.mode),
      priority_(demand.routine ? Priority::kRoutine : Priority::kNew),
      reader_{.interval = Follower::PollInterval(demand.record, plan_.spec->refresh_interval),
              .on_change = std::move(on_change),
              .tenant = static_cast<Tenant>(std::hash<std::string_view>()(demand.tenant)),
              .waiting = true},
      holdings_(plan_.access.size()) {
  for (size_t i = 0; i < holdings_.size(); ++i) Hold(i, demand);
  Follow(demand.record);
}

Subscription::~Subscription() { Release(); }

void Subscription::Hold(size_t index, const Demand& demand) {
  const api::Entry& entry = plan_.spec->entries[index];
  const api::Plan::Access& access = plan_.access[index];
  Holding& holding = holdings_[index];
  holding.lane = cache_.LaneFor(access.source);
  if (demand.mode == Mode::kFresh) holding.lane->RetrySignIn();

  std::vector<const api::ObjectVersion*> delivered;
  if (demand.delivered && entry.selector) {
    for (const api::ObjectVersion& object : *demand.delivered) {
      if (object.vault == access.source->host && object.type == api::ObjectType::kSecret && !object.pinned) {
        delivered.push_back(&object);
      }
    }
  }
  const Edit edit = demand.mode != Mode::kReplay ? Edit::kChanged
                    : demand.same_spec           ? Edit::kNone
                                                 : EditOf(entry, *plan_.spec, demand.delivered_spec.get());
  const bool same_versions = edit != Edit::kChanged;
  const bool replay =
      edit == Edit::kNone && demand.delivered &&
      std::any_of(demand.delivered->begin(), demand.delivered->end(),
                  [&](const api::ObjectVersion& object) { return object.vault == access.source->host; });

  if (!entry.selector) {
    const azure::ObjectId id{entry.TypeToRead(), Lower(entry.object_name), entry.object_version};
    const bool was_absent =
        replay && entry.optional && id.version.empty() &&
        api::FindLatest(*demand.delivered, access.source->host, id.type, id.name) == nullptr;
    if (!was_absent) holding.slot = &Join(index, id, demand.delivered.get(), same_versions);
    if (entry.history > 0) holding.versions = &holding.lane->Join({id.type, id.name, "", true}, reader_);
    return;
  }
  if (!replay) holding.slot = &Join(index, {});
  // What was found before stays until a direct read says otherwise, even if the first list omits it.
  const NameFilter filter(*entry.selector, access.globs);
  for (const api::ObjectVersion* object : delivered) {
    const bool repeat = !holding.found.empty() && holding.found.back()->id().name == object->name;
    if (!repeat && !object->name.empty() && access.globs.Admits(object->name) &&
        filter.MayMatch(object->name)) {
      holding.found.push_back(
          &Join(index, {object->type, object->name}, demand.delivered.get(), same_versions));
    }
    if (demand.same_spec && !withheld_ && filter.MayMatch(object->name) && !MayRead(*object)) {
      withheld_ =
          std::make_unique<Error>(ErrorOf<causes::kGrantWithdrawn>(object->name).At({.field = entry.Path()}));
    }
  }
}

Slot& Subscription::Join(size_t index, azure::ObjectId id, const api::Versions* versions, bool replay) {
  const api::ObjectVersion* delivered =
      versions != nullptr && id.version.empty()
          ? api::FindLatest(*versions, plan_.access[index].source->host, id.type, id.name)
          : nullptr;
  if (delivered != nullptr && replay) id.version = delivered->version;
  Slot& slot = holdings_[index].lane->Join(id, reader_);
  if (delivered != nullptr && id.version.empty()) slot.Expect(delivered->created);
  return slot;
}

void Subscription::Release() {
  for (const auto& [lane, slot] : Holds()) lane->Leave(*slot, reader_);
  holdings_.clear();
}

std::vector<Held> Subscription::Holds() const {
  std::vector<Held> holds;
  for (const Holding& holding : holdings_) {
    for (Slot* slot : {holding.slot, holding.versions}) {
      if (slot != nullptr) holds.push_back({holding.lane.get(), slot});
    }
    for (Slot* slot : holding.found) holds.push_back({holding.lane.get(), slot});
  }
  return holds;
}

void Subscription::Follow(const Record& record) {
  if (follower_) follower_->Vouch(Holds());
  if (follower_ ? follower_->record() == record : !record.versions) return;
  reader_.interval = Follower::PollInterval(record, plan_.spec->refresh_interval);
  if (!record.versions) {
    follower_.reset();
    for (const auto& [lane, slot] : Holds()) lane->Repace(*slot);
    return;
  }
  // The record nominates for `find`, as a list does.
  for (size_t i = 0; i < holdings_.size(); ++i) {
    const api::Entry& entry = plan_.spec->entries[i];
    if (!entry.selector || !given_) continue;
    const NameFilter filter(*entry.selector, plan_.access[i].globs);
    std::vector<Slot*>& found = holdings_[i].found;
    for (const api::ObjectVersion& object : *record.versions) {
      const auto is_it = [&object](const Slot* slot) { return slot->id().name == object.name; };
      if (object.vault == plan_.access[i].source->host && object.type == api::ObjectType::kSecret &&
          !object.pinned && filter.Admits(object.name) && std::none_of(found.begin(), found.end(), is_it)) {
        found.push_back(&Join(i, {object.type, object.name}));
      }
    }
  }
  const bool same_versions = follower_ && follower_->record().versions == record.versions;
  follower_ = std::make_unique<Follower>(cache_.loop(), record);
  if (!same_versions) follower_->CatchUp(Holds(), given_ ? cache_.place() : 0, plan_.spec->refresh_interval);
}

void Subscription::CheckConsistency(Gathering& gathering) {
  if (gathering.recorded) return consistency_.Accept(Holds());
  if (gathering.failure || gathering.outage) consistency_.NoteFailure();
  if (gathering.waiting) return;
  // Whoever forces a refresh has finished writing.
  const bool hurry = mode_ == Mode::kFresh && !given_;
  for (const auto& [held, not_before] : consistency_.Check(Holds(), cache_.loop().Now(), hurry)) {
    if (held.slot->started < not_before) {
      Ask(*held.lane, *held.slot, not_before, gathering);
    } else if (!gathering.failure) {
      // It has been tried since, in vain, and its stale value must not go beside a newer one.
      gathering.failure = gathering.outage;
    }
  }
}

bool Subscription::MayRead(const api::ObjectVersion& object) const {
  return std::any_of(plan_.access.begin(), plan_.access.end(), [&](const api::Plan::Access& access) {
    return access.source->host == object.vault && access.globs.Admits(object.name);
  });
}

bool Subscription::Answered(Lane& lane, Slot& slot, Gathering& gathering) const {
  const Duration interval = plan_.spec->refresh_interval;
  const bool fresh = mode_ == Mode::kFresh || (interval == Duration::zero() && mode_ != Mode::kReplay);
  const bool cached =
      (!slot.error || slot.error->reason == Reason::kObjectNotFound) && slot.confirmed >= since_ - interval;
  const bool known = slot.error || slot.HasValue();
  const TimePoint not_before = fresh ? since_ : TimePoint::min();
  if (known && slot.started >= not_before && (slot.finished >= since_ || cached)) return true;
  Ask(lane, slot, not_before, gathering);
  return false;
}

void Subscription::Ask(Lane& lane, Slot& slot, TimePoint not_before, Gathering& gathering) const {
  lane.Request(slot, not_before, priority_, reader_.tenant);
  gathering.waiting = true;
}

bool Subscription::CaughtUp(Lane& lane, Slot& slot, const Slot& other, Gathering& gathering) const {
  if (slot.started >= other.confirmed) return true;
  Ask(lane, slot, other.confirmed, gathering);
  return false;
}

bool Subscription::Usable(const Slot& slot, size_t index, Gathering& gathering) const {
  if (!slot.error) return true;
  const bool stale = slot.HasValue() && slot.error->reason == Reason::kVaultUnreachable &&
                     cache_.loop().Now() - slot.checked() < cache_.options().max_stale;
  std::optional<Error>& first = stale ? gathering.outage : gathering.failure;
  const std::string path = plan_.spec->entries[index].Path();
  if (!first || (IsRefusal(*slot.error) && !IsRefusal(*first)))
    first = slot.error->Within(slot.id().name.empty() ? path : fmt::format("{} ({})", path, slot.id().name));
  return stale;
}

void Subscription::GatherNamed(size_t index, Gathering& gathering) {
  Slot* slot = holdings_[index].slot;
  if (slot == nullptr || !Answered(*holdings_[index].lane, *slot, gathering)) return;
  if (plan_.spec->entries[index].optional && slot->error && slot->error->reason == Reason::kObjectNotFound)
    return;
  if (Usable(*slot, index, gathering)) gathering.objects[index].push_back(slot->object);
}

// The list is only a hint: it nominates, and direct reads decide.
void Subscription::GatherFound(size_t index, Gathering& gathering) {
  const api::Entry& entry = plan_.spec->entries[index];
  Holding& holding = holdings_[index];

  const NameFilter filter(*entry.selector, plan_.access[index].globs);
  std::set<std::string> listed;
  if (holding.slot != nullptr) {
    if (!Answered(*holding.lane, *holding.slot, gathering) || !Usable(*holding.slot, index, gathering))
      return;
    for (const azure::ListItem& item : *holding.slot->listing()) {
      if (item.enabled && HasTags(item.tags, entry.selector->tags) && filter.Admits(item.spelling))
        listed.insert(item.name);
    }
    if (listed.size() > kMaxFound) {
      gathering.failure =
          InvalidValue("{}: find matches more than {} secrets; narrow it with nameRegex or tags",
                       entry.Path(), kMaxFound)
              .value();
      return;
    }
  }

  std::map<std::string, Slot*> candidates;
  for (Slot* slot : holding.found) candidates[slot->id().name] = slot;
  for (const std::string& name : listed) {
    if (!candidates.contains(name)) candidates[name] = &Join(index, {api::ObjectType::kSecret, name});
  }
  holding.found.clear();
  for (const auto& [name, slot] : candidates) {
    const bool answered = Answered(*holding.lane, *slot, gathering);
    const bool rejected =
        answered && (IsGone(*slot) || (slot->HasValue() && !HasTags(slot->tags(), entry.selector->tags)));
    const bool misspelt = answered && slot->object && !filter.Matches(slot->object->name);
    if (rejected) {
      if (!absences_) absences_ = std::make_unique<StringMap>();
      (*absences_)[name] = !IsGone(*slot) ? "has lost a tag that find asks for"
                           : slot->error->reason == Reason::kObjectDisabled ? "is disabled"
                                                                            : "was deleted";
    }
    if ((rejected || misspelt) && !listed.contains(name)) {
      holding.lane->Leave(*slot, reader_);
      continue;
    }
    holding.found.push_back(slot);
    if (answered && !rejected && Usable(*slot, index, gathering))
      gathering.objects[index].push_back(slot->object);
  }
}

// A direct read gives the first version. The list only nominates those before it.
void Subscription::GatherHistory(size_t index, Gathering& gathering) {
  const api::Entry& entry = plan_.spec->entries[index];
  Holding& holding = holdings_[index];
  Lane& lane = *holding.lane;
  Slot& head = *holding.slot;
  Slot& list = *holding.versions;
  const bool head_answered = Answered(lane, head, gathering);
  if (!Answered(lane, list, gathering) || !head_answered) return;
  const bool skip_head =
      entry.object_version.empty() && head.error && head.error->reason == Reason::kObjectDisabled;
  if ((!skip_head && !Usable(head, index, gathering)) || !Usable(list, index, gathering)) return;

  const api::ObjectPtr& first = head.object;
  const azure::ListItem* first_listed = first ? FindItem(*list.listing(), first->version) : nullptr;
  if (first && first_listed == nullptr && !CaughtUp(lane, list, head, gathering)) return;
  std::vector<api::ObjectPtr>& objects = gathering.objects[index];
  if (first && (first_listed == nullptr || first_listed->enabled)) objects.push_back(first);

  std::vector<Slot*> held;
  size_t taken = objects.size();
  for (const auto& [created, version] : Nominees(*list.listing(), holding.found)) {
    if (taken == entry.history) break;
    if (first && (version == first->version || created > first->created)) continue;
    // Each slot is joined once, however many turns it is held for.
    const auto known =
        std::find_if(holding.found.begin(), holding.found.end(),
                     [&wanted = version](const Slot* slot) { return slot->id().version == wanted; });
    Slot& slot =
        known != holding.found.end() ? **known : Join(index, {head.id().type, head.id().name, version});
    const bool listed = FindItem(*list.listing(), version) != nullptr;
    const bool answered =
        Answered(lane, slot, gathering) && (listed || CaughtUp(lane, slot, list, gathering));
    held.push_back(&slot);
    if (answered && IsGone(slot)) continue;
    ++taken;
    if (answered && Usable(slot, index, gathering)) objects.push_back(slot.object);
  }
  for (Slot* slot : std::exchange(holding.found, held)) {
    if (std::find(held.begin(), held.end(), slot) == held.end()) lane.Leave(*slot, reader_);
  }
  if (taken == 0 && !gathering.failure) {
    gathering.failure =
        Fail(Reason::kObjectDisabled, Next::kWait,
             "{}: {} {} has no enabled version in vault {}; enable one, or add a new one", entry.Path(),
             api::TypeName(head.id().type), entry.object_name, plan_.access[index].source->host)
            .value();
  }
}

Snapshot Subscription::Current() {
  if (final_) return {final_};
  if (withheld_) return {std::nullopt, *withheld_};
  const auto standing = follower_ ? follower_->Judge(Holds()) : Follower::Standing::kApart;
  // A first mount takes what the vault gives, rather than wait for a replica that lags.
  if (standing == Follower::Standing::kCatchingUp && given_) {
    reader_.waiting = true;
    return {};
  }
  Gathering gathering{api::Fetched(holdings_.size()), standing == Follower::Standing::kLevel};
  for (size_t i = 0; i < holdings_.size(); ++i) {
    const api::Entry& entry = plan_.spec->entries[i];
    if (entry.history > 0) {
      GatherHistory(i, gathering);
    } else {
      entry.selector ? GatherFound(i, gathering) : GatherNamed(i, gathering);
    }
  }
  CheckConsistency(gathering);
  reader_.waiting = gathering.waiting;
  if (gathering.failure || gathering.waiting) return {std::nullopt, std::move(gathering.failure)};

  given_ = true;
  priority_ = Priority::kChange;
  if (plan_.spec->refresh_interval == Duration::zero() && !gathering.outage) {
    final_ = gathering.objects;
    Release();
  }
  return {std::move(gathering.objects), std::move(gathering.outage)};
}

StringMap Subscription::TakeAbsences() {
  const std::unique_ptr<StringMap> taken = std::move(absences_);
  return taken ? std::move(*taken) : StringMap();
}

void Subscription::Rest() {
  if (follower_) follower_->Vouch(Holds());
  follower_.reset();
  reader_ = {.on_change = [] {}, .resting = true};
}

TimePoint Subscription::confirmed() const {
  // What is never read again is always up to date.
  TimePoint oldest = cache_.loop().Now();
  for (const Holding& holding : holdings_) {
    if (holding.slot != nullptr && holding.slot->id().version.empty())
      oldest = std::min(oldest, holding.slot->checked());
    for (const Slot* slot : holding.found) {
      if (slot->HasValue() && slot->id().version.empty()) oldest = std::min(oldest, slot->checked());
    }
  }
  return oldest;
}

}  // namespace kvsync::fetch
