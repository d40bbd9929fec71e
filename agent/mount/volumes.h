#pragma once

#include <map>
#include <memory>
#include <string>

#include "mount/volume.h"
#include "outputs/publisher.h"

namespace kvsync::mount {

// The Publisher. It remembers a target only while there is work on it or it holds files.
class Volumes final : public outputs::Publisher {
 public:
  explicit Volumes(const Services& services);

  Handle Publish(const outputs::MountBackend& backend, outputs::VolumeRequest request,
                 Callback<> done) override;
  Handle Unpublish(const outputs::MountBackend& backend, const std::string& path, Callback<> done) override;

  size_t size() const { return volumes_.size(); }

 private:
  using Key = std::pair<const outputs::MountBackend*, std::string>;

  const std::shared_ptr<Volume>& VolumeAt(const outputs::MountBackend& backend, const std::string& path);
  void ReportGauges(const metrics::Report& report) const;

  const Services& services_;
  RetainedContent retained_;
  Reporter reporter_;
  MemoryQuota quota_;
  std::map<Key, std::shared_ptr<Volume>> volumes_;
  Handle gauges_;
};

}  // namespace kvsync::mount
