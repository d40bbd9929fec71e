#include "restart/restarter.h"

#include <map>

#include "restart/digest_key.h"
#include "restart/follower.h"
#include "restart/template_history.h"

namespace kvsync::restart {

class Restarter::Impl {
 public:
  Impl(Loop& loop, kube::Client& client, kube::Tracker& tracker, kube::Events& events,
       metrics::Metrics& metrics, Options options)
      : loop_(loop),
        client_(client),
        tracker_(tracker),
        events_(events),
        metrics_(metrics),
        options_(std::move(options)),
        started_(loop.WallNow()),
        slots_(loop, options_.max_concurrent) {
    gauge_ = metrics.OnScrape([this](const metrics::Report& report) {
      report(metrics::Gauge::kRolloutsInProgress, {}, static_cast<double>(slots_.occupied()));
    });
    for (const kube::Type& type : kWorkloadTypes) {
      watches_.push_back(kube::WatchScope(
          loop, client, options_.scope, [&](const std::string& ns) { return OptionsFor(type, ns); },
          [this] {
            if (++listed_ == kWorkloadTypes.size()) slots_.Open();
          }));
    }
  }

 private:
  struct Entry {
    size_t uid = 0;  // hashed, as most workloads never opt in
    bool listed = true;
    bool seen_without_opt_in = false;
    TemplateHistory history;
    std::unique_ptr<Workload> waiting;  // for the key
    std::unique_ptr<Follower> follower;
  };

  kube::WatchOptions OptionsFor(const kube::Type& type, const std::string& ns) {
    return {.type = type,
            .on_object = [this, &type](const Value& object) { OnObject(type, object); },
            .on_delete = [this, &type](const kube::Name& name) { kinds_[type.kind].erase(name); },
            .on_list_begin = [this, &type, ns] { OnListBegin(type, ns); },
            .on_list_end = [this, &type, ns] { OnListEnd(type, ns); }};
  }

  void OnObject(const kube::Type& type, const Value& object) {
    std::optional<Workload> workload = ReadWorkload(type, object, options_.reloader_annotations);
    if (!options_.scope.Owns(object) || (!workload && !MayUseSecrets(object))) {
      kinds_[type.kind].erase(kube::Name::Of(object));
      return;
    }
    Entry& entry = kinds_[type.kind][kube::Name::Of(object)];
    const size_t uid = std::hash<std::string>()(object["metadata"]["uid"].text());
    if (entry.uid != uid) entry = {.uid = uid};
    entry.listed = true;
    entry.history.Observe(object);
    if (!workload) {
      entry = {.uid = uid, .seen_without_opt_in = true, .history = entry.history};
      return;
    }
    workload->template_set = entry.history.set();
    workload->seen_opting_in = entry.seen_without_opt_in;
    if (services_) return Deliver(entry, std::move(*workload));

    entry.waiting = std::make_unique<Workload>(std::move(*workload));
    if (loading_key_) return;
    loading_key_ =
        LoadDigestKey(loop_, client_, options_.own_namespace, [this](const SecretBytes& key) { OnKey(key); });
  }

  void OnKey(const SecretBytes& key) {
    secrets_.emplace(loop_, client_, tracker_, options_.scope, key, options_.reloader_annotations);
    services_.emplace(Services{loop_, client_, events_, metrics_, *secrets_, slots_, key, started_});
    for (auto& [kind, entries] : kinds_) {
      for (auto& [name, entry] : entries) {
        if (entry.waiting) Deliver(entry, std::move(*std::exchange(entry.waiting, nullptr)));
      }
    }
  }

  void Deliver(Entry& entry, Workload workload) {
    if (!entry.follower) entry.follower = std::make_unique<Follower>(*services_);
    entry.follower->Update(std::move(workload));
  }

  void OnListBegin(const kube::Type& type, const std::string& ns) {
    for (auto& [name, entry] : kinds_[type.kind]) entry.listed &= !kube::Covers(ns, name);
  }

  void OnListEnd(const kube::Type& type, const std::string& ns) {
    std::erase_if(kinds_[type.kind],
                  [&ns](const auto& item) { return !item.second.listed && kube::Covers(ns, item.first); });
  }

  Loop& loop_;
  kube::Client& client_;
  kube::Tracker& tracker_;
  kube::Events& events_;
  metrics::Metrics& metrics_;
  const Options options_;
  const UnixSeconds started_;

  Slots slots_;
  std::optional<SecretStates> secrets_;
  std::optional<Services> services_;
  std::map<std::string_view, std::map<kube::Name, Entry>> kinds_;  // only workloads that may use Secrets
  size_t listed_ = 0;
  Handle loading_key_;
  Handle gauge_;
  std::vector<Handle> watches_;
};

Restarter::Restarter(Loop& loop, kube::Client& client, kube::Tracker& secrets, kube::Events& events,
                     metrics::Metrics& metrics, Options options)
    : impl_(std::make_unique<Impl>(loop, client, secrets, events, metrics, std::move(options))) {}

Restarter::~Restarter() = default;

}  // namespace kvsync::restart
