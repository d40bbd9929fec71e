#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/loop.h"
#include "http/fault.h"
#include "http/transport.h"

namespace kvsync::http {

// One try at a request. It carries the reply from the network thread to the engine, within the request's
// limit.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  // What has happened since the engine last looked.
  struct Update {
    SecretBytes streamed;
    bool streaming = false;
    bool ended = false;
    std::optional<Fault> fault;
    Response response;  // its status is 0 if no head has come
    bool reusable = false;
  };

  // `on_update` runs on the engine, until Detach.
  Exchange(Loop& loop, size_t max_body_bytes, bool streams, std::function<void(Update)> on_update);
  ~Exchange() { Wipe(body_); }

  // For the engine thread. After Detach, the loop is never touched again.
  void Detach();
  bool reached() const { return reached_; }

  // For the network thread. False means that the exchange is over, and the connection must be closed.
  void MarkReached() { reached_ = true; }
  [[nodiscard]] bool SetHead(int status, StringMap headers);
  // `size` is checked before `data` is read.
  [[nodiscard]] bool Append(const char* data, size_t size);
  void Succeed(bool reusable);
  void Fail(Fault fault);
  void FailAsTooLarge();

  size_t max_body_bytes() const { return max_body_bytes_; }

 private:
  // These need the mutex held.
  bool Streaming() const { return streams_ && update_.response.status == 200; }
  void End(std::optional<Fault> fault);
  void WakeEngine();

  Fault TooLarge() const;
  void Deliver();

  const size_t max_body_bytes_;
  const bool streams_;
  std::function<void(Update)> on_update_;  // the engine's alone
  std::atomic<bool> reached_ = false;

  std::mutex mutex_;
  Loop* loop_;
  bool wake_posted_ = false;
  Update update_;
  std::string body_;
};

}  // namespace kvsync::http
