#include "outputs/backends.h"
#include "outputs/csi/server.h"
#include "outputs/files/atomic_layout.h"
#include "outputs/files/pod_volume.h"

namespace kvsync::outputs {
namespace {

// Keeps the atomic layout in a tmpfs on the target.
class CsiBackend final : public PodVolumeBackend {
 public:
  using PodVolumeBackend::PodVolumeBackend;

  Result<Handle> Serve(const NodeAgent& agent) const override {
    const NodeOptions& options = agent.options;
    auto servers = std::make_shared<std::vector<Handle>>();
    for (const std::string_view driver : options.csi_drivers) {
      agent.set_ready(driver, false);
      const bool given = servers->empty() && !options.csi_socket.empty();
      const CsiOptions own{.driver_name = std::string(driver),
                           .version = options.version,
                           .node_name = options.node_name,
                           .socket = given
                                         ? options.csi_socket
                                         : fmt::format("{}/plugins/{}/csi.sock", options.kubelet_dir, driver),
                           .kubelet_dir = options.kubelet_dir,
                           .on_verdict = [&agent, driver](bool registered, const auto&) {
                             agent.set_ready(driver, registered);
                           }};
      servers->push_back(KVSYNC_UNWRAP(ServeCsi(agent.loop, agent.publisher, *this, own)));
    }
    return Holding(servers);
  }

  bool rotates() const override { return true; }

  bool IsFilled(const std::string& path) const override { return HasLayout(OpenTmpfs(path)); }

  api::NamedBytes Read(const std::string& path) const override { return ReadLayout(OpenTmpfs(path)); }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto volume = KVSYNC_UNWRAP(Parse(target.path));
    const auto tree = KVSYNC_UNWRAP(Tree::From(files, target.group, target.exact_modes));
    const auto fill = [&tree](const Fd& root) { return WriteLayout(root, tree, Foreign::kReplace); };
    // A tmpfs that is there stays, whatever it holds: running containers would not see a new one.
    const Fd root = volume.OpenTmpfs();
    return root ? fill(root) : volume.Mount(fill);
  }
};

}  // namespace

std::unique_ptr<MountBackend> MakeCsiBackend(const NodeOptions& options) {
  return std::make_unique<CsiBackend>(options.kubelet_dir, kCsiVolumes);
}

}  // namespace kvsync::outputs
