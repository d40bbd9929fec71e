#pragma once

#include <string>
#include <vector>

#include "azure/context.h"
#include "azure/queue_xml.h"

namespace kvsync::azure {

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

  // Shows the first messages, and leaves no trace on them.
  Handle Peek(const SecretBytes& token, Callback<std::vector<QueueMessage>> done) const;
  Handle Receive(const SecretBytes& token, Callback<std::vector<QueueMessage>> done) const;
  // A message that is gone, or that another reader has taken since, counts as deleted.
  Handle Delete(const SecretBytes& token, const QueueMessage& message, Callback<> done) const;

  const std::string& url() const { return url_; }

 private:
  Handle GetMessages(const SecretBytes& token, bool peek, Callback<std::vector<QueueMessage>> done) const;
  http::Request RequestFor(const SecretBytes& token, const std::string& target) const;
  Error Explain(const http::Response& response, std::string_view action) const;

  const Context& context_;
  std::string url_;
  std::string who_;
};

}  // namespace kvsync::azure
