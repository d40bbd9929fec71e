#pragma once

#include <memory>
#include <optional>

#include "base/listeners.h"
#include "base/loop.h"
#include "gate/decide.h"

namespace kvsync::gate {

// Lets the destinations of one cluster resource share a decision, and so one rendering and one copy of the
// data. They share only if they submit the very same objects, which each has read under its own plan.
class Decisions {
 public:
  class Pending {
   public:
    Pending(Loop& loop, Submission input);

    // The Handle must go before this does.
    Handle Await(std::function<void(Decision)> done);
    bool Answers(const Submission& input) const;
    const std::shared_ptr<const api::Fetched>& objects() const { return input_.objects; }

   private:
    Loop& loop_;
    const Submission input_;
    std::optional<Decision> decision_;
    Listeners<> waiting_;
    Handle work_;
  };

  // The last decision, if somebody still holds it and it answers `input`, or else a new one.
  std::shared_ptr<Pending> Find(Loop& loop, const Submission& input);

 private:
  std::weak_ptr<Pending> last_;
};

}  // namespace kvsync::gate
