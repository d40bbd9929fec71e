#include "outputs/csi/rpc_link.h"

#include <boost/asio/write.hpp>
#include <charconv>

namespace kvsync::outputs::csi {
namespace {

// A Secret of 1 MiB, and the pod's attributes.
constexpr size_t kMaxMessageBytes = size_t{4} << 20;
// Whether the message is compressed, and its size in four bytes.
constexpr size_t kPrefixBytes = 5;
constexpr Duration kLongestTimeLeft = std::chrono::hours(1);

// Reads a number and a unit, as "120S". Nothing if it is malformed or over a year.
std::optional<Duration> ParseTimeout(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::string_view kUnitNames = "HMSmun";
  constexpr std::array<Duration, 6> kUnits{1h, 1min, 1s, 1ms, 1us, 1ns};
  const size_t unit = text.empty() ? std::string_view::npos : kUnitNames.find(text.back());
  if (unit == std::string_view::npos) return std::nullopt;
  uint32_t count = 0;
  const char* const last = &text.back();
  const auto [end, error] = std::from_chars(&text.front(), last, count);
  if (error != std::errc() || end != last || count > std::chrono::years(1) / kUnits[unit])
    return std::nullopt;
  return count * kUnits[unit];
}

// Spaces too, since a header's value may not start or end with one.
std::string EscapeCause(std::string_view cause) {
  std::string escaped;
  for (const unsigned char c : cause) {
    if (c > ' ' && c <= '~' && c != '%') {
      escaped += static_cast<char>(c);
    } else {
      escaped += fmt::format("%{:02X}", c);
    }
  }
  return escaped;
}

std::string WithPrefix(const std::string& message) {
  std::string bytes(1, '\0');
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(message.size() >> shift);
  return bytes + message;
}

// Moves bytes from `data` until `buffer` has `size`, and says whether it has.
bool FillTo(size_t size, std::string& buffer, std::string_view& data) {
  const std::string_view part = data.substr(0, size - buffer.size());
  buffer.append(part);
  data.remove_prefix(part.size());
  return buffer.size() == size;
}

}  // namespace

RpcLink::RpcLink(boost::asio::io_context& context, OnCall on_call)
    : Http2Link(context), on_call_(std::move(on_call)), socket_(context) {}

void RpcLink::Serve(Fd connection) {
  boost::system::error_code error;
  std::ignore = socket_.assign({}, connection.get(), error);
  if (error) return Abandon();
  connection.Release();
  Begin(Role::kServer);
}

void RpcLink::Answer(int32_t stream, const RpcReply& reply) {
  if (calls_.erase(stream) == 0) return;
  Fields head{{":status", "200"}, {"content-type", "application/grpc"}};
  if (reply.code == RpcCode::kOk)
    return SubmitReply(stream, head, SecretBytes(WithPrefix(reply.body)), {{"grpc-status", "0"}});
  const std::string code = std::to_string(static_cast<int>(reply.code));
  const std::string cause = EscapeCause(reply.body);
  head.insert(head.end(), {{"grpc-status", code}, {"grpc-message", cause}});
  SubmitReply(stream, head);
}

void RpcLink::Stop(const RpcReply& reply) {
  if (abandoned()) return;
  while (!calls_.empty()) Answer(calls_.begin()->first, reply);
  GoAway();
}

RpcLink::Incoming* RpcLink::Unread(int32_t stream) {
  const auto found = calls_.find(stream);
  return found == calls_.end() || found->second.work ? nullptr : &found->second;
}

void RpcLink::OnHeader(int32_t stream, std::string_view name, std::string_view value) {
  if (stream <= newest_) return;  // these are trailers
  if (name == ":path") calls_[stream].method = value;
  if (name == "grpc-timeout") calls_[stream].timeout = ParseTimeout(value);
}

void RpcLink::OnHeadersEnd(int32_t stream) {
  if (stream > newest_) calls_.try_emplace(newest_ = stream);
}

void RpcLink::OnData(int32_t stream, std::string_view data) {
  Incoming* call = Unread(stream);
  if (call == nullptr) return;
  if (!call->size) {
    if (!FillTo(kPrefixBytes, call->bytes, data)) return;
    if (call->bytes.front() != 0)
      return Answer(stream, {RpcCode::kUnimplemented, "messages may not be compressed"});
    size_t size = 0;
    for (const unsigned char byte : call->bytes) size = size << 8 | byte;
    if (size > kMaxMessageBytes) {
      return Answer(stream,
                    {RpcCode::kResourceExhausted,
                     fmt::format("the message has {} bytes, and the limit is {}", size, kMaxMessageBytes)});
    }
    call->size = size;
    call->bytes.clear();
    call->bytes.reserve(size);  // so that it never moves, and leaves no copy behind
  }
  if (!FillTo(*call->size, call->bytes, data)) return;
  const Duration time_left = std::min(call->timeout.value_or(kLongestTimeLeft), kLongestTimeLeft);
  call->work = on_call_({std::static_pointer_cast<RpcLink>(shared_from_this()),
                         stream,
                         {call->method, SecretBytes(std::exchange(call->bytes, {})), time_left},
                         call->timeout});
}

void RpcLink::OnPeerDone(int32_t stream) {
  if (Unread(stream) != nullptr) Answer(stream, {RpcCode::kInvalidArgument, "the call has no message"});
}

void RpcLink::OnStreamClosed(int32_t stream, uint32_t) { calls_.erase(stream); }

void RpcLink::OnEnded(Ending) { calls_.clear(); }

void RpcLink::ReadSome(boost::asio::mutable_buffer buffer, Transferred done) {
  socket_.async_read_some(buffer, std::move(done));
}

void RpcLink::WriteAll(boost::asio::const_buffer buffer, Transferred done) {
  boost::asio::async_write(socket_, buffer, std::move(done));
}

void RpcLink::CloseSocket() {
  boost::system::error_code ignored;
  std::ignore = socket_.close(ignored);
}

}  // namespace kvsync::outputs::csi
