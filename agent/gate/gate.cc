#include "gate/gate.h"

#include <algorithm>
#include <utility>

#include "base/trigger.h"

namespace kvsync::gate {

struct Gate::Review {
  Review(Loop& loop, Task on_turn) : turn(loop, std::move(on_turn)) {}

  Submission input;
  std::string_view tenant;
  Decisions* shared = nullptr;
  std::function<void(Verdict)> done;
  Trigger turn;
  std::unique_ptr<fetch::Subscription> replay;
  std::optional<Error> render_error;  // why the new objects gave no data, while the replay is under way
  Handle work;
};

Gate::Gate(fetch::Cache& cache) : cache_(cache) {}

Gate::~Gate() = default;

void Gate::Submit(api::Plan plan, Render render, api::Fetched objects, LastDelivery previous,
                  std::string_view tenant, std::function<void(Verdict)> done, Decisions* shared) {
  submitted_ = std::make_shared<const api::Fetched>(std::move(objects));
  review_ = std::make_unique<Review>(cache_.loop(), [this] { review_->replay ? OnReplay() : Run(); });
  review_->input = {std::move(plan), std::move(render), submitted_, std::move(previous), delivered_};
  passed_ = false;
  review_->tenant = tenant;
  review_->shared = shared;
  review_->done = std::move(done);
  Run();
}

void Gate::Run() {
  Loop& loop = cache_.loop();
  const auto on_decision = [this, &loop](Decision decision) {
    if (decision.needs_replay) {
      review_->render_error = std::move(decision.verdict.error);
      return Replay();
    }
    if (decision.changes_at < Validity::kForever) {
      const UnixSeconds wait = std::clamp<UnixSeconds>(decision.changes_at - loop.WallNow(), 1, kLongestWait);
      review_->turn.Fire(std::chrono::seconds(wait));
    }
    passed_ = !decision.verdict.error;
    const auto done = review_->done;
    // With no date to wait for, the verdict is final.
    if (!review_->turn.pending()) review_.reset();
    done(std::move(decision.verdict));
  };
  review_->work.Cancel();
  if (review_->shared == nullptr) {
    shared_.reset();
    review_->work = loop.Compute(
        [input = review_->input, now = loop.WallNow()] { return Decide(input, now); }, on_decision);
    return;
  }
  shared_ = review_->shared->Find(loop, review_->input);
  submitted_ = review_->input.objects = shared_->objects();
  review_->work = shared_->Await(on_decision);
}

void Gate::Replay() {
  const Submission& input = review_->input;
  auto once = std::make_shared<api::SecretSpec>(*input.plan.spec);
  once->refresh_interval = {};
  // An entry that was edited must give its recorded version too, and not the latest.
  const bool same_spec = input.previous.spec == input.plan.spec;
  review_->replay = std::make_unique<fetch::Subscription>(
      cache_, api::Plan{std::move(once), input.plan.access},
      fetch::ReadOptions{.mode = fetch::ReadOptions::Mode::kReplay,
                         .delivered = input.previous.versions,
                         .tenant = review_->tenant,
                         .delivered_spec = same_spec ? input.previous.spec : nullptr},
      [this] { review_->turn.Fire(); });
  OnReplay();
}

void Gate::OnReplay() {
  fetch::Snapshot snapshot = review_->replay->Current();
  if (!snapshot.objects && !snapshot.error) return;
  // An outage says nothing about the earlier versions, so the new ones wait for its end.
  if (!snapshot.objects && snapshot.error->next == Next::kRetry) {
    const auto done = review_->done;
    return done({.error = review_->render_error.value_or(*snapshot.error)});
  }
  if (snapshot.objects)
    review_->input.earlier = std::make_shared<const api::Fetched>(std::move(*snapshot.objects));
  review_->input.replayed = true;
  review_->replay.reset();
  Run();
}

void Gate::Delivered() {
  if (!std::exchange(passed_, false)) return;
  delivered_ = submitted_;
  review_.reset();
}

void Gate::Reset() {
  passed_ = false;
  review_.reset();
  submitted_.reset();
  delivered_.reset();
  shared_.reset();
}

}  // namespace kvsync::gate
