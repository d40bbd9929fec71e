#include "gate/gate.h"

#include <algorithm>
#include <utility>

#include "base/trigger.h"
#include "gate/checks.h"
#include "gate/expiries.h"

namespace kvsync::gate {
namespace {

// The dates of a Secret's present content are not known here, and the wall clock may be set.
constexpr UnixSeconds kLongestWait = 3600;

// All that a worker needs to decide on a set of objects.
struct Submission {
  api::Plan plan;
  Render render;
  std::shared_ptr<const api::Fetched> objects;
  LastDelivery previous;
  std::shared_ptr<const api::Fetched> earlier;  // the last good objects; may be null
  bool replayed = false;                        // the vault has been asked for them
};

struct Decision {
  Verdict verdict;
  bool needs_replay = false;  // there is no verdict until the last good objects have been read again
  UnixSeconds changes_at = Validity::kForever;
};

struct Rendered {
  api::Bundle bundle;
  Content content;
  Assessment assessment;
};

Result<Rendered> RenderAndAssess(const Submission& input, const api::Fetched& objects, UnixSeconds now) {
  api::Bundle bundle = KVSYNC_UNWRAP(input.render(objects));
  KVSYNC_TRY(RunChecks(*input.plan.spec, bundle.data));
  Content content = ContentOf(input.plan, objects, bundle);
  CompleteExpiries(*input.plan.spec, objects, *content.certificates, bundle);
  // With Merge, the type's rules apply to the whole Secret, which only the writer sees.
  if (input.plan.spec->target.policy == api::Policy::kMerge) content.type.clear();
  Assessment assessment = Assess(content, now);
  // Only the last good data shows whether a template has lost a key or a certificate on the way.
  for (const std::vector<api::ObjectPtr>& each : objects) {
    for (const api::ObjectPtr& object : each)
      assessment.doubtful |= MayHoldKeyMaterial(object->value.Reveal());
  }
  return Rendered{std::move(bundle), std::move(content), std::move(assessment)};
}

Result<Passed> Pass(Rendered rendered, const LastDelivery& previous, UnixSeconds now) {
  if (previous.held) KVSYNC_TRY(MayReplace(rendered.content, *previous.held, now));
  Passed passed{std::move(rendered.bundle), rendered.content.versions,
                std::move(rendered.assessment.warnings)};
  for (const api::Bundle::Omission& omission : passed.bundle.omissions)
    passed.warnings.push_back({true, kContentLeftOut, omission.message});
  // The content may be kept for long, and is seldom compared again.
  rendered.content.certificates.reset();
  if (rendered.assessment.doubtful)
    passed.doubtful = std::make_shared<const Content>(std::move(rendered.content));
  return passed;
}

// Unlike HasVersion, this takes a certificate and its backing secret, which share their versions, for one.
bool IsWithin(const api::Versions& part, const api::Versions& whole) {
  return std::ranges::all_of(part, [&whole](const api::ObjectVersion& wanted) {
    return std::ranges::any_of(whole, [&wanted](const api::ObjectVersion& each) {
      return each.version == wanted.version && each.name == wanted.name && each.vault == wanted.vault;
    });
  });
}

// Compares the new content with what the last good objects give under the same spec.
Result<> CompareWithEarlier(Content& next, const Content& last, const LastDelivery& previous,
                            UnixSeconds now) {
  KVSYNC_TRY(MayReplace(next, last, now));
  // Objects whose earlier dates were known are settled. A comparison with the bare data would take those
  // earlier versions for valid ones.
  std::erase_if(next.dated, [&previous](const DatedObject& object) {
    const api::ObjectVersion& id = object.id;
    return !id.pinned && previous.versions &&
           api::FindDelivered(*previous.versions, id.vault, id.type, id.name) != nullptr;
  });
  return {};
}

Decision Decide(const Submission& input, UnixSeconds now) {
  const LastDelivery& previous = input.previous;
  Result<Rendered> next = RenderAndAssess(input, *input.objects, now);
  Decision decision;
  Result<> allowed = next ? Result<>() : Failure(next.error());
  Result<Rendered> last = InvalidValue("nothing was delivered");

  if (!next || next->assessment.doubtful) {
    if (next) decision.changes_at = std::min(next->assessment.changes_at, now + kLongestWait);
    const bool recorded = previous.versions && !previous.versions->empty();
    const bool repeats =
        recorded && IsWithin(*previous.versions, api::VersionsOf(input.plan, *input.objects));
    if (!input.earlier && !input.replayed && recorded && !repeats) {
      if (!next) decision.verdict.error = next.error();
      decision.needs_replay = true;
      return decision;
    }
    if (input.earlier) last = RenderAndAssess(input, *input.earlier, now);
    if (last) decision.changes_at = std::min(decision.changes_at, last->assessment.changes_at);
    if (next && last) allowed = CompareWithEarlier(next->content, last->content, previous, now);

    // Objects that have been deleted cannot be read again, but the record shows that there was data.
    const bool vanished = recorded && previous.same_spec && input.replayed &&
                          (!last || !IsWithin(*previous.versions, *last->content.versions));
    if (vanished && next && next->content.LacksKeys()) allowed = WouldBeEmpty();
  }

  Result<Passed> passed = allowed ? Pass(std::move(*next), previous, now) : Failure(allowed.error());
  if (!passed) {
    decision.verdict.error = passed.error();
    // An entry that the record lacks has been read at its latest version, which has never passed the gate.
    if (!last || last->content.LacksKeys() || !previous.versions ||
        !IsWithin(*last->content.versions, *previous.versions))
      return decision;
    passed = Pass(std::move(*last), previous, now);
  }
  if (passed) decision.verdict.passed = std::move(*passed);
  return decision;
}

}  // namespace

struct Gate::Review {
  Review(Loop& loop, Task on_turn) : turn(loop, std::move(on_turn)) {}

  Submission input;
  std::string_view tenant;
  std::function<void(Verdict)> done;
  Trigger turn;
  std::unique_ptr<fetch::Subscription> replay;
  std::optional<Error> render_error;  // why the new objects gave no data, while the replay is under way
  Handle work;
};

Gate::Gate(fetch::Cache& cache) : cache_(cache) {}

Gate::~Gate() = default;

void Gate::Submit(api::Plan plan, Render render, api::Fetched objects, LastDelivery previous,
                  std::string_view tenant, std::function<void(Verdict)> done) {
  submitted_ = std::make_shared<const api::Fetched>(std::move(objects));
  review_ = std::make_unique<Review>(cache_.loop(), [this] { review_->replay ? OnReplay() : Run(); });
  review_->input = {std::move(plan), std::move(render), submitted_, std::move(previous), delivered_};
  passed_ = false;
  review_->tenant = tenant;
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
  review_->work = loop.Compute([input = review_->input, now = loop.WallNow()] { return Decide(input, now); },
                               on_decision);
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
}

}  // namespace kvsync::gate
