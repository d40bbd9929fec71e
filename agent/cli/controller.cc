#include "sync/controller.h"

#include <malloc.h>

#include "base/digest.h"
#include "base/text.h"
#include "cli/runtime.h"
#include "inputs/volume/volume.h"
#include "kube/connect.h"
#include "kube/election.h"
#include "kube/holder_identity.h"
#include "restart/restarter.h"
#include "usage/outdated_workloads.h"

namespace kvsync::cli {
namespace {

std::vector<std::string> ClassDrivers(const config::Settings& settings) {
  if (!settings.sync_provider_classes) return {};
  std::vector<std::string> drivers{std::string(inputs::kOwnDriver)};
  if (settings.secrets_store_driver) drivers.emplace_back(inputs::kSecretsStoreDriver);
  return drivers;
}

// Outside a cluster, with no namespace named anywhere, our own objects go where the manual installs the
// chart. There they meet that release's Lease, and are out of reach of the many who may write to `default`.
std::string OrUsual(const std::string& ns) { return ns.empty() ? "kvsync" : ns; }

// Controllers compete if their scopes are the same.
std::string LeaseName(const config::Settings& settings) {
  if (!settings.lease_name.empty()) return settings.lease_name;
  if (settings.namespaces.empty() && settings.shard.requirements.empty()) return "kvsync";
  Digest scope;
  scope.Add(Join(settings.namespaces, ","));
  for (const api::LabelSelector::Requirement& each : settings.shard.requirements) {
    scope.Add(each.key).Add(each.negated ? "not" : "").Add(std::to_string(each.values.size()));
    scope.Add(Join(each.values, ","));
  }
  return "kvsync-" + scope.Sha256().substr(0, 10);
}

usage::OutdatedWorkloads::Rotations RotationsOf(const sync::Controller& controller) {
  const auto stamps = [&controller] {
    std::map<std::string, size_t> found;
    controller.VisitRotated(
        [&found](const std::string& ns, const auto&, const auto&, const sync::Status& status) {
          found[ns] += std::hash<std::string>()(status.revision) + status.history.newest().time;
        });
    return found;
  };
  const auto sources = [&controller](const std::string& wanted) {
    std::vector<usage::Source> found;
    controller.VisitRotated([&](const std::string& ns, const kube::Subject& subject, const auto& spec,
                                const sync::Status& status) {
      if (ns == wanted)
        found.push_back(usage::Source::OfStatus(subject.type.kind, subject.name, spec, status.ToValue()));
    });
    return found;
  };
  return {stamps, sources};
}

// All that a leader has and a standby has not. Each part is built after those that it uses, and so goes
// before them.
class Term {
 public:
  Term(Runtime& runtime, kube::Client& client, const plan::Policy& policy, std::function<bool()> leading)
      : settings_(runtime.settings),
        scope_{settings_.namespaces, settings_.shard, settings_.relist_interval,
               [&runtime](const std::string& ns) { runtime.metrics.CountRefusedList(ns); }},
        vaults_(runtime, sync::AccountTokensFrom(client)),
        writer_(vaults_.cache, {settings_.vault_write_budget, std::move(leading)}),
        events_(*runtime.engine, client),
        secrets_(*runtime.engine, client, kube::kSecret, scope_),
        // Writers never fill the client's window, so reads of credentials and tokens find room.
        writes_(*runtime.engine, settings_.kubernetes_max_in_flight - settings_.kubernetes_max_in_flight / 4),
        services_{*runtime.engine, client, events_, runtime.metrics, secrets_, writes_, scope_},
        controller_(services_, vaults_.sessions, writer_, policy, ClassDrivers(settings_),
                    settings_.restart_enabled ? &canaries_ : nullptr),
        outdated_(*runtime.engine, client, runtime.metrics, RotationsOf(controller_)) {
    if (settings_.external_secrets) controller_.ServeExternalSecrets(settings_.external_controller_class);
    if (!settings_.restart_enabled) return;
    restarter_.emplace(*runtime.engine, client, secrets_, events_, runtime.metrics,
                       restart::Options{OrUsual(policy.own_namespace), settings_.restart_max_concurrent,
                                        settings_.reloader_annotations, scope_, &canaries_});
  }

  bool ready() const { return controller_.ready(); }

 private:
  const config::Settings& settings_;
  const kube::ControllerScope scope_;
  Vaults vaults_;
  write::Writer writer_;
  kube::Events events_;
  kube::Tracker secrets_;
  outputs::WriteWindow writes_;
  const outputs::Services services_;
  canary::Registry canaries_;
  sync::Controller controller_;
  usage::OutdatedWorkloads outdated_;
  std::optional<restart::Restarter> restarter_;
};

Result<> Serve(const ServerFlags& flags) {
  const auto created = KVSYNC_UNWRAP(Runtime::Create(flags));
  Runtime& runtime = *created;
  const config::Settings& settings = runtime.settings;
  Engine& engine = *runtime.engine;

  const kube::Connection cluster =
      KVSYNC_UNWRAP(kube::Connect(engine, settings.kubernetes_max_in_flight, runtime.cluster_sources));
  kube::ApiClient& client = *cluster.client;
  const plan::Policy policy = runtime.PolicyIn(cluster.ns);

  const kube::HolderIdentity identity(kube::HostName());
  std::function<bool()> leading;
  std::optional<Term> term;
  kube::Election election(
      engine, client,
      {.lease = {cluster.in_pod ? cluster.ns : OrUsual(policy.own_namespace), LeaseName(settings)},
       .identity = identity.name(),
       .duration = settings.lease_duration,
       // A pod is likely to have replicas; somebody's kubeconfig may just lack the right.
       .may_lead_alone = !cluster.in_pod,
       .has_ended = [&](const std::string& holder) { return identity.HasEnded(holder); },
       .on_begin = [&] { term.emplace(runtime, client, policy, leading); },
       .on_end =
           [&] {
             term.reset();
             malloc_trim(0);  // a standby needs none of it
           },
       .on_silence = [&] { client.Reconnect(); },
       .may_create_namespace = policy.own_namespace.empty()});
  leading = [&] { return election.leading(); };
  client.GuardWrites(leading);
  const Handle gauge = runtime.metrics.OnScrape([&](const metrics::Report& report) {
    report(metrics::Gauge::kLeader, {}, election.leading() ? 1 : 0);
  });

  return runtime.Serve([&] { return term ? term->ready() && client.in_touch() : election.standing_by(); },
                       [&](Task done) { election.Resign(std::move(done)); });
}

}  // namespace

int RunController(const ServerFlags& flags) { return ExitCode(Serve(flags)); }

}  // namespace kvsync::cli
