#include "cli/check_uninstall.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "kube/connect.h"

namespace kvsync::cli {
namespace {

constexpr size_t kMaxNamed = 20;

bool Mounts(const Value& pod, const std::vector<std::string>& drivers) {
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    for (const char* kind : {"csi", "flexVolume"}) {
      if (std::count(drivers.begin(), drivers.end(), volume[kind]["driver"].text()) > 0) return true;
    }
  }
  return false;
}

Result<Value> ReadPage(Engine& engine, kube::Client& client, const std::string& position) {
  kube::Request request = kube::Request::Get(kube::PathOf({"v1", "Pod", "pods"}));
  // Pods that have no node yet, or have ended, hold no mount.
  request.query = {{"fieldSelector", "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"},
                   {"limit", "100"},
                   {"continue", position}};
  Result<kube::Reply> reply;
  const Handle call = client.Call(std::move(request), [&](Result<kube::Reply> answer) {
    reply = std::move(answer);
    engine.Stop();
  });
  engine.Run();
  KVSYNC_TRY(reply);
  if (!reply->ok()) return Fail(Reason::kTargetRejected, Next::kRetry, "{}", reply->Describe());
  return std::move(reply->body);
}

Result<std::vector<std::string>> PodsThatMount(const std::vector<std::string>& drivers) {
  const std::unique_ptr<Engine> engine = Engine::Create();
  const Result<kube::Connection> cluster = kube::ConnectAttended(*engine);
  KVSYNC_TRY(cluster);
  std::vector<std::string> pods;
  std::string position;
  do {
    const Result<Value> page = ReadPage(*engine, *cluster->client, position);
    KVSYNC_TRY(page);
    for (const Value& pod : (*page)["items"].children()) {
      if (Mounts(pod, drivers)) pods.push_back(kube::Name::Of(pod).ToString());
    }
    position = (*page)["metadata"]["continue"].text();
  } while (!position.empty());
  return pods;
}

std::string Objection(std::span<const std::string> pods) {
  const size_t named = std::min(pods.size(), kMaxNamed);
  return fmt::format("Remove these pods first, as their volumes depend on kvsync's node agent: {}{}",
                     Join(pods.first(named), ", "),
                     named < pods.size() ? fmt::format(" and {} more", pods.size() - named) : "");
}

}  // namespace

int RunCheckUninstall(const std::vector<std::string>& drivers) {
  const Result<std::vector<std::string>> pods = PodsThatMount(drivers);
  if (pods && pods->empty()) {
    fmt::print("No pod mounts a kvsync volume.\n");
    return kSuccess;
  }
  // One line, as Helm escapes line breaks.
  fmt::print(
      stderr,
      "{}. To uninstall anyway, use `helm uninstall --no-hooks`. To keep kvsync, `helm rollback` to the "
      "current revision, or Helm will refuse upgrades.\n",
      pods ? Objection(*pods) : "Cannot list the pods: " + pods.error().message());
  return kFailure;
}

}  // namespace kvsync::cli
