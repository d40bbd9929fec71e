#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "base/clock.h"
#include "base/handle.h"

namespace kvsync {

// The engine thread, its clocks and its workers. All state belongs to that thread, which never blocks.
class Loop {
 public:
  virtual ~Loop() = default;

  virtual TimePoint Now() const = 0;
  virtual UnixSeconds WallNow() const = 0;

  // Posting is all that other threads may do. Tasks run in the order posted.
  virtual void Post(Task task) = 0;

  // As Post, but the task is dropped if `owner` is gone by its turn. The owner must end on the engine thread.
  void PostFor(std::weak_ptr<const void> owner, Task task) {
    Post([owner = std::move(owner), task = std::move(task)] {
      if (!owner.expired()) task();
    });
  }

  virtual Handle After(Duration delay, Task task) = 0;

  // Runs `work` on a worker, then `done` on the engine. Cancelling does not interrupt `work`, which must
  // own all that it touches.
  virtual Handle Offload(Task work, Task done) = 0;

  // Offload, passing what `work` returns to `done`.
  template <typename Work, typename Done>
  Handle Compute(Work work, Done done) {
    auto result = std::make_shared<std::optional<std::invoke_result_t<Work>>>();
    return Offload([result, work = std::move(work)] { result->emplace(work()); },
                   [result, done = std::move(done)] { done(std::move(**result)); });
  }

  // Completes an operation whose result is known at once, without calling back inside the caller.
  template <typename Done, typename T>
  Handle Finish(Done done, T result) {
    return After({}, [done = std::move(done), result = std::move(result)] { done(result); });
  }
};

// The real loop, on Asio, with two workers. It must outlive everything that uses it.
class Engine : public Loop {
 public:
  static std::unique_ptr<Engine> Create();

  // Runs tasks on the calling thread until Stop.
  virtual void Run() = 0;
  // Callable from any thread. Run may be called again afterwards.
  virtual void Stop() = 0;
  virtual void StopOnTermination() = 0;
};

}  // namespace kvsync
