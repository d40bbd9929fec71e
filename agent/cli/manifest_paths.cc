#include "cli/manifest_files.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "api/manifests.h"
#include "base/file.h"

namespace kvsync::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kKustomizationNames{"kustomization.yaml", "kustomization.yml", "Kustomization"};

ManifestFile ReadManifestFile(const std::string& name, api::Strays strays) {
  const fs::path path(name);
  const bool kustomized = name != "-" && std::ranges::any_of(kKustomizationNames, [&](const char* each) {
                            std::error_code ignored;
                            return fs::exists(path.parent_path() / each, ignored);
                          });
  if (std::ranges::count(kKustomizationNames, path.filename().string()) > 0)
    strays = api::Strays::kPassedOver;
  return {name, kustomized,
          ReadFile(name == "-" ? "/dev/stdin" : name).and_then([&](const SecretBytes& text) {
            return api::ParseManifests(text.Reveal(), name.ends_with(".json"), strays);
          })};
}

// Hidden entries are left out: .git holds no manifests, and a mounted ConfigMap's ..data holds each again.
// Links to folders are not followed, so there are no cycles.
void ReadFolder(const fs::path& folder, bool recursive, std::vector<ManifestFile>& files) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    if (!each->path().filename().string().starts_with('.')) entries.push_back(*each);
  }
  if (error) return files.push_back({folder, false, InvalidSpec("cannot list it: {}", error.message())});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    const fs::path extension = entry.path().extension();
    if (entry.is_directory(error)) {
      if (recursive && !entry.is_symlink(error)) ReadFolder(entry.path(), true, files);
    } else if (!entry.is_other(error) &&
               (extension == ".yaml" || extension == ".yml" || extension == ".json")) {
      files.push_back(ReadManifestFile(entry.path(), api::Strays::kPassedOver));
    }
  }
}

}  // namespace

std::vector<ManifestFile> ReadManifestFiles(const ManifestPaths& given) {
  std::vector<ManifestFile> files;
  for (const std::string& path : given.paths) {
    if (std::error_code ignored; path == "-" || !fs::is_directory(path, ignored)) {
      files.push_back(ReadManifestFile(path, api::Strays::kRefused));
      continue;
    }
    const size_t before = files.size();
    ReadFolder(path, given.recursive, files);
    if (files.size() > before) continue;
    files.push_back({path, false,
                     InvalidSpec("this folder has no .yaml, .yml or .json file{}",
                                 given.recursive ? "" : "; add -R to read the folders in it")});
  }
  return files;
}

}  // namespace kvsync::cli
