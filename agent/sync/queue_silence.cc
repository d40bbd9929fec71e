#include "sync/queue_silence.h"

namespace kvsync::sync {

void QueueSilence::OnMissed(const api::VaultObject& object) {
  if (silent_ || verdict_ || object.created < since_) return;
  // A certificate's secret and key have its version.
  missed_.insert(object.name + "/" + object.version);
  if (missed_.size() < kMissedVersions) return;
  verdict_ = loop_.After(kPatience, [this] {
    silent_ = true;
    on_change_();
  });
}

void QueueSilence::Reset() {
  since_ = loop_.WallNow();
  missed_.clear();
  verdict_.Cancel();
  if (std::exchange(silent_, false)) on_change_();
}

}  // namespace kvsync::sync
