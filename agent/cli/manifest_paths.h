#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/value.h"
#include "cli/commands.h"

namespace kvsync::cli {

struct ManifestFile {
  std::string name;
  // Set if a kustomization lies in its folder, and so may give its objects a namespace.
  bool kustomized = false;
  Result<std::vector<Value>> manifests;
};

// Reads each path: "-" is standard input, and a folder gives its YAML and JSON files in the order of their
// names. A folder that has none counts as a file that cannot be read.
std::vector<ManifestFile> ReadManifestFiles(const ManifestPaths& given);

}  // namespace kvsync::cli
