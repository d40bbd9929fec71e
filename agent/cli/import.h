#pragma once

#include <string>

#include "cli/commands.h"
#include "inputs/import/import.h"

namespace kvsync::cli {

struct ImportFlags {
  ManifestPaths files;
  std::string output = "yaml";  // or "json"
  inputs::ImportOptions options;
};

// The end of `kvsync import --help`.
inline constexpr const char* kImportHelp = R"(Examples:
  kvsync import -f store.yaml -f external-secret.yaml > kvsync.yaml
  kubectl get secretstores,externalsecrets -n shop -o yaml | kvsync import -f -
  kvsync import -R -f apps/ > kvsync.yaml
  kvsync import -f class.yaml --service-account shop
  helm template shop ./chart | kvsync import -f - -o json | jq .problems

Manifests go to standard output. Notes, and all that cannot be carried over, go to standard error.

Exit codes:
  0  everything was carried over
  1  something was not, or the input is unreadable or has nothing to convert
  2  wrong usage)";

int RunImport(const ImportFlags& flags);

}  // namespace kvsync::cli
