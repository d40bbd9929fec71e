// Requests and replies, good and bad.

#include <atomic>
#include <thread>

#include "support/fixture.h"

namespace kvsync::http {
namespace {

using std::chrono::milliseconds;

TEST_F(TransportTest, CarriesRequestAndReplyExactly) {
  const std::string binary("\0\xFF\r\n\r\n", 6);
  const Server server = Https([](const Received& request, Peer& peer) {
    peer.Reply(request.body, 429, "Retry-After: 7\r\nX-MS-Thing: Mixed Case\r\n");
  });
  const auto response = Send({.method = "PATCH",
                              .url = server.Url("/a%2Fb//c/?x=%20+y&z=a%3Db"),
                              .headers = {{"Accept", "application/json;as=Table"}},
                              .bearer_token = SecretBytes("token"),
                              .content_type = "application/apply-patch+yaml",
                              .body = SecretBytes(binary)});
  ASSERT_TRUE(response) << response.error().message();
  EXPECT_EQ(response->status, 429);
  EXPECT_EQ(response->body.Reveal(), binary);
  EXPECT_EQ(response->headers.at("x-ms-thing"), "Mixed Case");
  EXPECT_EQ(response->RetryAfter(), std::chrono::seconds(7));

  const Received seen = server.requests().at(0);
  EXPECT_EQ(seen.line, "PATCH /a%2Fb//c/?x=%20+y&z=a%3Db");
  EXPECT_EQ(seen.headers.at("host"), fmt::format("localhost:{}", server.port()));
  EXPECT_EQ(seen.headers.at("accept"), "application/json;as=Table");
  EXPECT_EQ(seen.headers.at("authorization"), "Bearer token");
  EXPECT_EQ(seen.headers.at("content-type"), "application/apply-patch+yaml");
}

TEST_F(TransportTest, NothingOfOneRequestCarriesOverToTheNext) {
  const Server server = Https(ReplyOk);
  EXPECT_TRUE(Send({.method = "POST",
                    .url = server.Url("/a?b"),
                    .headers = {{"user-agent", "other"}, {"X-Empty", ""}},
                    .bearer_token = SecretBytes("token"),
                    .content_type = "text/plain",
                    .body = SecretBytes(std::string(2 << 20, 'x'))}));
  EXPECT_EQ(Get(server.Url("/x/../%2f")), "ok");
  EXPECT_TRUE(Send({.method = "POST", .url = server.Url()}));

  const std::vector<Received> seen = server.requests();
  EXPECT_EQ(server.accepted(), 1);
  EXPECT_EQ(seen.at(0).headers.at("user-agent"), "other");
  EXPECT_EQ(seen.at(0).headers.at("x-empty"), "");
  EXPECT_FALSE(seen.at(0).headers.contains("expect"));
  EXPECT_EQ(seen.at(1).line, "GET /x/../%2f");
  EXPECT_EQ(seen.at(1).headers.at("user-agent"), "kvsync");
  for (const char* name : {"accept", "authorization", "content-length", "content-type", "x-empty"}) {
    EXPECT_FALSE(seen.at(1).headers.contains(name)) << name;
  }
  EXPECT_EQ(seen.at(2).headers.at("content-length"), "0");
}

TEST_F(TransportTest, RepeatedHeadersAreJoined) {
  const Server server =
      Https([](const Received&, Peer& peer) { peer.Reply("", 200, "Warning: a\r\nWARNING:  b: c \r\n"); });
  EXPECT_EQ(Send({.url = server.Url()}).value().headers.at("warning"), "a, b: c");
}

TEST_F(TransportTest, AReplyThatEndsAmongItsHeadersIsAnError) {
  const auto cut = [](const Received&, Peer& peer) {
    peer.Write("HTTP/1.1 200 OK\r\nServer: half\r\n");
    peer.Close();
  };
  const Server plain({}, cut);
  const Server secure = Https(cut);
  for (const Server* server : {&plain, &secure}) {
    EXPECT_TRUE(Contains(FailureOf({.url = server->Url()}), "the connection was reset"));
  }
}

TEST_F(TransportTest, EndlessShortHeadersAreCutOff) {
  std::string lines;
  for (int i = 0; i < 100; ++i) lines += fmt::format("X-{}: {:0100}\r\n", i, i);
  const Server server = Https([&](const Received&, Peer& peer) {
    for (bool open = peer.Write("HTTP/1.1 200 OK\r\n"); open;) open = peer.Write(lines);
  });
  EXPECT_TRUE(Contains(FailureOf({.url = server.Url()}), "the reply is too large"));
}

TEST_F(TransportTest, SpeaksPlainHttpThroughTheSystemResolver) {
  const Server server({}, ReplyOk);
  made = MakeTransport(*engine, tls, proxies).value();
  EXPECT_EQ(Get(server.Url()), "ok");
}

TEST_F(TransportTest, NeverFollowsARedirect) {
  const Server elsewhere = Https(ReplyOk);
  const Server server = Https([&](const Received& request, Peer& peer) {
    peer.Reply("", std::stoi(request.line.substr(5)), fmt::format("Location: {}\r\n", elsewhere.Url()));
  });
  for (const int status : {301, 302, 303, 307, 308}) {
    EXPECT_EQ(Send({.url = server.Url(fmt::format("/{}", status))}).value().status, status);
  }
  EXPECT_EQ(elsewhere.accepted(), 0);
}

TEST_F(TransportTest, RefusesToSendWhatWouldInjectAHeader) {
  const Server server = Https(ReplyOk);
  const std::string url = server.Url();
  const std::string extra = "marker\r\nX-Extra: 1";
  for (const Request& request : std::vector<Request>{{.method = extra, .url = url},
                                                     {.url = url + extra},
                                                     {.url = server.Url("/", "marker@localhost")},
                                                     {.url = url, .headers = {{extra, "1"}}},
                                                     {.url = url, .headers = {{"Accept", extra}}},
                                                     {.url = url, .headers = {{"HOST", "marker"}}},
                                                     {.url = url, .headers = {{"Content-Length", "5"}}},
                                                     {.url = url, .bearer_token = SecretBytes("marker\n")},
                                                     {.url = url, .content_type = extra}}) {
    const std::string message = FailureOf(request);
    EXPECT_TRUE(Contains(message, "the request was not sent"));
    EXPECT_FALSE(Contains(message, "marker"));
  }
  EXPECT_EQ(server.accepted(), 0);
}

TEST_F(TransportTest, ATruncatedReplyIsAnError) {
  for (const std::string& bytes : {std::string("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf"),
                                   fmt::format("{}4\r\nhalf\r\n", kChunkedHead)}) {
    const Server server = Https([&](const Received&, Peer& peer) {
      peer.Write(bytes);
      peer.Close();
    });
    EXPECT_TRUE(Contains(FailureOf({.url = server.Url()}), "the reply was cut short"));
  }
}

TEST_F(TransportTest, GarbageIsAnErrorThatDoesNotQuoteIt) {
  for (const std::string& bytes :
       {std::string("marker\r\n\r\n"), std::string("HTTP/1.1 200 OK\r\nContent-Length: marker\r\n\r\n"),
        std::string("HTTP/1.1 7 marker\r\nContent-Length: 0\r\n\r\n"),
        fmt::format("{}marker\r\n", kChunkedHead), fmt::format("{}-2\r\nmarker\r\n", kChunkedHead)}) {
    const Server server = Https([&](const Received&, Peer& peer) { peer.Write(bytes); });
    const std::string message = FailureOf({.url = server.Url()});
    EXPECT_TRUE(Contains(message, "the reply is "));
    EXPECT_FALSE(Contains(message, "marker"));
  }
}

TEST_F(TransportTest, TheDeadlineEndsATricklingReply) {
  const Server server = Https([](const Received&, Peer& peer) {
    peer.Write(kChunkedHead);
    while (peer.WriteChunk("x")) std::this_thread::sleep_for(milliseconds(5));
  });
  EXPECT_TRUE(
      Contains(FailureOf({.url = server.Url(), .timeout = milliseconds(500)}),
               fmt::format("localhost:{} (127.0.0.1; no proxy): the request timed out", server.port())));
  EXPECT_TRUE(RunUntil([&] { return server.open() == 0; }));
}

TEST_F(TransportTest, ABodyMayFillItsLimitButNotPassIt) {
  const std::string body(300'000, 'x');
  const Server server = Https([&](const Received&, Peer& peer) { peer.Reply(body); });
  EXPECT_EQ(Send({.url = server.Url(), .max_body_bytes = body.size()}).value().body.Reveal(), body);
  EXPECT_TRUE(Contains(FailureOf({.url = server.Url(), .max_body_bytes = body.size() - 1}),
                       "the reply is too large (the limit is 299999 bytes)"));
}

TEST_F(TransportTest, AnEndlessBodyChunkOrHeaderIsCutOff) {
  for (const std::string& start :
       {std::string("HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n"),
        fmt::format("{}70000000\r\n", kChunkedHead), std::string("HTTP/1.1 200 OK\r\nX-Long: ")}) {
    std::atomic<int> unread = 0;
    const Server server = Https([&](const Received&, Peer& peer) {
      const std::string megabyte(1 << 20, 'x');
      bool open = peer.Write(start);
      for (int i = 0; open && i < 64; ++i) open = peer.Write(megabyte);
      if (!open) ++unread;
      peer.Close();
    });
    EXPECT_TRUE(Contains(FailureOf({.url = server.Url()}), "the reply is too large"));
    EXPECT_TRUE(RunUntil([&] { return unread == 2; }));
  }
}

TEST_F(TransportTest, AServerThatClosesDuringAnUploadRaisesNoSignal) {
  const Server server = Https([](const Received&, Peer& peer) {
    peer.Reply("ok");
    peer.Close();
  });
  const SecretBytes large(std::string(4 << 20, 'x'));
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(Send({.method = "PUT", .url = server.Url(), .body = large}));
    ASSERT_TRUE(RunUntil([&] { return server.open() == 0; }));
  }
}

}  // namespace
}  // namespace kvsync::http
