#include "sync/delivered_spec.h"

#include "api/suspension.h"
#include "base/causes.h"

namespace kvsync::sync {

Result<Value> DeliveredSpec::Observe(const Value& resource, const Status& status) {
  current_ = std::make_shared<const std::string>(api::SpecText(resource));
  digest_ = api::SpecDigest(*current_);
  suspended_ = api::IsSuspended(resource);
  if (!delivered_ && !status.revision.empty() &&
      (!status.objects || status.objects->size() < Status::kMaxObjects)) {
    if (const std::string& stored = status.rotation().delivered_spec; !stored.empty()) {
      delivered_ = std::make_shared<const std::string>(stored);
    } else if (status.spec_digest.empty() || status.spec_digest == digest_) {
      delivered_ = current_;
    }
  }
  // A first delivery goes ahead, and is then kept.
  if (!suspended_ || (!delivered_ && status.revision.empty())) return Value();
  if (!delivered_) return Fail<causes::kSuspendedSpecUnknown>();

  Value held = api::SuspendedAt(resource, *delivered_);
  current_ = std::make_shared<const std::string>(api::SpecText(held));
  digest_ = api::SpecDigest(*current_);
  return held;
}

std::string DeliveredSpec::ToStore() const {
  // The API server stores 1.5 MiB for a resource, with its status.
  constexpr size_t kMaxStoredSpec = size_t{256} << 10;
  const bool needed = delivered_ && (suspended_ || *delivered_ != *current_);
  return needed && delivered_->size() <= kMaxStoredSpec ? *delivered_ : "";
}

}  // namespace kvsync::sync
