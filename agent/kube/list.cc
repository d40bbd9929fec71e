#include "kube/list.h"

namespace kvsync::kube {
namespace {

void ListFrom(Handle& step, Client& client, const Request& request, const ItemSink& on_item,
              const Callback<Reply>& done) {
  step = client.Call(request, [=, &client, &step](Result<Reply> reply) {
    if (!IsOk(reply)) return done(std::move(reply));
    for (const Value& item : reply->body["items"].children()) on_item(item);
    const std::optional<Request> next = NextPage(request, reply->body);
    next ? ListFrom(step, client, *next, on_item, done) : done(std::move(reply));
  });
}

}  // namespace

Request FirstPage(const Type& type, const std::string& ns, StringMap query) {
  query.try_emplace("limit", "100");
  return {.path = PathOf(type, {.ns = ns}), .query = std::move(query)};
}

std::optional<Request> NextPage(Request request, const Value& page) {
  const std::string& token = page["metadata"]["continue"].text();
  if (token.empty()) return std::nullopt;
  request.query["continue"] = token;
  return request;
}

Handle List(Client& client, const Request& first, const ItemSink& on_item, const Callback<Reply>& done) {
  return InSteps([&](Handle& step) { ListFrom(step, client, first, on_item, done); });
}

}  // namespace kvsync::kube
