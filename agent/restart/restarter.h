#pragma once

#include <set>

#include "restart/reconciler.h"
#include "restart/template_history.h"

namespace kvsync::restart {

// Rolls the Deployments, StatefulSets, DaemonSets and Argo Rollouts that opt in when a Secret or a ConfigMap
// that they use changes. All that it knows is stored on the workloads, so it may stop and start at any
// moment.
class Restarter {
 public:
  Restarter(Loop& loop, kube::Client& client, kube::Tracker& secrets, kube::Events& events,
            metrics::Metrics& metrics, Options options);

 private:
  // A workload that may use Secrets.
  struct Entry {
    size_t uid = 0;  // hashed, as most workloads never opt in
    bool listed = true;
    bool seen_without_opt_in = false;
    TemplateHistory history;
    std::unique_ptr<Workload> waiting;  // for the key
    std::unique_ptr<Reconciler> reconciler;
  };

  void Watch(const kube::Type& type);
  void OnListed(const kube::Type& type);
  void OnObject(const kube::Type& type, const Value& object);
  void OnKey(const SecretBytes& key);
  void AnnounceWorkloads() const;
  void Deliver(Entry& entry, Workload workload);

  Context context_;
  SecretStates secrets_{context_};
  std::map<std::string_view, kube::MapStore<Entry>> kinds_;
  std::set<std::string_view> unlisted_{kRollout.kind};
  Handle loading_key_;
  Handle gauge_;
  Handle probe_;
  std::vector<Handle> watches_;
};

}  // namespace kvsync::restart
