#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kube/events.h"
#include "restart/context.h"
#include "restart/uses.h"

namespace kvsync::restart {

inline constexpr kube::Type kDeployment{"apps/v1", "Deployment", "deployments"};
inline constexpr kube::Type kStatefulSet{"apps/v1", "StatefulSet", "statefulsets"};
inline constexpr kube::Type kDaemonSet{"apps/v1", "DaemonSet", "daemonsets"};
// Argo's, which a cluster may not have.
inline constexpr kube::Type kRollout{"argoproj.io/v1alpha1", "Rollout", "rollouts"};
// Jobs and CronJobs are absent on purpose: a rotation must never run one.
inline constexpr std::array kWorkloadTypes{kDeployment, kStatefulSet, kDaemonSet};

inline constexpr std::string_view kFieldManager = "kvsync-restart";
// On the workload's own metadata, where a change replaces no pod.
inline constexpr std::string_view kRecordAnnotation = "kvsync.io/secret-digests";
// On the pod template.
inline constexpr std::string_view kRestartAnnotation = "kvsync.io/restarted-at";

// How far a workload's own controller has come with its pod template.
enum class Progress : uint8_t {
  kUnclaimed,  // no controller has ever reported on it, so it has no pods yet
  kRolling,
  kSettled,  // finished, or given up by its controller
  kPassive,  // a new template replaces no pod now: paused, OnDelete or scaled to zero
};

// When a write reached the API server. Times are whole seconds; within one, resource versions tell the order.
struct WriteTime {
  auto operator<=>(const WriteTime&) const = default;

  UnixSeconds time = 0;
  int64_t version = 0;
};

// What restarts need to know of a workload.
struct Workload {
  kube::Subject subject;
  std::string resource_version;
  std::vector<Use> uses;
  std::string record;  // the text of kRecordAnnotation
  Duration pause_period{};
  UnixSeconds created = 0;
  UnixSeconds edited = 0;  // see LastEdit
  Progress progress = Progress::kUnclaimed;
  bool in_place = false;  // a Rollout that is restarted by spec.restartAt, with no new revision
  std::string selector;   // of its pods, as a query spells it
  // These four are as in canary::Workload.
  bool complete = false;
  bool serving = false;
  int risk = 0;
  std::string remedy;

  // The rest comes from a TemplateHistory.
  WriteTime template_set;       // its pods are no older than this, once any rollout has ended
  bool seen_opting_in = false;  // this process has also seen it without its opt-in
};

// When somebody else last wrote the workload, its status and scale aside.
UnixSeconds LastEdit(const Value& object);

// Returns nothing unless the workload opts in, uses a Secret and is not being deleted.
std::optional<Workload> ReadWorkload(const kube::Type& type, const Value& object, bool reloader_annotations);

// Finds when the oldest of a workload's running or pending pods was made. Gives nothing if it has none, or if
// pods may not be listed. Other failures are retried for ever.
Handle FindOldestPod(const Context& context, const Workload& workload,
                     const std::function<void(std::optional<UnixSeconds>)>& done);

}  // namespace kvsync::restart
