#include "fetch/version_watch.h"

#include "tests/unit/fetch/fixture.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using Watched = VersionWatch::State;

// Looks at its watch only when told to, and remembers if that has ever been over.
struct Resumer {
  Resumer(Cache& cache, const api::SourcePtr& source, const std::string& name, UnixSeconds updated,
          Duration interval = 1min)
      : look(cache.loop(), [this] { state = state == Watched::kOver ? state : watch.Check(); }),
        watch(cache,
              {std::make_shared<api::SecretSpec>(
                   api::SecretSpec{.refresh_interval = interval, .entries = {{.object_name = name}}}),
               {{source}}},
              std::make_shared<api::Versions>(
                  api::Versions{{.vault = "a.test", .name = name, .version = "v1", .created = 100}}),
              {.objects = {{updated}}}, "shop", [this] { look.Fire(); }) {
    look.Fire();
  }

  Trigger look;
  VersionWatch watch;
  Watched state = Watched::kWaiting;
};

class Resuming : public Fetch {
 protected:
  static constexpr size_t kObjects = 100;

  Resuming() {
    for (size_t i = 0; i < kObjects; ++i) secrets[NameOf(i)] = {};
  }

  static std::string NameOf(size_t number) { return fmt::format("object-{}", number); }

  void Resume(size_t count = kObjects, const api::SourcePtr& source = Source()) {
    for (size_t i = 0; i < count; ++i) resumers.emplace_back(fixed, source, NameOf(i), 100);
  }
  size_t In(Watched state) const { return std::ranges::count(resumers, state, &Resumer::state); }
  size_t Reads() const { return Count("/secrets/"); }

  Cache fixed{loop, sessions, client, metrics, {.fixed_sweep = true}};
  std::list<Resumer> resumers;
};

TEST_F(Resuming, OneListConfirmsAllAndOnlyWhatDiffersIsRead) {
  secrets["object-1"] = {"v2", 200};
  secrets.erase("object-2");
  Resume();
  loop.Advance(3s);
  EXPECT_EQ(Count("/secrets?"), 1U);
  EXPECT_EQ(Count("/object-1?"), 1U);
  EXPECT_EQ(Reads(), Count("/object-1?") + Count("/object-2?"));
  EXPECT_EQ(In(Watched::kCurrent), kObjects - 2);
  EXPECT_EQ(In(Watched::kOver), 2U);
}

TEST_F(Resuming, ALaterChangeIsNoticedWithinTheIntervalAndATenth) {
  Resume();
  loop.Advance(3s);
  secrets["object-0"].tags = {{"in", "the same second"}};
  loop.Advance(66s);
  EXPECT_EQ(resumers.front().state, Watched::kOver);
  EXPECT_LT(Reads(), 10U);
}

TEST_F(Resuming, ALateReaderWithAShorterIntervalSetsThePace) {
  for (size_t i = 0; i < kObjects; ++i) resumers.emplace_back(fixed, Source(), NameOf(i), 100, 1h);
  loop.Advance(3s);
  const Resumer& late = resumers.emplace_back(fixed, Source(), NameOf(7), 100, 5s);
  secrets[NameOf(7)] = {"v2", 200};
  loop.Advance(5500ms);
  EXPECT_EQ(late.state, Watched::kOver);
}

TEST_F(Resuming, EachObjectIsReadInTheSweepEvenIfTheProcessKeepsRestarting) {
  for (int i = 0; i < 6; ++i) {
    resumers.clear();
    Resume();
    loop.Advance(10min);
  }
  // A turn that falls into the first moment of a process waits for the next hour.
  size_t unread = 0;
  for (size_t i = 0; i < kObjects; ++i) unread += Count("/" + NameOf(i) + "?") == 0 ? 1 : 0;
  EXPECT_LE(unread, 1U);
  EXPECT_LE(Reads(), kObjects + 1);
}

TEST_F(Resuming, OneRefusedReadHasTheIdentityProveAllTheRest) {
  Resume();
  loop.Advance(3s);
  Inject("/secrets/", VaultError(403, "Forbidden"));
  AwaitRequest("/secrets/", 1s);
  loop.Advance(66s);
  EXPECT_EQ(In(Watched::kOver), kObjects);
}

TEST_F(Resuming, AnotherIdentitysListDoesNotVouchForOneThatCannotSignIn) {
  Resume();
  loop.Advance(100ms);
  Inject("login.test", test::Respond(401, R"({"error":"invalid_client","error_codes":[7000215]})"));
  Resume(1, Source("a", "guess"));
  loop.Advance(3s);
  EXPECT_EQ(In(Watched::kCurrent), kObjects);
  EXPECT_EQ(resumers.back().state, Watched::kOver);
}

TEST_F(Resuming, AFewObjectsAreSimplyRead) {
  Resume(10);
  loop.Advance(1s);
  EXPECT_EQ(Count("/secrets?"), 0U);
  EXPECT_EQ(Reads(), 10U);
}

TEST_F(Resuming, IfTheListIsRefusedAllAreReadAtOnce) {
  Inject("/secrets?", VaultError(403, "Forbidden"));
  Resume();
  loop.Advance(2s);
  EXPECT_EQ(Reads(), kObjects);
}

TEST_F(Resuming, IfTheListHangsAllAreReadWithinTheInterval) {
  Inject("/secrets?", std::nullopt);
  Resume();
  loop.Advance(35s);
  EXPECT_EQ(Reads(), kObjects);
}

TEST_F(Resuming, AReceiptThatIsOutOfDateCostsOthersNothing) {
  resumers.emplace_back(fixed, Source(), NameOf(0), 99);
  Resume();
  loop.Advance(3s);
  EXPECT_EQ(Reads(), 1U);
  EXPECT_EQ(resumers.front().state, Watched::kOver);
}

}  // namespace
}  // namespace kvsync::fetch
