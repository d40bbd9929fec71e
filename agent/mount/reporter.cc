#include "mount/reporter.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace kvsync::mount {
namespace {

// The kubelet tries a mount again and again. The same failure is published only often enough not to expire.
constexpr Duration kRepeatFailure = std::chrono::minutes(20);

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
  if (std::erase_if(failed_, [&](const Failed& failed) { return failed.target == request.target.path; }) > 0)
    Publish(request, false, "Mounted",
            fmt::format("volume {} is mounted; the earlier failures no longer apply", VolumeName(request)));
  if (!outage) return;
  if (outage->reason != Reason::kVaultUnreachable) return RotationFailed(request, *outage);
  Publish(request, true, "ServedFromCache",
          fmt::format("volume {} was filled from the node's cache, and may be out of date: {}",
                      VolumeName(request), outage->message()),
          kube::FailureAnnotations(*outage));
}

void Reporter::NotMounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request,
                          Duration took, const std::optional<Error>& error) {
  services_.metrics.ObserveMount(backend.name, error ? ReasonName(error->reason) : "cancelled", took);
  if (error) LogFailure("cannot mount", request, *error);
  const TimePoint now = services_.loop.Now();
  const auto last = std::ranges::find(failed_, request.target.path, &Failed::target);
  const bool repeats =
      last != failed_.end() && last->error == error && now - last->published < kRepeatFailure;
  const Failed failed{request.target.path, error, repeats ? last->published : now};
  if (last != failed_.end()) failed_.erase(last);
  if (failed_.size() == kMaxFailed) failed_.pop_front();
  failed_.push_back(failed);
  if (error && !repeats)
    Publish(request, true, "NotMounted", error->message(), kube::FailureAnnotations(*error));
}

void Reporter::Tell(const outputs::VolumeRequest& request, const std::vector<gate::Notice>& notices) {
  for (const gate::Notice& notice : notices) {
    gate::LogNotice(notice, request.target.path);
    Publish(request, notice.warning, notice.reason,
            fmt::format("volume {}: {}", VolumeName(request), notice.message));
  }
}

void Reporter::RotationFailed(const outputs::VolumeRequest& request, const Error& error) {
  LogFailure("cannot rotate", request, error);
  Publish(request, true, ReasonName(error.reason),
          fmt::format("volume {} keeps its last good files: {}", VolumeName(request), error.message()),
          kube::FailureAnnotations(error));
}

void Reporter::RotationRecovered(const outputs::VolumeRequest& request) {
  Log(LogLevel::kInfo, "up to date again", {{"target", request.target.path}});
  Publish(request, false, "Synced", fmt::format("volume {} is up to date again", VolumeName(request)));
}

void Reporter::Publish(const outputs::VolumeRequest& request, bool warning, std::string_view reason,
                       std::string_view message, StringMap annotations) const {
  if (services_.events == nullptr || request.pod.ns.empty()) return;
  annotations[kube::kVolumeAnnotation] = VolumeName(request);
  services_.events->Publish(SubjectOf(request.pod), warning, reason, message, std::move(annotations));
}

}  // namespace kvsync::mount
