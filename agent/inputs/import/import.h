#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/value.h"

namespace kvsync::inputs {

struct ImportFile {
  std::string name;
  std::vector<Value> manifests;
};

// What the pods that mount a volume have, for when they are not among the files.
struct ImportOptions {
  std::string service_account;
  std::string credential_secret;
};

struct Finding {
  // A problem is something that was not carried over. The rest are notes: a step to take, or a difference
  // that the manifest cannot rule out.
  bool problem = false;
  std::string file;
  uint32_t line = 0;
  std::string resource;  // "Kind/name"
  std::string field;
  std::string message;
};

struct Imported {
  struct Resource {
    Value manifest;  // has passed our decoder
    // Whether its source had no problem. If it had one, the resource does not adopt a Secret.
    bool complete = true;
  };

  std::vector<Resource> resources;   // vaults first
  std::vector<Finding> findings;     // in the input's order
  std::vector<std::string> skipped;  // "Kind/name" of each object that needs no conversion
};

// Converts other tools' manifests to ours. A manifest may refer to one in any of the files.
Imported Import(const std::vector<ImportFile>& files, const ImportOptions& options);

}  // namespace kvsync::inputs
