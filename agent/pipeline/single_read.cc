#include "pipeline/single_read.h"

namespace kvsync::pipeline {

SingleRead::SingleRead(fetch::Cache& cache, Input input, api::NamedBytes existing, Duration timeout,
                       Task on_end)
    : loop_(cache.loop()),
      input_(std::move(input)),
      deadline_(loop_.Now() + timeout),
      on_end_(std::move(on_end)),
      turn_(loop_, [this] { Advance(); }),
      retry_(loop_,
             [this] {
               pipeline_.RetrySignIns();
               Wake();
             }),
      pipeline_(cache, input_.ns, *this) {
  pipeline_.SetRecipe(input_.recipe, Kind::kFiles);
  pipeline_.SetExisting(std::move(existing), false);
  turn_.Fire();
}

void SingleRead::Advance() {
  if (result_) return;
  const TimePoint now = loop_.Now();
  Progress progress = pipeline_.Advance(input_.labels, input_.find_vault());
  if (progress.deliverable) {
    notices_ = pipeline_.Delivered();
    result_ = std::move(taken_);
  } else if (now < deadline_ && (!progress.error || IsWorthWaiting(*progress.error))) {
    retry_.FireAt(NextSignInRetry(now));
    return turn_.FireAt(deadline_);
  } else {
    result_ = Failure((progress.error ? progress.error : pipeline_.Awaiting()).value().Within(input_.title));
  }
  pipeline_.Freeze();
  on_end_();
}

}  // namespace kvsync::pipeline
