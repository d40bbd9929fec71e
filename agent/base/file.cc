#include "base/file.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace kvsync {

Result<SecretBytes> ReadFile(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{4} << 20;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  ssize_t size = file ? 1 : -1;
  while (size > 0 && content.size() <= kMaxBytes) size = ReadBlock(file, content);
  const int error = errno;
  SecretBytes bytes(std::move(content));
  if (size < 0) return InvalidValue("cannot read {}: {}", path, std::generic_category().message(error));
  if (bytes.size() > kMaxBytes) return InvalidValue("{} is larger than {} MiB", path, kMaxBytes >> 20);
  return bytes;
}

ssize_t ReadBlock(const Fd& source, std::string& content) {
  std::array<char, 16384> block{};
  const ssize_t size = TEMP_FAILURE_RETRY(read(source.get(), block.data(), block.size()));
  if (size > 0) content.append(block.data(), size);
  explicit_bzero(block.data(), block.size());
  return size;
}

}  // namespace kvsync
