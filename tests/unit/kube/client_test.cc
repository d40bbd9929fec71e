#include <gtest/gtest.h>

#include "base/json.h"
#include "kube/api_client.h"
#include "kube/watcher.h"
#include "tests/support/fake_transport.h"
#include "tests/support/manual_loop.h"
#include "tests/unit/kube/temp_dir.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;
using test::Respond;

TEST(PathOf, NamesObjectsCollectionsAndSubresources) {
  EXPECT_EQ(PathOf(kSecret), "/api/v1/secrets");
  EXPECT_EQ(PathOf(kSecret, {.ns = "shop"}), "/api/v1/namespaces/shop/secrets");
  EXPECT_EQ(PathOf(kServiceAccount, {"shop", "app"}, "token"),
            "/api/v1/namespaces/shop/serviceaccounts/app/token");
  EXPECT_EQ(PathOf({"kvsync.io/v1", "Thing", "things"}, {.name = "a.b"}), "/apis/kvsync.io/v1/things/a.b");
}

TEST(PathOf, ANameStaysOneSegmentEvenAfterTheServerDecodesIt) {
  EXPECT_EQ(PathOf(kSecret, {"a", "b?c#d e"}), "/api/v1/namespaces/a/secrets/b%3Fc%23d%20e");
  EXPECT_EQ(PathOf(kSecret, {"..", "x/y"}), "/api/v1/namespaces/%252E%252E/secrets/x%252Fy");
}

class ClientTest : public testing::Test {
 protected:
  void Connect(size_t window = 4) {
    const auto make_transport = [this](const http::TlsOptions& tls) {
      auto transport = std::make_unique<test::FakeTransport>(loop);
      transport->latency = std::chrono::milliseconds(10);
      transport->handler = [this, tls](const http::Request& request) {
        sent.push_back(request);
        certificates.push_back(tls.client_certificate_pem);
        return server(request);
      };
      return transport;
    };
    client = std::make_unique<ApiClient>(loop, config, make_transport(config.tls), make_transport, window);
  }

  void Start(Request request) {
    handles.push_back(client->Call(std::move(request),
                                   [this](Result<Reply> reply) { replies.push_back(std::move(reply)); }));
  }

  Result<Reply> Call(Request request = Request::Get("/a"), Duration wait = seconds(3)) {
    replies.clear();
    Start(std::move(request));
    loop.Advance(wait);
    return replies.at(0);
  }

  void Stream(std::function<void(std::string_view)> on_line) {
    server = [](const http::Request&) { return std::nullopt; };
    handles.push_back(client->Stream(Request::Get("/watch"), seconds(100), std::move(on_line),
                                     [this](Result<Reply> reply) { replies.push_back(std::move(reply)); }));
    loop.Advance();
  }

  // A plugin that prints `status`, and counts its runs.
  void UsePlugin(const Value& status) {
    const std::string version = "client.authentication.k8s.io/v1";
    const std::string output = dir.Write(
        "output",
        ToJson(Value::Object({{"apiVersion", version}, {"kind", "ExecCredential"}, {"status", status}})));
    config.exec = ExecPlugin{{{"sh", "-c", R"(echo >> "$0"; cat "$1")", dir.Path("runs"), output}}, version};
  }
  size_t PluginRuns() const { return std::filesystem::file_size(dir.Path("runs")); }

  void AcceptOnly(const std::string& token) {
    server = [token](const http::Request& request) {
      return Respond(request.bearer_token.Reveal() == token ? 200 : 401, "{}");
    };
  }

  TempDir dir;
  test::ManualLoop loop;
  ClusterConfig config{.server = "https://api.test"};
  std::function<test::FakeTransport::Answer(const http::Request&)> server = [](const http::Request&) {
    return Respond(200, "{}");
  };
  std::vector<http::Request> sent;
  std::vector<std::string> certificates;
  std::vector<Result<Reply>> replies;
  std::unique_ptr<ApiClient> client;
  std::vector<Handle> handles;
};

TEST_F(ClientTest, ApplyIsForcedAndItsQueryIsEncoded) {
  config.token = SecretBytes("t");
  Connect();
  ASSERT_TRUE(Call(Request::Apply("/a", "kvsync/x&y", Value::Object({{"k", 1}}))));
  EXPECT_EQ(sent[0].url, "https://api.test/a?fieldManager=kvsync%2Fx%26y&force=true");
  EXPECT_EQ(sent[0].content_type, "application/apply-patch+yaml");
  EXPECT_EQ(sent[0].body.Reveal(), R"({"k":1})");
  EXPECT_EQ(sent[0].bearer_token.Reveal(), "t");
}

