#include "restart/workload.h"

#include <algorithm>

#include "kube/list.h"
#include "kube/retry.h"

namespace kvsync::restart {

Handle FindOldestPod(const Context& context, const Workload& workload,
                     const std::function<void(std::optional<UnixSeconds>)>& done) {
  kube::Request request =
      kube::FirstPage(kube::kPod, workload.subject.name.ns,
                      {{"labelSelector", workload.selector},
                       {"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}});
  request.accept = kube::kAcceptMetadataList;
  const auto oldest = std::make_shared<std::optional<UnixSeconds>>();
  const auto on_pod = [oldest](const Value& pod) {
    const UnixSeconds created = kube::CreationTime(pod);
    if (!kube::IsBeingDeleted(pod)) *oldest = std::min(created, oldest->value_or(created));
  };
  return kube::WithRetries(context.loop, kFirstRetry, kLongestRetry, [=, &context](const Task& retry) {
    return kube::List(context.client, request, on_pod, [=](const Result<kube::Reply>& reply) {
      const int status = kube::StatusOf(reply);
      kube::IsOk(reply) || status == 400 || status == 403 ? done(*oldest) : retry();
    });
  });
}

}  // namespace kvsync::restart
