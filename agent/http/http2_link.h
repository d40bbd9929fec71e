#pragma once

#include <nghttp2/nghttp2.h>

#include <array>
#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/secret_bytes.h"

namespace kvsync::http {

// One end of an HTTP/2 connection: it moves bytes between nghttp2 and a subclass's socket. It belongs to its
// context's thread, and its pending reads and writes keep it alive. All that is submitted in one turn of that
// thread goes out in one write.
class Http2Link : public std::enable_shared_from_this<Http2Link> {
 public:
  virtual ~Http2Link();

 protected:
  using Fields = std::vector<std::pair<std::string_view, std::string_view>>;
  using Transferred = std::function<void(const boost::system::error_code&, size_t)>;

  enum class Role : uint8_t { kClient, kServer };
  enum class Ending : uint8_t { kClosed, kMalformed, kOutOfMemory };

  explicit Http2Link(boost::asio::io_context& context) : context_(context) {}

  // Call it once the socket is ready. If the link has not ended by its return, the methods below may be used.
  void Begin(Role role);

  // Returns the stream's number, which is negative if there can be none.
  int32_t SubmitRequest(const Fields& head, SecretBytes body);
  // With no trailers the head is the whole reply. Their text must outlive the stream.
  void SubmitReply(int32_t stream, const Fields& head, SecretBytes body = {}, Fields trailers = {});
  void Reset(int32_t stream);
  void Ping();
  // Takes no more streams, and ends when the open ones have.
  void GoAway();

  bool MayOpenStream() const;
  size_t PeerStreamLimit() const;
  bool IsSending(int32_t stream) const { return outgoing_.contains(stream); }

  // Closes the socket, after which no callback runs.
  void Abandon();
  bool abandoned() const { return abandoned_; }

 private:
  struct Callbacks;
  struct Outgoing {
    SecretBytes body;
    Fields trailers;
    size_t sent = 0;
  };

  virtual void ReadSome(boost::asio::mutable_buffer buffer, Transferred done) = 0;
  virtual void WriteAll(boost::asio::const_buffer buffer, Transferred done) = 0;
  virtual void CloseSocket() = 0;

  virtual void OnSettings() {}
  virtual void OnHeader(int32_t stream, std::string_view name, std::string_view value) = 0;
  virtual void OnHeadersEnd(int32_t stream) = 0;
  virtual void OnData(int32_t stream, std::string_view data) = 0;
  // The peer has sent all that it will on this stream.
  virtual void OnPeerDone(int32_t stream) = 0;
  virtual void OnStreamClosed(int32_t stream, uint32_t error) = 0;
  // The socket is closed, and the streams that were open get no OnStreamClosed.
  virtual void OnEnded(Ending ending) = 0;

  void Read();
  void WriteSoon();
  void Write();
  void End(Ending ending);

  boost::asio::io_context& context_;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr, nghttp2_session_del};
  std::map<int32_t, Outgoing> outgoing_;
  std::array<char, 16384> in_{};
  std::string out_;
  bool writing_ = false;  // a write is posted or under way
  bool malformed_ = false;
  bool abandoned_ = false;
};

}  // namespace kvsync::http
