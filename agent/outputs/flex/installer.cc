#include "outputs/flex/installer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "outputs/files/entries.h"
#include "outputs/files/tree.h"
#include "outputs/flex/wire.h"

namespace kvsync::outputs {
namespace {

// The kubelet runs whatever appears in the plugin directory, unless its name starts with a dot.
constexpr const char* kDraft = ".kvsync-draft";
constexpr const char* kSetAside = ".kv-before-kvsync";

bool HoldsOtherDriver(const Fd& driver_dir) {
  if (!Exists(driver_dir, flex::kProgramName)) return false;
  const Result<SecretBytes> content = ReadFile(driver_dir.PathTo(flex::kProgramName));
  return !content || content->Reveal().find(flex::kNoAnswer) == std::string_view::npos;
}

// A second link keeps the program's mode and owner, and its name is never missing.
Result<> SetAside(const Fd& driver_dir) {
  KVSYNC_TRY(RemoveEntry(driver_dir, kSetAside));
  if (linkat(driver_dir.get(), flex::kProgramName, driver_dir.get(), kSetAside, 0) != 0) {
    return SystemFailure("keep a copy of", "the other driver");
  }
  return {};
}

Result<> PutBack(const Fd& driver_dir) {
  if (!Exists(driver_dir, kSetAside)) return {};
  // Its installer has run again since, and what that wrote is the newer.
  if (HoldsOtherDriver(driver_dir)) return RemoveEntry(driver_dir, kSetAside);
  return Rename(driver_dir, kSetAside, flex::kProgramName);
}

// False if there is none yet.
Fd OpenDriverDirectory(const std::string& plugin_dir) {
  return OpenPath(fmt::format("{}/{}", plugin_dir, flex::kDriverDirectory));
}

Result<> WriteDraft(const Fd& dir, const SecretBytes& program) {
  KVSYNC_TRY(RemoveEntry(dir, kDraft));
  if (mkdirat(dir.get(), kDraft, S_IRWXU) != 0) return SystemFailure("make the directory", kDraft);
  const Tree tree = KVSYNC_UNWRAP(Tree::From({{flex::kProgramName, {program, 0755}}}, std::nullopt));
  return tree.WriteTo(OpenDirectory(dir, kDraft));
}

Result<> Install(const std::string& source, const std::string& plugin_dir, OtherDriver other) {
  const SecretBytes program = KVSYNC_UNWRAP(ReadFile(source));
  const auto plugins = KVSYNC_UNWRAP(MakePath(plugin_dir));
  const Fd driver_dir = OpenDriverDirectory(plugin_dir);
  // An agent that was killed has not put back what it replaced.
  if (other == OtherDriver::kKeep) KVSYNC_TRY(PutBack(driver_dir));
  if (HoldsOtherDriver(driver_dir)) {
    if (other == OtherDriver::kKeep) {
      return Fail(Reason::kTargetConflict, Next::kWait, "another program is the driver azure/kv");
    }
    KVSYNC_TRY(SetAside(driver_dir));
  }

  const std::string path = fmt::format("{}/{}", flex::kDriverDirectory, flex::kProgramName);
  const std::string installed = plugins.PathTo(path);
  if (access(installed.c_str(), X_OK) == 0 && ReadFile(installed) == program) return {};

  KVSYNC_TRY(WriteDraft(plugins, program));
  if (!Exists(plugins, flex::kDriverDirectory)) return Rename(plugins, kDraft, flex::kDriverDirectory);
  KVSYNC_TRY(Rename(plugins, fmt::format("{}/{}", kDraft, flex::kProgramName), path));
  return RemoveEntry(plugins, kDraft);
}

}  // namespace

Result<> InstallFlexDriver(const std::string& program, const std::string& plugin_dir, OtherDriver other) {
  return Within("installing the FlexVolume driver in " + plugin_dir, Install(program, plugin_dir, other));
}

Result<> RestoreFlexDriver(const std::string& plugin_dir) { return PutBack(OpenDriverDirectory(plugin_dir)); }

}  // namespace kvsync::outputs
