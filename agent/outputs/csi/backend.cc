#include "outputs/backends.h"
#include "outputs/csi/server.h"
#include "outputs/files/atomic_layout.h"
#include "outputs/files/pod_volume.h"

namespace kvsync::outputs {
namespace {

// Keeps the atomic layout in a tmpfs on the target. It touches only the kubelet's own targets,
// KUBELET_DIR/pods/UID/volumes/kubernetes.io~csi/VOLUME/mount.
class CsiBackend final : public MountBackend {
 public:
  explicit CsiBackend(std::string kubelet_dir) : kubelet_dir_(std::move(kubelet_dir)) {}

  Result<Handle> Serve(const NodeAgent& agent) const override {
    const NodeOptions& options = agent.options;
    std::vector<std::shared_ptr<CsiServer>> servers;
    for (const std::string_view driver : options.csi_drivers) {
      agent.set_ready(driver, false);
      const bool given = servers.empty() && !options.csi_socket.empty();
      auto server = CsiServer::Start(
          agent.loop, agent.publisher, *this,
          {.driver_name = std::string(driver),
           .version = options.version,
           .node_name = options.node_name,
           .socket = given ? options.csi_socket : fmt::format("{}/plugins/{}/csi.sock", kubelet_dir_, driver),
           .kubelet_dir = kubelet_dir_,
           .on_registered = [&agent, driver] { agent.set_ready(driver, true); },
           .on_refused = [&agent, driver](const std::string&) { agent.set_ready(driver, false); }});
      KVSYNC_TRY(server);
      servers.push_back(std::move(*server));
    }
    return Handle([servers] {});
  }

  bool rotates() const override { return true; }

  bool IsFilled(const std::string& path) const override {
    const auto volume = Parse(path);
    return volume && HasLayout(volume->OpenTmpfs());
  }

  api::NamedBytes Read(const std::string& path) const override {
    const auto volume = Parse(path);
    return volume ? ReadLayout(volume->OpenTmpfs()) : api::NamedBytes();
  }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto volume = KVSYNC_UNWRAP(Parse(target.path));
    const auto tree = KVSYNC_UNWRAP(Tree::From(files, target.group, target.exact_modes));
    const auto fill = [&tree](const Fd& root) { return WriteLayout(root, tree, Foreign::kReplace); };
    // A tmpfs that is there stays, whatever it holds: running containers would not see a new one.
    const Fd root = volume.OpenTmpfs();
    return root ? fill(root) : volume.Mount(fill);
  }

  Result<> Remove(const std::string& path) const override {
    return Parse(path).and_then([](const PodVolume& volume) { return volume.Remove(); });
  }

 private:
  Result<PodVolume> Parse(const std::string& path) const {
    return PodVolume::Parse(kubelet_dir_, kCsiVolumes, path);
  }

  const std::string kubelet_dir_;
};

}  // namespace

std::unique_ptr<MountBackend> MakeCsiBackend(const NodeOptions& options) {
  return std::make_unique<CsiBackend>(options.kubelet_dir);
}

}  // namespace kvsync::outputs
