#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/result.h"
#include "base/secret_bytes.h"

// Operations on the entries of an open directory. None follows a symbolic link: the agent is root, and others
// may be able to write there.
namespace kvsync::outputs {

// "cannot ACTION NAME: ", and what errno says.
Failure SystemFailure(std::string_view action, std::string_view name);

// Both leave errno set on failure. OpenPath is for paths that an admin chose, and does follow links.
Fd OpenPath(const std::string& path);
Fd OpenDirectory(const Fd& dir, const std::string& name);

// Makes the directory and its parents if need be, as OpenPath would find them.
Result<Fd> MakePath(const std::string& path);

// In order of name.
Result<std::vector<std::string>> ListNames(const Fd& dir);
bool Exists(const Fd& dir, const std::string& name);
// The content of a regular file of at most `limit` bytes, whose status is stored too. Nothing for any other
// entry.
std::optional<SecretBytes> ReadEntry(const Fd& dir, const std::string& name, size_t limit,
                                     struct stat& status);

// Empty unless it is a link.
std::string ReadLink(const Fd& dir, const std::string& name);

Result<> Rename(const Fd& dir, const std::string& from, const std::string& to);
// Removes whatever has that name, if anything does. Never enters a mount point.
Result<> RemoveEntry(const Fd& dir, const std::string& name);

}  // namespace kvsync::outputs
