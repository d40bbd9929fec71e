#include "outputs/files/atomic_layout.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "api/schema.h"
#include "outputs/files/entries.h"

namespace kvsync::outputs {
namespace {

constexpr const char* kData = "..data";
constexpr const char* kNextData = "..data_tmp";
// A generation has this name while it is written or removed, so it is whole under any other.
constexpr const char* kScratch = "..scratch";

std::string NewGenerationName() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("..{}.{:09}", FormatTimestamp(now.tv_sec, "%Y_%m_%d_%H_%M_%S"), now.tv_nsec);
}

bool IsGeneration(std::string_view name) {
  return api::MatchesPattern(name, R"(^\.\.\d{4}(_\d\d){5}\.\d+$)");
}

// Empty if there is none.
std::string CurrentName(const Fd& dir) {
  std::string name = ReadLink(dir, kData);
  return IsGeneration(name) ? name : "";
}

Fd OpenCurrent(const Fd& dir) { return OpenDirectory(dir, CurrentName(dir)); }

std::string LinkText(const std::string& name) { return fmt::format("{}/{}", kData, name); }

bool IsOurLink(const Fd& dir, const std::string& name) { return ReadLink(dir, name) == LinkText(name); }

Result<> RemoveGeneration(const Fd& dir, const std::string& name) {
  KVSYNC_TRY(Rename(dir, name, kScratch));
  return RemoveEntry(dir, kScratch);
}

// A generation's modification time says when it was replaced. The clock may have been set back since.
bool HasExpired(const Fd& dir, const std::string& name) {
  struct stat status {};
  if (fstatat(dir.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return true;
  const auto replaced =
      std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - replaced) > kRetiredLifetime;
}

// Removes the generations, oldest first, that are not current and that `unwanted` picks.
Result<> RemoveRetired(const Fd& dir, const std::function<bool(const std::string&)>& unwanted) {
  const auto names = KVSYNC_UNWRAP(ListNames(dir));
  const std::string current = CurrentName(dir);
  for (const std::string& name : names) {
    if (IsGeneration(name) && name != current && unwanted(name)) KVSYNC_TRY(RemoveGeneration(dir, name));
  }
  return {};
}

// Removes unfinished work, expired generations, and links that lead nowhere.
Result<> Sweep(const Fd& dir) {
  KVSYNC_TRY(RemoveEntry(dir, kScratch));
  KVSYNC_TRY(RemoveEntry(dir, kNextData));
  KVSYNC_TRY(RemoveRetired(dir, [&dir](const std::string& name) { return HasExpired(dir, name); }));
  const auto names = KVSYNC_UNWRAP(ListNames(dir));
  const Fd current = OpenCurrent(dir);
  for (const std::string& name : names) {
    if (IsOurLink(dir, name) && !Exists(current, name)) KVSYNC_TRY(RemoveEntry(dir, name));
  }
  return {};
}

// Adds the files below `dir` to `data`. False if one cannot be read, or there is more than a volume may hold.
bool ReadFiles(const Fd& dir, const std::string& prefix, size_t& names, size_t& bytes,
               api::NamedBytes& data) {
  const auto listed = ListNames(dir);
  if (!listed || (names += listed->size()) > kMaxVolumeNames) return false;
  return std::ranges::all_of(*listed, [&](const std::string& name) {
    if (const Fd inner = OpenDirectory(dir, name))
      return ReadFiles(inner, prefix + name + "/", names, bytes, data);
    struct stat status {};
    const std::optional<SecretBytes> content = ReadEntry(dir, name, kMaxVolumeBytes - bytes, status);
    if (content) bytes += (data[prefix + name] = *content).size();
    return content.has_value();
  });
}

Result<> ClearWay(const Fd& dir, const std::string& name, Foreign foreign) {
  if (foreign == Foreign::kReplace) return RemoveEntry(dir, name);
  if (!Exists(dir, name)) return {};
  return Fail(Reason::kTargetRejected, Next::kWait,
              "the directory already has {}, which kvsync did not write; move it away, or use another name",
              name);
}

Result<> AddLinks(const Fd& dir, const Tree& tree, Foreign foreign) {
  for (const std::string& name : tree.TopNames()) {
    if (IsOurLink(dir, name)) continue;
    KVSYNC_TRY(ClearWay(dir, name, foreign));
    if (symlinkat(LinkText(name).c_str(), dir.get(), name.c_str()) != 0) return SystemFailure("link", name);
  }
  return {};
}

Result<> Advance(const Fd& dir, const Tree& tree, Foreign foreign) {
  const Fd current = OpenCurrent(dir);
  if (current && tree.Matches(current)) return AddLinks(dir, tree, foreign);
  if (ReadLink(dir, kData).empty()) KVSYNC_TRY(ClearWay(dir, kData, foreign));
  KVSYNC_TRY(RemoveRetired(dir, [&](const std::string&) { return !tree.FitsIn(dir); }));

  if (mkdirat(dir.get(), kScratch, S_IRWXU) != 0) return SystemFailure("write in", "the directory");
  const Fd next = OpenDirectory(dir, kScratch);
  if (!next) return SystemFailure("open", kScratch);
  KVSYNC_TRY(tree.WriteTo(next));
  // Links to new names come first and lead nowhere yet, so those names appear with all the other changes.
  KVSYNC_TRY(AddLinks(dir, tree, foreign));

  const std::string name = NewGenerationName();
  if (symlinkat(name.c_str(), dir.get(), kNextData) != 0) return SystemFailure("link", kNextData);
  if (renameat(dir.get(), kScratch, dir.get(), name.c_str()) != 0) return SystemFailure("rename", kScratch);
  if (current && futimens(current.get(), nullptr) != 0) return SystemFailure("retire", "the previous files");
  return Rename(dir, kNextData, kData);
}

}  // namespace

Result<> WriteLayout(const Fd& dir, const Tree& tree, Foreign foreign) {
  KVSYNC_TRY(Sweep(dir));
  const Result<> advanced = Advance(dir, tree, foreign);
  const Result<> swept = Sweep(dir);
  return advanced ? swept : advanced;
}

bool HasLayout(const Fd& dir) {
  const auto names = ListNames(OpenCurrent(dir));
  return names &&
         std::ranges::all_of(*names, [&dir](const std::string& name) { return IsOurLink(dir, name); });
}

api::NamedBytes ReadLayout(const Fd& dir) {
  size_t names = 0;
  size_t bytes = 0;
  api::NamedBytes data;
  return ReadFiles(OpenCurrent(dir), "", names, bytes, data) ? data : api::NamedBytes();
}

Result<> RemoveLayout(const Fd& dir) {
  if (!CurrentName(dir).empty()) KVSYNC_TRY(RemoveEntry(dir, kData));
  KVSYNC_TRY(Sweep(dir));
  return RemoveRetired(dir, [](const std::string&) { return true; });
}

}  // namespace kvsync::outputs
