#include "fetch/list_scan.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "fetch/poller.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;

constexpr int kPageAttempts = 3;
constexpr Duration kGathering = 300ms;
// A list saves little on fewer, and reads prove each identity's access at once.
constexpr size_t kFewestUnlisted = 2 * azure::VaultClient::kPageSize;

uint32_t HashOf(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>()(name)); }

// Early, so that a slow page still comes before the poll that it saves.
Duration Gap(Duration period) { return period * 19 / 20; }

}  // namespace

std::optional<Duration> ChooseListPeriod(const Polls& polls, size_t pages, Duration page_time) {
  std::optional<Duration> best;
  double best_gain = 0;
  double saved = 0;  // requests a second, by a list that serves this interval and all longer ones
  for (auto it = polls.rbegin(); it != polls.rend(); ++it) {
    const auto [interval, count] = *it;
    if (interval >= kSweepPeriod) continue;
    saved += static_cast<double>(count) * (1 / Seconds(interval) - 1 / Seconds(kSweepPeriod));
    const double gain = saved - static_cast<double>(pages) / Seconds(interval);
    if (gain > best_gain && page_time * pages < interval * 9 / 10) {
      best = interval;
      best_gain = gain;
    }
  }
  return best;
}

ListScan::ListScan(Vault& vault, api::ObjectType type)
    : loop_(vault.loop),
      vault_(vault),
      type_(type),
      plan_(loop_, [this] { Plan(); }),
      plan_first_(loop_, [this] { PlanFirst(); }) {}

void ListScan::Consider(Duration interval) {
  if (!Serves(interval) && interval < kSweepPeriod) plan_.Fire(interval / 2);
}

void ListScan::Expect(Duration patience) {
  quiet_at_ = loop_.Now() + kGathering;
  first_due_ = std::min(loop_.Now() + patience / 3, first_due_.value_or(TimePoint::max()));
  plan_first_.Fire(kGathering);
}

ListScan::Run ListScan::CountPolls() const {
  Run run;
  for (const auto& [proof, weak] : vault_.pollers) {
    const std::shared_ptr<Poller> poller = weak.lock();
    if (!poller->SignedIn()) continue;
    for (const auto& [id, slot] : poller->slots()) {
      if (id.type != type_ || !slot.MayRotate()) continue;
      const Duration interval = slot.PollInterval();
      if (interval == Duration::zero()) continue;
      run.holders.emplace_back(HashOf(id.name), run.pollers.size());
      if (slot.IsSettled()) ++run.polls[interval];
      if (slot.AwaitsList() && slot.state == Slot::State::kIdle) ++run.unlisted;
    }
    run.pollers.push_back(weak);
  }
  std::ranges::sort(run.holders);
  run.holders.erase(std::unique(run.holders.begin(), run.holders.end()), run.holders.end());
  return run;
}

std::shared_ptr<Poller> ListScan::ChooseLister() const {
  if (auto last = lister_.lock(); last && last->MayList(type_)) return last;
  for (const auto& [proof, weak] : vault_.pollers) {
    if (auto poller = weak.lock(); poller->MayList(type_)) return poller;
  }
  return nullptr;
}

void ListScan::Plan() {
  if (run_) return;
  const TimePoint now = loop_.Now();
  if (began_ + kSweepPeriod < now) {
    pages_ = 0;
    page_time_ = {};
  }
  Run run = CountPolls();
  const std::shared_ptr<Poller> lister = ChooseLister();
  period_ = lister ? ChooseListPeriod(run.polls, PagesOf(run), page_time_) : std::nullopt;
  if (!period_) return;
  if (now < began_ + Gap(*period_)) return plan_.FireAt(began_ + Gap(*period_));

  Begin(std::move(run), lister);
}

void ListScan::PlanFirst() {
  if (run_ || (first_due_ && loop_.Now() < std::min(quiet_at_, *first_due_)))
    return plan_first_.Fire(kGathering / 3);
  first_due_.reset();
  Run run = CountPolls();
  const std::shared_ptr<Poller> lister = ChooseLister();
  if (!lister || run.unlisted < kFewestUnlisted || run.unlisted <= PagesOf(run))
    return ReadUnlisted(loop_.Now());
  Begin(std::move(run), lister);
}

