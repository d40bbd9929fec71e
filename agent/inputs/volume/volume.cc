#include "inputs/volume/volume.h"

#include <algorithm>
#include <map>

#include "api/files.h"
#include "base/faults.h"
#include "inputs/volume/parameters.h"

namespace kvsync::inputs {
namespace {

Result<> CheckPaths(const std::vector<api::Entry>& entries) {
  std::map<std::string, const api::Entry*, std::less<>> files;
  size_t count = 0;
  for (const api::Entry& entry : entries) {
    for (std::string& path : PathsOf(entry)) {
      if (++count > kMaxFiles) {
        return Parameter(entry.Path())
            .Invalid(fmt::format("a volume holds at most {} files; divide them between several", kMaxFiles));
      }
      files[std::move(path)] = &entry;
    }
  }
  for (const auto& [path, entry] : files) {
    const auto inner = files.lower_bound(path + "/");
    if (inner != files.end() && inner->first.starts_with(path + "/")) {
      return Parameter(entry->Path())
          .Invalid(fmt::format("{} is a file here and a directory for {}; give one of them another alias",
                               path, inner->second->Path()));
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> PathsOf(const api::Entry& entry) {
  if (entry.history == 0) return {entry.key};
  std::vector<std::string> paths;
  paths.reserve(entry.history);
  for (int age = 0; age < entry.history; ++age) paths.push_back(fmt::format("{}/{}", entry.key, age));
  return paths;
}

Result<api::Bundle> RenderFiles(const api::SecretSpec& spec, const api::Fetched& fetched) {
  api::Bundle files;
  pki::WorkLimit work_limit;
  Faults faults(Faults::kForStatus);
  for (size_t i = 0; i < spec.entries.size(); ++i) {
    const api::Entry& entry = spec.entries[i];
    const std::vector<std::string> paths = PathsOf(entry);
    for (size_t age = 0; age < std::min(paths.size(), fetched[i].size()); ++age) {
      const api::VaultObject& object = *fetched[i][age];
      Result<SecretBytes> content = FileContent(entry, object, work_limit);
      if (!content) {
        faults.Add(object.Blame(content.error(), object.type).At({.field = entry.Path()}));
        if (work_limit.exhausted()) return Failure(faults.result().error());
        break;
      }
      files.data[paths[age]] = std::move(*content);
      files.modes[paths[age]] = entry.mode.value_or(api::kDefaultFileMode);
    }
  }
  return faults.Or(std::move(files));
}

Result<api::Recipe> MakeVolume(api::VaultSpec vault, api::SecretSpec spec) {
  KVSYNC_TRY(CheckPaths(spec.entries));
  spec.entries.shrink_to_fit();
  const auto shared = std::make_shared<const api::SecretSpec>(std::move(spec));
  return api::Recipe{shared, std::make_shared<const api::VaultSpec>(std::move(vault)),
                     [shared](const api::Fetched& fetched) { return RenderFiles(*shared, fetched); }};
}

}  // namespace kvsync::inputs
