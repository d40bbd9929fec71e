#include <random>

#include "base/encoding.h"
#include "fetch/queue_listener.h"
#include "tests/support/fake_queue.h"
#include "tests/support/results.h"

namespace kvsync::azure {
namespace {

using namespace std::chrono_literals;
using fetch::QueueListener;
using test::FakeQueue;
using test::Has;
using test::Said;

constexpr const char* kGridEvent = R"({"id": "1", "subject": "DB-Password",
  "topic": "/subscriptions/1/resourceGroups/g/providers/Microsoft.KeyVault/vaults/Shop",
  "eventType": "Microsoft.KeyVault.SecretNewVersionCreated",
  "data": {"VaultName": "Shop", "ObjectName": "DB-Password", "Version": "0A1b", "NBF": "1", "EXP": null}})";

std::string Spell(const Notice& notice) { return notice.vault + "/" + notice.name + "@" + notice.version; }

std::string Parsed(std::string_view message) {
  const auto notices = ParseNotices(message);
  if (!notices) return "malformed";
  std::vector<std::string> spelled;
  for (const Notice& notice : *notices) spelled.push_back(Spell(notice));
  return Join(spelled, " ");
}

std::string Batch(size_t count, const std::string& prefix = "n") {
  std::vector<std::string> events;
  events.reserve(count);
  for (size_t i = 0; i < count; ++i)
    events.push_back(FakeQueue::Event("a", fmt::format("{}-{}", prefix, i), "v"));
  return "[" + Join(events, ",") + "]";
}

TEST(Notices, BothSchemasAreReadPlainOrInBase64AloneOrInAnArray) {
  const std::string cloud_event = R"({"specversion": "1.0", "subject": "db-password",
    "source": "/subscriptions/1/resourceGroups/g/providers/Microsoft.KeyVault/vaults/shop",
    "type": "Microsoft.KeyVault.CertificateNewVersionCreated", "data": {"version": "0a1b", "exp": 5}})";
  for (const std::string& event : {std::string(kGridEvent), cloud_event}) {
    for (const std::string& text : {event, "[" + event + "]", "\xEF\xBB\xBF" + event + "\r\n"}) {
      EXPECT_EQ(Parsed(text), "shop/db-password@0a1b");
      EXPECT_EQ(Parsed(Base64Encode(text)), "shop/db-password@0a1b");
    }
  }
}

TEST(Notices, OtherEventsGiveNoneAndABrokenOneDoesNotHideItsNeighbour) {
  EXPECT_EQ(Parsed(R"({"eventType": "Microsoft.KeyVault.SecretNearExpiry", "subject": "x"})"), "");
  EXPECT_EQ(Parsed(R"({"type": "Microsoft.Storage.BlobCreated"})"), "");
  EXPECT_EQ(Parsed(fmt::format("[7, {}]", kGridEvent)), "shop/db-password@0a1b");
}

TEST(Notices, JunkAndWhatIsOverALimitAreMalformed) {
  const std::vector<std::string> junk{"",
                                      "hello",
                                      "null",
                                      "{}",
                                      "[[]]",
                                      "\xFF\xFE",
                                      std::string(60'000, '['),
                                      FakeQueue::Event("a", "../keys/x", "v"),
                                      FakeQueue::Event("a", "x\n", "v"),
                                      FakeQueue::Event("a.test", "x", "v"),
                                      FakeQueue::Event("a", "x", "v?w"),
                                      FakeQueue::Event("a", std::string(128, 'x'), "v"),
                                      Batch(kMaxEventsInMessage + 1),
                                      kGridEvent + std::string(kMaxMessageBytes, ' ')};
  for (const std::string& text : junk) EXPECT_EQ(Parsed(text), "malformed") << text.substr(0, 200);
  EXPECT_TRUE(Has(Parsed(Batch(kMaxEventsInMessage)), "a/n-31@v"));
}

TEST(Notices, NoDamageGivesANameThatAVaultCouldNotHold) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  int read = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text = kGridEvent;
    text[random() % text.size()] = static_cast<char>(random());
    for (const Notice& notice : ParseNotices(text).value_or(std::vector<Notice>())) {
      ++read;
      const std::string all = notice.vault + notice.name + notice.version;
      EXPECT_EQ(all.find_first_not_of("-0123456789abcdefghijklmnopqrstuvwxyz"), std::string::npos) << text;
    }
  }
  EXPECT_GT(read, 500);
}

