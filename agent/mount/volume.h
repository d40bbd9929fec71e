#pragma once

#include <functional>
#include <map>
#include <memory>

#include "mount/budget.h"
#include "mount/feed.h"
#include "mount/reporter.h"

namespace kvsync::mount {

// One target, and everyone who waits for it. It makes one backend call at a time, and never cancels one.
class Volume {
 public:
  struct Shared {
    const Services& services;
    Shelf& shelf;
    Reporter& reporter;
    Budget& budget;
  };

  // `on_idle` says that there is nothing left to do or to remember, and may destroy the volume.
  Volume(const Shared& shared, const MountBackend& backend, std::string path, Task on_idle);

  // Each gives a ticket for Cancel.
  uint64_t Publish(VolumeRequest request, Callback<> done);
  uint64_t Unpublish(Callback<> done);
  void Cancel(uint64_t ticket);

  bool rotating() const { return filled_ && feed_; }

 private:
  struct Caller {
    Callback<> done;
    TimePoint began;
    Handle deadline;
  };
  using Callers = std::map<uint64_t, Caller>;

  void Advance();
  void Fill();
  void Rotate();
  void OnDeadline(uint64_t ticket);

  // Backend calls.
  void Inspect();
  void Write(const Feed::Offer& offer);
  void Rewrite(const std::shared_ptr<const api::Files>& files);
  void Remove();

  void OnInspected(bool filled);
  void StartFeed(bool resumed);
  void OnFilled(const Feed::Offer& offer);
  // With no result, the target seemed to be gone.
  void OnRewritten(const std::shared_ptr<const api::Files>& files, const std::optional<Result<>>& written);
  void SweepLater();
  void Forget();

  // Ends the first mount for one caller.
  void Refuse(uint64_t ticket, const Error& error);
  void RefuseAll(const Error& error);
  // Answers those who have called so far, and have not cancelled.
  void Answer(Callers& callers, const Result<>& result) const;
  void NoteRotation(const std::optional<Error>& error);

  const Shared shared_;
  Loop& loop_;
  const MountBackend& backend_;
  const std::string path_;
  const Task on_idle_;
  Trigger turn_;
  Trigger retry_;
  Trigger audit_;
  Budget::Share share_;

  VolumeRequest request_;  // the latest
  uint64_t last_ticket_ = 0;
  Callers publishers_;
  Callers unpublishers_;

  bool inspect_ = false;    // the next step is to look at the target
  bool filled_ = false;     // as far as is known
  bool missed_ = false;     // the last look did not find the files
  bool refill_ = false;     // and the kubelet has asked for them since
  bool unclaimed_ = false;  // made by this process, and nobody has been told: all that may go unasked
  bool remove_ = false;
  Handle call_;  // set while a backend call runs

  std::unique_ptr<Feed> feed_;
  api::NamedBytes found_;  // what the last look found, until a feed takes it
  std::shared_ptr<const api::Files> written_;
  std::optional<Error> reported_;
  int write_failures_ = 0;
  TimePoint next_write_;
  bool sweep_due_ = false;
  Handle sweep_;
};

}  // namespace kvsync::mount
