#include "base/encoding.h"
#include "tests/support/fake_azure.h"
#include "tests/support/results.h"

namespace kvsync::identity {
namespace {

using namespace std::chrono_literals;
using test::Has;
using test::Respond;
using test::Said;

class SignIn : public testing::Test, public test::FakeAzure {
 protected:
  static std::string TokenOf(const Session& session) {
    const auto token = session.Current();
    return !token ? "pending" : *token ? std::string((*token)->Reveal()) : Said(*token);
  }

  std::string Attempt(const api::Source& source) {
    const auto session = sessions.Open(source);
    loop.Advance(100ms);
    return TokenOf(*session);
  }

  static api::Source As(const Credential& credential) {
    api::Source source = *Source();
    source.identity.credential = &credential;
    source.identity.service_account = {"shop", "app"};
    source.identity.audiences = source.identity.cloud->token_audiences;
    return source;
  }
};

TEST_F(SignIn, OneProofSharesOneRequestAndAnotherGetsItsOwn) {
  const auto first = sessions.Open(*Source("a"));
  const auto second = sessions.Open(*Source("b"));
  const auto guesser = sessions.Open(*Source("a", "guess&scope=x"));
  EXPECT_EQ(TokenOf(*first), "pending");
  loop.Advance(1s);
  EXPECT_EQ(TokenOf(*second), "token1");
  EXPECT_EQ(TokenOf(*guesser), "token2");
  EXPECT_EQ(transport.requests.at(1).body.Reveal(),
            "grant_type=client_credentials&client_id=client&scope=https%3A%2F%2Ftest%2F.default"
            "&client_secret=guess%26scope%3Dx");
}

TEST_F(SignIn, RenewsWellBeforeExpiryAndStopsWhenNobodyHoldsIt) {
  auto session = sessions.Open(*Source());
  loop.Advance(35min);
  EXPECT_EQ(TokenOf(*session), "token1");
  loop.Advance(8min);
  EXPECT_EQ(TokenOf(*session), "token2");
  session.reset();
  loop.Advance(10h);
  EXPECT_EQ(tokens_issued, 2);
}

TEST_F(SignIn, AFailedRenewalKeepsTheTokenUntilItExpires) {
  const auto session = sessions.Open(*Source());
  loop.Advance(1s);
  Inject("login", Respond(503, ""));
  loop.Advance(58min);
  EXPECT_EQ(TokenOf(*session), "token1");
  EXPECT_FALSE(session->outcome()->has_value());
  loop.Advance(2min);
  EXPECT_TRUE(Has(TokenOf(*session), "VaultUnreachable"));
  EXPECT_LT(Count("login"), 110U);
  fault = nullptr;
  loop.Advance(31s);
  EXPECT_EQ(TokenOf(*session), "token2");
}

TEST_F(SignIn, RetryAfterOutlastsAForcedRetry) {
  Inject("login", Respond(429, "", {{"retry-after", "120"}}));
  const auto session = sessions.Open(*Source());
  loop.Advance(1min);
  session->Retry();
  loop.Advance(59s);
  EXPECT_EQ(Count("login"), 1U);
  EXPECT_TRUE(Has(TokenOf(*session), "Throttled"));
}

TEST_F(SignIn, ErrorsNameTheCodeButQuoteNothing) {
  Inject("login",
         Respond(401, R"({"error":"invalid_client","error_description":"hunter2","error_codes":[7000222]})"));
  const std::string said = Attempt(*Source());
  EXPECT_TRUE(Has(
      said, "CredentialRejected: Entra ID refused client c (AADSTS7000222): the client secret has expired"));
  EXPECT_FALSE(Has(said, "hunter2"));
}

TEST_F(SignIn, AReplyWithoutAUsableTokenIsAnOutage) {
  for (const char* body :
       {"<html>", R"({"access_token":"a\r\nb","expires_in":60})", R"({"access_token":"t"})",
        R"({"access_token":"","expires_in":60})", R"({"access_token":"t","expires_in":-1})"}) {
    Inject("login", Respond(200, body));
    EXPECT_TRUE(Has(Attempt(*Source()), "VaultUnreachable")) << body;
  }
}

TEST_F(SignIn, FederationUsesAFreshAssertionAndSaysWhatToRegister) {
  int minted = 0;
  context.account_tokens = [&](const api::Reference&, const std::string& audience,
                               Callback<SecretBytes> done) {
    const Value claims =
        Value::Object({{"iss", "https://issuer.test"}, {"sub", "app"}, {"aud", Value::Array({audience})}});
    return loop.Finish(std::move(done),
                       SecretBytes(fmt::format("e30.{}.sig{}", Base64UrlEncode(ToJson(claims)), ++minted)));
  };
  Inject("login", Respond(400, R"({"error":"invalid_request","error_codes":[70021]})"));
  const auto session = sessions.Open(As(WorkloadIdentity()));
  loop.Advance(100ms);
  EXPECT_TRUE(Has(TokenOf(*session), "IdentityNotReady"));
  EXPECT_TRUE(Has(TokenOf(*session), "issuer https://issuer.test, subject app and audience api://t"));
  fault = nullptr;
  loop.Advance(3s);
  EXPECT_EQ(TokenOf(*session), "token1");
  EXPECT_TRUE(transport.requests.back().body.Reveal().ends_with(".sig2"));
}

TEST_F(SignIn, AManagedIdentityGoesByExpiresOnAndBypassesTheProxy) {
  Inject("metadata.test",
         Respond(200, fmt::format(R"({{"access_token":"t","expires_in":"86400","expires_on":"{}"}})",
                                  loop.WallNow() + 100)));
  const auto session = sessions.Open(As(ManagedIdentity()));
  loop.Advance(71s);
  EXPECT_EQ(Count("resource=https%3A%2F%2Ftest&client_id=client"), 2U);
  EXPECT_TRUE(transport.requests[0].bypass_proxy);
}

TEST_F(SignIn, TheAgentsSecretStaysInItsOwnCloud) {
  context.environment = {.tenant_id = "t",
                         .client_id = "c",
                         .client_secret = SecretBytes("s"),
                         .authority_host = "https://other.test"};
  EXPECT_TRUE(Has(Attempt(As(Agent())), "NotAllowed"));
  EXPECT_TRUE(transport.requests.empty());
}

TEST_F(SignIn, TheAudienceThatWorksIsFoundOnceAndKept) {
  std::vector<std::string> asked;
  context.account_tokens = [&](const api::Reference&, const std::string& audience,
                               Callback<SecretBytes> done) {
    return loop.Finish(std::move(done), SecretBytes(asked.emplace_back(audience)));
  };
  fault = [](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
    if (request.body.Reveal().ends_with("plain")) return std::nullopt;
    return Respond(401, R"({"error":"invalid_client","error_codes":[700212]})");
  };
  api::Source source = As(WorkloadIdentity());
  source.identity.audiences = {"own", "plain"};
  const auto session = sessions.Open(source);
  const Handle listening = session->OnOutcome([&] { EXPECT_TRUE(Succeeded(session->outcome())); });
  loop.Advance(1h);
  EXPECT_EQ(asked, (std::vector<std::string>{"own", "plain", "plain"}));
}

}  // namespace
}  // namespace kvsync::identity
