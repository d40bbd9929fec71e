#pragma once

#include <map>
#include <memory>

#include "mount/memory_quota.h"
#include "mount/reporter.h"
#include "mount/volume_content.h"

namespace kvsync::mount {

// Fills, updates and removes one target, and answers all who wait for that. It makes one backend call at a
// time, and never cancels one.
class Volume {
 public:
  struct Shared {
    const Services& services;
    RetainedContent& retained;
    Reporter& reporter;
    MemoryQuota& quota;
  };

  // `on_idle` says that there is nothing left to do or to remember, and may destroy the volume.
  Volume(const Shared& shared, const outputs::MountBackend& backend, std::string path, Task on_idle);

  // Each gives a ticket for Cancel.
  uint64_t Publish(outputs::VolumeRequest request, Callback<> done);
  uint64_t Unpublish(Callback<> done);
  void Cancel(uint64_t ticket);

  bool rotating() const { return filled() && content_; }

 private:
  struct Caller {
    Callback<> done;
    TimePoint began;
    Handle deadline;
  };
  using Callers = std::map<uint64_t, Caller>;

  // What the target is known to hold.
  enum class State : uint8_t {
    kEmpty,
    kUnclaimed,  // files that this process wrote and that no caller was told of; only these may be removed
                 // unasked
    kFilled,
    kMissing,    // it was filled, but the last audit found no files; a second such audit gives the volume up
    kRefilling,  // it was filled, and a caller has asked for it and found no files
  };
  // The backend call that must come next. A later one takes the place of an earlier one.
  enum class Pending : uint8_t { kNothing, kInspection, kRemoval };

  bool filled() const { return state_ >= State::kFilled; }
  void Request(Pending step);

  void Advance();
  void Fill();
  void Rotate();
  void OnDeadline(uint64_t ticket);

  // Backend calls.
  void Inspect();
  void Write(const VolumeContent::Offer& offer);
  void Rewrite(const std::shared_ptr<const api::Files>& files);
  void Remove();

  void OnInspected(bool has_files);
  void StartContent(bool resumed);
  void OnFilled(const VolumeContent::Offer& offer);
  // `written` is empty if the target seemed to be gone.
  void OnRewritten(const std::shared_ptr<const api::Files>& files, const Outcome& written);
  void DropContent() { VolumeContent::Release(std::move(content_)); }
  void Forget();

  // Ends the first mount for one caller.
  void Refuse(uint64_t ticket, const Error& error);
  void RefuseAll(const Error& error);
  // Answers those who have called so far, and have not cancelled.
  void Answer(Callers& callers, const Result<>& result) const;
  void NoteRotation(const std::optional<Error>& error);

  const Shared shared_;
  Loop& loop_;
  const outputs::MountBackend& backend_;
  const std::string path_;
  const Task on_idle_;
  Trigger turn_;
  Trigger retry_;
  Trigger audit_;
  MemoryQuota::Share share_;

  outputs::VolumeRequest request_;  // the latest
  uint64_t last_ticket_ = 0;
  Callers publishers_;
  Callers unpublishers_;

  State state_ = State::kEmpty;
  Pending pending_ = Pending::kNothing;
  Handle call_;  // set while a backend call runs

  std::unique_ptr<VolumeContent> content_;
  api::NamedBytes found_;  // what the last look found, until the content takes it
  std::shared_ptr<const api::Files> written_;
  std::optional<Error> reported_;
  int write_failures_ = 0;
  TimePoint next_write_;
  TimePoint next_sweep_ = TimePoint::max();  // when the files that the last write replaced can go
};

}  // namespace kvsync::mount
