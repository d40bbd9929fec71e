#include "fetch/subscription.h"

#include <algorithm>

#include "base/causes.h"
#include "base/text.h"
#include "fetch/edits.h"
#include "fetch/find.h"

namespace kvsync::fetch {
namespace {

using Mode = ReadOptions::Mode;

// A node that follows the controller's record polls only as a safeguard.
Duration PollInterval(const api::SecretSpec& spec, const Record& record) {
  return record.versions ? std::max(spec.refresh_interval, kSweepPeriod) : spec.refresh_interval;
}

// Whether a `find` entry that reads this vault can have delivered the object.
bool MayBeFound(const api::ObjectVersion& object, const api::Plan::Access& access) {
  return object.vault == access.source->host && object.type == api::ObjectType::kSecret && !object.pinned;
}

const azure::ListItem* FindItem(const azure::Listing& listing, const std::string& name) {
  const auto found = std::ranges::lower_bound(listing, name, {}, &azure::ListItem::name);
  return found != listing.end() && found->name == name ? &*found : nullptr;
}

// The enabled versions with their times, newest first. One that is held stays, even if the list omits it.
auto Candidates(const azure::Listing& listing, const std::vector<Slot*>& held) {
  std::set<std::pair<UnixSeconds, std::string>, std::greater<>> candidates;
  for (const azure::ListItem& item : listing) {
    if (item.enabled) candidates.emplace(item.created, item.name);
  }
  for (const Slot* slot : held) {
    if (slot->HasValue() && FindItem(listing, slot->id().version) == nullptr)
      candidates.emplace(slot->object->created, slot->id().version);
  }
  return candidates;
}

}  // namespace

bool IsRefusal(const Error& error) {
  constexpr std::array kRefusals{Reason::kVaultRefNotFound,   Reason::kNotAllowed,
                                 Reason::kCredentialNotFound, Reason::kCredentialRejected,
                                 Reason::kIdentityNotReady,   Reason::kAccessDenied,
                                 Reason::kFirewallBlocked,    Reason::kObjectDisabled};
  if (error.cause() == causes::kCertificatePending.id) return false;
  return error.next != Next::kRetry && std::ranges::count(kRefusals, error.reason) > 0;
}

Subscription::Subscription(Cache& cache, api::Plan plan, const ReadOptions& options, Task on_change)
    : cache_(cache),
      plan_(std::move(plan)),
      since_(options.continues.value_or(cache.loop().Now())),
      mode_(options.mode),
      priority_(options.routine ? Priority::kRoutine : Priority::kNew),
      reader_{.interval = PollInterval(*plan_.spec, options.record),
              .on_change = std::move(on_change),
              .tenant = TenantOf(options.tenant),
              .waiting = true},
      joined_(plan_.access.size()) {
  if (options.hold.versions || plan_.spec->SelectsVersions()) {
    reader_.polls_versions = options.hold.versions != nullptr;
    selection_ = std::make_unique<Selection>(cache.loop(), reader_);
    selection_->hold = options.hold;
    if (options.continues && options.record.versions) {
      const Duration spread = std::min(kSpread, plan_.spec->refresh_interval);
      selection_->first_read =
          cache.loop().Now() + std::chrono::duration_cast<Duration>(spread * cache.jitter());
    }
  }
  for (size_t i = 0; i < joined_.size(); ++i) JoinEntry(i, options);
  Follow(options.record);
}

Subscription::~Subscription() { Release(); }

void Subscription::JoinEntry(size_t index, const ReadOptions& options) {
  const api::Entry& entry = plan_.spec->entries[index];
  const api::Plan::Access& access = plan_.access[index];
  EntrySlots& joined = joined_[index];
  joined.poller = cache_.PollerFor(access.source);
  if (options.mode == Mode::kFresh) joined.poller->RetrySignIn();

  const bool held = options.hold.whole;
  const api::Versions* delivered = (held ? options.hold.versions : options.delivered).get();
  const Edit edit = held                            ? Edit::kNone
                    : options.mode != Mode::kReplay ? Edit::kChanged
                    : options.same_spec             ? Edit::kNone
                                        : EditOf(entry, *plan_.spec, options.delivered_spec.get());
  const bool same_versions = edit != Edit::kChanged;
  const bool replay =
      edit == Edit::kNone && delivered != nullptr &&
      (held || std::ranges::count(*delivered, access.source->host, &api::ObjectVersion::vault) > 0);

  if (!entry.selector) {
    const azure::ObjectId id{entry.TypeToRead(), Lower(entry.object_name), entry.object_version};
    const bool was_absent =
        replay && entry.optional && id.version.empty() &&
        api::FindDelivered(*delivered, access.source->host, id.type, id.name, entry.track) == nullptr;
    const api::ObjectVersion* kept = FindHeld(index, id);
    const bool left_out = entry.optional && kept != nullptr && kept->version.empty();
    if (!was_absent && !left_out) joined.slot = &Join(index, id, delivered, same_versions);
    if (entry.history > 0) joined.versions = &joined.poller->Join({id.type, id.name, "", true}, reader_);
    return;
  }
  if (!replay) joined.slot = &Join(index, {});
  if (delivered == nullptr) return;
  // What was found before stays until a direct read says otherwise, even if the first list omits it.
  const NameFilter filter(*entry.selector, access.globs);
  for (const api::ObjectVersion& object : *delivered) {
    if (!MayBeFound(object, access) || !filter.MayMatch(object.name)) continue;
    const bool repeat = !joined.found.empty() && joined.found.back()->id().name == object.name;
    const api::ObjectVersion* kept = FindHeld(index, {object.type, object.name});
    if (kept != nullptr && kept->version.empty()) continue;
    if (!repeat && !object.name.empty() && access.globs.Admits(object.name))
      joined.found.push_back(&Join(index, {object.type, object.name}, delivered, same_versions));
    if (options.same_spec && !withheld_ && !MayRead(object)) {
      withheld_ =
          std::make_unique<Error>(ErrorOf<causes::kGrantWithdrawn>(object.name).At({.field = entry.Path()}));
    }
  }
}

Slot& Subscription::Join(size_t index, azure::ObjectId id, const api::Versions* versions, bool replay) {
  const api::ObjectVersion* delivered =
      versions != nullptr && id.version.empty()
          ? api::FindDelivered(*versions, plan_.access[index].source->host, id.type, id.name,
                               plan_.spec->entries[index].track)
          : nullptr;
  if (const api::ObjectVersion* kept = FindHeld(index, id)) {
    id.version = kept->version;
  } else if (delivered != nullptr && replay) {
    id.version = delivered->version;
  }
  Slot& slot = joined_[index].poller->Join(id, reader_);
  if (delivered != nullptr && id.version.empty()) slot.Expect(delivered->created);
  return slot;
}

void Subscription::Release() {
  LeaveSelected(true);
  for (const auto& [poller, slot] : AllSlots()) poller->Leave(*slot, reader_);
  joined_.clear();
}

std::vector<SlotRef> Subscription::AllSlots() const {
  std::vector<SlotRef> slots;
  for (const EntrySlots& joined : joined_) {
    for (Slot* slot : {joined.slot, joined.versions}) {
      if (slot != nullptr) slots.push_back({joined.poller.get(), slot});
    }
    for (Slot* slot : joined.found) slots.push_back({joined.poller.get(), slot});
  }
  return slots;
}

void Subscription::Follow(const Record& record) {
  MarkCurrent();
  if (record_ ? *record_ == record : !record.versions) return;
  reader_.interval = PollInterval(*plan_.spec, record);
  if (!record.versions) {
    record_.reset();
    for (const auto& [poller, slot] : AllSlots()) poller->OnShorterInterval(*slot);
    return;
  }
  // The record suggests secrets for `find`, as a list does.
  for (size_t i = 0; i < joined_.size(); ++i) {
    const api::Entry& entry = plan_.spec->entries[i];
    if (!entry.selector || !given_ || hold().whole) continue;
    const NameFilter filter(*entry.selector, plan_.access[i].globs);
    std::vector<Slot*>& found = joined_[i].found;
    for (const api::ObjectVersion& object : *record.versions) {
      const auto is_it = [&object](const Slot* slot) { return slot->id().name == object.name; };
      if (MayBeFound(object, plan_.access[i]) && filter.Admits(object.name) &&
          std::ranges::none_of(found, is_it))
        found.push_back(&Join(i, {object.type, object.name}));
    }
  }
  const bool same_versions = record_ && record_->versions == record.versions;
  record_ = std::make_unique<Record>(record);
  if (!same_versions) CatchUp();
}

void Subscription::CheckConsistency(Draft& draft) {
  if (draft.recorded) return consistency_.Accept(AllSlots());
  if (draft.gravest || draft.outage) consistency_.NoteFailure();
  if (draft.waiting) return;
  // Whoever forces a refresh has finished writing.
  const bool hurry = mode_ == Mode::kFresh && !given_;
  for (const auto& [ref, not_before] : consistency_.Check(AllSlots(), cache_.loop().Now(), hurry)) {
    if (ref.slot->started < not_before) {
      Ask(*ref.poller, *ref.slot, not_before, draft);
    } else if (!draft.gravest && draft.outage) {
      // It has been tried since, in vain, and its stale value must not go beside a newer one.
      draft.Note(*draft.outage);
    }
  }
}

bool Subscription::MayRead(const api::ObjectVersion& object) const {
  return std::ranges::any_of(plan_.access, [&](const api::Plan::Access& access) {
    return access.source->host == object.vault && access.globs.Admits(object.name);
  });
}

bool Subscription::Answered(Poller& poller, Slot& slot, Draft& draft) const {
  const Duration interval = plan_.spec->refresh_interval;
  const bool fresh = mode_ == Mode::kFresh || (interval == Duration::zero() && mode_ != Mode::kReplay);
  const bool cached = (!slot.error || slot.IsMissing()) && slot.confirmed >= since_ - interval;
  const bool known = slot.error || slot.HasValue();
  const bool doubted = hold().fresh && !slot.id().version.empty();
  const TimePoint not_before = fresh || doubted ? since_ : TimePoint::min();
  if (known && slot.started >= not_before && (slot.finished >= since_ || cached)) return true;
  Ask(poller, slot, selection_ ? std::max(not_before, selection_->first_read) : not_before, draft);
  return false;
}

void Subscription::Ask(Poller& poller, Slot& slot, TimePoint not_before, Draft& draft) const {
  poller.Request(slot, not_before, priority_, reader_.tenant);
  draft.waiting = true;
}

bool Subscription::CaughtUp(Poller& poller, Slot& slot, const Slot& other, Draft& draft) const {
  return ReadSince(poller, slot, other.confirmed, draft);
}

bool Subscription::ReadSince(Poller& poller, Slot& slot, TimePoint time, Draft& draft) const {
  if (slot.started >= time) return true;
  Ask(poller, slot, time, draft);
  return false;
}

void Subscription::Draft::Note(FailedRead read) {
  if (!gravest || (IsRefusal(read.error) && !IsRefusal(*failure()))) gravest = failed.size();
  failed.push_back(std::move(read));
}

bool Subscription::Usable(const Slot& slot, size_t index, Draft& draft) const {
  if (!slot.error) return true;
  const bool stale = slot.HasValue() && slot.FailedWith(Reason::kVaultUnreachable) &&
                     cache_.loop().Now() - slot.checked() < cache_.options().max_stale;
  if (!stale) draft.Note({index, slot.id().name, *slot.error});
  if (stale && !draft.outage) draft.outage = FailedRead{index, slot.id().name, *slot.error};
  return stale;
}

void Subscription::GatherNamed(size_t index, Draft& draft) {
  Slot* slot = joined_[index].slot;
  if (slot == nullptr || !Answered(*joined_[index].poller, *slot, draft)) return;
  const api::Entry& entry = plan_.spec->entries[index];
  // While a certificate is renewed, the key that was delivered stays.
  const bool unborn =
      slot->IsBeingIssued() && entry.track == api::Track::kLatest && slot->newest_created == 0 &&
      (draft.delivered == nullptr || api::FindDelivered(*draft.delivered, plan_.access[index].source->host,
                                                        slot->id().type, slot->id().name) == nullptr);
  if (entry.optional && (slot->IsMissing() || unborn) && !IsHeld(index, *slot)) return;
  Take(index, *slot, draft);
}

void Subscription::Take(size_t index, Slot& slot, Draft& draft) {
  const azure::ObjectId& id = slot.id();
  if (id.version.empty() && plan_.spec->Selects(plan_.spec->entries[index]))
    return Select(index, slot, draft);
  if (slot.IsGone() && IsHeld(index, slot)) {
    const Error gone = ErrorOf<causes::kHeldVersionGone>(id.version, api::TypeName(id.type), id.name,
                                                         plan_.access[index].source->host);
    return draft.Note({index, "", gone});
  }
  // A value from before an outage may stay in use, but not replace another: it may have been disabled since.
  if (slot.error && slot.object && draft.delivered != nullptr &&
      (id.version.empty() || IsHeld(index, slot))) {
    const api::ObjectVersion* delivered =
        api::FindDelivered(*draft.delivered, plan_.access[index].source->host, id.type, id.name,
                           plan_.spec->entries[index].track);
    if (delivered != nullptr ? delivered->version != slot.object->version : hold().fresh)
      return draft.Note({index, id.name, *slot.error});
  }
  if (Usable(slot, index, draft)) draft.objects[index].push_back(slot.object);
}

void Subscription::JoinListed(size_t index, const std::vector<std::string>& listed) {
  std::vector<Slot*>& found = joined_[index].found;
  std::map<std::string_view, Slot*> by_name;
  for (Slot* slot : found) by_name[slot->id().name] = slot;
  for (const std::string& name : listed) {
    if (by_name.contains(name)) continue;
    const api::ObjectVersion* kept = FindHeld(index, {api::ObjectType::kSecret, name});
    if (kept == nullptr || !kept->version.empty())
      by_name[name] = &Join(index, {api::ObjectType::kSecret, name});
  }
  found.clear();
  for (const auto& [name, slot] : by_name) found.push_back(slot);
}

// The list is only a hint: it suggests names, and direct reads decide.
void Subscription::GatherFound(size_t index, Draft& draft) {
  const api::Entry& entry = plan_.spec->entries[index];
  EntrySlots& joined = joined_[index];

  static const std::vector<std::string> kNoList;
  if (joined.slot != nullptr &&
      (!Answered(*joined.poller, *joined.slot, draft) || !Usable(*joined.slot, index, draft)))
    return;
  const api::Globs& globs = plan_.access[index].globs;
  const std::vector<std::string>& listed =
      joined.slot == nullptr
          ? kNoList
          : joined.slot->MutableExtras().matches.Of(joined.slot->listing(), entry.selector, globs);
  if (listed.size() > kMaxFound) {
    const Failure too_many =
        InvalidValue("find matches more than {} secrets; narrow it with nameRegex or tags", kMaxFound);
    return draft.Note({index, "", too_many.value()});
  }

  const auto name_of = [](const Slot* slot) -> const std::string& { return slot->id().name; };
  const bool all_listed = std::ranges::equal(joined.found, listed, {}, name_of);
  if (!all_listed) JoinListed(index, listed);
  std::optional<NameFilter> filter;
  if (!all_listed) filter.emplace(*entry.selector, globs);
  for (Slot* slot : std::exchange(joined.found, {})) {
    const std::string& name = slot->id().name;
    const bool answered = Answered(*joined.poller, *slot, draft);
    const bool rejected =
        answered && !IsHeld(index, *slot) &&
        (slot->IsGone() || (slot->object && !HasTags(slot->object->tags, entry.selector->tags)));
    const bool misspelt = answered && slot->object && filter && !filter->Matches(slot->object->name);
    if (rejected) {
      if (!absences_) absences_ = std::make_unique<StringMap>();
      (*absences_)[name] = !slot->IsGone()     ? "has lost a tag that find asks for"
                           : slot->IsMissing() ? "was deleted"
                                               : "is disabled";
    }
    if ((rejected || misspelt) && !std::ranges::binary_search(listed, name)) {
      joined.poller->Leave(*slot, reader_);
      continue;
    }
    joined.found.push_back(slot);
    if (answered && !rejected) Take(index, *slot, draft);
  }
}

// A direct read gives the first version. The list only suggests those before it.
void Subscription::GatherHistory(size_t index, Draft& draft) {
  const api::Entry& entry = plan_.spec->entries[index];
  EntrySlots& joined = joined_[index];
  Poller& poller = *joined.poller;
  Slot& head = *joined.slot;
  Slot& list = *joined.versions;
  const bool head_answered = Answered(poller, head, draft);
  if (!Answered(poller, list, draft) || !head_answered) return;
  const bool skip_head = entry.object_version.empty() && head.FailedWith(Reason::kObjectDisabled);
  if ((!skip_head && !Usable(head, index, draft)) || !Usable(list, index, draft)) return;

  const api::ObjectPtr& first = head.object;
  const azure::ListItem* first_listed = first ? FindItem(*list.listing(), first->version) : nullptr;
  if (first && first_listed == nullptr && !CaughtUp(poller, list, head, draft)) return;
  std::vector<api::ObjectPtr>& objects = draft.objects[index];
  if (first && (first_listed == nullptr || first_listed->enabled)) objects.push_back(first);

  std::vector<Slot*> held;
  size_t taken = objects.size();
  for (const auto& [created, version] : Candidates(*list.listing(), joined.found)) {
    if (taken == entry.history) break;
    if (first && (version == first->version || created > first->created)) continue;
    // Each slot is joined once, however many turns it is held for.
    const auto known = std::ranges::find_if(
        joined.found, [&wanted = version](const Slot* slot) { return slot->id().version == wanted; });
    Slot& slot =
        known != joined.found.end() ? **known : Join(index, {head.id().type, head.id().name, version});
    const bool listed = FindItem(*list.listing(), version) != nullptr;
    const bool answered = Answered(poller, slot, draft) && (listed || CaughtUp(poller, slot, list, draft));
    held.push_back(&slot);
    if (answered && slot.IsGone()) continue;
    ++taken;
    if (answered && Usable(slot, index, draft)) objects.push_back(slot.object);
  }
  for (Slot* slot : std::exchange(joined.found, held)) {
    if (std::ranges::find(held, slot) == held.end()) poller.Leave(*slot, reader_);
  }
  if (taken == 0) {
    const Error none =
        Fail(Reason::kObjectDisabled, Next::kWait,
             "{} {} has no enabled version in vault {}; enable one, or add a new one",
             api::TypeName(head.id().type), entry.object_name, plan_.access[index].source->host)
            .value()
            .With("objectType", api::TypeName(head.id().type))
            .With("object", entry.object_name)
            .With("vault", plan_.access[index].source->host);
    draft.Note({index, "", none});
  }
}

Snapshot Subscription::Current(const api::Versions* delivered) {
  if (final_) return {final_};
  if (withheld_) return {std::nullopt, *withheld_};
  const Match match = CompareWithRecord();
  // A first mount takes what the vault gives, rather than wait for a replica that lags.
  if (match == Match::kCatchingUp && given_) {
    reader_.waiting = true;
    return {};
  }
  Draft draft{api::Fetched(joined_.size()), match == Match::kSame, delivered};
  if (selection_) BeginSelection(draft);
  for (size_t i = 0; i < joined_.size(); ++i) {
    const api::Entry& entry = plan_.spec->entries[i];
    if (entry.history > 0) {
      GatherHistory(i, draft);
    } else {
      entry.selector ? GatherFound(i, draft) : GatherNamed(i, draft);
    }
  }
  const bool answered = !draft.waiting;
  CheckConsistency(draft);
  reader_.waiting = draft.waiting;
  if (selection_) EndSelection(draft);
  if (draft.gravest) {
    if (!failed_) failed_ = std::make_unique<FailedReads>();
    return {.error = failed_->Join(plan_, std::move(draft.failed), *draft.gravest, answered),
            .partial = !answered};
  }
  failed_.reset();
  if (draft.waiting) return {};

  given_ = true;
  priority_ = Priority::kChange;
  if (plan_.spec->refresh_interval == Duration::zero() && !draft.outage) {
    final_ = draft.objects;
    Release();
  }
  return {std::move(draft.objects), draft.outage ? std::optional(draft.outage->InEntry(plan_)) : std::nullopt,
          draft.newer_at == kNever ? 0 : draft.newer_at};
}

bool Subscription::IsAbsent(size_t index) const {
  const Slot* slot = joined_.empty() ? nullptr : joined_[index].slot;
  return slot != nullptr && slot->MayRotate() && slot->IsMissing();
}

StringMap Subscription::TakeAbsences() {
  const std::unique_ptr<StringMap> taken = std::move(absences_);
  return taken ? std::move(*taken) : StringMap();
}

void Subscription::Pause() {
  MarkCurrent();
  record_.reset();
  reader_ = {.on_change = [] {}, .paused = true};
  if (selection_) selection_->often = selection_->seldom = reader_;
}

TimePoint Subscription::confirmed() const {
  // What is never read again is always up to date.
  TimePoint oldest = cache_.loop().Now();
  for (const EntrySlots& joined : joined_) {
    if (joined.slot != nullptr && joined.slot->id().version.empty())
      oldest = std::min(oldest, joined.slot->checked());
    for (const Slot* slot : joined.found) {
      if (slot->HasValue() && slot->id().version.empty()) oldest = std::min(oldest, slot->checked());
    }
  }
  return oldest;
}

}  // namespace kvsync::fetch
