#include "fetch/version_watch.h"

#include <algorithm>

#include "base/text.h"

namespace kvsync::fetch {

VersionWatch::VersionWatch(Cache& cache, api::Plan plan, std::shared_ptr<const api::Versions> versions,
                           const api::Receipt& receipt, std::string_view tenant, Task on_change)
    : cache_(cache),
      plan_(std::move(plan)),
      versions_(std::move(versions)),
      reader_{.interval = plan_.spec->refresh_interval,
              .on_change = std::move(on_change),
              .tenant = TenantOf(tenant),
              .waiting = true} {
  watched_.reserve(plan_.access.size());
  for (size_t i = 0; i < plan_.access.size(); ++i) {
    const api::Entry& entry = plan_.spec->entries[i];
    const api::SourcePtr& source = plan_.access[i].source;
    const api::ObjectVersion* version =
        api::FindDelivered(*versions_, source->host, entry.TypeToRead(), Lower(entry.object_name));
    watched_.push_back({cache.PollerFor(source), version,
                        version == nullptr ? 0 : receipt.objects.at(version - versions_->data()).updated});
  }
}

VersionWatch::~VersionWatch() {
  for (const Watched& each : watched_) {
    if (each.slot != nullptr) each.poller->Leave(*each.slot, reader_);
  }
}

VersionWatch::State VersionWatch::Check() {
  State state = State::kCurrent;
  for (Watched& each : watched_) {
    const State own = Check(each);
    if (own == State::kOver) return own;
    if (own == State::kWaiting) state = own;
  }
  reader_.waiting = state == State::kWaiting;
  const auto is_read = [](const Watched& each) { return each.slot != nullptr && each.slot->object; };
  return std::ranges::all_of(watched_, is_read) ? State::kOver : state;
}

VersionWatch::State VersionWatch::Check(Watched& watched) {
  const api::ObjectVersion* version = watched.version;
  if (version == nullptr) return State::kOver;
  if (watched.slot == nullptr) {
    // Another identity's list must not vouch for one that cannot sign in.
    const std::shared_ptr<identity::Session> session = cache_.sessions().Open(*watched.poller->source());
    const Awaited<SecretBytes> token = session->Current();
    watched.sign_in = token ? Handle() : session->OnOutcome(reader_.on_change);
    if (!token) return State::kWaiting;
    if (!*token) return State::kOver;
    watched.slot = &watched.poller->Join({version->type, version->name}, reader_);
    watched.poller->ExpectListed(*watched.slot, version->created, watched.updated);
  }
  Slot& slot = *watched.slot;
  if (slot.error) return State::kOver;
  if (slot.object) {
    const bool same = slot.object->version == version->version && slot.object->updated == watched.updated;
    return same ? State::kCurrent : State::kOver;
  }
  if (slot.newest_created == version->created && slot.extras().expected_update == watched.updated)
    return slot.hinted == TimePoint::min() ? State::kWaiting : State::kCurrent;
  // Another consumer expects something else of the object, or is reading it. One read settles it for all.
  watched.poller->Request(slot, TimePoint::min(), Priority::kRoutine, reader_.tenant);
  return State::kWaiting;
}

TimePoint VersionWatch::confirmed() const {
  TimePoint oldest = cache_.loop().Now();
  for (const Watched& each : watched_) {
    if (each.slot != nullptr) oldest = std::min(oldest, each.slot->checked());
  }
  return oldest;
}

}  // namespace kvsync::fetch
