#include "http/http2_link.h"

#include <openssl/crypto.h>

#include <boost/asio/post.hpp>

namespace kvsync::http {
namespace {

// What arrives is taken at once and bounded by its reader, so the windows need not hold a peer back.
constexpr int32_t kStreamWindow = 16 << 20;
constexpr int32_t kLinkWindow = 1 << 30;
constexpr uint32_t kMaxPeerStreams = 1024;
// A write takes frames until it has this much. A frame is no larger, but for its header.
constexpr size_t kBatchBytes = 16384;

std::string_view TextOf(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// The library copies the text, and puts names in lower case.
std::vector<nghttp2_nv> ToPairs(const std::vector<std::pair<std::string_view, std::string_view>>& fields) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> pairs;
  pairs.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    const uint8_t flags = name == "authorization" ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE;
    pairs.push_back({bytes(name), bytes(value), name.size(), value.size(), flags});
  }
  return pairs;
}

}  // namespace

struct Http2Link::Callbacks {
  static Http2Link& Of(void* link) { return *static_cast<Http2Link*>(link); }

  static int Header(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                    const uint8_t* value, size_t value_size, uint8_t, void* link) {
    if (!Of(link).abandoned_)
      Of(link).OnHeader(frame->hd.stream_id, TextOf(name, name_size), TextOf(value, value_size));
    return 0;
  }

  static int Data(nghttp2_session*, uint8_t, int32_t stream, const uint8_t* data, size_t size, void* link) {
    if (!Of(link).abandoned_) Of(link).OnData(stream, TextOf(data, size));
    return 0;
  }

  static int Received(nghttp2_session*, const nghttp2_frame* frame, void* link) {
    Http2Link& self = Of(link);
    const nghttp2_frame_hd& head = frame->hd;
    if (self.abandoned_) return 0;
    if (head.type == NGHTTP2_SETTINGS && (head.flags & NGHTTP2_FLAG_ACK) == 0) self.OnSettings();
    if (head.type == NGHTTP2_HEADERS) self.OnHeadersEnd(head.stream_id);
    const bool of_message = head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA;
    if (of_message && (head.flags & NGHTTP2_FLAG_END_STREAM) != 0) self.OnPeerDone(head.stream_id);
    return 0;
  }

  // This is how the library reports most of a peer's violations.
  static int Sent(nghttp2_session*, const nghttp2_frame* frame, void* link) {
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
      Of(link).malformed_ = true;
    return 0;
  }

  static int Closed(nghttp2_session*, int32_t stream, uint32_t error, void* link) {
    Of(link).outgoing_.erase(stream);
    if (!Of(link).abandoned_) Of(link).OnStreamClosed(stream, error);
    return 0;
  }

  static ssize_t Body(nghttp2_session* session, int32_t stream, uint8_t* buffer, size_t room, uint32_t* flags,
                      nghttp2_data_source*, void* link) {
    const auto found = Of(link).outgoing_.find(stream);
    if (found == Of(link).outgoing_.end()) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    Outgoing& outgoing = found->second;
    const size_t size = outgoing.body.Reveal().copy(reinterpret_cast<char*>(buffer), room, outgoing.sent);
    outgoing.sent += size;
    if (outgoing.sent < outgoing.body.size()) return static_cast<ssize_t>(size);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!outgoing.trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const std::vector<nghttp2_nv> pairs = ToPairs(outgoing.trailers);
      if (nghttp2_submit_trailer(session, stream, pairs.data(), pairs.size()) != 0)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    Of(link).outgoing_.erase(found);
    return static_cast<ssize_t>(size);
  }

  // Null if there is no memory for it.
  static nghttp2_session* NewSession(Role role, Http2Link& link) {
    nghttp2_session_callbacks* table = nullptr;
    if (nghttp2_session_callbacks_new(&table) != 0) return nullptr;
    const std::shared_ptr<nghttp2_session_callbacks> table_owner(table, nghttp2_session_callbacks_del);
    nghttp2_session_callbacks_set_on_header_callback(table, Header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, Data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, Received);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, Sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, Closed);

    nghttp2_option* options = nullptr;
    if (nghttp2_option_new(&options) != 0) return nullptr;
    const std::shared_ptr<nghttp2_option> options_owner(options, nghttp2_option_del);
    nghttp2_option_set_no_closed_streams(options, 1);
    // The kubelet may give a socket's path as the authority, which HTTP's rules forbid.
    nghttp2_option_set_no_http_messaging(options, role == Role::kServer ? 1 : 0);

