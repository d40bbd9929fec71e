#include "fetch/health.h"

#include <algorithm>

#include "azure/vault_errors.h"

namespace kvsync::fetch {
namespace {

// Resources that are applied together start to read at slightly different times.
constexpr Duration kJudgementDelay = std::chrono::seconds(1);

// How often in a row a read must have failed so.
int FailuresToShow(const Error& error) { return error.next == Next::kRetry ? 3 : 2; }

auto RankOf(const Error& error) { return std::ranges::find(Health::kCauses, error.reason); }

}  // namespace

Health::Health(Loop& loop, std::shared_ptr<const api::Source> source)
    : loop_(loop), source_(std::move(source)), judge_(loop, [this] { Judge(); }) {
  Watch(nullptr);
}

void Health::Watch(const std::map<azure::ObjectId, Slot>* slots) {
  slots_ = slots;
  unused_at_ = loop_.Now() + kUnusedAfter;
  if (slots == nullptr) judge_.FireAt(unused_at_);
}

void Health::OnSuccess(const Slot& slot) {
  if (slot.PollInterval() == Duration::zero()) read_once_ = slot.id().name;
  Set({});
}

void Health::OnFailure(const Slot& slot, const Error& error) {
  if (error.reason == Reason::kAccessDenied && (slot.HasValue() || read_once_ == slot.id().name))
    read_once_.reset();
  judge_.Fire(kJudgementDelay);
}

void Health::Judge() {
  if (slots_ == nullptr || slots_->empty())
    return loop_.Now() < unused_at_ ? judge_.FireAt(unused_at_) : Set({});

  const Error* cause = nullptr;
  bool undecided = false;
  bool had_access = read_once_.has_value();
  for (const auto& [id, slot] : *slots_) {
    if (!slot.error && (slot.HasValue() || slot.IsSettled())) {
      if (id.version.empty() && slot.PollInterval() > Duration::zero()) return Set({});
      // What is never read again says nothing of the network as it is.
      had_access = true;
    } else if (!slot.error || slot.blamed_on_token || slot.FailedWith(Reason::kThrottled)) {
      undecided = true;
    } else if (RankOf(*slot.error) == kCauses.end()) {
      return Set({});
    } else {
      undecided |= slot.failures < FailuresToShow(*slot.error);
      if (cause == nullptr || RankOf(*slot.error) < RankOf(*cause)) cause = slot.error.get();
    }
  }
  if (undecided || cause == nullptr) return;
  if (cause->reason != Reason::kAccessDenied) return Set(Failure(*cause));
  Set(had_access ? Result<>() : Failure(azure::EveryReadRefused(*source_)));
}

void Health::Set(Result<> outcome) {
  if (EndedAlike(outcome_, outcome)) return;
  outcome_ = std::move(outcome);
  listeners_.Notify();
}

}  // namespace kvsync::fetch
