#include "fetch/slot.h"
#include "base/causes.h"

namespace kvsync::fetch {

const Slot::Extras& Slot::extras() const {
  static const Extras kNone;
  return rare ? *rare : kNone;
}

Slot::Extras& Slot::MutableExtras() {
  if (!rare) rare = std::make_unique<Extras>();
  return *rare;
}

bool Slot::IsBeingIssued() const { return error && error->cause() == causes::kCertificatePending.id; }

bool Slot::Accept(azure::Read fresh, TimePoint sent, TimePoint now) {
  const api::VaultObject& read = *fresh.object;
  const bool same_version = object && object->version == read.version;
  if (!same_version) {
    // Times are whole seconds, so they cannot order two versions made together.
    const bool goes_back = read.created < newest_created || read.version == extras().previous_version;
    if (goes_back && read.version != extras().doubted_version) {
      MutableExtras().doubted_version = read.version;
      return false;
    }
    const bool first =
        finished == TimePoint::min() && (newest_created == 0 || newest_created == read.created);
    const bool named = awaits_version() &&
                       (extras().announced.version.empty() || extras().announced.version == read.version);
    discovery = first ? Discovery::kFirstRead : named ? Discovery::kAnnounced : Discovery::kPoll;
    arrived = now;
    if (object || rare) MutableExtras().previous_version = object ? object->version : "";
  }
  // By our own clock, since the vault's may differ.
  if (object && (!same_version || stamp != fresh.stamp)) settles = std::max(settles, sent + kSettlingTime);
  if (rare) rare->doubted_version.clear();

  stamp = fresh.stamp;
  newest_created = read.created;
  // Keeping the pointer tells readers that there is nothing new.
  const bool same = same_version && object->value == read.value && object->expires == read.expires &&
                    object->not_before == read.not_before && object->content_type == read.content_type &&
                    object->tags == read.tags && object->updated == read.updated;
  if (!same) object = std::move(fresh.object);
  return true;
}

bool Slot::AcceptAbsence() {
  constexpr std::string_view kAbsent = "-";  // no version looks like this
  const bool existed = MayRotate() && (HasValue() || (newest_created > 0 && !error));
  const bool believed = !existed || extras().doubted_version == kAbsent;
  if (rare || !believed) MutableExtras().doubted_version = believed ? "" : kAbsent;
  return believed;
}

void Slot::Expect(UnixSeconds created) {
  if (created <= newest_created) return;
  newest_created = created;
  if (!object) return;
  MutableExtras().doubted_version = object->version;
  Evict();
  started = finished = TimePoint::min();
}

void Slot::Evict() {
  object.reset();
  if (!rare) return;

  rare->listing.reset();
  rare->paging.reset();
}

bool Slot::Has(const Announced& announced) const {
  if (!object) return announced.version.empty();
  return object->version == announced.version ||
         (announced.created > 0 && object->created > announced.created);
}

Duration Slot::PollInterval() const {
  Duration shortest{};
  for (const Reader* reader : readers) {
    if (reader->interval <= Duration::zero()) continue;
    if (shortest == Duration::zero() || reader->interval < shortest) shortest = reader->interval;
  }
  return shortest;
}

void Slot::Notify(bool changed) const {
  for (const Reader* reader : readers) {
    if (changed || reader->waiting) reader->on_change();
  }
}

}  // namespace kvsync::fetch