    nghttp2_session* session = nullptr;
    const auto make = role == Role::kClient ? nghttp2_session_client_new2 : nghttp2_session_server_new2;
    return make(&session, table, &link, options) == 0 ? session : nullptr;
  }
};

Http2Link::~Http2Link() { Wipe(out_); }

void Http2Link::Begin(Role role) {
  session_.reset(Callbacks::NewSession(role, *this));
  const auto settings = std::to_array<nghttp2_settings_entry>({
      {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxPeerStreams},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow},
  });
  if (!session_ ||
      nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size()) != 0 ||
      nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, kLinkWindow) != 0) {
    return End(Ending::kOutOfMemory);
  }
  out_.reserve(2 * kBatchBytes + 512);  // so that it never moves, and leaves no copy behind
  WriteSoon();
  Read();
}

int32_t Http2Link::SubmitRequest(const Fields& head, SecretBytes body) {
  const std::vector<nghttp2_nv> pairs = ToPairs(head);
  const nghttp2_data_provider provider{.read_callback = Callbacks::Body};
  const int32_t stream = nghttp2_submit_request(session_.get(), nullptr, pairs.data(), pairs.size(),
                                                body.empty() ? nullptr : &provider, nullptr);
  if (stream > 0 && !body.empty()) outgoing_[stream] = {std::move(body)};
  WriteSoon();
  return stream;
}

void Http2Link::SubmitReply(int32_t stream, const Fields& head, SecretBytes body, Fields trailers) {
  const std::vector<nghttp2_nv> pairs = ToPairs(head);
  const nghttp2_data_provider provider{.read_callback = Callbacks::Body};
  if (nghttp2_submit_response(session_.get(), stream, pairs.data(), pairs.size(),
                              trailers.empty() ? nullptr : &provider) != 0) {
    return Reset(stream);
  }
  if (!trailers.empty()) outgoing_[stream] = {std::move(body), std::move(trailers)};
  WriteSoon();
}

void Http2Link::Reset(int32_t stream) {
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
  WriteSoon();
}

void Http2Link::Ping() {
  nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
  WriteSoon();
}

void Http2Link::GoAway() {
  nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(session_.get()), NGHTTP2_NO_ERROR, nullptr,
                        0);
  WriteSoon();
}

bool Http2Link::MayOpenStream() const { return nghttp2_session_check_request_allowed(session_.get()) != 0; }

size_t Http2Link::PeerStreamLimit() const {
  return nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void Http2Link::Abandon() {
  if (!std::exchange(abandoned_, true)) CloseSocket();
}

void Http2Link::End(Ending ending) {
  if (abandoned_) return;
  Abandon();
  OnEnded(malformed_ ? Ending::kMalformed : ending);
}

void Http2Link::Read() {
  ReadSome(boost::asio::buffer(in_), [this, self = shared_from_this()](const auto& error, size_t size) {
    const bool wanted = !error && !abandoned_;
    const ssize_t taken =
        wanted ? nghttp2_session_mem_recv(session_.get(), reinterpret_cast<uint8_t*>(in_.data()), size) : 0;
    OPENSSL_cleanse(in_.data(), size);
    if (taken < 0) return End(Ending::kMalformed);
    if (error || abandoned_) return End(Ending::kClosed);
    if (nghttp2_session_want_write(session_.get()) != 0 || nghttp2_session_want_read(session_.get()) == 0)
      WriteSoon();
    Read();
  });
}

void Http2Link::WriteSoon() {
  if (!std::exchange(writing_, true))
    boost::asio::post(context_, [self = shared_from_this()] { self->Write(); });
}

void Http2Link::Write() {
  while (!abandoned_ && out_.size() < kBatchBytes) {
    const uint8_t* frame = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &frame);
    if (size < 0) return End(Ending::kOutOfMemory);
    if (size == 0) break;
    out_.append(TextOf(frame, size));
  }
  if (abandoned_) return;
  if (out_.empty()) {
    writing_ = false;
    if (nghttp2_session_want_read(session_.get()) == 0) End(Ending::kClosed);
    return;
  }
  WriteAll(boost::asio::buffer(out_), [this, self = shared_from_this()](const auto& error, size_t) {
    OPENSSL_cleanse(out_.data(), out_.size());
    out_.clear();
    // After a failure nothing more is written, and the read ends the link: the peer may have said why.
    if (!error) Write();
  });
}

}  // namespace kvsync::http
