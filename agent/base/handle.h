#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace kvsync {

using Task = std::function<void()>;

// Owns an asynchronous operation or a subscription, and cancels it when dropped or overwritten.
//
// Every function that returns a Handle keeps the same contract. Its callback runs on the engine thread,
// never inside the call that started it, and never once the Handle is gone. A callback may drop or
// overwrite its own Handle. So a class that stores its Handles as members may capture `this`.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(Task cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle previous(std::exchange(cancel_, std::exchange(other.cancel_, nullptr)));
    return *this;
  }
  ~Handle() { Cancel(); }

  void Cancel() {
    if (Task cancel = std::exchange(cancel_, nullptr)) cancel();
  }

  // True until cancelled, even after the operation has finished.
  explicit operator bool() const { return cancel_ != nullptr; }

 private:
  Task cancel_;
};

// Keeps an object for as long as the Handle.
inline Handle Holding(std::shared_ptr<const void> object) {
  return Handle([object = std::move(object)] {});
}

// Joins consecutive operations under one Handle. `start` gets a slot, which it and its callbacks may
// capture by reference, and stores the Handle of each step there in turn.
template <typename Start>
Handle InSteps(Start start) {
  auto step = std::make_shared<Handle>();
  start(*step);
  return Handle([step] { step->Cancel(); });
}

}  // namespace kvsync
