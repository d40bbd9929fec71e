#include "kube/scope.h"
#include "kube/list.h"
#include "kube/retry.h"

namespace kvsync::kube {
namespace {

struct NamespaceWatches {
  void OnListOver(const std::string& ns, bool listed) {
    awaited.erase(ns);
    any_listed |= listed;
    if (awaited.empty() && any_listed && on_synced) std::exchange(on_synced, nullptr)();
  }

  std::set<std::string> awaited;
  Task on_synced;
  bool any_listed = false;
  std::vector<Handle> watches;
};

}  // namespace

Handle ProbeKind(Loop& loop, Client& client, const ControllerScope& scope, const Type& type,
                 const std::function<bool(int status)>& on_answer) {
  const Request request = FirstPage(type, scope.limited() ? scope.namespaces.front() : "", {{"limit", "1"}});
  return WithRetries(loop, std::chrono::seconds(1), std::chrono::seconds(30),
                     [=, &client](const Task& retry) {
                       return client.Call(request, [=](const Result<Reply>& reply) {
                         if (!reply || !on_answer(reply->status)) retry();
                       });
                     });
}

Handle WatchInScope(Loop& loop, Client& client, const ControllerScope& scope, WatchOptions options) {
  const auto all = std::make_shared<NamespaceWatches>(
      NamespaceWatches{{scope.namespaces.begin(), scope.namespaces.end()}, options.on_list_end});
  if (!scope.limited()) all->awaited.emplace();
  options.relist_interval = scope.relist_interval;
  for (const std::string& ns : all->awaited) {
    options.only.ns = ns;
    options.on_list_end = [all, ns] { all->OnListOver(ns, true); };
    options.on_list_failure = [all, ns, on_refused = scope.on_refused](int status, const std::string&) {
      if (status != 403) return;
      if (on_refused) on_refused(ns);
      all->OnListOver(ns, false);
    };
    all->watches.push_back(Watch(loop, client, options));
  }
  return Handle([all] { all->watches.clear(); });
}

}  // namespace kvsync::kube