TEST_F(ClientTest, TheGuardIsAskedWhenAWriteLeavesAndNeverForReadsOrTheDirectClient) {
  Connect(1);
  bool leading = true;
  client->GuardWrites([&] { return leading; });
  server = [](const http::Request&) { return Respond(429, "{}", {{"retry-after", "1"}}); };
  for (const char* path : {"/retried", "/queued"}) Start(Request::Create(path, Value::Object()));
  Start(Request::Get("/read"));
  loop.Advance();

  leading = false;
  server = [](const http::Request&) { return Respond(200, "{}"); };
  Request claim = Request::Create("/lease", Value::Object());
  claim.for_election = true;
  handles.push_back(client->Call(claim, [](const auto&) {}));
  loop.Advance(seconds(5));

  std::string paths;
  for (const http::Request& request : sent) paths += request.url.substr(config.server.size());
  EXPECT_EQ(paths, "/retried/lease/read");
  ASSERT_EQ(replies.size(), 3U);
  EXPECT_FALSE(replies[0]);
  EXPECT_FALSE(replies[1]);
  EXPECT_TRUE(replies[2]);
}

TEST_F(ClientTest, UrgentCallsOvertakeThoseThatWaitAndCancelledOnesAreNeverSent) {
  Connect(1);
  for (const char* path : {"/first", "/cancelled", "/last"}) Start(Request::Get(path));
  loop.Advance();
  Start({.path = "/urgent", .urgent = true});
  handles[1].Cancel();
  loop.Advance();
  EXPECT_EQ(sent.size(), 1U);
  loop.Advance(seconds(1));
  ASSERT_EQ(sent.size(), 3U);
  EXPECT_EQ(sent[1].url, "https://api.test/urgent");
  EXPECT_EQ(sent[2].url, "https://api.test/last");
}

TEST_F(ClientTest, RetryAfterIsHonouredAFewTimes) {
  server = [](const http::Request&) { return Respond(429, "slow down", {{"retry-after", "2"}}); };
  Connect();
  Start(Request::Get("/a"));
  loop.Advance(seconds(3));
  EXPECT_EQ(sent.size(), 2U);
  loop.Advance(seconds(60));
  EXPECT_EQ(sent.size(), 5U);
  EXPECT_EQ(replies.at(0)->Describe(), "429");
}

TEST_F(ClientTest, ARefusalIsAReplyWithTheServersMessage) {
  server = [](const http::Request&) {
    return Respond(403, R"({"kind":"Status","reason":"Forbidden","message":"no"})");
  };
  Connect();
  EXPECT_EQ(Call()->Describe(), "403 Forbidden: no");
}

TEST_F(ClientTest, SilenceAndAProxysPageAreFailuresToRetry) {
  Connect();
  server = [](const http::Request&) { return Respond(200, "<html>"); };
  EXPECT_EQ(Call().error().next, Next::kRetry);
  server = [](const http::Request&) { return std::nullopt; };
  EXPECT_EQ(Call(Request::Get("/a"), seconds(60)).error().reason, Reason::kTargetRejected);
}

TEST_F(ClientTest, OneDeeplyNestedObjectLeavesTheRestReadable) {
  server = [](const http::Request&) {
    return Respond(200, R"({"a":"[\"\\","deep":)" + std::string(500, '[') + R"("]")" + std::string(500, ']') +
                            R"(,"z":1})");
  };
  Connect();
  const Reply reply = Call().value();
  EXPECT_EQ(reply.body["a"].text(), R"(["\)");
  EXPECT_EQ(reply.body["z"].text(), "1");
}

TEST_F(ClientTest, StreamsAreCutIntoLinesAndUseNoPlaceInTheWindow) {
  Connect(1);
  std::vector<std::string> lines;
  Stream([&](std::string_view line) { lines.emplace_back(line); });
  for (const char* piece : {"on", "e\ntwo\n\nthr", "ee\nfo"}) sent[0].on_data(piece);
  EXPECT_EQ(lines, (std::vector<std::string>{"one", "two", "three"}));
  Start(Request::Get("/a"));
  loop.Advance();
  EXPECT_EQ(sent.size(), 2U);
}

TEST_F(ClientTest, ReconnectEndsStreamsAndPassesOverOlderConnections) {
  Connect();
  Stream([](std::string_view) {});
  client->Reconnect();
  ASSERT_EQ(replies.size(), 1U);
  EXPECT_FALSE(replies[0]);
  loop.Advance(seconds(1));
  Start(Request::Get("/a"));
  loop.Advance();
  EXPECT_EQ(sent.at(1).max_idle, seconds(1));
}

TEST_F(ClientTest, ADeadConnectionIsNoticedWithin45SecondsOfItsLastByte) {
  Connect();
  server = [](const http::Request& request) -> test::FakeTransport::Answer {
    if (request.on_data) return std::nullopt;
    return Respond(200, R"({"metadata": {"resourceVersion": "1"}})");
  };
  const Handle watch = Watch(loop, *client, {.type = kSecret});
  testing::internal::CaptureStderr();
  loop.Advance(std::chrono::minutes(20));
  testing::internal::GetCapturedStderr();
  EXPECT_GT(sent.size(), 20U);
  for (const http::Request& request : sent) EXPECT_LT(request.max_idle + request.timeout, seconds(45));
}

