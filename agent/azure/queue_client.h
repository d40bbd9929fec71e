#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "azure/context.h"

namespace kvsync::azure {

// The most that the service gives at once.
inline constexpr size_t kMaxQueueBatch = 32;

struct QueueMessage {
  std::string id;       // letters, digits and hyphens
  std::string receipt;  // empty only after a peek
  std::string text;
};

// Both of these take any bytes. Nothing unless this is a reply to Get Messages or, if `peeked`, to Peek
// Messages.
std::optional<std::vector<QueueMessage>> ParseQueueMessages(std::string_view xml, bool peeked = false);

// Empty unless this is an error reply.
std::string ParseQueueErrorCode(std::string_view xml);

// What a token for a queue must be for, in every cloud.
inline constexpr const char* kStorageResource = "https://storage.azure.com";

// One Storage Queue. It makes each request once; a refused token is CredentialRejected. Must outlive its
// Handles.
class QueueClient {
 public:
  // How long a message that was received and not deleted stays hidden.
  static constexpr std::chrono::seconds kVisibility{30};

  // `who` describes the identity, for messages.
  QueueClient(const Context& context, std::string url, std::string who)
      : context_(context), url_(std::move(url)), who_(std::move(who)) {}

  // Takes the first messages. With `peek` it only shows them, and leaves no trace on them.
  Handle GetMessages(const SecretBytes& token, bool peek,
                     const Callback<std::vector<QueueMessage>>& done) const;

  // A message that is gone, or that another reader has taken since, counts as deleted.
  Handle Delete(const SecretBytes& token, const QueueMessage& message, const Callback<>& done) const;

  const std::string& url() const { return url_; }

 private:
  http::Request RequestFor(const SecretBytes& token, const std::string& target) const;
  Error Explain(const http::Response& response, std::string_view action) const;

  const Context& context_;
  std::string url_;
  std::string who_;
};

}  // namespace kvsync::azure
