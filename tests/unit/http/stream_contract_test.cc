// Replies that are delivered as they come, such as watches.

#include <atomic>
#include <future>
#include <thread>

#include "support/fixture.h"

namespace kvsync::http {
namespace {

TEST_F(TransportTest, EachPieceIsDeliveredBeforeTheNextIsSent) {
  const std::array<std::string, 3> pieces{"a\n", "bb\n", "ccc\n"};
  std::array<std::promise<void>, 3> delivered;
  const Server server = Https([&](const Received&, Peer& peer) {
    peer.Write(kChunkedHead);
    for (size_t i = 0; i < pieces.size(); ++i) {
      peer.WriteChunk(pieces[i]);
      delivered[i].get_future().wait_for(std::chrono::minutes(1));
    }
    peer.WriteChunk("");
  });
  size_t count = 0;
  const auto on_data = [&, engine_thread = std::this_thread::get_id()](std::string_view data) {
    EXPECT_EQ(std::this_thread::get_id(), engine_thread);
    EXPECT_EQ(data, pieces.at(count));
    delivered.at(count++).set_value();
  };
  // The limit is below the stream's length: it bounds only what waits.
  const auto response = Send({.url = server.Url(), .max_body_bytes = 4, .on_data = on_data});
  ASSERT_TRUE(response) << response.error().message();
  EXPECT_EQ(count, pieces.size());
  EXPECT_TRUE(response->body.empty());
}

TEST_F(TransportTest, AnErrorsBodyIsCollectedInsteadOfStreamed) {
  const Server server = Https([](const Received&, Peer& peer) { peer.Reply("gone", 410); });
  const auto response = Send({.url = server.Url(), .on_data = [](std::string_view) { ADD_FAILURE(); }});
  EXPECT_EQ(response.value().body.Reveal(), "gone");
}

TEST_F(TransportTest, AStreamThatOutrunsTheEngineEndsAfterWhatWasQueued) {
  std::promise<void> cut_off;
  std::string sent;
  const Server server = Https([&](const Received&, Peer& peer) {
    peer.Write(kChunkedHead);
    for (int i = 0; peer.WriteChunk(fmt::format("{:0100}", i)); ++i) sent += fmt::format("{:0100}", i);
    cut_off.set_value();
  });
  const std::future<void> ended = cut_off.get_future();
  std::string received;
  const auto stall = [&](std::string_view data) {
    received += data;
    ASSERT_EQ(ended.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  };
  const auto response = Send({.url = server.Url(), .max_body_bytes = 1000, .on_data = stall});
  ASSERT_FALSE(response);
  EXPECT_TRUE(Contains(response.error().message(), "the stream came faster than it was read"));
  EXPECT_GE(received.size(), 1000);
  EXPECT_LE(received.size(), 2000);
  EXPECT_TRUE(sent.starts_with(received));
}

TEST_F(TransportTest, ACutStreamDeliversWhatCameAndIsNotRepeated) {
  const Server server = Https([](const Received& request, Peer& peer) {
    if (request.ordinal == 0) return peer.Reply("ok");
    peer.Write(kChunkedHead);
    peer.WriteChunk("event");
    peer.Close();
  });
  EXPECT_EQ(Get(server.Url()), "ok");
  std::string received;
  const auto response =
      Send({.url = server.Url(), .on_data = [&](std::string_view data) { received += data; }});
  ASSERT_FALSE(response);
  EXPECT_TRUE(Contains(response.error().message(), "the reply was cut short"));
  EXPECT_EQ(received, "event");
}

TEST_F(TransportTest, TheReaderMayDropItsOwnHandle) {
  const Server server = Https([](const Received&, Peer& peer) {
    peer.Write(fmt::format("{}1\r\na\r\n1\r\nb\r\n0\r\n\r\n", kChunkedHead));
  });
  Handle watch;
  int calls = 0;
  const auto on_data = [&](std::string_view) {
    watch = {};
    ++calls;
  };
  watch = transport().Send({.url = server.Url(), .on_data = on_data}, [](const auto&) { ADD_FAILURE(); });
  EXPECT_TRUE(RunUntil([&] { return calls > 0 && server.open() == 0; }));
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace kvsync::http
