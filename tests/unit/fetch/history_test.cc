#include "tests/unit/fetch/fixture.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;

// The secret "db" has versions v1, v2 and so on, each a second after the last.
class Versions : public Fetch {
 protected:
  Versions() {
    fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
      if (request.method == "POST") return std::nullopt;
      return Answer(Split(Split(request.url, '?')[0], '/').back());
    };
  }

  Value Describe(int version) const {
    return Value::Object({{"id", fmt::format("https://a.test/secrets/db/v{}", version)},
                          {"attributes", Value::Object({{"created", same_second ? 1 : version},
                                                        {"enabled", !disabled.contains(version)}})}});
  }

  http::Response Answer(std::string_view last) const {
    if (last == "versions") {
      if (!may_list) return VaultError(403, "Forbidden");
      Value items = Value::Array();
      for (int version = 1; version <= newest; ++version) {
        if (!unlisted.contains(version)) items.Push(Describe(version));
      }
      return test::Respond(200, ToJson(Value::Object({{"value", items}})));
    }
    const int version = last == "db" ? newest : last[1] - '0';
    if (version > newest || purged.contains(version)) return VaultError(404, "SecretNotFound");
    if (disabled.contains(version)) return VaultError(403, "Forbidden", "SecretDisabled");
    return test::Respond(200, ToJson(Describe(version).Add("value", fmt::format("v{}", version))));
  }

  Consumer& WantThree(const std::string& start = "") {
    Consumer& consumer =
        Want({api::Entry{.history = 3, .object_name = "db", .object_version = start}}, Wish());
    loop.Advance(1s);
    return consumer;
  }

  int newest = 5;
  std::set<int> disabled;
  std::set<int> unlisted;
  std::set<int> purged;
  bool same_second = false;
  bool may_list = true;
};

TEST_F(Versions, GivesTheNewestVersionsAndReadsEarlierOnesOnce) {
  const Consumer& consumer = WantThree();
  loop.Advance(5min);
  newest = 7;
  loop.Advance(2min);
  EXPECT_EQ(consumer.history, (std::vector<std::string>{"v5 v4 v3", "v7 v6 v5"}));
  EXPECT_EQ(Count("/db/v4"), 1);
  EXPECT_EQ(Count("/db/v2"), 0);
}

TEST_F(Versions, StartsAtTheNamedVersionWhichMustExist) {
  EXPECT_EQ(WantThree("v2").sees, "v2 v1");
  EXPECT_EQ(WantThree("v9").sees, "ObjectNotFound");
}

TEST_F(Versions, SkipsDisabledVersionsUntilNoneIsLeft) {
  disabled = {5, 3};
  const Consumer& consumer = WantThree();
  EXPECT_EQ(consumer.sees, "v4 v2 v1");
  disabled.insert(2);
  loop.Advance(2min);
  EXPECT_EQ(consumer.sees, "v4 v1");
  disabled = {1, 2, 3, 4, 5};
  loop.Advance(2min);
  EXPECT_EQ(consumer.sees, "ObjectDisabled");
}

TEST_F(Versions, TheLatestLeadsEvenIfTheListLagsOrCannotOrderIt) {
  unlisted = {5};
  same_second = true;
  EXPECT_EQ(WantThree().sees, "v5 v4 v3");
}

TEST_F(Versions, AVersionThatTheListOmitsGoesOnlyWhenADirectReadAgrees) {
  const Consumer& consumer = WantThree();
  unlisted = {4};
  loop.Advance(2min);
  EXPECT_EQ(consumer.history, std::vector<std::string>{"v5 v4 v3"});
  purged = {4};
  newest = 6;
  loop.Advance(2min);
  EXPECT_EQ(consumer.sees, "v6 v5 v3");
}

TEST_F(Versions, NeedsTheRightToList) {
  may_list = false;
  Consumer& consumer = WantThree();
  EXPECT_TRUE(test::Has(consumer.subscription.Current().error.value().message(),
                        "may not list the versions of secret db"));
}

}  // namespace
}  // namespace kvsync::fetch
