#include "fetch/budget.h"

#include <algorithm>

#include "base/backoff.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;

// When fewer than `limit` of these will be left in the window.
TimePoint RoomAt(const std::deque<TimePoint>& sent, size_t limit) {
  limit = std::max<size_t>(limit, 1);
  return sent.size() < limit ? TimePoint::min() : sent[sent.size() - limit] + Budget::kWindow;
}

bool IsPolling(Priority priority) { return priority == Priority::kScan || priority == Priority::kPoll; }

}  // namespace

Budget::Budget(Loop& loop, Limits limits)
    : loop_(loop), limits_(limits), cut_to_(limits.requests), admit_(loop, [this] { Admit(); }) {}

Turn Budget::TurnFor(Priority priority, Tenant tenant) {
  uint64_t& last = last_round_[{priority, tenant}];
  last = std::max(last, current_round_[priority]) + 1;
  return {priority, last};
}

Handle Budget::Enter(Turn turn, Task send) {
  const Ticket ticket{turn, ++last_ticket_};
  waiting_.emplace(ticket, std::move(send));
  admit_.Fire();
  return Handle([this, ticket] {
    if (waiting_.extract(ticket)) return;
    --open_;
    std::erase_if(running_, [&ticket](const auto& request) { return request.second == ticket.second; });
    if (!waiting_.empty()) admit_.Fire();
  });
}

// Each priority leaves room for those above it. A scan sends one request at a time, so without room of its
// own it would lose every race with the polls that it is there to save.
TimePoint Budget::EarliestFor(Priority priority) const {
  const size_t percent = priority < Priority::kScan ? 100 : priority == Priority::kScan ? 95 : 75;
  TimePoint earliest = std::max(paused_until_, RoomAt(sent_, allowance() * percent / 100));
  if (IsPolling(priority)) earliest = std::max(earliest, RoomAt(polled_, limits_.polls));
  if (running_.size() >= limits_.width) earliest = std::max(earliest, running_.front().first + kPatience);
  return earliest;
}

void Budget::Admit() {
  const TimePoint now = loop_.Now();
  for (auto* times : {&sent_, &polled_}) {
    while (!times->empty() && times->front() + kWindow <= now) times->pop_front();
  }
  while (!running_.empty() && running_.front().first + kPatience <= now) running_.pop_front();

  while (!waiting_.empty()) {
    const auto [turn, id] = waiting_.begin()->first;
    if (const TimePoint earliest = EarliestFor(turn.priority); earliest > now) return admit_.FireAt(earliest);
    ++open_;
    sent_.push_back(now);
    if (IsPolling(turn.priority)) polled_.push_back(now);
    running_.emplace_back(now, id);
    uint64_t& round = current_round_[turn.priority];
    round = std::max(round, turn.round);
    waiting_.extract(waiting_.begin()).mapped()();
  }
  last_round_.clear();
}

void Budget::OnThrottled(std::shared_ptr<const Error> error) {
  const TimePoint now = loop_.Now();
  // Requests that were in flight together make one pause.
  if (now >= paused_until_) {
    cut_to_ = std::max({std::min(allowance(), sent_.size()) / 2, limits_.requests / 30, size_t{1}});
    paused_until_ = now + Backoff(++pauses_, 2s, 32s);
  }
  paused_until_ = std::max(paused_until_, now + error->retry_after);
  throttled_ = std::move(error);
}

void Budget::OnAnswer() {
  if (loop_.Now() >= paused_until_) pauses_ = 0;
}

// It grows back by a tenth of the whole in each window.
size_t Budget::allowance() const {
  if (!throttled_) return limits_.requests;
  const size_t windows = std::clamp<int64_t>((loop_.Now() - paused_until_) / kWindow, 0, 10);
  return std::min(limits_.requests, cut_to_ + limits_.requests * windows / 10);
}

bool Budget::AtRest() const {
  const TimePoint now = loop_.Now();
  return (sent_.empty() || sent_.back() + kWindow <= now) && now >= paused_until_ &&
         allowance() == limits_.requests;
}

std::shared_ptr<const Error> Budget::LongPause() const {
  const Duration left = paused_until_ - loop_.Now();
  return left > kQuietPause || (left > Duration::zero() && pauses_ > 1) ? throttled_ : nullptr;
}

}  // namespace kvsync::fetch
