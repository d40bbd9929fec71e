#include "mount/volume.h"

#include "base/backoff.h"
#include "mount/files/atomic_layout.h"

namespace kvsync::mount {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRetryInterval = 2s;
// How soon a volume is forgotten that went without a word.
constexpr Duration kAuditInterval = 5min;
constexpr Duration kWrittenOnceAuditInterval = 1min;

// An identity that is being assigned looks like one that never will be, so both are waited for.
bool MayPass(const Error& error) {
  return error.next == Next::kRetry || error.reason == Reason::kIdentityNotReady;
}

bool SameVolume(const VolumeRequest& a, const VolumeRequest& b) {
  const auto fields = [](const VolumeRequest& r) {
    return std::tie(r.format, r.attributes, r.pod.ns, r.pod.name, r.pod.uid, r.pod.service_account);
  };
  return fields(a) == fields(b);
}

}  // namespace

Volume::Volume(const Shared& shared, const MountBackend& backend, std::string path, Task on_idle)
    : shared_(shared),
      loop_(shared.services.loop),
      backend_(backend),
      path_(std::move(path)),
      on_idle_(std::move(on_idle)),
      turn_(loop_, [this] { Advance(); }),
      retry_(loop_,
             [this] {
               if (feed_ && !filled_) feed_->Retry();
               turn_.Fire();
             }),
      audit_(loop_,
             [this] {
               inspect_ = true;
               turn_.Fire();
             }),
      share_(shared.budget) {}

uint64_t Volume::Publish(VolumeRequest request, Callback<> done) {
  if (feed_) SameVolume(request, request_) ? feed_->Renew(request) : feed_.reset();
  request_ = std::move(request);
  const uint64_t ticket = ++last_ticket_;
  publishers_[ticket] = {std::move(done), loop_.Now(),
                         loop_.After(request_.patience, [this, ticket] { OnDeadline(ticket); })};
  inspect_ = true;
  turn_.Fire();
  return ticket;
}

uint64_t Volume::Unpublish(Callback<> done) {
  unpublishers_[++last_ticket_] = {std::move(done)};
  remove_ = true;
  turn_.Fire();
  return last_ticket_;
}

void Volume::Cancel(uint64_t ticket) {
  unpublishers_.erase(ticket);
  if (const auto caller = publishers_.extract(ticket); caller && !filled_) {
    shared_.reporter.NotMounted(backend_, request_, loop_.Now() - caller.mapped().began, std::nullopt);
  }
  turn_.Fire();
}

void Volume::Advance() {
  if (call_) return;
  if (remove_ || (unclaimed_ && publishers_.empty())) return Remove();
  if (inspect_) return Inspect();
  if (!filled_) return publishers_.empty() ? Task{on_idle_}() : Fill();
  // Files that are written once are only watched for going, which frees their share.
  audit_.Fire(feed_ ? kAuditInterval : kWrittenOnceAuditInterval);
  if (feed_) Rotate();
}

void Volume::Inspect() {
  inspect_ = false;
  call_ = loop_.Compute(
      [&backend = backend_, path = path_, read = !feed_ && !publishers_.empty()] {
        return std::pair(backend.IsFilled(path), read ? backend.Read(path) : api::NamedBytes());
      },
      [this](std::pair<bool, api::NamedBytes> found) {
        call_.Cancel();
        turn_.Fire();
        found_ = std::move(found.second);
        if (!remove_) OnInspected(found.first);
      });
}

void Volume::StartFeed(bool resumed) {
  feed_ = std::make_unique<Feed>(shared_.services, shared_.shelf, request_, resumed,
                                 std::exchange(found_, {}), [this] { turn_.Fire(); });
}

// A look that fails also says "not filled", so that alone is no reason to give up a volume in use. It
// takes two audits with no republish between them.
void Volume::OnInspected(bool filled) {
  const bool missed_before = std::exchange(missed_, !filled && publishers_.empty());
  if (!filled && filled_ && backend_.rotates() && (!publishers_.empty() || !missed_before)) {
    if (publishers_.empty()) return;
    refill_ = true;
    next_write_ = {};
  } else if (!filled) {
    if (std::exchange(filled_, false)) Forget();
    return;
  }
  filled_ = true;
  unclaimed_ = false;
  if (!backend_.rotates()) {
    feed_.reset();
  } else if (!feed_) {
    StartFeed(true);
  }
  refill_&& written_ ? Rewrite(written_) : Answer(publishers_, {});
}

void Volume::Fill() {
  if (!feed_) StartFeed(false);
  const Feed::Offer offer = feed_->Current();
  if (offer.files) return Write(offer);
  if (offer.error && !MayPass(*offer.error)) return RefuseAll(*offer.error);
  // All volumes retry on the same beat, so that those who share an identity make one request.
  retry_.Fire(kRetryInterval - loop_.Now().time_since_epoch() % kRetryInterval);
}

