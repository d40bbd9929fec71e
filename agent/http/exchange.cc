#include "http/exchange.h"

#include <algorithm>

namespace kvsync::http {

Exchange::Exchange(Loop& loop, size_t max_body_bytes, bool streams, std::function<void(Update)> on_update)
    : max_body_bytes_(max_body_bytes), streams_(streams), on_update_(std::move(on_update)), loop_(&loop) {}

void Exchange::Detach() {
  on_update_ = nullptr;
  const std::lock_guard lock(mutex_);
  loop_ = nullptr;
}

bool Exchange::SetHead(int status, StringMap headers) {
  const std::lock_guard lock(mutex_);
  if (update_.ended) return false;
  const auto length = headers.find("content-length");
  const bool bad_length = length != headers.end() && !Value(length->second).AsInt().has_value();
  // An interim reply was never asked for, and the real one would be taken for the next request's.
  if (status < 200 || status > 599 || bad_length) End(Fault{Cause::kMalformed});
  update_.response = {status, std::move(headers)};
  if (Streaming()) WakeEngine();
  return !update_.ended;
}

bool Exchange::Append(const char* data, size_t size) {
  const std::lock_guard lock(mutex_);
  if (update_.ended) return false;
  if (size > max_body_bytes_ - body_.size()) {
    End(Streaming() && size <= max_body_bytes_ ? Fault{Cause::kOverflow} : TooLarge());
    return false;
  }
  if (body_.size() + size > body_.capacity()) {
    // Grown by hand, so that the old buffer is wiped.
    std::string larger;
    larger.reserve(std::max(body_.size() + size, 2 * body_.size()));
    larger.append(body_).swap(body_);
    Wipe(larger);
  }
  body_.append(data, size);
  if (Streaming()) WakeEngine();
  return true;
}

void Exchange::Succeed(bool reusable) {
  const std::lock_guard lock(mutex_);
  if (!update_.ended) update_.reusable = reusable;
  End(std::nullopt);
}

void Exchange::Fail(Fault fault) {
  const std::lock_guard lock(mutex_);
  End(std::move(fault));
}

void Exchange::FailAsTooLarge() { Fail(TooLarge()); }

Fault Exchange::TooLarge() const {
  return {Cause::kTooLarge, fmt::format("the limit is {} bytes", max_body_bytes_)};
}

void Exchange::End(std::optional<Fault> fault) {
  if (std::exchange(update_.ended, true)) return;
  update_.fault = std::move(fault);
  WakeEngine();
}

void Exchange::WakeEngine() {
  if (loop_ == nullptr || std::exchange(wake_posted_, true)) return;
  loop_->Post([self = shared_from_this()] { self->Deliver(); });
}

void Exchange::Deliver() {
  Update update;
  {
    const std::lock_guard lock(mutex_);
    wake_posted_ = false;
    if (update_.ended) update = update_;
    update.streaming = Streaming();
    (Streaming() ? update.streamed : update.response.body) = SecretBytes(std::exchange(body_, {}));
  }
  // A copy, since the listener may detach itself.
  if (const auto listener = on_update_) listener(std::move(update));
}

}  // namespace kvsync::http
