#include "restart/restarter.h"

#include "restart/record.h"

namespace kvsync::restart {

Restarter::Restarter(Loop& loop, kube::Client& client, kube::Tracker& secrets, kube::Events& events,
                     metrics::Metrics& metrics, Options options)
    : context_{loop, client, secrets, events, metrics, std::move(options)} {
  gauge_ = metrics.OnScrape([this](const metrics::Report& report) {
    report(metrics::Gauge::kRolloutsInProgress, {}, static_cast<double>(context_.rollouts.occupied()));
  });
  for (const kube::Type& type : kWorkloadTypes) {
    unlisted_.insert(type.kind);
    Watch(type);
  }
  probe_ = kube::ProbeKind(loop, client, context_.options.scope, kRollout, [this](int status) {
    status == 200 ? Watch(kRollout) : OnListed(kRollout);
    return status == 200;
  });
}

void Restarter::Watch(const kube::Type& type) {
  kube::WatchOptions watch{.type = type, .store = &kinds_[type.kind]};
  watch.on_object = [this, &type](const Value& object) { OnObject(type, object); };
  watch.on_delete = [this, &type](const kube::Name& name) { kinds_[type.kind].erase(name); };
  watch.on_list_end = [this, &type] { OnListed(type); };
  watches_.push_back(
      kube::WatchInScope(context_.loop, context_.client, context_.options.scope, std::move(watch)));
}

void Restarter::OnListed(const kube::Type& type) {
  if (unlisted_.erase(type.kind) == 0) return;
  if (unlisted_.empty()) context_.rollouts.Open();
  AnnounceWorkloads();
}

void Restarter::OnObject(const kube::Type& type, const Value& object) {
  const Options& options = context_.options;
  std::optional<Workload> workload = ReadWorkload(type, object, options.reloader_annotations);
  if (!options.scope.Owns(object) || (!workload && !MayUseSecrets(object))) {
    kinds_[type.kind].erase(kube::Name::Of(object));
    return;
  }
  Entry& entry = kinds_[type.kind][kube::Name::Of(object)];
  const size_t uid = std::hash<std::string>()(object["metadata"]["uid"].text());
  if (entry.uid != uid) entry = {.uid = uid};
  entry.history.Observe(object);
  if (!workload) {
    entry = {.uid = uid, .seen_without_opt_in = true, .history = entry.history};
    return;
  }
  workload->template_set = entry.history.set();
  workload->seen_opting_in = entry.seen_without_opt_in;
  if (!context_.key.empty()) return Deliver(entry, std::move(*workload));

  entry.waiting = std::make_unique<Workload>(std::move(*workload));
  if (!loading_key_) loading_key_ = LoadDigestKey(context_, [this](const SecretBytes& key) { OnKey(key); });
}

void Restarter::OnKey(const SecretBytes& key) {
  context_.key = key;
  for (auto& [kind, entries] : kinds_) {
    for (auto& [name, entry] : entries) {
      if (entry.waiting) Deliver(entry, std::move(*std::exchange(entry.waiting, nullptr)));
    }
  }
  AnnounceWorkloads();
}

void Restarter::AnnounceWorkloads() const {
  canary::Registry* canaries = context_.options.canaries;
  const bool all_known = unlisted_.empty() && (!loading_key_ || !context_.key.empty());
  if (canaries != nullptr && all_known) canaries->MarkWorkloadsKnown();
}

void Restarter::Deliver(Entry& entry, Workload workload) {
  if (!entry.reconciler) entry.reconciler = std::make_unique<Reconciler>(context_, secrets_);
  entry.reconciler->Update(std::move(workload));
}

}  // namespace kvsync::restart
