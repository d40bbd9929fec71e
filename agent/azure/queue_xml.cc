#include "azure/queue_client.h"

#include <algorithm>
#include <pugixml.hpp>

#include "api/schema.h"

namespace kvsync::azure {
namespace {

// pugixml expands no entities that a document declares, and fetches nothing. Its tree can be many times the
// size of the text, so text with far more tags than a full batch has is not parsed.
bool Load(pugi::xml_document& document, std::string_view xml) {
  constexpr std::ptrdiff_t kMaxTags = 4096;
  return std::ranges::count(xml, '<') <= kMaxTags &&
         document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
}

}  // namespace

std::optional<std::vector<QueueMessage>> ParseQueueMessages(std::string_view xml, bool peeked) {
  constexpr size_t kMaxReceiptBytes = 1024;
  pugi::xml_document document;
  if (!Load(document, xml)) return std::nullopt;
  const pugi::xml_node list = document.child("QueueMessagesList");
  if (!list) return std::nullopt;

  std::vector<QueueMessage> messages;
  for (const pugi::xml_node& node : list.children("QueueMessage")) {
    QueueMessage message{node.child_value("MessageId"), node.child_value("PopReceipt"),
                         node.child_value("MessageText")};
    // The id becomes a path segment, where ".." would name the queue itself.
    if (messages.size() == kMaxQueueBatch || !api::MatchesPattern(message.id, "^[-0-9A-Za-z]{1,128}$") ||
        (message.receipt.empty() && !peeked) || message.receipt.size() > kMaxReceiptBytes) {
      return std::nullopt;
    }
    messages.push_back(std::move(message));
  }
  return messages;
}

std::string ParseQueueErrorCode(std::string_view xml) {
  pugi::xml_document document;
  return Load(document, xml) ? document.child("Error").child_value("Code") : "";
}

}  // namespace kvsync::azure
