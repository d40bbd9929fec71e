#include <sys/statvfs.h>
#include "base/file.h"
#include "outputs/backends.h"
#include "outputs/csi/server.h"
#include "outputs/files/atomic_layout.h"
#include "outputs/files/pod_volume.h"

namespace kvsync::outputs {
namespace {

constexpr const char* kLauncher = ".exec";

// Keeps the atomic layout in a tmpfs on the target.
class CsiBackend final : public PodVolumeBackend {
 public:
  explicit CsiBackend(const NodeOptions& options)
      : PodVolumeBackend(options.kubelet_dir, kCsiVolumes), launcher_program_(options.launcher_program) {}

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

  api::NamedBytes Read(const std::string& path) const override {
    const Fd root = OpenTmpfs(path);
    api::NamedBytes data = ReadLayout(root);
    // Only a volume with the launcher lets programs run.
    if (struct statvfs mount{}; fstatvfs(root.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0)
      data.erase(kLauncher);
    return data;
  }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto volume = KVSYNC_UNWRAP(Parse(target.path));
    const api::Files all = target.launcher ? KVSYNC_UNWRAP(WithLauncher(files)) : files;
    const auto tree = KVSYNC_UNWRAP(Tree::From(all, target.group, target.exact_modes));
    const auto fill = [&tree](const Fd& root) { return WriteLayout(root, tree, Foreign::kReplace); };
    // A tmpfs that is there stays, whatever it holds: running containers would not see a new one.
    const Fd root = volume.OpenTmpfs();
    return root ? fill(root) : volume.Mount(fill, target.launcher);
  }

 private:
  Result<api::Files> WithLauncher(api::Files files) const {
    const Result<SecretBytes> program = ReadFile(launcher_program_);
    if (!program)
      return Fail(Reason::kTargetRejected, Next::kWait, "the node agent lacks its launcher: {}",
                  program.error().message());
    if (files.try_emplace(kLauncher, api::File{*program, 0755}).second) return files;
    return Fail(Reason::kTargetRejected, Next::kStop, "the key {} has the launcher's name; rename it",
                kLauncher);
  }

  const std::string launcher_program_;
};

}  // namespace

std::unique_ptr<MountBackend> MakeCsiBackend(const NodeOptions& options) {
  return std::make_unique<CsiBackend>(options);
}

}  // namespace kvsync::outputs
