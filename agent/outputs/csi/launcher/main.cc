// `.exec`, which starts a command with the keys of its own volume as variables. It runs in the pod's
// container, as any user, and needs nothing of the image.

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <initializer_list>

#include "outputs/csi/launcher/system.h"

namespace kvsync::launcher {
namespace {

// The exit codes of `kvsync exec`.
constexpr int kFailure = 1;
constexpr int kUsage = 2;
constexpr int kCannotRun = 126;
constexpr int kNoSuchCommand = 127;

// Linux's limits: on one NAME=value with its NUL, and on all arguments and variables, however large the
// stack.
constexpr size_t kMaxVariableBytes = size_t{128} << 10;
constexpr size_t kMaxTotalBytes = size_t{6} << 20;
constexpr size_t kMaxVariables = 65536;

// Only the pages that are touched cost memory.
std::array<char, kMaxTotalBytes + (2 * kMaxVariableBytes)> text;
std::array<const char*, kMaxVariables + 1> variables;
size_t text_used = 0;
size_t variable_count = 0;

// Up to the first `stop`, or the end.
size_t Length(const char* from, char stop = '\0') {
  size_t length = 0;
  while (from[length] != '\0' && from[length] != stop) ++length;
  return length;
}

// Whether the two are equal up to their first `stop`.
bool Same(const char* a, const char* b, char stop = '\0') {
  const size_t length = Length(a, stop);
  for (size_t i = 0; i < length; ++i) {
    if (a[i] != b[i]) return false;
  }
  return Length(b, stop) == length;
}

char* Copy(char* to, const char* from, size_t length) {
  for (size_t i = 0; i < length; ++i) to[i] = from[i];
  to[length] = '\0';
  return to + length;
}

[[noreturn]] void Quit(int code, std::initializer_list<const char*> words) {
  Call(SYS_write, 2, "kvsync: ", 8);
  for (const char* word : words) Call(SYS_write, 2, word, static_cast<long>(Length(word)));
  Call(SYS_write, 2, "\n", 1);
  while (true) Call(SYS_exit_group, code);
}

// Adds the key as a variable. Gives why it cannot be one, or null.
const char* AddKey(long directory, const char* key) {
  const size_t name_length = Length(key);
  if (Length(key, '=') != name_length) return R"(its name has an "=")";
  const long file = Call(SYS_openat, directory, key, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return file == -EACCES ? "this user may not read its file; change its mode, or set fsGroup"
                           : "its file cannot be opened";

  char* const start = text.data() + text_used;
  char* const value = Copy(Copy(start, key, name_length), "=", 1);
  char* end = value;
  long got = 0;
  while ((got = Call(SYS_read, file, end, start + kMaxVariableBytes - end)) > 0) end += got;
  Call(SYS_close, file);
  *end = '\0';
  if (got < 0) return got == -EISDIR ? "it is a directory" : "its file cannot be read";
  if (end == start + kMaxVariableBytes) return "it is larger than 128 KiB";
  if (value + Length(value) != end) return "its value has a NUL byte";
  text_used = end + 1 - text.data();
  if (text_used > kMaxTotalBytes || variable_count == kMaxVariables) return "the keys are too large in all";
  variables[variable_count++] = start;
  return nullptr;
}

using Name = std::array<char, NAME_MAX + 1>;

// Reads one generation of the files. Gives why `key` cannot be a variable, or null.
const char* AddKeys(long directory, Name& key) {
  alignas(dirent64) static std::array<char, 4096> entries;
  long size = 0;
  while ((size = Call(SYS_getdents64, directory, entries.data(), long{entries.size()})) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const char* name = &entry->d_name[0];
      if (Same(name, ".") || Same(name, "..") || Same(name, ".exec")) continue;
      Copy(key.data(), name, Length(name));
      if (const char* fault = AddKey(directory, name)) return fault;
    }
  }
  return size < 0 ? "the volume cannot be listed" : nullptr;
}

bool ReadCurrentName(long volume, Name& name) {
  const long length = Call(SYS_readlinkat, volume, "..data", name.data(), long{NAME_MAX});
  name[length > 0 ? length : 0] = '\0';
  return length > 0;
}

// A generation never changes, and is removed only after `..data` has left it. So what was read is one whole
// version if the link is still the same afterwards.
void ReadVolume(const char* program) {
  static std::array<char, PATH_MAX + 2> path;
  char* end = Copy(path.data(), program, Length(program));
  while (end != path.data() && end[-1] != '/') --end;
  Copy(end, ".", 1);
  const long volume = Call(SYS_openat, AT_FDCWD, path.data(), O_PATH | O_DIRECTORY | O_CLOEXEC);

  static Name before;
  static Name after;
  static Name key;
  while (ReadCurrentName(volume, before)) {
    text_used = variable_count = 0;
    const long directory = Call(SYS_openat, volume, before.data(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char* fault = AddKeys(directory, key);
    Call(SYS_close, directory);
    if (!ReadCurrentName(volume, after) || !Same(before.data(), after.data())) continue;
    if (directory < 0) break;
    if (fault != nullptr) Quit(kFailure, {"key ", key.data(), " cannot be a variable, as ", fault});
    return;
  }
  Quit(kFailure, {"cannot find the keys beside ", program,
                  "; mount the whole volume, with no subPath, and run .exec where it lies"});
}

// The keys win, as in `kvsync exec`.
void AddInherited(const char* const* inherited) {
  const size_t keys = variable_count;
  for (; *inherited != nullptr; ++inherited) {
    size_t i = 0;
    while (i < keys && !Same(variables[i], *inherited, '=')) ++i;
    if (i < keys) continue;
    if (variable_count == kMaxVariables) Quit(kFailure, {"there are too many variables"});
    variables[variable_count++] = *inherited;
  }
  variables[variable_count] = nullptr;
}

// Searches the container's own PATH, so a key of that name does not choose the program. Returns only an
// error.
long Run(const char* const* command, const char* const* inherited) {
  const char* name = command[0];
  const size_t length = Length(name);
  if (Length(name, '/') != length || length == 0) return Call(SYS_execve, name, command, variables.data());

  const char* folders = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  for (; *inherited != nullptr; ++inherited) {
    if (Same(*inherited, "PATH", '=') && (*inherited)[4] == '=') folders = *inherited + 5;
  }
  static std::array<char, PATH_MAX> path;
  long error = -ENOENT;
  for (bool last = false; !last; folders += Length(folders, ':') + 1) {
    const size_t folder = Length(folders, ':');
    last = folders[folder] == '\0';
    if (folder + length + 2 > path.size()) continue;
    Copy(Copy(Copy(path.data(), folders, folder), "/", folder > 0 ? 1 : 0), name, length);
    const long result = Call(SYS_execve, path.data(), command, variables.data());
    if (result != -ENOENT && result != -ENOTDIR) error = result;
    if (result == -E2BIG || result == -ENOEXEC) break;
  }
  return error;
}

// The path that the kernel was given, whatever the first argument says.
const char* OwnPath(const char* const* inherited) {
  while (*inherited != nullptr) ++inherited;
  struct Auxiliary {
    unsigned long type;
    const char* value;
  };
  const auto* entry = reinterpret_cast<const Auxiliary*>(inherited + 1);
  while (entry->type != AT_NULL && entry->type != AT_EXECFN) ++entry;
  return entry->type == AT_NULL ? "" : entry->value;
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void Launch(const long* stack) {
  const auto* arguments = reinterpret_cast<const char* const*>(stack + 1);
  const char* const* inherited = arguments + stack[0] + 1;
  if (stack[0] < 2)
    Quit(kUsage, {"the launcher needs a command, as in: command: [/secrets/.exec, my-app, --flag]"});

  // A core dump would write the values to a disk. The command starts with the usual setting.
  Call(SYS_prctl, PR_SET_DUMPABLE, 0);
  ReadVolume(OwnPath(inherited));
  AddInherited(inherited);
  const long error = Run(arguments + 1, inherited);
  const char* cause = error == -ENOENT   ? "there is no such program, or it lacks its interpreter"
                      : error == -E2BIG  ? "the keys and arguments are larger in all than Linux passes on"
                      : error == -EACCES ? "permission denied"
                                         : "it is not a program that this machine can start";
  Quit(error == -ENOENT ? kNoSuchCommand : kCannotRun, {"cannot run ", arguments[1], ": ", cause});
}

}  // namespace kvsync::launcher
