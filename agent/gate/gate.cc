#include "gate/gate.h"

#include <algorithm>
#include <utility>

#include "base/trigger.h"
#include "gate/certificates.h"

namespace kvsync::gate {
namespace {

// The dates of a Secret's present content are not known here, and the wall clock may be set.
constexpr UnixSeconds kLongestWait = 3600;

// All that a worker needs. The members after `objects` are what the new objects are compared with.
struct Case {
  api::Plan plan;
  Render render;
  std::shared_ptr<const api::Fetched> objects;
  Past past;
  std::shared_ptr<const api::Fetched> earlier;  // the last good objects; may be null
  bool replayed = false;                        // the vault has been asked for them
};

struct Finding {
  Verdict verdict;
  bool needs_replay = false;
  UnixSeconds changes_at = Validity::kForever;
};

struct Made {
  api::Bundle bundle;
  Content content;
  Assessment assessment;
};

Result<Made> Make(const Case& facts, const api::Fetched& objects, UnixSeconds now) {
  Result<api::Bundle> bundle = facts.render(objects);
  KVSYNC_TRY(bundle);
  Content content = ContentOf(facts.plan, objects, *bundle);
  // With Merge, the type's rules apply to the whole Secret, which only the writer sees.
  if (facts.plan.spec->target.policy == api::Policy::kMerge) content.type.clear();
  Assessment assessment = Assess(content, now);
  // Only the last good data shows whether a template has lost a key or a certificate on the way.
  for (const std::vector<api::ObjectPtr>& each : objects) {
    for (const api::ObjectPtr& object : each)
      assessment.doubtful |= MayHoldKeyMaterial(object->value.Reveal());
  }
  return Made{std::move(*bundle), std::move(content), std::move(assessment)};
}

Result<Passed> Pass(Made made, const Past& past, UnixSeconds now) {
  if (past.held) KVSYNC_TRY(MayReplace(made.content, *past.held, now));
  Passed passed{std::move(made.bundle), made.content.versions, std::move(made.assessment.warnings)};
  for (const api::Bundle::Omission& omission : passed.bundle.omissions)
    passed.warnings.push_back({true, kContentLeftOut, omission.message});
  if (made.assessment.doubtful) passed.doubtful = std::make_shared<const Content>(std::move(made.content));
  return passed;
}

bool IsWithin(const api::Versions& part, const api::Versions& whole) {
  return std::ranges::all_of(part, [&whole](const api::ObjectVersion& wanted) {
    return std::ranges::any_of(whole, [&wanted](const api::ObjectVersion& each) {
      return each.version == wanted.version && each.name == wanted.name && each.vault == wanted.vault;
    });
  });
}

// Compares the new content with what the last good objects give under the same spec.
Result<> CompareWithEarlier(Content& next, const Content& last, const Past& past, UnixSeconds now) {
  KVSYNC_TRY(MayReplace(next, last, now));
  // Objects whose earlier dates were known are settled. A comparison with the bare data would take those
  // earlier versions for valid ones.
  std::erase_if(next.dated, [&past](const DatedObject& object) {
    const api::ObjectVersion& id = object.id;
    return !id.pinned && past.versions &&
           api::FindLatest(*past.versions, id.vault, id.type, id.name) != nullptr;
  });
  return {};
}

Finding Judge(const Case& facts, UnixSeconds now) {
  const Past& past = facts.past;
  Result<Made> next = Make(facts, *facts.objects, now);
  Finding finding;
  Result<> allowed = next ? Result<>() : Failure(next.error());
  Result<Made> last = InvalidValue("nothing was delivered");

  if (!next || next->assessment.doubtful) {
    if (next) finding.changes_at = std::min(next->assessment.changes_at, now + kLongestWait);
    const bool recorded = past.versions && !past.versions->empty();
    const bool repeats = recorded && IsWithin(*past.versions, api::VersionsOf(facts.plan, *facts.objects));
    if (!facts.earlier && !facts.replayed && recorded && !repeats) {
      if (!next) finding.verdict.error = next.error();
      finding.needs_replay = true;
      return finding;
    }
    if (facts.earlier) last = Make(facts, *facts.earlier, now);
    if (last) finding.changes_at = std::min(finding.changes_at, last->assessment.changes_at);
    if (next && last) allowed = CompareWithEarlier(next->content, last->content, past, now);

    // Objects that have been deleted cannot be read again, but the record shows that there was data.
    const bool vanished = recorded && past.same_spec && facts.replayed &&
                          (!last || !IsWithin(*past.versions, *last->content.versions));
    if (vanished && next && next->content.LacksKeys()) allowed = WouldBeEmpty();
  }

  Result<Passed> passed = allowed ? Pass(std::move(*next), past, now) : Failure(allowed.error());
  if (!passed) {
    finding.verdict.error = passed.error();
    // An entry that the record lacks has been read at its latest version, which nothing has vouched for.
    if (!last || last->content.LacksKeys() || !past.versions ||
        !IsWithin(*last->content.versions, *past.versions))
      return finding;
    passed = Pass(std::move(*last), past, now);
  }
  if (passed) finding.verdict.passed = std::move(*passed);
  return finding;
}

}  // namespace

struct Gate::Review {
  Review(Loop& loop, Task on_turn) : turn(loop, std::move(on_turn)) {}

