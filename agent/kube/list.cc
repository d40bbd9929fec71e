#include "kube/list.h"

#include <algorithm>

namespace kvsync::kube {
namespace {

constexpr int64_t kPageObjects = 100;
constexpr size_t kPageBytes = size_t{1} << 20;

int64_t LimitOf(const Request& request) {
  return Value::FromMap(request.query)["limit"].AsInt().value_or(kPageObjects);
}

std::optional<Request> NextPage(Request request, const Result<Reply>& reply) {
  const std::string token = IsOk(reply) ? reply->body["metadata"]["continue"].text() : "";
  if (token.empty()) return std::nullopt;
  request.query["continue"] = token;
  // A few large objects should not slow down the rest of the list.
  if (const int64_t limit = LimitOf(request); limit < kPageObjects && reply->bytes < kPageBytes / 4)
    request.query["limit"] = std::to_string(std::min(2 * limit, kPageObjects));
  return request;
}

void ReadPageIn(Handle& step, Client& client, Request request, const PageSink& done) {
  const int64_t limit = LimitOf(request);
  request.max_reply_bytes = limit > 1 ? kPageBytes : kMaxReplyBytes;
  step = client.Call(request, [=, &client, &step](Result<Reply> reply) mutable {
    if (IsTooLarge(reply) && limit > 1) {
      request.query["limit"] = std::to_string(std::max<int64_t>(1, limit / 4));
      return ReadPageIn(step, client, request, done);
    }
    std::optional<Request> next = NextPage(request, reply);
    done(std::move(reply), std::move(next));
  });
}

void ListFrom(Handle& step, Client& client, const Request& request, const ItemSink& on_item,
              const Callback<Reply>& done) {
  ReadPageIn(step, client, request,
             [=, &client, &step](Result<Reply> reply, const std::optional<Request>& next) {
               if (!IsOk(reply)) return done(std::move(reply));
               for (const Value& item : reply->body["items"].children()) on_item(item);
               next ? ListFrom(step, client, *next, on_item, done) : done(std::move(reply));
             });
}

}  // namespace

Request FirstPage(const Type& type, const std::string& ns, StringMap query) {
  query.try_emplace("limit", std::to_string(kPageObjects));
  return {.path = PathOf(type, {.ns = ns}), .query = std::move(query)};
}

Handle ReadPage(Client& client, const Request& request, const PageSink& done) {
  return InSteps([&](Handle& step) { ReadPageIn(step, client, request, done); });
}

Handle List(Client& client, const Request& first, const ItemSink& on_item, const Callback<Reply>& done) {
  return InSteps([&](Handle& step) { ListFrom(step, client, first, on_item, done); });
}

}  // namespace kvsync::kube