TEST_F(ClientTest, AStreamDroppedByItsCallbackDeliversNoMore) {
  Connect();
  int lines = 0;
  Stream([&](std::string_view) {
    handles.clear();
    ++lines;
  });
  sent[0].on_data("one\ntwo\n");
  EXPECT_EQ(lines, 1);
}

TEST_F(ClientTest, AnEndlessLineIsRefused) {
  Connect();
  Stream([](std::string_view) { FAIL(); });
  sent[0].on_data(std::string(kMaxReplyBytes + 1, 'x'));
  EXPECT_EQ(replies.at(0).error().message(), "Kubernetes API: a line is longer than 32 MiB");
}

TEST_F(ClientTest, TheTokenFileIsReadAgainEachMinuteFollowingItsSymlink) {
  std::filesystem::create_symlink(dir.Write("one", "first\n"), dir.Path("token"));
  config.token_file = dir.Path("token");
  Connect();
  ASSERT_TRUE(Call());
  std::filesystem::remove(dir.Path("token"));
  loop.Advance(seconds(60));
  ASSERT_TRUE(Call());
  EXPECT_EQ(sent.back().bearer_token.Reveal(), "first");
  std::filesystem::create_symlink(dir.Write("two", "second\r\n"), dir.Path("token"));
  loop.Advance(seconds(60));
  ASSERT_TRUE(Call());
  EXPECT_EQ(sent.back().bearer_token.Reveal(), "second");
}

TEST_F(ClientTest, A401RereadsTheTokenAndTriesOnceMore) {
  config.token_file = dir.Write("token", "old");
  AcceptOnly("new");
  Connect();
  EXPECT_EQ(Call()->status, 401);
  EXPECT_EQ(sent.size(), 2U);
  dir.Write("token", "new");
  EXPECT_EQ(Call()->status, 200);
}

TEST_F(ClientTest, CallsShareOneRunOfThePluginUntilItsTokenExpires) {
  UsePlugin(Value::Object({{"token", "t"}, {"expirationTimestamp", FormatTimestamp(loop.WallNow() + 100)}}));
  Connect();
  for (int i = 0; i < 10; ++i) Start(Request::Get("/a"));
  loop.Advance(seconds(90));
  ASSERT_TRUE(Call());
  EXPECT_EQ(PluginRuns(), 1U);
  loop.Advance(seconds(10));
  ASSERT_TRUE(Call());
  EXPECT_EQ(PluginRuns(), 2U);
}

TEST_F(ClientTest, ManyRejectedCallsRunThePluginOnce) {
  UsePlugin(Value::Object({{"token", "old"}}));
  Connect();
  ASSERT_TRUE(Call());
  UsePlugin(Value::Object({{"token", "new"}}));
  AcceptOnly("new");
  for (int i = 0; i < 10; ++i) Start(Request::Get("/a"));
  loop.Advance(seconds(5));
  ASSERT_EQ(replies.size(), 11U);
  for (const Result<Reply>& reply : replies) EXPECT_EQ(reply->status, 200);
  EXPECT_EQ(PluginRuns(), 2U);
}

TEST_F(ClientTest, APluginsCertificateIsPresentedAndRenewed) {
  const auto issue = [this](const char* certificate) {
    UsePlugin(Value::Object({{"clientCertificateData", certificate},
                             {"clientKeyData", "key"},
                             {"expirationTimestamp", FormatTimestamp(loop.WallNow() + 2)}}));
  };
  issue("one");
  Connect();
  ASSERT_TRUE(Call());
  issue("two");
  ASSERT_TRUE(Call());
  EXPECT_EQ(certificates, (std::vector<std::string>{"one", "two"}));
}

TEST_F(ClientTest, APluginsFaultIsNamedWithoutItsOutput) {
  UsePlugin(Value::Object({{"clientKeyData", "MARKER"}}));
  Connect();
  EXPECT_EQ(Call().error().message(),
            "Kubernetes API: cannot sign in: the kubeconfig's plugin sh: its status needs a token, or both "
            "clientCertificateData and clientKeyData");
  dir.Write("output", "MARKER");
  EXPECT_EQ(Call().error().message().find("MARKER"), std::string::npos);
  EXPECT_TRUE(sent.empty());
}

TEST_F(ClientTest, AMissingPluginShowsItsInstallHint) {
  config.exec = ExecPlugin{.command = {{dir.Path("absent")}}, .install_hint = "Install it."};
  Connect();
  EXPECT_TRUE(Call().error().message().ends_with("Install it."));
}

}  // namespace
}  // namespace kvsync::kube