void Volume::Write(const Feed::Offer& offer) {
  if (const Result<> room = share_.Claim(request_.pod.ns, *offer.files); !room)
    return RefuseAll(room.error());
  call_ = loop_.Compute(
      [&backend = backend_, target = request_.target, files = offer.files] {
        const bool is_new = !backend.IsFilled(target.path);
        return backend.Write(target, *files).map([is_new] { return is_new; });
      },
      [this, offer](const Result<bool>& created) {
        call_.Cancel();
        turn_.Fire();
        if (!created) return RefuseAll(created.error());
        unclaimed_ = *created;
        if (!publishers_.empty() && !remove_) OnFilled(offer);
      });
}

void Volume::OnFilled(const Feed::Offer& offer) {
  filled_ = true;
  unclaimed_ = missed_ = false;
  reported_ = offer.error;
  if (feed_) shared_.reporter.Tell(request_, feed_->TakeNotices());
  if (backend_.rotates()) {
    written_ = offer.files;
  } else {
    feed_.reset();
  }
  shared_.reporter.Mounted(backend_, request_, loop_.Now() - publishers_.begin()->second.began, offer.error);
  Answer(publishers_, {});
  if (!feed_) request_ = {};  // with its credentials
}

void Volume::Rotate() {
  const Feed::Offer offer = feed_->Current();
  const auto files = offer.files && !offer.error ? offer.files : written_;
  const bool due = files && (files != written_ || sweep_due_ || refill_);
  if (offer.error || (offer.files && !due)) NoteRotation(offer.error);
  if (due) loop_.Now() < next_write_ ? retry_.FireAt(next_write_) : Rewrite(files);
}

void Volume::Rewrite(const std::shared_ptr<const api::Files>& files) {
  if (const Result<> room = share_.Claim(request_.pod.ns, *files); !room) return OnRewritten(files, room);
  call_ = loop_.Compute(
      [&backend = backend_, target = request_.target, files, refill = refill_]() -> std::optional<Result<>> {
        // Unasked, writing would bring back a volume that has been taken away.
        if (!refill && !backend.IsFilled(target.path)) return std::nullopt;
        return backend.Write(target, *files);
      },
      [this, files](const std::optional<Result<>>& written) { OnRewritten(files, written); });
}

void Volume::OnRewritten(const std::shared_ptr<const api::Files>& files,
                         const std::optional<Result<>>& written) {
  call_.Cancel();
  turn_.Fire();
  if (written && *written) {
    if (written_ != files) SweepLater();
    if (feed_) shared_.reporter.Tell(request_, feed_->TakeNotices());
    written_ = files;
    sweep_due_ = refill_ = missed_ = false;
    write_failures_ = 0;
  } else {
    next_write_ = loop_.Now() + Backoff(++write_failures_, 2s, 1min);
    if (written) NoteRotation(written->error());
  }
  if (!inspect_ && !remove_) Answer(publishers_, {});
}

// The replaced files stay a moment for their readers, and go with the next write.
void Volume::SweepLater() {
  sweep_ = loop_.After(kRetiredLifetime + 2s, [this] {
    sweep_due_ = true;
    turn_.Fire();
  });
}

void Volume::Forget() {
  feed_.reset();
  found_.clear();
  written_.reset();
  reported_.reset();
  share_.Release();
  refill_ = false;
}

void Volume::Remove() {
  const bool asked = std::exchange(remove_, false);
  Forget();
  if (asked) {
    RefuseAll(
        {Reason::kTargetRejected, Next::kRetry, "the volume was unpublished while it was being mounted"});
  }
  filled_ = unclaimed_ = false;
  inspect_ = !publishers_.empty();
  call_ = loop_.Compute([&backend = backend_, path = path_] { return backend.Remove(path); },
                        [this](const Result<>& removed) {
                          call_.Cancel();
                          turn_.Fire();
                          if (!remove_) Answer(unpublishers_, removed);
                        });
}

void Volume::OnDeadline(uint64_t ticket) {
  if (filled_ && backend_.rotates() && !remove_) return Answer(publishers_, {});
  if (call_ || !feed_) {
    return Refuse(ticket, {Reason::kTargetRejected, Next::kRetry,
                           "the node has not finished working on the volume's directory; check its load"});
  }
  Refuse(ticket, feed_->Current().error.value_or(feed_->Awaiting()));
}

void Volume::Refuse(uint64_t ticket, const Error& error) {
  const auto caller = publishers_.extract(ticket);
  if (!caller) return;
  turn_.Fire();
  shared_.reporter.NotMounted(backend_, request_, loop_.Now() - caller.mapped().began, error);
  caller.mapped().done(Failure(error));
}

void Volume::RefuseAll(const Error& error) {
  const uint64_t last = last_ticket_;
  while (!publishers_.empty() && publishers_.begin()->first <= last)
    Refuse(publishers_.begin()->first, error);
}

void Volume::Answer(Callers& callers, const Result<>& result) const {
  const uint64_t last = last_ticket_;
  while (!callers.empty() && callers.begin()->first <= last)
    callers.extract(callers.begin()).mapped().done(result);
}

void Volume::NoteRotation(const std::optional<Error>& error) {
  if (error == reported_) return;
  reported_ = error;
  error ? shared_.reporter.RotationFailed(request_, *error) : shared_.reporter.RotationRecovered(request_);
}

}  // namespace kvsync::mount
