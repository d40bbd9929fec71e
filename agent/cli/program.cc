#include "cli/program.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <bit>
#include <filesystem>
#include <span>

#include "http/transport.h"

namespace kvsync::cli {
namespace {

std::optional<rlimit> inherited_file_limit;

// Linking and initialising have read much of every library that is never needed again, such as its symbol
// tables. What is needed comes back from the file.
void UnmapStartupPages() {
  const auto unmap = [](dl_phdr_info* object, size_t, void*) {
    const auto page = static_cast<uintptr_t>(getpagesize());
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const uintptr_t first = (object->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
      const uintptr_t end = (object->dlpi_addr + segment.p_vaddr + segment.p_memsz) / page * page;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && first < end)
        madvise(std::bit_cast<void*>(first), end - first, MADV_DONTNEED);
    }
    return 0;
  };
  dl_iterate_phdr(unmap, nullptr);
}

}  // namespace

std::string Version() { return KVSYNC_VERSION; }

void PrepareProcess() {
  // A core dump would write every cached value to a disk. The limit alone does not stop one that is piped to
  // a handler.
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
#ifndef __SANITIZE_ADDRESS__  // LeakSanitizer has to trace the process
  prctl(PR_SET_DUMPABLE, 0);
#endif
  // Each watch and each connection takes a descriptor.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    inherited_file_limit = files;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // The threads pass their buffers to each other, so a heap for each would only keep more of them idle.
  mallopt(M_ARENA_MAX, 1);
  http::InitializeTransports();
  UnmapStartupPages();
}

void RestoreFileLimit() {
  if (inherited_file_limit) setrlimit(RLIMIT_NOFILE, &*inherited_file_limit);
}

CLI::Option* AddFlag(CLI::App& command, const char* name, const char* placeholder, std::string& value,
                     const std::string& help) {
  return command.add_option(name, value, help)->type_name(placeholder);
}

void AddSettingsFlags(CLI::App& command, ServerFlags& flags, const std::string& default_log_level) {
  AddFlag(command, "--config", "FILE", flags.config, "Settings, in YAML");
  AddFlag(command, "--log-level", "LEVEL", flags.log_level,
          "debug, info, warning or error (" + default_log_level + ")");
}

void AddServerFlags(CLI::App& command, ServerFlags& flags, const std::string& default_metrics_address) {
  AddSettingsFlags(command, flags, "info");
  AddFlag(command, "--metrics-address", "HOST:PORT", flags.metrics_address,
          "For /metrics, /healthz and /readyz (" + default_metrics_address + ")");
}

std::optional<int> ParseFlags(CLI::App& app, int argc, char** argv) {
  app.footer("Exit codes: 0 success, 1 failure, 2 wrong usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kUsage;
  }
  return std::nullopt;
}

std::string ProgramBeside(const std::string& name) {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).replace_filename(name);
}

}  // namespace kvsync::cli
