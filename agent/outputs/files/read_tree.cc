#include "outputs/files/read_tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "outputs/files/entries.h"
#include "outputs/files/tree.h"

namespace kvsync::outputs {
namespace {

struct TreeReader {
  bool AddDirectory(const Fd& dir, const std::string& prefix) {
    const auto listed = ListNames(dir);
    if (!listed) return false;
    for (const std::string& name : *listed) {
      if (++names > kMaxVolumeNames) return false;
      const Fd inner = OpenDirectory(dir, name);
      if (!(inner ? AddDirectory(inner, prefix + name + "/") : AddFile(dir, name, prefix + name)))
        return false;
    }
    return true;
  }

  bool AddFile(const Fd& dir, const std::string& name, const std::string& path) {
    // Without O_NONBLOCK, a pipe in the file's place would hold a worker for ever.
    const Fd fd(openat(dir.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    if ((bytes += status.st_size) > kMaxVolumeBytes) return false;
    std::string content(status.st_size, '\0');
    const bool whole = read(fd.get(), content.data(), content.size()) == status.st_size;
    data.emplace(path, SecretBytes(std::move(content)));
    return whole;
  }

  api::NamedBytes data;
  size_t names = 0;
  size_t bytes = 0;
};

}  // namespace

api::NamedBytes ReadTree(const Fd& dir) {
  TreeReader reader;
  return reader.AddDirectory(dir, "") ? std::move(reader.data) : api::NamedBytes();
}

}  // namespace kvsync::outputs
