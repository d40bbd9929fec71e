#include <filesystem>
#include <set>

#include "cli/program.h"
#include "cli/runtime.h"
#include "compat/volume.h"
#include "mount/cluster_objects.h"
#include "mount/csi/backend.h"
#include "mount/csi/server.h"
#include "mount/flex/backend.h"
#include "mount/flex/installer.h"
#include "mount/flex/server.h"
#include "mount/pod_signer.h"
#include "mount/taint.h"
#include "mount/volumes.h"

namespace kvsync::cli {
namespace {

// The kubelet resolves paths from its own directory, and spells them with no final slash.
std::string Absolute(const std::string& path) {
  std::error_code error;
  return (std::filesystem::absolute(path, error) / "x").lexically_normal().parent_path();
}

// Serves FlexVolume until the Handle is dropped. Some hosts have no writable plugin directory, or another
// driver in it, which is no reason to leave them without CSI.
Handle ServeFlex(Loop& loop, mount::Publisher& publisher, const mount::MountBackend& backend,
                 kube::Events& events, const NodeFlags& flags, const std::string& plugin_dir) {
  if (plugin_dir.empty()) return {};
  const auto other = flags.replace_flex_driver ? mount::OtherDriver::kReplace : mount::OtherDriver::kKeep;
  auto started = mount::InstallFlexDriver(ProgramBeside("kvsync-flex"), plugin_dir, other).and_then([&] {
    return mount::FlexServer::Start(loop, publisher, backend, plugin_dir);
  });
  std::shared_ptr<mount::FlexServer> server;
  if (started) {
    server = std::move(*started);
  } else if (started.error().reason == Reason::kTargetConflict) {
    constexpr std::string_view kKept =
        "another program is this node's FlexVolume driver azure/kv, and is left alone. To have kvsync serve "
        "those volumes, set the chart value flexVolume.replaceExisting";
    Log(LogLevel::kWarning, kKept, {{"directory", plugin_dir}});
    events.Normal(mount::NodeSubject(flags.node_name), "FlexDriverKept", kKept);
  } else {
    Log(LogLevel::kWarning,
        "cannot serve FlexVolume; set flexVolume.pluginDir, or turn flexVolume.enabled off",
        {{"cause", started.error().message}});
  }
  // The agent cannot tell an uninstall from a restart, so each stop gives the name back.
  return Handle([server, plugin_dir] {
    if (const Result<> restored = mount::RestoreFlexDriver(plugin_dir); !restored) {
      Log(LogLevel::kError, "cannot put back the other FlexVolume driver",
          {{"cause", restored.error().message}});
    }
  });
}

// Each part is built after those that it uses, and so goes before them.
Result<> Serve(const NodeFlags& flags, const std::string& version) {
  const std::string kubelet_dir = Absolute(flags.kubelet_dir);
  // The engine's workers may be in the middle of a call to these when it stops.
  const auto csi = mount::MakeCsiBackend(kubelet_dir);
  const auto flex = mount::MakeFlexBackend(kubelet_dir);

  const auto created = Runtime::Create(flags.server, version);
  KVSYNC_TRY(created);
  Runtime& runtime = **created;
  const config::Settings& settings = runtime.settings;
  Loop& loop = *runtime.engine;
  const Result<kube::Connection> cluster = kube::Connect(loop, settings.kubernetes_max_in_flight);
  KVSYNC_TRY(cluster);
  kube::Client& client = *cluster->client;
  const plan::Policy policy = runtime.PolicyIn(cluster->ns);

  mount::AccountTokens tokens(loop);
  Vaults vaults(runtime, tokens.AsSource(), settings.node_poll_budget);
  mount::ClusterObjects objects(loop, client);
  kube::Events events(loop, client);
  const mount::Services services{
      loop,
      runtime.metrics,
      vaults.sessions,
      vaults.cache,
      policy,
      objects,
      mount::PodSigners({vaults.context, runtime.metrics, tokens, policy, settings.pod_identity}),
      &events};
  mount::Volumes volumes(services);

  const Handle flex_server = ServeFlex(loop, volumes, *flex, events, flags, settings.flex_plugin_dir);

  std::vector<std::string_view> drivers{compat::kOwnDriver};
  if (settings.secrets_store_driver) drivers.push_back(compat::kSecretsStoreDriver);
  mount::TaintLifter taint(loop, client, flags.node_name, &events);
  std::set<std::string_view> registered;
  const auto ready = [&] { return registered.size() == drivers.size(); };
  std::vector<std::unique_ptr<mount::CsiServer>> servers;
  for (const std::string_view driver : drivers) {
    const bool given = driver == compat::kOwnDriver && !flags.csi_socket.empty();
    auto server = mount::CsiServer::Start(
        loop, volumes, *csi,
        {.driver_name = std::string(driver),
         .version = version,
         .node_name = flags.node_name,
         .socket =
             given ? Absolute(flags.csi_socket) : fmt::format("{}/plugins/{}/csi.sock", kubelet_dir, driver),
         .kubelet_dir = kubelet_dir,
         .on_registered =
             [&, driver] {
               registered.insert(driver);
               if (ready()) taint.Lift();
             },
         .on_refused = [&, driver](const std::string&) { registered.erase(driver); }});
    KVSYNC_TRY(server);
    servers.push_back(std::move(*server));
  }
  return runtime.Serve(ready);
}

}  // namespace

int RunNode(const NodeFlags& flags, const std::string& version) { return ExitCode(Serve(flags, version)); }

}  // namespace kvsync::cli
