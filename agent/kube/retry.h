#pragma once

#include "base/backoff.h"
#include "base/loop.h"

namespace kvsync::kube {

// Starts an operation. If the operation fails, its callback calls `retry` as its last act.
using Attempt = std::function<Handle(const Task& retry)>;

// Makes the attempt now, and again whenever it asks, after a Backoff that grows from `first` to `limit`.
inline Handle WithRetries(Loop& loop, Duration first, Duration limit, Attempt attempt) {
  struct Attempts {
    void Next() {
      step = attempt([this] { step = loop.After(Backoff(++failures, first, limit), [this] { Next(); }); });
    }

    Loop& loop;
    Duration first;
    Duration limit;
    Attempt attempt;
    int failures = 0;
    Handle step;
  };
  const auto attempts = std::make_shared<Attempts>(Attempts{loop, first, limit, std::move(attempt)});
  attempts->Next();
  return Handle([attempts] { attempts->step.Cancel(); });
}

}  // namespace kvsync::kube
