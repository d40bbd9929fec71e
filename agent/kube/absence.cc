#include "kube/watcher.h"

#include "kube/retry.h"

namespace kvsync::kube {

Handle ConfirmAbsence(Loop& loop, Client& client, const Type& type, const Name& name, const Task& on_absent) {
  const Request request{.path = PathOf(type, name), .accept = std::string(kAcceptMetadata)};
  return WithRetries(loop, std::chrono::seconds(1), std::chrono::seconds(10),
                     [=, &client](const Task& retry) {
                       return client.Call(request, [on_absent, retry](const Result<Reply>& reply) {
                         IsRefusal(reply) || (reply && IsBeingDeleted(reply->body)) ? on_absent() : retry();
                       });
                     });
}

}  // namespace kvsync::kube
