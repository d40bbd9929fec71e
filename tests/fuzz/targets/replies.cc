// What Azure answers: vaults, Entra ID, the metadata service, NMI and queues. All of it stays in the process.

#include <algorithm>

#include "azure/entra.h"
#include "azure/nmi.h"
#include "azure/notice.h"
#include "azure/queue_client.h"
#include "http/connection.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fake_azure.h"

namespace kvsync::fuzz {
namespace {

// Gives the outcome of the call that `start` makes.
template <typename T, typename Start>
Result<T> OutcomeOf(test::FakeAzure& fake, Start start) {
  std::optional<Result<T>> outcome;
  const Handle call = start([&outcome](Result<T> result) { outcome = std::move(result); });
  fake.loop.Advance(fake.transport.latency);
  FUZZ_CHECK(outcome && !Leaks(*outcome));
  return std::move(*outcome);
}

bool ReadVaultReply(test::FakeAzure& fake, const api::Source& source) {
  bool taken = false;
  for (const auto type : {api::ObjectType::kSecret, api::ObjectType::kCertificate, api::ObjectType::kKey}) {
    const auto read = OutcomeOf<azure::Read>(fake, [&](const auto& done) {
      return fake.client.Get(source, {}, {type, "db"}, done);
    });
    FUZZ_CHECK(!read || (Lower(read->object->name) == "db" && !read->object->version.empty()));
    taken |= read || read.error().reason != Reason::kVaultUnreachable;
  }
  for (const azure::ObjectId& id : {azure::ObjectId{}, {.name = "db", .all_versions = true}}) {
    const auto page = OutcomeOf<azure::Page>(
        fake, [&](const auto& done) { return fake.client.ListPage(source, {}, id, "", done); });
    // The token follows this link.
    const std::optional<http::Url> next = page ? http::Url::Parse(page->next) : std::nullopt;
    FUZZ_CHECK(!next || (next->tls && next->Authority() == source.host));
    taken |= page.has_value();
  }
  return taken;
}

bool ReadTokenReply(test::FakeAzure& fake, const api::Identity& identity, const SecretBytes& assertion) {
  const auto present = [&](const Callback<SecretBytes>& done) { return fake.loop.Finish(done, assertion); };
  bool taken = false;
  for (const Result<azure::Token>& token :
       {OutcomeOf<azure::Token>(fake,
                                [&](const auto& done) {
                                  return identity::ManagedIdentity().GetToken(fake.context, identity, "r",
                                                                              done);
                                }),
        OutcomeOf<azure::Token>(
            fake, [&](const auto& done) { return azure::RequestPodToken(fake.context, {}, done); }),
        OutcomeOf<azure::Token>(fake, [&](const auto& done) {
          return azure::RequestTokenWithAssertion(fake.context, identity, "r", present, done);
        })}) {
    if (!token) continue;
    FUZZ_CHECK(token->lifetime > Duration::zero());
    FUZZ_CHECK(http::CheckRequest({.url = "https://a.test", .bearer_token = token->bearer}));
    taken = true;
  }
  return taken;
}

bool ReadNotices(std::string_view message) {
  const auto notices = azure::ParseNotices(message).value_or(std::vector<azure::Notice>());
  FUZZ_CHECK(notices.size() <= azure::kMaxEventsInMessage);
  for (const azure::Notice& notice : notices) {
    FUZZ_CHECK(!notice.name.empty() &&
               http::IsAlphanumericOr(notice.vault + notice.name + notice.version, "-"));
  }
  return !notices.empty();
}

bool ReadQueueReply(std::string_view xml) {
  const auto messages = azure::ParseQueueMessages(xml).value_or(std::vector<azure::QueueMessage>());
  FUZZ_CHECK(messages.size() <= azure::kMaxQueueBatch);
  bool taken = !azure::ParseQueueErrorCode(xml).empty();
  for (const azure::QueueMessage& message : messages) {
    FUZZ_CHECK(http::IsAlphanumericOr(message.id, "-") && !message.receipt.empty());
    taken |= ReadNotices(message.text);
  }
  return taken;
}

}  // namespace

// The body, the status, the challenge header, and the assertion that was sent.
bool Replies(std::string_view input) {
  static test::FakeAzure fake;
  static const auto kSource = test::FakeAzure::Source();
  const std::string body(TakePart(input));
  const int status =
      static_cast<int>(std::clamp<int64_t>(Value(TakePart(input)).AsInt().value_or(200), 200, 599));
  fake.transport.requests.clear();
  fake.Inject("", test::Respond(status, body, {{"www-authenticate", std::string(TakePart(input))}}));

  bool taken = ReadVaultReply(fake, *kSource);
  taken |= ReadTokenReply(fake, kSource->identity, SecretBytes(std::string(input)));
  taken |= ReadQueueReply(body);
  return ReadNotices(body) || taken;
}

}  // namespace kvsync::fuzz
