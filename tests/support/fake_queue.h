#pragma once

#include <algorithm>
#include <vector>

#include "tests/support/fake_azure.h"

namespace kvsync::test {

// One Storage Queue beside a FakeAzure's vaults. It takes that one's `fault` for itself.
struct FakeQueue {
  static constexpr const char* kHost = "events.queue.test";
  static constexpr const char* kUrl = "https://events.queue.test/cluster";

  struct Message {
    std::string id;
    std::string text;
    TimePoint visible;
    int taken = 0;
  };

  explicit FakeQueue(FakeAzure& azure) : loop(azure.loop) {
    azure.fault = [this](const http::Request& request) -> std::optional<FakeTransport::Answer> {
      if (!request.url.starts_with(kUrl)) return std::nullopt;
      const auto found = failing.find(request.method);
      return found == failing.end() ? FakeTransport::Answer(Serve(request)) : found->second;
    };
  }

  static std::string Event(const std::string& vault, const std::string& name, const std::string& version) {
    const Value data = Value::Object({{"VaultName", vault}, {"ObjectName", name}, {"Version", version}});
    return ToJson(
        Value::Object({{"eventType", "Microsoft.KeyVault.SecretNewVersionCreated"}, {"data", data}}));
  }

  static http::Response Refusal(int status, const std::string& code, StringMap headers = {}) {
    return Respond(status, "<Error><Code>" + code + "</Code><Message>free text</Message></Error>",
                   std::move(headers));
  }

  void Put(std::string text) { messages.push_back({fmt::format("m-{}", ++count), std::move(text), {}}); }

  http::Response Serve(const http::Request& request) {
    if (request.method == "DELETE") {
      const auto found = std::ranges::find_if(messages, [&](const Message& message) {
        return request.url.ends_with("/messages/" + message.id + "?popreceipt=a%2Bb%3D");
      });
      if (found == messages.end()) return Refusal(404, "MessageNotFound");
      messages.erase(found);
      return Respond(204, "");
    }
    std::string list;
    const bool peek = request.url.ends_with("peekonly=true");
    int room = 32;
    for (Message& message : messages) {
      if (message.visible > loop.Now()) continue;
      if (!peek) {
        message.visible = loop.Now() + std::chrono::seconds(30);
        ++message.taken;
      }
      list += fmt::format(
          "<QueueMessage><MessageId>{}</MessageId>{}"
          "<MessageText>{}</MessageText></QueueMessage>",
          message.id, peek ? "" : "<PopReceipt>a+b=</PopReceipt>", message.text);
      if (--room == 0) break;
    }
    return Respond(200, "<QueueMessagesList>" + list + "</QueueMessagesList>");
  }

  Loop& loop;
  std::vector<Message> messages;
  std::map<std::string, FakeTransport::Answer> failing;  // by method; no answer means a hang
  int count = 0;
};

}  // namespace kvsync::test
