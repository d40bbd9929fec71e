#include "mount/memory_quota.h"

#include <algorithm>

namespace kvsync::mount {

constexpr size_t kPageBytes = 4096;

Result<> MemoryQuota::Share::Claim(const std::string& ns, const api::Files& files) {
  size_t bytes = 0;
  for (const auto& [path, file] : files) {
    bytes += std::max<size_t>(1, (file.content.size() + kPageBytes - 1) / kPageBytes) * kPageBytes;
  }
  const auto used = quota_.by_namespace_.find(ns);
  const size_t neighbours = used == quota_.by_namespace_.end() ? 0 : used->second - (ns == ns_ ? bytes_ : 0);
  if (neighbours + bytes > kNamespaceBytes) {
    return Fail(
        Reason::kTargetRejected, Next::kWait,
        "the volumes of namespace {} would take more than {} MiB on this node; mount fewer or smaller "
        "files, or spread the pods",
        ns, kNamespaceBytes >> 20);
  }
  if (quota_.total_ - bytes_ + bytes > kNodeBytes) {
    return Fail(Reason::kTargetRejected, Next::kWait,
                "this node's volumes would take more than {} MiB; run the pod on another node",
                kNodeBytes >> 20);
  }
  Release();
  ns_ = ns;
  bytes_ = bytes;
  quota_.total_ += bytes;
  if (bytes > 0) quota_.by_namespace_[ns] += bytes;
  return {};
}

void MemoryQuota::Share::Release() {
  if (bytes_ == 0) return;
  quota_.total_ -= bytes_;
  size_t& used = quota_.by_namespace_[ns_];
  used -= std::exchange(bytes_, 0);
  if (used == 0) quota_.by_namespace_.erase(ns_);
}

}  // namespace kvsync::mount