TEST(QueueXml, MessagesAreUnescapedAndOddListsRefused) {
  const auto list = [](const std::string& id, const std::string& receipt, size_t count = 1) {
    std::string xml = "\xEF\xBB\xBF<?xml version=\"1.0\" encoding=\"utf-8\"?><QueueMessagesList>";
    for (size_t i = 0; i < count; ++i) {
      xml += fmt::format(
          "<QueueMessage><MessageId>{}</MessageId><PopReceipt>{}</PopReceipt>"
          "<MessageText>&quot;a&amp;b&quot;</MessageText></QueueMessage>",
          id, receipt);
    }
    return ParseQueueMessages(xml + "</QueueMessagesList>");
  };
  EXPECT_EQ(list("1-a", "r").value().at(0).text, "\"a&b\"");
  EXPECT_EQ(list("1-a", "r", kMaxQueueBatch).value().size(), kMaxQueueBatch);
  EXPECT_TRUE(ParseQueueMessages("<QueueMessagesList/>").value().empty());
  EXPECT_FALSE(list("1-a", "r", kMaxQueueBatch + 1));
  EXPECT_FALSE(list("..", "r"));
  EXPECT_FALSE(list("1-a", ""));
  for (const char* other : {"", "<html/>", "{}", "<QueueMessagesList><QueueMessage>"})
    EXPECT_FALSE(ParseQueueMessages(other)) << other;
}

class Listening : public testing::Test, public test::FakeAzure {
 protected:
  std::string State() const { return listener.outcome() ? Said(*listener.outcome()) : "pending"; }
  size_t Receives() const { return Count("numofmessages"); }

  // A back-off is random, so after any fixed time a request may be in flight.
  void FinishNextRound() {
    AwaitRequest("numofmessages", 10ms);
    loop.Advance(100ms);
  }

  FakeQueue queue{*this};
  std::vector<std::string> heard;
  QueueListener listener{sessions, metrics, *Source(), FakeQueue::kUrl, [this](const Notice& notice) {
                           heard.push_back(Spell(notice));
                           return true;
                         }};
};

TEST_F(Listening, TheQueueAndTheVaultGetDifferentTokens) {
  const auto vault = sessions.Open(*Source());
  loop.Advance(100ms);
  EXPECT_TRUE(
      Has(transport.requests.at(0).body.Reveal(), "scope=https%3A%2F%2Fstorage.azure.com%2F.default"));
  EXPECT_EQ(vault->Current().value()->Reveal(), "token2");
  const http::Request& request = transport.requests.at(2);
  EXPECT_EQ(request.url, "https://events.queue.test/cluster/messages?numofmessages=32&peekonly=true");
  EXPECT_EQ(request.bearer_token.Reveal(), "token1");
  EXPECT_EQ(request.headers.at("x-ms-date"), "Fri, 15 Jan 2027 08:00:00 GMT");
}

TEST_F(Listening, AnIdleQueueIsAskedEachSecondWithOneNotification) {
  int notifications = 0;
  const Handle handle = listener.OnOutcome([&] { ++notifications; });
  loop.Advance(1min);
  EXPECT_EQ(Receives(), 60U);
  EXPECT_EQ(notifications, 1);
  EXPECT_TRUE(listener.up());
}

TEST_F(Listening, AMessageIsHeardInLittleOverASecondWheneverItComes) {
  for (size_t i = 1; i <= 100; ++i) {
    loop.Advance(i * 13ms);
    queue.Put(FakeQueue::Event("a", "x", "v"));
    loop.Advance(1050ms);
    ASSERT_EQ(heard.size(), i);
  }
}

