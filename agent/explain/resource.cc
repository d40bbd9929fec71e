#include "explain/explain.h"

#include "explain/commands.h"
#include "explain/report.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

Result<Diagnosis> ExplainClass(Cluster& cluster, const std::string& subject, const Value& provider_class) {
  const std::vector<Value> events = KVSYNC_UNWRAP(cluster.EventsOf(provider_class));
  const Value* last = nullptr;
  for (const Value& event : events) {
    if (IsVerdict(event)) last = &event;
  }
  if (last == nullptr) {
    return Diagnosis{
        subject, "NoReport",
        "no Event tells of a fault in its secretObjects; for its files, explain a pod that mounts it"};
  }
  return Diagnose(cluster, Report::FromEvent(*last).About(cluster, kube::kProviderClass,
                                                          kube::Name::Of(provider_class), provider_class));
}

}  // namespace

Result<Diagnosis> ExplainResource(Cluster& cluster, const kube::Type& type, const Value& resource) {
  const kube::Name name = kube::Name::Of(resource);
  const std::string subject = fmt::format("{} {}", type.kind, name.ToString());
  if (type.kind == kube::kProviderClass.kind) return ExplainClass(cluster, subject, resource);

  if (api::ConditionOf(resource["status"], "Ready").IsNull() ||
      resource["status"]["observedGeneration"].AsInt() != resource["metadata"]["generation"].AsInt()) {
    return Diagnosis{
        .subject = subject,
        .reason = "Pending",
        .message =
            "no controller has reported on this spec: it is still at work, is not running, or does not "
            "select this resource",
        .broken = Link::kResource,
        .fixes = {FindAgent(""), ReadLog("")}};
  }
  Diagnosis diagnosis = Diagnose(cluster, Report::FromStatus(resource).About(cluster, type, name, resource));

  // A status outlasts the controller that wrote it. Those who may not read Secrets get the status alone.
  const kube::Name secret{name.ns, resource["status"]["secretName"].text()};
  if (diagnosis.broken || secret.ns.empty() || secret.name.empty()) return diagnosis;
  if (const Result<Value> found = cluster.Get(kube::kSecret, secret); found && found->IsNull()) {
    diagnosis.passed.pop_back();
    diagnosis.broken = Link::kSecret;
    diagnosis.reason = "Pending";
    diagnosis.message = fmt::format("Secret {} is gone, and no controller has made it again", secret.name);
    diagnosis.fixes = {FindAgent(""), ReadLog("")};
  }
  return diagnosis;
}

}  // namespace kvsync::explain
