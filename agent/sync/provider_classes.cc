#include "sync/provider_classes.h"

#include <algorithm>

namespace kvsync::sync {

ProviderClasses::ProviderClasses(const DeliveryContext& context, outputs::OtherShards& others,
                                 const plan::Policy& policy, std::vector<std::string> drivers)
    : services_(context.services),
      others_(others),
      drivers_(std::move(drivers)),
      follow_pods_(services_.loop, [this] { FollowPods(); }),
      shared_{context, policy, mounts_, [this] { follow_pods_.Fire(); }},
      namespace_listener_(
          context.namespaces.OnChange([this](const std::string& ns) { OnNamespaceChange(ns); })) {
  probe_ = kube::ProbeKind(services_.loop, services_.client, services_.scope, kube::kProviderClass,
                           [this](int status) {
                             if (status != 404) WatchClasses();
                             return status != 404;
                           });
}

void ProviderClasses::WatchClasses() {
  const auto make = [this](const Value& resource) {
    follow_pods_.Fire();  // it may replace one of the same name
    return std::make_unique<ClassResource>(shared_, resource);
  };
  const auto on_gone = [this](const kube::Name&) { follow_pods_.Fire(); };
  const auto on_object = [this](const Value& resource) {
    const auto served = classes_->items().find(kube::Name::Of(resource));
    if (served != classes_->items().end() && served->second->delivers()) orphans_.Observe(resource);
  };
  classes_.emplace(services_, kube::kProviderClass,
                   ResourceSet<ClassResource>::Hooks{
                       .make = make, .on_gone = on_gone, .others = &others_, .on_object = on_object});
}

void ProviderClasses::FollowPods() {
  if (!classes_) return;
  const auto& classes = classes_->items();
  if (std::ranges::none_of(classes, [](const auto& item) { return item.second->wants_pods(); }))
    return mounts_.reset();
  if (mounts_) return;
  const auto on_synced = [&classes] {
    for (const auto& [name, each] : classes) each->OnPodsChanged(false);
  };
  const auto on_change = [&classes](const kube::Name& name, bool came) {
    if (const auto found = classes.find(name); found != classes.end()) found->second->OnPodsChanged(came);
  };
  mounts_.emplace(services_.loop, services_.client, services_.scope, drivers_,
                  ClassMounts::Hooks{on_synced, on_change});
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
