// Requests that share HTTP/2 connections, against a server whose frames are written by hand.

#include <list>

#include "support/fixture.h"

namespace kvsync::http {
namespace {

enum FrameType : uint8_t { kData, kHeaders, kResetStream = 3, kSettings, kPing = 6, kGoAway };
constexpr uint8_t kEndStream = 1;
constexpr uint8_t kAck = 1;
constexpr uint8_t kEndHeaders = 4;
constexpr uint32_t kInternalError = 2;
constexpr uint32_t kRefusedStream = 7;

struct Frame {
  uint8_t type = 0;
  uint8_t flags = 0;
  uint32_t stream = 0;
  std::string payload;
};

std::string BigEndian(size_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> 8 * size);
  return bytes;
}

uint32_t FromBigEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

void Put(Peer& peer, const Frame& frame) {
  peer.Write(BigEndian(frame.payload.size(), 3) + BigEndian(frame.type, 1) + BigEndian(frame.flags, 1) +
             BigEndian(frame.stream, 4) + frame.payload);
}

// The byte stands for status 200.
void PutHead(Peer& peer, uint32_t stream) { Put(peer, {kHeaders, kEndHeaders, stream, "\x88"}); }

void PutReply(Peer& peer, uint32_t stream, const std::string& body = "ok") {
  PutHead(peer, stream);
  Put(peer, {kData, kEndStream, stream, body});
}

class Http2Test : public TransportTest {
 protected:
  using OnFrame = std::function<void(const Frame&, Peer&)>;

  Http2Test() { tls.offer_http2 = true; }

  Server Frames(const OnFrame& on_frame, size_t stream_limit = 100, const std::string& clients = "") const {
    return {{.identity = Issue(authority), .client_authority = clients, .http2 = true},
            [=](const Received&, Peer& peer) {
              peer.Read(std::string_view("SM\r\n\r\n").size());
              Put(peer, {kSettings, 0, 0, BigEndian(3, 2) + BigEndian(stream_limit, 4)});
              while (const std::optional<std::string> head = peer.Read(9)) {
                const Frame frame{static_cast<uint8_t>((*head)[3]), static_cast<uint8_t>((*head)[4]),
                                  FromBigEndian(head->substr(5)),
                                  peer.Read(FromBigEndian(head->substr(0, 3))).value_or("")};
                if (frame.type == kSettings && frame.flags == 0) Put(peer, {kSettings, kAck});
                on_frame(frame, peer);
              }
            }};
  }

  Server Requests(const std::function<void(Peer&, uint32_t)>& on_request, size_t stream_limit = 100) const {
    return Frames(
        [=](const Frame& frame, Peer& peer) {
          if (frame.type == kHeaders) on_request(peer, frame.stream);
        },
        stream_limit);
  }

  void Watch(const Server& server) {
    watches.push_back(transport().Send(
        {.url = server.Url(),
         .timeout = std::chrono::minutes(5),
         .on_data = [](std::string_view) {},
         .on_open = [this] { ++opened; }},
        [this](const Result<Response>& end) { ends.push_back(end ? "ok" : end.error().message()); }));
  }

