#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "azure/vault_client.h"
#include "base/trigger.h"

namespace kvsync::fetch {

class Poller;
struct Vault;

// How many objects, counted once for each identity, are polled at each interval.
using Polls = std::map<Duration, size_t>;

// Chooses how often to list, so that the lists, the remaining polls and the sweep cost the fewest requests.
// Gives nothing if polls alone are cheapest. A list cannot serve an interval that is shorter than it takes.
std::optional<Duration> ChooseListPeriod(const Polls& polls, size_t pages, Duration page_time);

// Lists one collection of a vault whenever that is cheaper than polling, and tells every poller what the
// pages show. A list only puts polls off. So if a page keeps failing, or the list hangs or leaves an object
// out, the polls happen, and nobody hears of it.
class ListScan {
 public:
  ListScan(Vault& vault, api::ObjectType type);

  // Says that a poll at this interval could be saved.
  void Consider(Duration interval);
  // Says that a slot waits for its first list, for this long. Those that begin to wait together get one list
  // if that is cheaper than reading them, and are otherwise read.
  void Expect(Duration patience);
  // Whether lists come often enough for this interval.
  bool Serves(Duration interval) const { return period_ && *period_ <= interval; }

 private:
  struct Run {
    std::shared_ptr<const api::Source> source;
    std::weak_ptr<Poller> lister;
    std::vector<std::weak_ptr<Poller>> pollers;
    std::vector<std::pair<uint32_t, uint32_t>> holders;  // a name's hash and a place in `pollers`, sorted
    Polls polls;
    size_t unlisted = 0;  // slots that wait for their first list
    size_t pages = 0;
    std::string link;  // of the next page
    int failures = 0;  // of that page
    Duration spent{};
    Handle permit;
    Handle request;
  };

  void Plan();
  void PlanFirst();
  size_t PagesOf(const Run& run) const;
  void Begin(Run run, const std::shared_ptr<Poller>& lister);
  void ReadUnlisted(TimePoint time);
  Run CountPolls() const;
  std::shared_ptr<Poller> ChooseLister() const;
  void AskForPage();
  void OnPage(const Result<azure::Page>& page, TimePoint sent);
  void OnFailure(const Error& error);
  void Finish(TimePoint next);

  Loop& loop_;
  Vault& vault_;
  const api::ObjectType type_;

  std::optional<Duration> period_;
  TimePoint began_ = TimePoint::min();  // when the last run began
  // What the last run showed. The vault may shrink or speed up, so they expire.
  size_t pages_ = 0;
  Duration page_time_{};
  std::weak_ptr<Poller> lister_;

  std::unique_ptr<Run> run_;
  Trigger plan_;
  // The first list waits until slots have stopped coming, but not past the second of these times.
  TimePoint quiet_at_;
  std::optional<TimePoint> first_due_;
  Trigger plan_first_;
};

}  // namespace kvsync::fetch
