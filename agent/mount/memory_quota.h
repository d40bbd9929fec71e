#pragma once

#include <map>
#include <string>

#include "api/files.h"
#include "base/result.h"

namespace kvsync::mount {

// Mounted files count towards the agent's own memory, up to three times over during a rotation. This keeps
// one namespace from taking it all.
class MemoryQuota {
 public:
  static constexpr size_t kNodeBytes = size_t{128} << 20;
  // Enough for the 110 pods of a full node, with 100 small files each.
  static constexpr size_t kNamespaceBytes = size_t{48} << 20;

  // One volume's part. The quota must outlive it.
  class Share {
   public:
    explicit Share(MemoryQuota& quota) : quota_(quota) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Release(); }

    // Becomes what these files take, in whole pages, or stays as it is if there is no room.
    Result<> Claim(const std::string& ns, const api::Files& files);
    void Release();

   private:
    MemoryQuota& quota_;
    std::string ns_;
    size_t bytes_ = 0;
  };

 private:
  size_t total_ = 0;
  std::map<std::string, size_t> by_namespace_;
};

}  // namespace kvsync::mount
