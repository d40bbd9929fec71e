#include "http/resumption_cache.h"

#include <algorithm>

namespace kvsync::http {
namespace {

// Each holds its server's certificates, decoded.
constexpr size_t kMaxResumableServers = 16;

std::shared_ptr<SSL_SESSION> CopyOf(const SSL_SESSION& session) {
  return {SSL_SESSION_dup(&session), SSL_SESSION_free};
}

}  // namespace

void ResumptionCache::Store(const std::string& key, const SSL_SESSION& session, Time expires) {
  std::shared_ptr<SSL_SESSION> copy = CopyOf(session);
  if (!copy) return;
  const std::lock_guard lock(mutex_);
  entries_[key] = {std::move(copy), expires};
  if (entries_.size() > kMaxResumableServers)
    entries_.erase(
        std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.expires; }));
}

std::shared_ptr<SSL_SESSION> ResumptionCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_,
                [now = Time::clock::now()](const auto& entry) { return entry.second.expires <= now; });
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : CopyOf(*found->second.session);
}

void ResumptionCache::Forget(const std::string& key) {
  const std::lock_guard lock(mutex_);
  entries_.erase(key);
}

}  // namespace kvsync::http
