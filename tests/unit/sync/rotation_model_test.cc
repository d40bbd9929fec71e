// Random versions, dates, suspensions, rollbacks, outages and restarts, against what must hold whatever
// happens.

#include <random>

#include "tests/unit/sync/versioned.h"

namespace kvsync::sync {
namespace {

class RotationModel : public Versioned, public testing::WithParamInterface<unsigned> {
 protected:
  // The longest that a read is on its way to the Secret.
  static constexpr UnixSeconds kInFlight = 1;

  RotationModel() {
    const auto serve = cluster.kube.handler;
    cluster.kube.handler = [this, serve](const kube::Request& request) {
      const StringMap before = Delivered();
      const auto reply = serve(request);
      for (const auto& [key, version] : Delivered()) {
        if (!before.contains(key) || before.at(key) != version) CheckNewlyDelivered(key, version);
      }
      return reply;
    };
  }

  StringMap Delivered() const {
    StringMap data = cluster.Get(kube::kSecret, env)["data"].AsMap();
    for (auto& [key, value] : data) value = Base64Decode(value).value_or("");
    return data;
  }

  void CheckNewlyDelivered(const std::string& key, const std::string& version) {
    ++deliveries;
    EXPECT_FALSE(suspended && !rolling_back) << key << " changed to " << version << " while suspended";
    if (!disabled_at.contains(version)) return;
    EXPECT_LE(loop.WallNow() - disabled_at.at(version), kInFlight)
        << version << " was delivered as " << key << " though disabled";
  }

  int Below(int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); }

  void Apply() {
    Declare(fmt::format("suspend: {}, rotation: {{minAge: {}s}}, {}", suspended, min_age, entries));
  }

  void Step() {
    std::deque<Version>& all = stored["db"];
    const int choice = Below(12);
    if (choice < 3) {
      Version& added = Add("db");
      if (Below(3) == 0) added.not_before = loop.WallNow() + Below(900);
      if (Below(4) == 0) added.expires = loop.WallNow() + 900 + Below(900);
    } else if (choice < 6) {
      Version& version = all[all.size() - 1 - Below(std::min(3, static_cast<int>(all.size())))];
      version.enabled = !version.enabled;
      version.enabled ? static_cast<void>(disabled_at.erase(version.id))
                      : static_cast<void>(disabled_at[version.id] = loop.WallNow());
    } else if (choice == 6) {
      suspended = !suspended;
      Apply();
    } else if (choice == 7) {
      Restart();
    } else if (choice == 8) {
      down = Below(3) == 0;
    } else if (choice < 11) {
      rolling_back = true;
      Request("rollback");
    } else {
      Request("refresh");
    }
    loop.Advance(std::chrono::seconds(1 + Below(Below(2) == 0 ? 10 : 300)));
    rolling_back = Reported().rotation().rollback.value_or(RotationStatus::Rollback()).pending;
  }

  std::mt19937 random{GetParam()};
  const int min_age = GetParam() % 2 == 0 ? 0 : 200;
  const std::string entries = GetParam() % 3 == 0 ? plain : both;
  std::map<std::string, UnixSeconds> disabled_at;
  bool suspended = false;
  bool rolling_back = false;
  int deliveries = 0;
};

INSTANTIATE_TEST_SUITE_P(Seeds, RotationModel, testing::Range(0U, 24U));
// These disable a version during an outage, or just before its nbf.
INSTANTIATE_TEST_SUITE_P(RareSeeds, RotationModel, testing::Values(97U, 180U, 264U, 267U, 300U, 413U));

TEST_P(RotationModel, ADisabledVersionIsNeverNewlyDeliveredAndTheRightOnesArriveInTheEnd) {
  Apply();
  for (int step = 0; step < 80 && !HasFailure(); ++step) Step();

  down = suspended = false;
  Apply();
  Add("db");
  loop.Advance(1min);
  Add("db");
  loop.Advance(10min);
  const size_t last = stored["db"].size();
  EXPECT_EQ(State(), entries == plain ? fmt::format("DB=db{} Synced", last)
                                      : fmt::format("A=db{} B=db{} Synced", last, last - 1));
  EXPECT_GT(deliveries, 1);
}

}  // namespace
}  // namespace kvsync::sync
