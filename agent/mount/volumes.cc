#include "mount/volumes.h"

#include <algorithm>

namespace kvsync::mount {
namespace {

Handle HandleOf(const std::weak_ptr<Volume>& volume, uint64_t ticket) {
  return Handle([volume, ticket] {
    if (const auto alive = volume.lock()) alive->Cancel(ticket);
  });
}

}  // namespace

Volumes::Volumes(const Services& services)
    : services_(services),
      retained_(services.loop, services.cache.options().max_stale),
      reporter_(services),
      gauges_(services.metrics.OnScrape([this](const metrics::Report& report) { ReportGauges(report); })) {}

Handle Volumes::Publish(const outputs::MountBackend& backend, outputs::VolumeRequest request,
                        Callback<> done) {
  const std::shared_ptr<Volume>& volume = VolumeAt(backend, request.target.path);
  return HandleOf(volume, volume->Publish(std::move(request), std::move(done)));
}

Handle Volumes::Unpublish(const outputs::MountBackend& backend, const std::string& path, Callback<> done) {
  const std::shared_ptr<Volume>& volume = VolumeAt(backend, path);
  return HandleOf(volume, volume->Unpublish(std::move(done)));
}

const std::shared_ptr<Volume>& Volumes::VolumeAt(const outputs::MountBackend& backend,
                                                 const std::string& path) {
  const auto [entry, added] = volumes_.try_emplace({&backend, path});
  if (added) {
    entry->second = std::make_shared<Volume>(Volume::Shared{services_, retained_, reporter_, quota_}, backend,
                                             path, [this, entry = entry] { volumes_.erase(entry); });
  }
  return entry->second;
}

void Volumes::ReportGauges(const metrics::Report& report) const {
  const auto rotating =
      std::ranges::count_if(volumes_, [](const auto& each) { return each.second->rotating(); });
  report(metrics::Gauge::kVolumes, {}, static_cast<double>(rotating));
}

}  // namespace kvsync::mount
