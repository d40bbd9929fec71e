#include "tests/unit/fetch/fixture.h"
#include "tests/unit/fetch/model_vault.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using History = std::vector<std::string>;

class Paging : public Fetch {
 protected:
  void Fill(size_t count) {
    for (size_t i = 0; i < count; ++i) vault.Write(fmt::format("s{}", i));
    loop.Advance(1h);
  }

  // Gives the answer to the requests for a page that `fails` picks, by their count from 1.
  void FailPages(const http::Response& answer, const std::function<bool(size_t)>& fails) {
    fault = [=, this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
      if (request.url.find("/secrets?") != std::string::npos && fails(++pages)) return answer;
      return vault.Answer(request);
    };
  }

  Consumer& FindOne() {
    const auto selector = std::make_shared<api::Selector>(api::Selector{"^s999$"});
    return Want({{.kind = api::Entry::Kind::kFind, .selector = selector}}, {.interval = 1h});
  }

  ModelVault vault{loop, 1};
  size_t pages = 0;
};

TEST_F(Paging, AFailedPageIsAskedForAgainQuietly) {
  Fill(5000);
  FailPages(test::Respond(503, ""), [](size_t count) { return count % 50 == 0; });
  const Consumer& consumer = FindOne();
  loop.Advance(10s);
  EXPECT_EQ(consumer.history, History{vault.Truth("s999")});
  EXPECT_EQ(pages, 204U);
}

TEST_F(Paging, AThrottledListKeepsItsPlaceAndALongWaitIsShown) {
  Fill(5000);
  FailPages(VaultError(429, "Throttled"), [](size_t count) { return count % 50 == 0; });
  const Consumer& consumer = FindOne();
  loop.Advance(30s);
  EXPECT_EQ(consumer.history, (History{"Throttled", vault.Truth("s999")}));
  EXPECT_EQ(pages, 204U);
}

TEST_F(Paging, AListKeepsItsPlaceThroughALongPauseAndANewToken) {
  Fill(1000);
  for (const auto& answer :
       {VaultError(429, "Throttled", "", {{"retry-after", "30"}}), VaultError(401, "Unauthorized")}) {
    pages = 0;
    FailPages(answer, [](size_t count) { return count == 20; });
    const Consumer& consumer = FindOne();
    loop.Advance(40s);
    EXPECT_EQ(consumer.sees, vault.Truth("s999"));
    EXPECT_EQ(pages, 41U);
    consumers.clear();
  }
}

TEST_F(Paging, APageThatKeepsFailingIsShownAndItsListBeginsAgain) {
  Fill(1000);
  FailPages(VaultError(400, "BadParameter"), [](size_t count) { return count > 10 && count <= 16; });
  const Consumer& consumer = FindOne();
  loop.Advance(1min);
  EXPECT_EQ(consumer.history, (History{"VaultUnreachable", vault.Truth("s999")}));
  EXPECT_EQ(pages, 16U + 40);
}

TEST_F(Paging, AListOfVersionsKeepsItsPlaceToo) {
  fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
    if (request.url.find("/versions?") == std::string::npos) return std::nullopt;
    if (++pages % 2 == 0) return test::Respond(503, "");
    return test::Respond(200,
                         request.url.ends_with("next")
                             ? R"({"value": [{"id": "https://a.test/secrets/db/v0"}]})"
                             : R"({"value": [], "nextLink": "https://a.test/secrets/db/versions?next"})");
  };
  const Consumer& consumer = Want({{.history = 2, .object_name = "db"}}, {});
  loop.Advance(5s);
  EXPECT_EQ(consumer.history, History{"db@v1 db@v0"});
}

TEST_F(Paging, AListScanOutlastsFailedPagesAndStillSavesThePolls) {
  Fill(500);
  FailPages(test::Respond(503, ""), [](size_t count) { return count % 7 == 0; });
  for (size_t i = 0; i < 500; ++i) Want(fmt::format("s{}", i));
  loop.Advance(3min);
  const size_t before = Count("/secrets/");
  loop.Advance(10min);
  EXPECT_LT(Count("/secrets/") - before, 500U);
}

}  // namespace
}  // namespace kvsync::fetch
