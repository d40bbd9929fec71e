#include "gate/decisions.h"

#include <algorithm>

namespace kvsync::gate {
namespace {

template <typename T>
bool PointToEqual(const std::shared_ptr<T>& a, const std::shared_ptr<T>& b) {
  return a == b || (a && b && *a == *b);
}

}  // namespace

Decisions::Pending::Pending(Loop& loop, Submission input)
    : loop_(loop),
      input_(std::move(input)),
      work_(loop.Compute([input = input_, now = loop.WallNow()] { return Decide(input, now); },
                         [this](Decision decision) {
                           decision_ = std::move(decision);
                           waiting_.Notify();
                         })) {}

Handle Decisions::Pending::Await(std::function<void(Decision)> done) {
  return InSteps([&](Handle& step) {
    // Each gets a turn of its own, since it may let go of this object.
    const Task tell = [this, &step, done = std::move(done)] {
      step = loop_.After({}, [this, done] { done(decision_.value_or(Decision())); });
    };
    if (decision_) return tell();
    step = waiting_.Add(tell);
  });
}

bool Decisions::Pending::Answers(const Submission& input) const {
  if (decision_ && loop_.WallNow() >= std::min(decision_->changes_at, decision_->holds_until)) return false;
  const LastDelivery& ours = input_.previous;
  const LastDelivery& theirs = input.previous;
  return input.plan == input_.plan && PointToEqual(input.objects, input_.objects) &&
         PointToEqual(input.earlier, input_.earlier) && input.replayed == input_.replayed &&
         PointToEqual(theirs.versions, ours.versions) && theirs.spec == ours.spec &&
         theirs.held == ours.held && theirs.same_spec == ours.same_spec;
}

std::shared_ptr<Decisions::Pending> Decisions::Find(Loop& loop, const Submission& input) {
  std::shared_ptr<Pending> found = last_.lock();
  if (!found || !found->Answers(input)) last_ = found = std::make_shared<Pending>(loop, input);
  return found;
}

}  // namespace kvsync::gate
