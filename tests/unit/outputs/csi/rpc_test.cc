// What gRPC's own client would not send, in frames that are written by hand.

#include "outputs/csi/rpc.h"

#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <array>

#include "tests/unit/outputs/files/fake_publisher.h"

namespace kvsync::outputs::csi {
namespace {

std::string FourBytes(size_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string Prefixed(const std::string& message, char compressed = 0) {
  return compressed + FourBytes(message.size()) + message;
}

class RpcTest : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    client = Fd(ends[0]);
    server->Adopt(Fd(ends[1]));
    nghttp2_hd_inflater* made = nullptr;
    ASSERT_EQ(nghttp2_hd_inflate_new(&made), 0);
    inflater.reset(made, nghttp2_hd_inflate_del);
    Write(NGHTTP2_CLIENT_MAGIC);
    Put(NGHTTP2_SETTINGS, 0, "");
  }

  void Write(const std::string& bytes) const {
    ASSERT_EQ(send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
  }

  void Put(char type, char flags, const std::string& payload) const {
    Write(FourBytes(payload.size()).substr(1) + type + flags + FourBytes(stream) + payload);
  }

  // Sends each piece as a frame.
  void Begin(const std::vector<std::string>& pieces, const std::string& timeout = "") {
    stream += stream == 0 ? 1 : 2;
    std::string block;
    StringMap fields{{":method", "POST"},
                     {":scheme", "http"},
                     {":path", "/a.B/C"},
                     {":authority", "/var/lib/kubelet/plugins/csi.sock"},
                     {"content-type", "application/grpc"}};
    if (!timeout.empty()) fields["grpc-timeout"] = timeout;
    for (const auto& [name, value] : fields) {
      block += '\0';
      for (const std::string& text : {name, value}) (block += static_cast<char>(text.size())) += text;
    }
    Put(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, block);
    for (const std::string& piece : pieces) Put(NGHTTP2_DATA, 0, piece);
    Put(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, "");
  }

  std::string Read(size_t size) const {
    std::string bytes(size, '\0');
    EXPECT_TRUE(size == 0 || recv(client.get(), bytes.data(), size, MSG_WAITALL) == std::ssize(bytes));
    return bytes;
  }

  void Inflate(std::string_view block, StringMap& fields) const {
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const ssize_t used = nghttp2_hd_inflate_hd2(
          inflater.get(), &field, &flags, reinterpret_cast<const uint8_t*>(block.data()), block.size(), 1);
      ASSERT_GE(used, 0);
      block.remove_prefix(used);
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0)
        fields[{field.name, field.name + field.namelen}].assign(field.value, field.value + field.valuelen);
    }
    nghttp2_hd_inflate_end_headers(inflater.get());
  }

  // The next reply's headers and trailers, and its data under "body".
  StringMap Reply() const {
    return engine.Await(std::async(std::launch::async, [this] {
      StringMap fields;
      while (!fields.contains("grpc-status") && !HasFailure()) {
        const std::string head = Read(9);
        const std::string payload = Read(static_cast<uint8_t>(head[1]) << 8 | static_cast<uint8_t>(head[2]));
        if (head[3] == NGHTTP2_HEADERS) Inflate(payload, fields);
        if (head[3] == NGHTTP2_DATA) fields["body"] += payload;
      }
      return fields;
    }));
  }

  Handle Serve(const RpcRequest& request, const Respond& respond) {
    requests.push_back(request);
    if (answer) respond(*answer);
    return Handle([this] { ++ended; });
  }

  FakePublisher engine;
  std::optional<RpcReply> answer = RpcReply{.body = "pong"};
  std::vector<RpcRequest> requests;
  int ended = 0;
  std::unique_ptr<RpcServer> server =
      RpcServer::Start(*engine.engine, std::bind_front(&RpcTest::Serve, this));
  Fd client;
  std::shared_ptr<nghttp2_hd_inflater> inflater;
  size_t stream = 0;
};

TEST_F(RpcTest, TakesAPathAsTheAuthorityAndAMessageInAnyPieces) {
  std::vector<std::string> pieces;
  for (const char byte : Prefixed("ping") + Prefixed("a second message")) pieces.emplace_back(1, byte);
  Begin(pieces);
  EXPECT_EQ(Reply(), (StringMap{{":status", "200"},
                                {"content-type", "application/grpc"},
                                {"body", Prefixed("pong")},
                                {"grpc-status", "0"}}));
  ASSERT_EQ(requests.size(), 1);
  EXPECT_EQ(requests[0].method, "/a.B/C");
  EXPECT_EQ(requests[0].message.Reveal(), "ping");
  EXPECT_TRUE(engine.RunUntil([&] { return ended == 1; }));
}

TEST_F(RpcTest, RefusesAMessageThatIsMissingShortCompressedOrTooLarge) {
  for (const auto& [bytes, code] : StringMap{{"", "3"},
                                             {Prefixed("ping").substr(0, 7), "3"},
                                             {Prefixed("ping", 1), "12"},
                                             {'\0' + FourBytes((4 << 20) + 1), "8"}}) {
    Begin({bytes});
    EXPECT_EQ(Reply()["grpc-status"], code);
  }
  EXPECT_TRUE(requests.empty());
}

TEST_F(RpcTest, EscapesACause) {
  answer = {RpcCode::kNotFound, "100%\né "};
  Begin({Prefixed("")});
  EXPECT_EQ(Reply()["grpc-message"], "100%25%0A%C3%A9%20");
}

TEST_F(RpcTest, ReadsATimeoutUpToAnHour) {
  using std::chrono::seconds;
  for (const auto& [text, time] : std::map<std::string, Duration>{{"2M", seconds(120)},
                                                                  {"90000000u", seconds(90)},
                                                                  {"99999999H", seconds(3600)},
                                                                  {"S", seconds(3600)},
                                                                  {"", seconds(3600)}}) {
    Begin({Prefixed("")}, text);
    EXPECT_EQ(Reply()["grpc-status"], "0");
    EXPECT_EQ(requests.back().time_left, time) << text;
  }
}

TEST_F(RpcTest, EndsACallAtItsDeadlineThoughTheClientWaitsOn) {
  answer.reset();
  Begin({Prefixed("")}, "20m");
  EXPECT_EQ(Reply()["grpc-status"], "4");
  EXPECT_TRUE(engine.RunUntil([&] { return ended == 1; }));
}

TEST_F(RpcTest, WithdrawsTheCallsOfAClientThatLeavesOrBreaksTheProtocol) {
  answer.reset();
  for (const int round : {1, 2}) {
    Begin({Prefixed("")});
    ASSERT_TRUE(engine.RunUntil([&] { return std::ssize(requests) == round; }));
    stream = 0;
    round == 1 ? Put(NGHTTP2_DATA, 0, "on no stream") : void(client = Fd());
    EXPECT_TRUE(engine.RunUntil([&] { return ended == round; }));
    SetUp();
  }
}

}  // namespace
}  // namespace kvsync::outputs::csi
