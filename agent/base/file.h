#pragma once

#include <string>

#include "base/descriptor.h"
#include "base/result.h"
#include "base/secret_bytes.h"

namespace kvsync {

// Reads a whole file of at most 4 MiB. Blocks, so the engine calls it through Loop::Compute.
Result<SecretBytes> ReadFile(const std::string& path);

// Reads once, appends the bytes to `content` and leaves no other copy of them. Returns what read(2) does.
ssize_t ReadBlock(const Fd& source, std::string& content);

}  // namespace kvsync
