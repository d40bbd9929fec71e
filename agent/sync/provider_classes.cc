#include "sync/provider_classes.h"

#include <algorithm>

#include "base/backoff.h"

namespace kvsync::sync {

using namespace std::chrono_literals;

ProviderClasses::ProviderClasses(const DeliveryContext& context, outputs::OtherShards& others,
                                 const plan::Policy& policy, std::vector<std::string> drivers)
    : services_(context.services),
      others_(others),
      drivers_(std::move(drivers)),
      follow_pods_(services_.loop, [this] { FollowPods(); }),
      shared_{context, policy, mounts_, [this] { follow_pods_.Fire(); }},
      namespace_listener_(
          context.namespaces.OnChange([this](const std::string& ns) { OnNamespaceChange(ns); })) {
  AwaitDefinition();
}

// A watch would complain of a missing kind, which here is no fault.
void ProviderClasses::AwaitDefinition() {
  const std::string ns = services_.scope.limited() ? services_.scope.namespaces.front() : "";
  kube::Request request = kube::Request::Get(kube::PathOf(kube::kProviderClass, {.ns = ns}));
  request.query = {{"limit", "1"}};
  probe_ = services_.client.Call(std::move(request), [this](const Result<kube::Reply>& reply) {
    if (!reply || reply->status == 404) {
      probes_ = std::min(probes_ + 1, 64);
      probe_ = services_.loop.After(Backoff(probes_, 1s, 30s), [this] { AwaitDefinition(); });
      return;
    }
    classes_.emplace(
        services_, kube::kProviderClass,
        ResourceSet<ClassResource>::Hooks{.make =
                                              [this](const Value& resource) {
                                                follow_pods_.Fire();  // it may replace one of the same name
                                                return std::make_unique<ClassResource>(shared_, resource);
                                              },
                                          .on_gone = [this](const kube::Name&) { follow_pods_.Fire(); },
                                          .others = &others_});
  });
}

void ProviderClasses::FollowPods() {
  if (!classes_) return;
  const auto& classes = classes_->items();
  if (std::ranges::none_of(classes, [](const auto& item) { return item.second->wants_pods(); }))
    return mounts_.reset();
  if (mounts_) return;
  mounts_.emplace(services_.loop, services_.client, services_.scope, drivers_,
                  ClassMounts::Hooks{.on_synced =
                                         [&classes] {
                                           for (const auto& [name, each] : classes)
                                             each->OnPodsChanged(false);
                                         },
                                     .on_change =
                                         [&classes](const kube::Name& name, bool came) {
                                           if (const auto found = classes.find(name); found != classes.end())
                                             found->second->OnPodsChanged(came);
                                         }});
}

void ProviderClasses::OnNamespaceChange(const std::string& ns) {
  if (!classes_) return;
  const auto& classes = classes_->items();
  for (auto it = classes.lower_bound({ns, ""}); it != classes.end() && it->first.ns == ns; ++it) {
    it->second->OnNamespaceChange();
  }
}

void ProviderClasses::ReportGauges(const metrics::Report& report) const {
  if (!classes_) return;
  for (const auto& [name, each] : classes_->items()) each->ReportGauges(report);
}

}  // namespace kvsync::sync
