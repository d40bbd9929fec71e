#include <filesystem>
#include <set>

#include "cli/program.h"
#include "cli/runtime.h"
#include "inputs/volume/volume.h"
#include "kube/connect.h"
#include "mount/cluster_objects.h"
#include "mount/pod_resolver.h"
#include "mount/taint.h"
#include "mount/volumes.h"
#include "outputs/backends.h"

namespace kvsync::cli {
namespace {

// The kubelet resolves paths from its own directory, and spells them with no final slash.
std::string Absolute(const std::string& path) {
  std::error_code error;
  return (std::filesystem::absolute(path, error) / "x").lexically_normal().parent_path();
}

// Each part is built after those that it uses, and so goes before them.
Result<> Serve(const NodeFlags& flags) {
  // These outlive the engine, whose workers may be in the middle of a call to one when it stops.
  std::vector<std::unique_ptr<outputs::MountBackend>> backends;
  const auto created = KVSYNC_UNWRAP(Runtime::Create(flags.server));
  Runtime& runtime = *created;
  const config::Settings& settings = runtime.settings;
  Loop& loop = *runtime.engine;
  const kube::Connection cluster =
      KVSYNC_UNWRAP(kube::Connect(loop, settings.kubernetes_max_in_flight, runtime.cluster_sources));
  kube::Client& client = *cluster.client;
  const plan::Policy policy = runtime.PolicyIn(cluster.ns);

  mount::AccountTokens tokens(loop);
  Vaults vaults(runtime, tokens.AsSource(), settings.node_poll_budget);
  mount::ClusterObjects objects(loop, client);
  kube::Events events(loop, client);
  const mount::PodSigning signing{vaults.context, runtime.metrics, tokens, policy, settings.pod_identity};
  const mount::Services services{loop, runtime.metrics, vaults.cache, mount::PodResolvers(objects, signing),
                                 &events};
  mount::Volumes volumes(services);

  outputs::NodeOptions options{.version = Version(),
                               .node_name = flags.node_name,
                               .kubelet_dir = Absolute(flags.kubelet_dir),
                               .csi_socket = flags.csi_socket.empty() ? "" : Absolute(flags.csi_socket),
                               .csi_drivers = {inputs::kOwnDriver},
                               .launcher_program = ProgramBeside("kvsync-exec"),
                               .flex_plugin_dir = settings.flex_plugin_dir,
                               .flex_program = ProgramBeside("kvsync-flex"),
                               .replace_flex_driver = flags.replace_flex_driver};
  if (settings.secrets_store_driver) options.csi_drivers.push_back(inputs::kSecretsStoreDriver);
  Handle lifting_taint;
  std::set<std::string> unready;
  const auto set_ready = [&](std::string_view part, bool ready) {
    if (!ready) unready.emplace(part);
    if (ready && unready.erase(std::string(part)) > 0 && unready.empty())
      lifting_taint = mount::LiftStartupTaint(loop, client, events, flags.node_name);
  };
  const outputs::NodeAgent agent{options, loop, volumes, events, set_ready};
  std::vector<Handle> servers;
  servers.reserve(outputs::kBackends.size());
  for (const outputs::BackendRow& row : outputs::kBackends) {
    servers.push_back(KVSYNC_UNWRAP(backends.emplace_back(row.Make(options))->Serve(agent)));
  }
  return runtime.Serve([&unready] { return unready.empty(); });
}

}  // namespace

int RunNode(const NodeFlags& flags) { return ExitCode(Serve(flags)); }

}  // namespace kvsync::cli
