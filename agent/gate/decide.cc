#include "gate/decide.h"

#include <algorithm>
#include <utility>

#include "gate/checks.h"
#include "gate/expiries.h"

namespace kvsync::gate {
namespace {

struct Rendered {
  api::Bundle bundle;
  Content content;
  Assessment assessment;
  std::optional<api::Receipt> receipt;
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
  std::optional<api::Receipt> receipt = api::Receipt::For(input.plan, objects, *content.versions, bundle);
  return Rendered{std::move(bundle), std::move(content), std::move(assessment), std::move(receipt)};
}

Result<Passed> Pass(Rendered rendered, const LastDelivery& previous, UnixSeconds now) {
  if (previous.held) KVSYNC_TRY(MayReplace(rendered.content, *previous.held, now));
  Passed passed{std::move(rendered.bundle), rendered.content.versions,
                std::move(rendered.assessment.warnings)};
  passed.receipt = std::move(rendered.receipt);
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

}  // namespace

Decision Decide(const Submission& input, UnixSeconds now) {
  const LastDelivery& previous = input.previous;
  Result<Rendered> next = RenderAndAssess(input, *input.objects, now);
  Decision decision;
  if (next) decision.holds_until = next->assessment.changes_at;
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

}  // namespace kvsync::gate
