#pragma once

#include <list>

#include "fetch/subscription.h"
#include "tests/support/fake_azure.h"
#include "tests/support/results.h"

namespace kvsync::fetch {

// Looks at its subscription only when told to, as a delivery does, so a lost notification fails the test.
struct Consumer {
  Consumer(Cache& cache, api::Plan plan, const ReadOptions& demand)
      : look(cache.loop(), [this] { Look(); }),
        subscription(cache, std::move(plan), demand, [this] { look.Fire(); }) {
    Look();
  }

  // The values, then the reason of any error; "" while reads are under way.
  void Look() {
    const Snapshot snapshot = subscription.Current();
    std::vector<std::string> parts;
    for (const auto& objects : snapshot.objects.value_or(api::Fetched())) {
      for (const api::ObjectPtr& object : objects) parts.emplace_back(object->value.Reveal());
    }
    if (snapshot.objects) given = snapshot.objects;
    if (snapshot.objects && parts.empty()) parts.emplace_back("nothing");
    if (snapshot.error) parts.emplace_back(ReasonName(snapshot.error->reason));
    sees = Join(parts, " ");
    if (!sees.empty() && (history.empty() || history.back() != sees)) history.push_back(sees);
  }

  Trigger look;
  Subscription subscription;
  std::string sees;
  std::optional<api::Fetched> given;  // the last objects
  std::vector<std::string> history;
};

class Fetch : public testing::Test, public test::FakeAzure {
 protected:
  struct Wish {
    Duration interval = std::chrono::minutes(1);
    std::shared_ptr<const api::Source> source = Source();
    ReadOptions demand;
    api::Globs globs;
  };

  Fetch() { secrets = {{"db", {}}, {"api", {}}}; }

  Consumer& Want(std::vector<api::Entry> entries, const Wish& wish) {
    const std::vector<api::Plan::Access> access(entries.size(), {wish.source, wish.globs});
    const api::SecretSpec spec{.refresh_interval = wish.interval, .entries = std::move(entries)};
    return consumers.emplace_back(cache, api::Plan{std::make_shared<api::SecretSpec>(spec), access},
                                  wish.demand);
  }
  Consumer& Want(const std::string& name, const Wish& wish) {
    return Want({api::Entry{.object_name = name}}, wish);
  }
  Consumer& Want(const std::string& name) { return Want(name, Wish()); }

  static ReadOptions Delivered(ReadOptions::Mode mode, const std::string& version, UnixSeconds created) {
    return {mode, std::make_shared<api::Versions>(api::Versions{
                      {.vault = "a.test", .name = "db", .version = version, .created = created}})};
  }

  Cache cache{loop, sessions, client, metrics, Options()};
  std::list<Consumer> consumers;
};

}  // namespace kvsync::fetch
