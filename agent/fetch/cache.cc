#include "fetch/cache.h"

#include "base/backoff.h"
#include "base/shared.h"
#include "base/text.h"

namespace kvsync::fetch {

Cache::Cache(Loop& loop, identity::Sessions& sessions, azure::VaultClient& client, metrics::Metrics& metrics,
             Options options)
    : loop_(loop),
      sessions_(sessions),
      client_(client),
      options_(options),
      jitter_(Seconds(RandomBetween({}, std::chrono::seconds(1)))),
      forget_(loop, [this] { ForgetUnusedVaults(); }),
      gauges_(metrics.OnScrape([this](const metrics::Report& report) { Report(report); })) {}

std::shared_ptr<Vault> Cache::VaultFor(const api::Source& source) {
  std::shared_ptr<Vault>& vault = vaults_[source.origin];
  if (!vault) {
    vault = std::make_shared<Vault>(
        loop_, client_, source.host,
        Budget::Limits{options_.budget, options_.poll_budget, options_.max_in_flight}, surprises_);
    if (!options_.fixed_sweep) vault->sweep_shift = RandomBetween({}, kSweepPeriod) / std::chrono::seconds(1);
    forget_.Fire(Budget::kWindow);
  }
  return vault;
}

std::shared_ptr<Poller> Cache::PollerFor(const std::shared_ptr<const api::Source>& source) {
  const std::shared_ptr<Vault> vault = VaultFor(*source);
  return Share(vault->pollers, source->proof, [&] {
    return std::make_unique<Poller>(vault, source, sessions_.Open(*source), HealthOf(source));
  });
}

std::shared_ptr<Health> Cache::HealthOf(const std::shared_ptr<const api::Source>& source) {
  return Share(healths_, std::pair(source->origin, source->proof),
               [&] { return std::make_unique<Health>(loop_, source); });
}

void Cache::ForgetUnusedVaults() {
  std::erase_if(vaults_, [](const auto& each) {
    const Vault& vault = *each.second;
    return each.second.use_count() == 1 && vault.budget.AtRest() && (!vault.writes || vault.writes->AtRest());
  });
  if (!vaults_.empty()) forget_.Fire(std::chrono::minutes(1));
}

void Cache::Notice(const api::Source& from, bool from_admin, const std::string& name,
                   const std::string& version) {
  const auto found = vaults_.find(from.origin);
  if (found == vaults_.end()) return;
  const std::shared_ptr<Vault>& vault = found->second;
  const auto own = vault->pollers.find(from.proof);
  if (!from_admin && (own == vault->pollers.end() || !own->second.lock()->has_read())) return;
  for (const auto& [proof, poller] : vault->pollers) poller.lock()->Notice(Lower(name), Lower(version));
}

void Cache::OnGenerated(const api::Source& source, const std::string& name, const std::string& version) {
  for (const auto& [proof, poller] : VaultFor(source)->pollers)
    poller.lock()->OnGenerated(Lower(name), version);
}

void Cache::Report(const metrics::Report& report) const {
  size_t slots = 0;
  size_t queued = 0;
  std::map<std::string, size_t> allowances;  // one host may be reached on several ports
  for (const auto& [origin, vault] : vaults_) {
    allowances[vault->host] += vault->budget.allowance();
    for (const auto& [proof, poller] : vault->pollers) {
      slots += poller.lock()->slots().size();
      queued += poller.lock()->queued();
    }
  }
  for (const auto& [host, allowance] : allowances) {
    report(metrics::Gauge::kVaultBudget, {{"vault", host}}, static_cast<double>(allowance));
  }
  report(metrics::Gauge::kCachedObjects, {}, static_cast<double>(slots));
  report(metrics::Gauge::kQueueDepth, {{"queue", "vault"}}, static_cast<double>(queued));
}

}  // namespace kvsync::fetch
