#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "azure/vault_client.h"
#include "fetch/budget.h"
#include "fetch/poll_plan.h"

namespace kvsync::fetch {

class Lane;

// A vault's lanes, by proof of identity.
using Lanes = std::map<std::string, std::weak_ptr<Lane>>;

// Lists one collection of a vault whenever that is cheaper than polling, and tells every lane what the pages
// show. A list only puts polls off. So if a page keeps failing, or the list hangs or leaves an object out,
// the polls happen, and nobody hears of it.
class Survey {
 public:
  Survey(Loop& loop, azure::VaultClient& client, Budget& budget, const Lanes& lanes, api::ObjectType type);

  // Says that a poll at this interval could be saved.
  void Consider(Duration interval);
  // Whether lists come often enough for this interval.
  bool Serves(Duration interval) const { return period_ && *period_ <= interval; }

 private:
  struct Run {
    std::shared_ptr<const api::Source> source;
    std::weak_ptr<Lane> lister;
    std::vector<std::weak_ptr<Lane>> lanes;
    std::vector<std::pair<uint32_t, uint32_t>> holders;  // a name's hash and a place in `lanes`, sorted
    Polls polls;
    size_t pages = 0;
    std::string link;  // of the next page
    int failures = 0;  // of that page
    Duration spent{};
    Handle place;
    Handle request;
  };

  void Plan();
  Run TakeStock() const;
  std::shared_ptr<Lane> ChooseLister() const;
  void AskForPage();
  void OnPage(const Result<azure::Page>& page, TimePoint sent);
  void OnFailure(const Error& error);
  void Finish(TimePoint next);

  Loop& loop_;
  azure::VaultClient& client_;
  Budget& budget_;
  const Lanes& lanes_;
  const api::ObjectType type_;

  std::optional<Duration> period_;
  TimePoint began_ = TimePoint::min();  // the last run
  // What the last run showed. The vault may shrink or speed up, so they expire.
  size_t pages_ = 0;
  Duration page_time_{};
  std::weak_ptr<Lane> lister_;

  std::unique_ptr<Run> run_;
  Trigger plan_;
};

}  // namespace kvsync::fetch