TEST_F(Listening, AQueueThatHoldsOtherThingsIsOnlyPeekedAt) {
  const std::vector<std::string> others{"junk",
                                        "",
                                        "[]",
                                        R"({"order": 1})",
                                        R"({"type": "Microsoft.Storage.BlobCreated"})",
                                        fmt::format(R"([{}, {{"type": "order"}}])", kGridEvent)};
  for (const std::string& text : others) {
    queue.messages.clear();
    listener.Retry();
    loop.Advance(2s);
    ASSERT_EQ(State(), "ok");
    queue.Put(kGridEvent);
    queue.Put(text);
    loop.Advance(2min);
    FinishNextRound();
    EXPECT_TRUE(Has(State(), "not Key Vault's events")) << text;
    EXPECT_FALSE(listener.up());
    EXPECT_EQ(queue.messages.at(0).taken + queue.messages.at(1).taken, 0) << text;
  }
}

TEST_F(Listening, AMessageThatComesAfterThePeekIsNotDeleted) {
  queue.Put(kGridEvent);
  while (Receives() == 0) loop.Advance(1ms);
  queue.Put("order");
  loop.Advance(5min);
  ASSERT_EQ(queue.messages.size(), 1U);
  EXPECT_EQ(queue.messages[0].text, "order");
  EXPECT_EQ(queue.messages[0].taken, 1);
}

TEST_F(Listening, ListeningResumesForAnEventButNotForAQueueThatItsOwnerHasEmptied) {
  queue.Put("order");
  loop.Advance(1s);
  queue.messages.clear();
  loop.Advance(1h);
  EXPECT_TRUE(Has(State(), "not Key Vault's events"));
  queue.Put(kGridEvent);
  loop.Advance(31s);
  EXPECT_EQ(State(), "ok");
  EXPECT_EQ(heard.size(), 1U);
}

TEST_F(Listening, AllOfKeyVaultsEventsAreDeletedAndRepeatsInABatchAreHeardOnce) {
  for (const char* text : {R"({"type": "Microsoft.KeyVault.SecretExpired"})", kGridEvent, kGridEvent})
    queue.Put(text);
  queue.Put(FakeQueue::Event("a", "../x", "v"));
  loop.Advance(1s);
  EXPECT_EQ(Join(heard, " "), "shop/db-password@0a1b");
  EXPECT_TRUE(queue.messages.empty());
  EXPECT_EQ(State(), "ok");
}

TEST_F(Listening, ABurstIsTakenAtOnce) {
  for (int i = 0; i < 200; ++i) queue.Put(FakeQueue::Event("a", std::to_string(i), "v"));
  loop.Advance(900ms);
  EXPECT_EQ(heard.size(), 200U);
}

TEST_F(Listening, AFloodIsTakenAtABoundedRateHoweverItIsPacked) {
  transport.latency = {};
  for (int i = 0; i < 400; ++i) queue.Put(Batch(kMaxEventsInMessage, std::to_string(i)));
  loop.Advance(20s);
  EXPECT_GE(heard.size(), 20 * QueueListener::kMaxRate);
  EXPECT_LE(heard.size(), 21 * QueueListener::kMaxRate + kMaxQueueBatch * kMaxEventsInMessage);
}