  Case facts;
  std::string_view tenant;
  std::function<void(Verdict)> done;
  Trigger turn;
  std::unique_ptr<fetch::Subscription> replay;
  std::optional<Error> unrendered;  // why the new objects gave no data, while the replay is under way
  Handle work;
};

Gate::Gate(fetch::Cache& cache) : cache_(cache) {}

Gate::~Gate() = default;

void Gate::Submit(api::Plan plan, Render render, api::Fetched objects, Past past, std::string_view tenant,
                  std::function<void(Verdict)> done) {
  submitted_ = std::make_shared<const api::Fetched>(std::move(objects));
  review_ = std::make_unique<Review>(cache_.loop(), [this] { review_->replay ? OnReplay() : Run(); });
  review_->facts = {std::move(plan), std::move(render), submitted_, std::move(past), delivered_};
  passed_ = false;
  review_->tenant = tenant;
  review_->done = std::move(done);
  Run();
}

void Gate::Run() {
  Loop& loop = cache_.loop();
  review_->work = loop.Compute([facts = review_->facts, now = loop.WallNow()] { return Judge(facts, now); },
                               [this, &loop](Finding finding) {
                                 if (finding.needs_replay) {
                                   review_->unrendered = std::move(finding.verdict.error);
                                   return Replay();
                                 }
                                 if (finding.changes_at < Validity::kForever) {
                                   const UnixSeconds wait =
                                       std::min(finding.changes_at - loop.WallNow(), kLongestWait);
                                   review_->turn.Fire(std::chrono::seconds(std::max<UnixSeconds>(wait, 1)));
                                 }
                                 passed_ = !finding.verdict.error;
                                 const auto done = review_->done;
                                 // With no date to wait for, the verdict is final.
                                 if (!review_->turn.pending()) review_.reset();
                                 done(std::move(finding.verdict));
                               });
}

void Gate::Replay() {
  const Case& facts = review_->facts;
  auto once = std::make_shared<api::SecretSpec>(*facts.plan.spec);
  once->refresh_interval = {};
  // An entry that was edited must give its recorded version too, and not the latest.
  const bool same_spec = facts.past.spec == facts.plan.spec;
  review_->replay = std::make_unique<fetch::Subscription>(
      cache_, api::Plan{std::move(once), facts.plan.access},
      fetch::Demand{.mode = fetch::Demand::Mode::kReplay,
                    .delivered = facts.past.versions,
                    .tenant = review_->tenant,
                    .delivered_spec = same_spec ? facts.past.spec : nullptr},
      [this] { review_->turn.Fire(); });
  OnReplay();
}

void Gate::OnReplay() {
  fetch::Snapshot snapshot = review_->replay->Current();
  if (!snapshot.objects && !snapshot.error) return;
  // An outage says nothing about the earlier versions, so the new ones wait for its end.
  if (!snapshot.objects && snapshot.error->next == Next::kRetry) {
    const auto done = review_->done;
    return done({.error = review_->unrendered.value_or(*snapshot.error)});
  }
  if (snapshot.objects)
    review_->facts.earlier = std::make_shared<const api::Fetched>(std::move(*snapshot.objects));
  review_->facts.replayed = true;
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