// Until a list has shown the vault's size, this is the least that it can be.
size_t ListScan::PagesOf(const Run& run) const {
  size_t names = 0;
  for (size_t i = 0; i < run.holders.size(); ++i) {
    if (i == 0 || run.holders[i].first != run.holders[i - 1].first) ++names;
  }
  constexpr size_t kPageSize = azure::VaultClient::kPageSize;
  return pages_ > 0 ? pages_ : (names + kPageSize - 1) / kPageSize;
}

void ListScan::ReadUnlisted(TimePoint time) {
  for (const auto& [proof, poller] : vault_.pollers) poller.lock()->ReadUnlisted(type_, time);
}

void ListScan::Begin(Run run, const std::shared_ptr<Poller>& lister) {
  began_ = loop_.Now();
  lister_ = run.lister = lister;
  run.source = lister->source();
  run_ = std::make_unique<Run>(std::move(run));
  AskForPage();
}

void ListScan::AskForPage() {
  run_->permit = vault_.budget.Enter(vault_.budget.TurnFor(Priority::kScan, 0), [this] {
    const std::shared_ptr<Poller> lister = run_->lister.lock();
    const std::optional<SecretBytes> token = lister ? lister->Token() : std::nullopt;
    if (!token) return Finish(loop_.Now());
    run_->request = vault_.client.ListPage(
        *run_->source, *token, {type_}, run_->link,
        [this, sent = loop_.Now()](const Result<azure::Page>& page) { OnPage(page, sent); });
  });
}

void ListScan::OnPage(const Result<azure::Page>& page, TimePoint sent) {
  if (!page) return OnFailure(page.error());
  vault_.budget.OnAnswer();
  Run& run = *run_;
  for (const azure::ListItem& item : page->items) {
    const uint32_t hash = HashOf(item.name);
    for (auto it = std::lower_bound(run.holders.begin(), run.holders.end(), std::pair(hash, 0U));
         it != run.holders.end() && it->first == hash; ++it) {
      if (const auto poller = run.pollers[it->second].lock()) poller->OnListed(type_, item, sent);
    }
  }

  ++run.pages;
  run.spent += loop_.Now() - sent;
  const bool last = page->next.empty();
  // A vault's size is learnt only by listing it, so a list is given up once it costs more than it saves.
  const bool pays = run.pages < azure::VaultClient::kMaxListPages &&
                    (run.pages < run.unlisted || ChooseListPeriod(run.polls, run.pages + 1, {}));
  run.link = page->next;
  run.failures = 0;
  if (!last && pays) return AskForPage();
  pages_ = last ? run.pages : 2 * run.pages;
  page_time_ = run.spent / run.pages;
  Finish(loop_.Now());
}

void ListScan::OnFailure(const Error& error) {
  if (error.reason == Reason::kThrottled) vault_.budget.OnThrottled(std::make_shared<Error>(error));
  if (error.next == Next::kRetry && ++run_->failures < kPageAttempts &&
      error.retry_after < period_.value_or(kQuietPause)) {
    run_->permit = loop_.After(std::max(error.retry_after, Backoff(run_->failures, 500ms, kQuietPause)),
                               [this] { AskForPage(); });
    return;
  }
  Log(LogLevel::kDebug, "list failed; polling instead",
      {{"vault", run_->source->host}, {"cause", error.message()}});
  const std::shared_ptr<Poller> lister = run_->lister.lock();
  if (lister && error.next != Next::kRetry) {
    // Another identity may be allowed to.
    lister->OnListRefused(type_);
    began_ -= period_.value_or(Duration::zero());
    if (run_->unlisted > 0) {
      run_.reset();
      plan_.Fire(1s);
      return plan_first_.Fire();
    }
  }
  Finish(loop_.Now() + 1s);
}

void ListScan::Finish(TimePoint next) {
  if (std::exchange(run_, nullptr)->unlisted > 0) ReadUnlisted(began_);
  plan_.FireAt(next);
}

}  // namespace kvsync::fetch