TEST_F(Listening, EachRefusalSaysWhatToDoAndQuotesNoFreeText) {
  const std::vector<std::tuple<http::Response, std::string, std::string>> cases{
      {FakeQueue::Refusal(403, "AuthorizationPermissionMismatch"), "AccessDenied", "Message Processor"},
      {FakeQueue::Refusal(403, "AuthorizationFailure"), "FirewallBlocked", "private endpoint"},
      {FakeQueue::Refusal(404, "QueueNotFound"), "ObjectNotFound", "az storage queue create"},
      {FakeQueue::Refusal(401, "InvalidAuthenticationInfo"), "CredentialRejected", "tenant"},
      {FakeQueue::Refusal(503, "ServerBusy"), "Throttled", "backs off"},
      {FakeQueue::Refusal(500, "free text"), "VaultUnreachable", "HTTP 500 when"},
      {test::Respond(200, "<html>free text</html>"), "VaultUnreachable", "proxy"}};
  for (const auto& [response, reason, advice] : cases) {
    queue.failing["GET"] = response;
    loop.Advance(31s);
    EXPECT_TRUE(State().starts_with(reason)) << State();
    EXPECT_TRUE(Has(State(), advice));
    EXPECT_FALSE(Has(State(), "free text"));
    EXPECT_FALSE(listener.up());
  }
}

TEST_F(Listening, OneLostRequestIsNotShownButAHangIs) {
  loop.Advance(500ms);
  queue.failing["GET"] = FakeQueue::Refusal(500, "InternalError");
  loop.Advance(600ms);
  EXPECT_EQ(State(), "ok");
  EXPECT_FALSE(listener.up());
  queue.failing["GET"] = std::nullopt;
  loop.Advance(30s);
  EXPECT_EQ(State(), "VaultUnreachable: timed out");
}

TEST_F(Listening, AFailingQueueIsAskedSeldomAndRecovers) {
  queue.failing["GET"] = FakeQueue::Refusal(401, "InvalidAuthenticationInfo");
  loop.Advance(10min);
  EXPECT_LE(Receives(), 46U);
  EXPECT_GE(tokens_issued, 2);
  EXPECT_LE(tokens_issued, 11);
  queue.failing.clear();
  loop.Advance(31s);
  EXPECT_EQ(State(), "ok");
}

TEST_F(Listening, RetryEndsABackOffButNotAWaitThatTheServerAskedFor) {
  queue.failing["GET"] = FakeQueue::Refusal(404, "QueueNotFound");
  loop.Advance(2min);
  FinishNextRound();
  queue.failing["GET"] = FakeQueue::Refusal(503, "ServerBusy", {{"retry-after", "120"}});
  listener.Retry();
  loop.Advance(100ms);
  EXPECT_TRUE(Has(State(), "Throttled"));
  const size_t asked = Receives();
  listener.Retry();
  loop.Advance(119s);
  EXPECT_EQ(Receives(), asked);
  loop.Advance(2s);
  EXPECT_EQ(Receives(), asked + 1);
}

TEST_F(Listening, MessagesThatCannotBeDeletedAreHeardAndTheFailureStaysShown) {
  queue.failing["DELETE"] = FakeQueue::Refusal(403, "AuthorizationPermissionMismatch");
  queue.Put(kGridEvent);
  for (int i = 0; i < 100; ++i) {
    loop.Advance(1s);
    ASSERT_TRUE(Has(State(), "may not delete"));
  }
  EXPECT_GE(heard.size(), 2U);
  EXPECT_LE(heard.size(), 4U);
  queue.failing.clear();
  loop.Advance(1min);
  EXPECT_EQ(State(), "ok");
  EXPECT_TRUE(queue.messages.empty());
}

TEST_F(Listening, AMessageThatAnotherReaderHasTakenIsNoFailure) {
  queue.failing["DELETE"] = FakeQueue::Refusal(400, "PopReceiptMismatch");
  queue.Put(kGridEvent);
  loop.Advance(1s);
  EXPECT_TRUE(listener.up());
}

TEST_F(Listening, WithoutATokenTheQueueIsNotAsked) {
  const Fault working = fault;
  Inject("login", test::Respond(401, R"({"error": "invalid_client", "error_codes": [7000215]})"));
  loop.Advance(1min);
  EXPECT_TRUE(Has(State(), "CredentialRejected"));
  EXPECT_EQ(Receives(), 0U);
  fault = working;
  loop.Advance(31s);
  EXPECT_EQ(State(), "ok");
}

}  // namespace
}  // namespace kvsync::azure
