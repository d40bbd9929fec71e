#include "azure/partial_list.h"
#include "tests/support/fake_azure.h"
#include "tests/support/results.h"

namespace kvsync::azure {
namespace {

using namespace std::chrono_literals;
using test::Has;
using test::Respond;
using test::Said;

class Vault : public testing::Test, public test::FakeAzure {
 protected:
  Result<Read> Get(const http::Response& response, api::ObjectType type = api::ObjectType::kSecret) {
    Inject("/", response);
    Result<Read> result;
    const Handle call =
        client.Get(*source, SecretBytes("t"), {type, "db"}, [&](auto read) { result = std::move(read); });
    loop.Advance(1s);
    return result;
  }

  Result<Listing> List(std::vector<std::string> pages) {
    fault = [&, next = size_t{0}](const http::Request&) mutable {
      return std::optional<test::FakeTransport::Answer>(
          Respond(200, pages.at(std::min(next++, pages.size() - 1))));
    };
    PartialList list;
    for (bool last = false; !last;) {
      Result<Page> page;
      const Handle call = client.ListPage(*source, SecretBytes("t"), {}, list.next(),
                                          [&](auto read) { page = std::move(read); });
      loop.Advance(1s);
      KVSYNC_TRY(page);
      const Result<bool> added = list.Add(*source, {}, std::move(*page));
      KVSYNC_TRY(added);
      last = *added;
    }
    return list.Take();
  }

  const std::shared_ptr<const api::Source> source = Source();
};

TEST_F(Vault, ReadsValueVersionAndDates) {
  const Result<Read> read = Get(Respond(
      200,
      R"({"id":"https://a.test/secrets/DB/AB12","value":" x\n","attributes":{"created":5,"updated":null,"exp":9}})"));
  ASSERT_EQ(Said(read), "ok");
  EXPECT_EQ(read->object->value.Reveal(), " x\n");
  EXPECT_EQ(read->object->name, "DB");
  EXPECT_EQ(read->object->version, "ab12");
  EXPECT_EQ(read->object->created, 5);
  EXPECT_EQ(read->object->expires, 9);
}

TEST_F(Vault, EachRefusalHasItsReason) {
  const std::vector<std::pair<http::Response, const char*>> cases{
      {VaultError(401, "Unauthorized"), "CredentialRejected"},
      {VaultError(403, "Forbidden", "ForbiddenByRbac"),
       "AccessDenied: client c may not read secret db in vault a.test"},
      {VaultError(403, "Forbidden", "ForbiddenByFirewall"), "FirewallBlocked"},
      {VaultError(403, "Forbidden", "ForbiddenByConnection"), "FirewallBlocked"},
      {VaultError(403, "Forbidden", "SecretDisabled"), "ObjectDisabled"},
      {VaultError(404, "SecretNotFound"), "ObjectNotFound"},
      {VaultError(429, "Throttled"), "Throttled"},
      {VaultError(500, "InternalError"), "VaultUnreachable"}};
  for (const auto& [response, expected] : cases)
    EXPECT_TRUE(Said(Get(response)).starts_with(expected)) << expected;
}

TEST_F(Vault, WhatComesWithEnabledFalseIsDisabled) {
  const std::vector<std::tuple<api::ObjectType, const char*, const char*>> cases{
      {api::ObjectType::kSecret, R"("id":"https://a.test/secrets/db/1","value":"x")",
       "secret db is disabled"},
      {api::ObjectType::kKey, R"("key":{"kid":"https://a.test/keys/db/1"})", "key db is disabled"},
      {api::ObjectType::kCertificate, R"("id":"https://a.test/certificates/db/1","cer":"AA==")", "enable it"},
      {api::ObjectType::kCertificate, R"("id":"https://a.test/certificates/db/1")", "still being issued"}};
  for (const auto& [type, members, words] : cases) {
    const std::string said =
        Said(Get(Respond(200, fmt::format(R"({{{},"attributes":{{"enabled":false}}}})", members)), type));
    EXPECT_TRUE(said.starts_with("ObjectDisabled")) << said;
    EXPECT_TRUE(Has(said, words));
  }
}

TEST_F(Vault, OnlyTheVaultsOwnWordMeansAbsentOrRefused) {
  for (const auto& response : {Respond(404, "<html>"), VaultError(404, "VaultNotFound"),
                               Respond(403, "blocked"), Respond(302, "")}) {
    EXPECT_TRUE(Has(Said(Get(response)), "VaultUnreachable")) << response.status;
  }
}

TEST_F(Vault, GarbageIsNeverAValueNorQuoted) {
  for (const char* body :
       {"", "{}", R"({"value":"hunter2)", R"({"value":"hunter2"})", R"({"id":"https://a.test/secrets/db/1"})",
        R"({"id":"https://a.test/secrets/other/1","value":"hunter2"})"}) {
    const std::string said = Said(Get(Respond(200, body)));
    EXPECT_TRUE(Has(said, "VaultUnreachable")) << body;
    EXPECT_FALSE(Has(said, "hunter2"));
  }
}

TEST_F(Vault, AChallengeFromAnotherTenantNamesIt) {
  const std::string tenant = "11111111-2222-3333-4444-555555555555";
  const StringMap headers{
      {"www-authenticate", "Bearer authorization=\"https://login.windows.net/" + tenant + "\""}};
  EXPECT_TRUE(Has(Said(Get(VaultError(401, "Unauthorized", "", headers))), "in tenant " + tenant));
}

TEST_F(Vault, AListGoesOnPastAnEmptyPage) {
  const Result<Listing> listing = List(
      {R"({"value":[{"id":"https://a.test/secrets/B"}],"nextLink":"https://A.test:443/secrets?$skiptoken=1"})",
       R"({"value":[],"nextLink":"https://a.test/secrets?$skiptoken=2"})",
       R"({"value":[{"id":"https://a.test/secrets/a","attributes":{"enabled":false}}],"nextLink":null})"});
  std::vector<std::pair<std::string, bool>> enabled;
  for (const ListItem& item : listing.value()) enabled.emplace_back(item.name, item.enabled);
  EXPECT_EQ(enabled, (decltype(enabled){{"a", false}, {"b", true}}));
  EXPECT_EQ(transport.requests.at(1).url, "https://a.test/secrets?$skiptoken=1");
}

TEST_F(Vault, TheTokenFollowsNoLinkToAnotherOrigin) {
  for (const char* link :
       {"https://a.test.other/x", "https://a.test@other/x", "http://a.test/x", "https://a.test:8/x", "/x"}) {
    transport.requests.clear();
    EXPECT_FALSE(List({fmt::format(R"({{"value":[],"nextLink":"{}"}})", link)})) << link;
    EXPECT_EQ(transport.requests.size(), 1U);
  }
}

TEST_F(Vault, AnEndlessListEnds) {
  EXPECT_TRUE(
      Has(Said(List({R"({"value":[],"nextLink":"https://a.test/secrets"})"})), "more than 2000 pages"));
}

}  // namespace
}  // namespace kvsync::azure
