#include "mount/reporter.h"

#include "base/log.h"
#include "base/text.h"

namespace kvsync::mount {
namespace {

kube::Subject SubjectOf(const outputs::Pod& pod) { return {kube::kPod, {pod.ns, pod.name}, pod.uid}; }

// The kubelet's targets end in the volume's name, and for CSI in "mount" after it.
std::string VolumeName(const outputs::VolumeRequest& request) {
  std::vector<std::string_view> parts = Split(request.target.path, '/');
  if (request.format == outputs::VolumeRequest::Format::kCsi && parts.size() > 1) parts.pop_back();
  return parts.empty() ? "" : std::string(parts.back());
}

void LogFailure(std::string_view message, const outputs::VolumeRequest& request, const Error& error) {
  Log(LogLevel::kWarning, message,
      {{"target", request.target.path},
       {"pod", SubjectOf(request.pod).name.ToString()},
       {"reason", ReasonName(error.reason)},
       {"cause", error.message()}});
}

}  // namespace

void Reporter::Mounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request,
                       Duration took, const std::optional<Error>& outage) {
  services_.metrics.ObserveMount(backend.name, "success", took);
  Log(LogLevel::kInfo, "mounted",
      {{"target", request.target.path}, {"pod", SubjectOf(request.pod).name.ToString()}});
  const bool failed_before = std::erase(failed_, request.target.path) > 0;
  if (failed_before && services_.events != nullptr) {
    services_.events->Normal(
        SubjectOf(request.pod), "Mounted",
        fmt::format("volume {} is mounted; the earlier failures no longer apply", VolumeName(request)));
  }
  if (outage && outage->reason != Reason::kVaultUnreachable) {
    RotationFailed(request, *outage);
  } else if (outage && services_.events != nullptr) {
    services_.events->Warning(
        SubjectOf(request.pod), "ServedFromCache",
        fmt::format("volume {} was filled from the node's cache, and may be out of date: {}",
                    VolumeName(request), outage->message()));
  }
}

void Reporter::NotMounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request,
                          Duration took, const std::optional<Error>& error) {
  services_.metrics.ObserveMount(backend.name, error ? ReasonName(error->reason) : "cancelled", took);
  if (error) LogFailure("cannot mount", request, *error);
  std::erase(failed_, request.target.path);
  if (failed_.size() == kMaxFailed) failed_.pop_front();
  failed_.push_back(request.target.path);
}

void Reporter::Tell(const outputs::VolumeRequest& request, const std::vector<gate::Notice>& notices) {
  for (const gate::Notice& notice : notices) {
    gate::LogNotice(notice, request.target.path);
    if (services_.events == nullptr) continue;
    services_.events->Once(SubjectOf(request.pod), notice.warning, notice.reason,
                           fmt::format("volume {}: {}", VolumeName(request), notice.message));
  }
}

void Reporter::RotationFailed(const outputs::VolumeRequest& request, const Error& error) {
  LogFailure("cannot rotate", request, error);
  if (services_.events == nullptr) return;
  services_.events->Warning(
      SubjectOf(request.pod), ReasonName(error.reason),
      fmt::format("volume {} keeps its last good files: {}", VolumeName(request), error.message()));
}

void Reporter::RotationRecovered(const outputs::VolumeRequest& request) {
  Log(LogLevel::kInfo, "up to date again", {{"target", request.target.path}});
  if (services_.events == nullptr) return;
  services_.events->Normal(SubjectOf(request.pod), "Synced",
                           fmt::format("volume {} is up to date again", VolumeName(request)));
}

}  // namespace kvsync::mount
