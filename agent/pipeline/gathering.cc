#include "pipeline/gathering.h"

#include <utility>

namespace kvsync::pipeline {

Gathering::Gathering(Loop& loop, Task wake)
    : wait_(loop.After(kLongestWait, [this, wake = std::move(wake)] {
        wake();
        wait_.Cancel();
      })) {}

std::optional<Error> Gathering::Tell(const Error& known) {
  if (!told_ || error_->Each().front() != known.Each().front()) error_ = known;
  told_ = !wait_;
  return told_ ? error_ : std::nullopt;
}

}  // namespace kvsync::pipeline
