#include "base/log.h"
#include "outputs/backends.h"
#include "outputs/files/entries.h"
#include "outputs/files/pod_volume.h"
#include "outputs/files/tree.h"
#include "outputs/flex/installer.h"
#include "outputs/flex/server.h"

namespace kvsync::outputs {
namespace {

// Writes plain files once, into a tmpfs on the target.
class FlexBackend final : public PodVolumeBackend {
 public:
  using PodVolumeBackend::PodVolumeBackend;

  // Some hosts have no writable plugin directory, or another driver in it, which is no reason to stop the
  // agent.
  Result<Handle> Serve(const NodeAgent& agent) const override {
    const std::string& plugin_dir = agent.options.flex_plugin_dir;
    if (plugin_dir.empty()) return Handle();
    const auto other = agent.options.replace_flex_driver ? OtherDriver::kReplace : OtherDriver::kKeep;
    auto started = InstallFlexDriver(agent.options.flex_program, plugin_dir, other).and_then([&] {
      return ServeFlex(agent.loop, agent.publisher, *this, plugin_dir);
    });
    const auto server = std::make_shared<Handle>(started ? std::move(*started) : Handle());
    if (!started && started.error().reason == Reason::kTargetConflict) {
      constexpr std::string_view kKept =
          "another program is this node's FlexVolume driver azure/kv, and is left alone. To have kvsync "
          "serve those volumes, set the chart value flexVolume.replaceExisting";
      Log(LogLevel::kWarning, kKept, {{"directory", plugin_dir}});
      agent.events.Normal(kube::NodeSubject(agent.options.node_name), "FlexDriverKept", kKept);
    } else if (!started) {
      Log(LogLevel::kWarning,
          "cannot serve FlexVolume; set flexVolume.pluginDir, or turn flexVolume.enabled off",
          {{"cause", started.error().message()}});
    }
    // The agent cannot tell an uninstall from a restart, so each stop gives the name back.
    return Handle([server, plugin_dir] {
      if (const Result<> restored = RestoreFlexDriver(plugin_dir); !restored) {
        Log(LogLevel::kError, "cannot put back the other FlexVolume driver",
            {{"cause", restored.error().message()}});
      }
    });
  }

  bool rotates() const override { return false; }

  bool IsFilled(const std::string& path) const override {
    const auto names = ListNames(OpenTmpfs(path));
    return names && !names->empty();
  }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto volume = KVSYNC_UNWRAP(Parse(target.path));
    if (IsFilled(target.path)) return {};
    // The kubelet would take an empty mount point, which another driver may have left, for a finished volume.
    if (volume.OpenTmpfs()) KVSYNC_TRY(volume.Remove());
    const auto tree = KVSYNC_UNWRAP(Tree::From(files, target.group));
    return volume.Mount([&tree](const Fd& root) { return tree.WriteTo(root); });
  }
};

}  // namespace

std::unique_ptr<MountBackend> MakeFlexBackend(const NodeOptions& options) {
  return std::make_unique<FlexBackend>(options.kubelet_dir, kFlexVolumes);
}

}  // namespace kvsync::outputs
