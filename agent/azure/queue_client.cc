#include "azure/queue_client.h"

#include "azure/notice.h"
#include "azure/reply.h"
#include "base/encoding.h"

namespace kvsync::azure {
namespace {

constexpr std::string_view kNetworkRefusal = "AuthorizationFailure";

}  // namespace

http::Request QueueClient::RequestFor(const SecretBytes& token, const std::string& target) const {
  // From this version on, a bad token gets 401.
  return {.url = url_ + target,
          .headers = {{"x-ms-version", "2020-10-02"},
                      {"x-ms-date", FormatTimestamp(context_.loop.WallNow(), kHttpDate)}},
          .bearer_token = token,
          .timeout = context_.request_timeout,
          .is_misdirected = [](const http::Response& response) {
            return response.status == 403 && ParseQueueErrorCode(response.body.Reveal()) == kNetworkRefusal;
          }};
}

Handle QueueClient::GetMessages(const SecretBytes& token, bool peek,
                                const Callback<std::vector<QueueMessage>>& done) const {
  const std::string mode = peek ? "peekonly=true" : fmt::format("visibilitytimeout={}", kVisibility.count());
  http::Request request =
      RequestFor(token, fmt::format("/messages?numofmessages={}&{}", kMaxQueueBatch, mode));
  // A full batch of the largest messages, and as much again for escapes.
  request.max_body_bytes = 2 * kMaxQueueBatch * kMaxMessageBytes;
  return context_.transport.Send(std::move(request), [this, peek, done](const auto& response) {
    if (!response) return done(Failure(response.error()));
    if (response->status != 200) return done(Failure(Explain(*response, "take")));
    if (auto messages = ParseQueueMessages(response->body.Reveal(), peek)) return done(std::move(*messages));
    done(Fail(Reason::kVaultUnreachable, Next::kRetry,
              "{} answered with something other than a list of messages; check the proxy, and what the "
              "name resolves to",
              url_));
  });
}

Handle QueueClient::Delete(const SecretBytes& token, const QueueMessage& message,
                           const Callback<>& done) const {
  http::Request request = RequestFor(
      token, fmt::format("/messages/{}?popreceipt={}", message.id, PercentEncode(message.receipt)));
  request.method = "DELETE";
  return context_.transport.Send(std::move(request), [this, done](const Result<http::Response>& response) {
    if (!response) return done(Failure(response.error()));
    const std::string code = ParseQueueErrorCode(response->body.Reveal());
    const bool gone = response->status == 204 || code == "MessageNotFound" || code == "PopReceiptMismatch";
    done(gone ? Result<>() : Failure(Explain(*response, "delete")));
  });
}

Error QueueClient::Explain(const http::Response& response, std::string_view action) const {
  const int status = response.status;
  const std::string code = ParseQueueErrorCode(response.body.Reveal());
  const std::string answer = DescribeStatus(status, {code});

  if (status == 401 || code == "AuthenticationFailed") {
    // A new token may be all that it takes.
    return {
        Reason::kCredentialRejected, Next::kRetry,
        fmt::format("{} refused the token of {} ({}). Check that the storage account is in the identity's "
                    "tenant, and the node's clock",
                    url_, who_, answer)};
  }
  if (code == kNetworkRefusal) {
    return {Reason::kFirewallBlocked, Next::kWait,
            fmt::format("the network rules of {} block the cluster ({}). Allow the cluster's network on the "
                        "storage account, or make its name resolve to its private endpoint",
                        url_, answer)};
  }
  if (code == "AuthorizationPermissionMismatch") {
    return {Reason::kAccessDenied, Next::kWait,
            fmt::format("{} may not {} messages from {} ({}). Grant it the role Storage Queue Data Message "
                        "Processor; a new role takes a few minutes",
                        who_, action, url_, answer)};
  }
  if (code == "QueueNotFound") {
    return {Reason::kObjectNotFound, Next::kWait,
            fmt::format("{} does not exist ({}); create it with `az storage queue create`, or correct "
                        "events.queueUrl",
                        url_, answer)};
  }
  if (status == 429 || code == "ServerBusy") {
    return {Reason::kThrottled, Next::kRetry,
            fmt::format("{} is throttling requests ({}); kvsync backs off. If this lasts, find the storage "
                        "account's other busy clients",
                        url_, answer),
            response.RetryAfter()};
  }
  return {
      Reason::kVaultUnreachable, Next::kRetry,
      fmt::format("{} answered {} when asked to {} messages; if this lasts, check events.queueUrl, the proxy "
                  "and the storage account",
                  url_, answer, action),
      response.RetryAfter()};
}

}  // namespace kvsync::azure