  std::list<Handle> watches;
  int opened = 0;
  std::vector<std::string> ends;
};

TEST_F(Http2Test, StreamsFillOneConnectionBeforeAnotherIsMade) {
  for (const auto& [limit, count, connections] : {std::tuple(100, 250, 3), {4, 10, 3}}) {
    const Server server = Requests(PutHead, limit);
    opened = 0;
    for (int i = 0; i < count; ++i) Watch(server);
    ASSERT_TRUE(RunUntil([&, all = count] { return opened == all; }));
    EXPECT_EQ(server.accepted(), connections);
    watches.clear();
  }
}

TEST_F(Http2Test, CancellingResetsTheStreamAndFreesItsPlace) {
  std::atomic<int> resets = 0;
  const Server server = Frames(
      [&](const Frame& frame, Peer& peer) {
        if (frame.type == kHeaders) PutHead(peer, frame.stream);
        if (frame.type == kResetStream) ++resets;
      },
      1);
  for (int round = 1; round <= 3; ++round) {
    Watch(server);
    ASSERT_TRUE(RunUntil([&] { return opened == round; }));
    watches.clear();
    ASSERT_TRUE(RunUntil([&] { return resets == round; }));
  }
  EXPECT_EQ(server.accepted(), 1);
}

TEST_F(Http2Test, ABodyArrivesWholeAndAReplyKeepsToItsLimit) {
  std::string received;
  const Server server = Frames([&](const Frame& frame, Peer& peer) {
    if (frame.type != kData) return;
    received += frame.payload;
    if (frame.flags == kEndStream)
      PutReply(peer, frame.stream, std::to_string(std::exchange(received, {}).size()));
  });
  Request request{.method = "PUT", .url = server.Url(), .body = SecretBytes(std::string(30000, 'x'))};
  EXPECT_EQ(Send(request).value().body.Reveal(), "30000");
  request.max_body_bytes = 4;
  EXPECT_TRUE(Contains(Send(request).error().message(), "the reply is too large"));
}

TEST_F(Http2Test, AServerWithoutItIsAskedOnceAndThenGetsHttp1) {
  const Server server = Https(ReplyOk);
  EXPECT_EQ(Send({.method = "POST", .url = server.Url(), .repeatable = false}).value().status, 200);
  EXPECT_EQ(Send({.url = server.Url(), .max_idle = Duration::zero()}).value().status, 200);
  EXPECT_EQ(server.requests().size(), 2);
  EXPECT_EQ(server.accepted(), 3);

  const Server plain({}, ReplyOk);
  EXPECT_EQ(Get(plain.Url()), "ok");
}

TEST_F(Http2Test, ARefusedStreamGoesToAnotherConnectionOnce) {
  for (const bool go_away : {false, true}) {
    for (const int refusals : {1, 2}) {
      std::atomic<int> seen = 0;
      const Server server = Requests([&](Peer& peer, uint32_t stream) {
        if (++seen > refusals) return PutReply(peer, stream);
        Put(peer, go_away ? Frame{kGoAway, 0, 0, BigEndian(0, 4) + BigEndian(0, 4)}
                          : Frame{kResetStream, 0, stream, BigEndian(kRefusedStream, 4)});
      });
      EXPECT_EQ(Send({.url = server.Url(), .repeatable = false}).has_value(), refusals == 1);
      EXPECT_EQ(seen, 2);
      EXPECT_EQ(server.accepted(), 2);
    }
  }
}

TEST_F(Http2Test, FaultsHaveTheWordsThatTheyHaveOverHttp1) {
  const auto fault_of = [&](const std::function<void(Peer&, uint32_t)>& misbehave) {
    const Server server = Requests(misbehave);
    return FailureOf({.url = server.Url()});
  };
  const auto abort = [](Peer& peer, uint32_t stream) {
    Put(peer, {kResetStream, 0, stream, BigEndian(kInternalError, 4)});
  };
  EXPECT_TRUE(Contains(fault_of(abort), "reset before any reply"));
  EXPECT_TRUE(Contains(fault_of([&](Peer& peer, uint32_t stream) {
                         PutHead(peer, stream);
                         abort(peer, stream);
                       }),
                       "cut short"));
  EXPECT_TRUE(Contains(fault_of([](Peer& peer, uint32_t) {
                         Put(peer, {kData, 0, 0, "x"});
                       }),
                       "not valid HTTP"));
  // One field of 2,000 bytes enters the table, and 200 single bytes repeat it.
  const std::string flood = "\x88\x40\x01x\x7f\xd1\x0e" + std::string(2000, 'y') + std::string(200, '\xbe');
  EXPECT_TRUE(Contains(fault_of([&](Peer& peer, uint32_t stream) {
                         Put(peer, {kHeaders, kEndHeaders, stream, flood});
                       }),
                       "too large"));

  const Port closed;
  EXPECT_TRUE(Contains(Get(fmt::format("https://localhost:{}/", closed.number())), "was refused"));
  const Server plain({}, ReplyOk);
  EXPECT_TRUE(Contains(Get(fmt::format("https://localhost:{}/", plain.port())), "the TLS handshake failed"));
  const Server stranger({.identity = Issue(MakeAuthority("Stranger")), .http2 = true}, ReplyOk);
  EXPECT_TRUE(Contains(Get(stranger.Url()), "unknown authority"));
  const Server demanding = Frames([](const Frame&, Peer&) {}, 100, authority.certificate);
  EXPECT_TRUE(Contains(Get(demanding.Url()), "wants a client certificate"));
  EXPECT_TRUE(Contains(Get(demanding.Url("/", "other.test")), "for another name"));
}

TEST_F(Http2Test, AConnectionThatIsQuieterThanARequestAllowsIsPassedOver) {
  const Server server = Requests([](Peer& peer, uint32_t stream) { PutReply(peer, stream); });
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(server.accepted(), 1);
  EXPECT_TRUE(Send({.url = server.Url(), .max_idle = Duration::zero()}));
  EXPECT_EQ(server.accepted(), 2);
}

TEST_F(Http2Test, AConnectionThatStopsAnsweringPingsFailsItsStreams) {
  std::atomic<int> pings = 0;
  const Server server = Frames([&](const Frame& frame, Peer& peer) {
    if (frame.type == kHeaders) PutHead(peer, frame.stream);
    if (frame.type == kPing && ++pings == 1) Put(peer, {kPing, kAck, 0, frame.payload});
  });
  Watch(server);
  ASSERT_TRUE(RunUntil([&] { return !ends.empty(); }));
  EXPECT_TRUE(Contains(ends.front(), "timed out"));
  EXPECT_EQ(pings, 2);
  EXPECT_TRUE(RunUntil([&] { return server.open() == 0; }));
}

}  // namespace
}  // namespace kvsync::http
