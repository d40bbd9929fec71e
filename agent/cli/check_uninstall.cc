#include "cli/commands.h"

#include <algorithm>

#include "base/text.h"
#include "kube/connect.h"
#include "kube/list.h"

namespace kvsync::cli {
namespace {

constexpr size_t kMaxNamed = 20;

bool Mounts(const Value& pod, const std::vector<std::string>& drivers) {
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    for (const char* kind : {"csi", "flexVolume"}) {
      if (std::ranges::count(drivers, volume[kind]["driver"].text()) > 0) return true;
    }
  }
  return false;
}

Result<std::vector<std::string>> PodsThatMount(const UninstallFlags& flags) {
  const std::unique_ptr<Engine> engine = Engine::Create();
  const kube::Connection cluster = KVSYNC_UNWRAP(kube::ConnectAttended(*engine, flags.cluster));
  std::vector<std::string> pods;
  // Pods that have no node yet, or have ended, hold no mount.
  const kube::Request request = kube::FirstPage(
      kube::kPod, "", {{"fieldSelector", "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}});
  const auto on_pod = [&](const Value& pod) {
    if (Mounts(pod, flags.drivers)) pods.push_back(kube::Name::Of(pod).ToString());
  };
  const Result<kube::Reply> reply = kube::Await(
      *engine, [&](const auto& done) { return kube::List(*cluster.client, request, on_pod, done); });
  if (!kube::IsOk(reply)) return Fail(Reason::kTargetRejected, Next::kRetry, "{}", kube::Describe(reply));
  return pods;
}

std::string Objection(std::span<const std::string> pods) {
  const size_t named = std::min(pods.size(), kMaxNamed);
  return fmt::format("Remove these pods first, as their volumes depend on kvsync's node agent: {}{}",
                     Join(pods.first(named), ", "),
                     named < pods.size() ? fmt::format(" and {} more", pods.size() - named) : "");
}

}  // namespace

int RunCheckUninstall(const UninstallFlags& flags) {
  const Result<std::vector<std::string>> pods = PodsThatMount(flags);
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
