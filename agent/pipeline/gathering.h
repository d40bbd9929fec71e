#pragma once

#include <chrono>
#include <optional>

#include "base/loop.h"
#include "base/result.h"

namespace kvsync::pipeline {

// Holds back a failure while answers that may show more faults are awaited, so that they are all told at once
// and not each with a status and an Event of its own.
class Gathering {
 public:
  // Long enough for the second read that confirms a deletion, and short beside a request's timeout.
  static constexpr Duration kLongestWait = std::chrono::seconds(2);

  // `wake` is called when the wait is over.
  Gathering(Loop& loop, Task wake);
  Gathering(const Gathering&) = delete;
  Gathering& operator=(const Gathering&) = delete;

  // Takes the faults that are known so far. Gives nothing during the wait. After it, gives those that were
  // known at its end, until another one comes first.
  std::optional<Error> Tell(const Error& known);
  // The failure that is held back, or was last told.
  const std::optional<Error>& error() const { return error_; }

 private:
  Handle wait_;
  std::optional<Error> error_;
  bool told_ = false;
};

}  // namespace kvsync::pipeline
