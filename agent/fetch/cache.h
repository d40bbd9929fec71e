#pragma once

#include <map>
#include <memory>
#include <string>

#include "fetch/poller.h"

namespace kvsync::fetch {

struct Options {
  size_t max_in_flight = 20;  // for each vault and identity
  // How old a value may be and still be delivered while its vault is unreachable.
  Duration max_stale = std::chrono::hours(1);
  // Requests in any ten seconds, for each vault, and how many of them may go to polling.
  size_t budget = 3000;
  size_t poll_budget = SIZE_MAX;
  // Whether every process reads an object at the same second of the hour. Then restarts do not put that read
  // off, but many nodes would send theirs together.
  bool fixed_sweep = false;
};

// Owns all polling. Values are keyed by proof of identity, vault, type, name and version, so nobody gets a
// value that their own credential did not read. It must outlive its Subscriptions.
class Cache {
 public:
  Cache(Loop& loop, identity::Sessions& sessions, azure::VaultClient& client, metrics::Metrics& metrics,
        Options options);

  std::shared_ptr<Poller> PollerFor(const std::shared_ptr<const api::Source>& source);
  // For those who send requests of their own, under the same budget.
  std::shared_ptr<Vault> VaultFor(const api::Source& source);
  // Says that this process has seen the secret at this version. All who have another, or none, read it again.
  void OnGenerated(const api::Source& source, const std::string& name, const std::string& version);
  // Tells whether that identity can read that vault. Holding the result causes no read.
  std::shared_ptr<Health> HealthOf(const std::shared_ptr<const api::Source>& source);

  // A hint that the vault has a new version of whatever has this name. All who hold another version read
  // again, at most once a second. A tenant's hint counts only if its own identity has read from the vault.
  void Notice(const api::Source& from, bool from_admin, const std::string& name, const std::string& version);

  // A listener must only schedule work.
  Surprises& surprises() { return surprises_; }

  identity::Sessions& sessions() const { return sessions_; }
  Loop& loop() const { return loop_; }
  const Options& options() const { return options_; }
  // A random share, from 0 to 1, of the time over which nodes spread their reads after a rotation.
  double jitter() const { return jitter_; }

 private:
  void ForgetUnusedVaults();
  void Report(const metrics::Report& report) const;

  Loop& loop_;
  identity::Sessions& sessions_;
  azure::VaultClient& client_;
  const Options options_;
  const double jitter_;
  Surprises surprises_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Health>> healths_;  // by origin and proof
  // A vault outlasts its readers, or those that read once would each get a new budget.
  std::map<std::string, std::shared_ptr<Vault>> vaults_;

  Trigger forget_;
  Handle gauges_;
};

}  // namespace kvsync::fetch
