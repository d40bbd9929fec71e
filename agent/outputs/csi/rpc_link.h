#pragma once

#include <boost/asio/local/stream_protocol.hpp>
#include <optional>

#include "http/http2_link.h"
#include "outputs/csi/rpc.h"

namespace kvsync::outputs::csi {

// Unary gRPC on one client's connection. It belongs to its context's thread.
class RpcLink final : public http::Http2Link {
 public:
  struct Call {
    std::weak_ptr<RpcLink> link;
    int32_t stream = 0;
    RpcRequest request;
    std::optional<Duration> timeout;
  };

  // Takes a call whose message has come. The Handle is dropped when the call is answered, or can no longer
  // be.
  using OnCall = std::function<Handle(Call)>;

  RpcLink(boost::asio::io_context& context, OnCall on_call);

  void Serve(Fd connection);
  // Does nothing if the call is over.
  void Answer(int32_t stream, const RpcReply& reply);
  // Gives every open call this answer, and then closes.
  void Stop(const RpcReply& reply);

 private:
  struct Incoming {
    ~Incoming() { Wipe(bytes); }

    std::string method;
    std::optional<Duration> timeout;
    std::string bytes;  // the message's prefix, and then the message alone
    std::optional<size_t> size;
    std::optional<Handle> work;
  };

  void ReadSome(boost::asio::mutable_buffer buffer, Transferred done) override;
  void WriteAll(boost::asio::const_buffer buffer, Transferred done) override;
  void CloseSocket() override;
  void OnHeader(int32_t stream, std::string_view name, std::string_view value) override;
  void OnHeadersEnd(int32_t stream) override;
  void OnData(int32_t stream, std::string_view data) override;
  void OnPeerDone(int32_t stream) override;
  void OnStreamClosed(int32_t stream, uint32_t error) override;
  void OnEnded(Ending ending) override;

  // Null unless the stream is still to give its message.
  Incoming* Unread(int32_t stream);

  const OnCall on_call_;
  boost::asio::local::stream_protocol::socket socket_;
  std::map<int32_t, Incoming> calls_;  // those that have no answer yet
  int32_t newest_ = 0;
};

}  // namespace kvsync::outputs::csi
