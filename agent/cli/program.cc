#include "cli/program.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <bit>
#include <filesystem>
#include <span>

#include "base/text.h"
#include "http/transport.h"

namespace kvsync::cli {
namespace {

std::optional<rlimit> inherited_file_limit;

std::string& InvokedName() {
  static std::string name = "kvsync";
  return name;
}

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

// Names the first flag that the command does not have, since the library blames its value too.
std::string DescribeUsageError(const CLI::App* app, const CLI::App& command, const CLI::Error& error) {
  const std::string name = &command == app ? app->get_name() : app->get_name() + " " + command.get_name();
  std::string problem = error.what();
  for (const std::string& word : app->remaining(true)) {
    if (!word.starts_with('-') || word == "--") continue;
    std::vector<std::string> flags;
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& each : option->get_lnames()) flags.push_back(each);
    }
    const std::string flag = word.substr(0, word.find('='));
    const std::string nearest = flag.starts_with("--") ? NearestName(flag.substr(2), flags) : "";
    problem =
        fmt::format("unknown flag {}{}", flag, nearest.empty() ? "" : "; did you mean --" + nearest + "?");
    break;
  }
  return fmt::format("{0}: {1}\nRun '{0} --help' for usage.\n", name, problem);
}

// The flag for which the library would take the word after this one as the value: "-n", "-An", "--namespace"
// or "--namespace=". Also "-n=". Else empty.
std::string FlagWithoutValue(const CLI::App& command, std::string word) {
  const auto takes_value = [&command](const std::string& flag) {
    const CLI::Option* option = command.get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_min() > 0;
  };
  if (!word.starts_with('-')) return "";
  if (word.ends_with('=')) word.pop_back();
  if (word.starts_with("--")) return takes_value(word) ? word : "";
  for (size_t i = 1; i < word.size(); ++i) {
    if (const std::string flag{'-', word[i]}; takes_value(flag)) return i + 1 == word.size() ? flag : "";
  }
  return "";
}

// A shell variable that is not set leaves a flag without its value. The library would take the next word
// instead, and a --context that is lost that way sends the command to another cluster.
void RefuseLostFlags(const CLI::App& command, const std::vector<std::string>& words) {
  const auto is_flag = [](const std::string& word) { return word.size() > 1 && word.starts_with('-'); };
  const auto dashes = std::ranges::find(words, "--");
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word > dashes && is_flag(*word))
      throw CLI::ValidationError(word->substr(0, word->find('=')) + " must stand before \"--\"");
    const std::string flag = FlagWithoutValue(command, *word);
    if (!flag.empty() && (word->ends_with('=') || word + 1 == words.end() || is_flag(word[1])))
      throw CLI::ValidationError(flag + " needs a value");
  }
}

}  // namespace

std::string Version() { return KVSYNC_VERSION; }

const std::string& ProgramName() { return InvokedName(); }

std::string NoteInvokedName(std::string_view path) {
  std::string base = std::filesystem::path(path).filename();
  if (base == "kubectl-kvsync") InvokedName() = "kubectl kvsync";
  return base;
}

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

CLI::Option* AddNameFlag(CLI::App& command, const char* name, const char* placeholder, std::string& value,
                         const std::string& help) {
  return AddFlag(command, name, placeholder, value, help)->check([](const std::string& text) {
    return text.empty() ? "must not be empty" : "";
  });
}

// As with kubectl the last one counts, so that a flag can override that of an alias.
void AddClusterChoice(CLI::App& command, kube::ClusterChoice& choice) {
  AddNameFlag(command, "--context", "CONTEXT", choice.context,
              "The kubeconfig's context to use; else its current one")
      ->take_last();
  AddNameFlag(command, "--kubeconfig", "FILE", choice.kubeconfig,
              "The kubeconfig to use; else $KUBECONFIG or ~/.kube/config")
      ->take_last();
}

void AddNodeFlags(CLI::App& command, NodeFlags& flags) {
  AddFlag(command, "--node-name", "NAME", flags.node_name, "This machine's Node")
      ->envname("KVSYNC_NODE_NAME")
      ->required();
  AddFlag(command, "--kubelet-dir", "DIR", flags.kubelet_dir,
          "The same here as on the host (/var/lib/kubelet)");
  AddFlag(command, "--csi-socket", "PATH", flags.csi_socket,
          "Where to listen (DIR/plugins/csi.kvsync.io/csi.sock)");
  command.add_flag("--replace-flex-driver", flags.replace_flex_driver,
                   "Take the place of another azure/kv driver, and put it back on exit");
  AddServerFlags(command, flags.server);
  AddClusterChoice(command, flags.server.cluster);
}

void AddSettingsFlags(CLI::App& command, ServerFlags& flags, const std::string& default_log_level) {
  AddFlag(command, "--config", "FILE", flags.config, "Settings, in YAML");
  AddFlag(command, "--log-level", "LEVEL:{debug,info,warning,error}", flags.log_level,
          "How much to log (" + default_log_level + ")");
}

void AddServerFlags(CLI::App& command, ServerFlags& flags, const std::string& default_metrics_address) {
  AddSettingsFlags(command, flags, "info");
  AddFlag(command, "--metrics-address", "HOST:PORT", flags.metrics_address,
          "For /metrics, /healthz and /readyz (" + default_metrics_address + ")");
}

std::optional<int> ParseFlags(CLI::App& app, std::vector<std::string> words) {
  app.footer("Exit codes: 0 success, 1 failure, 2 wrong usage.");
  const std::vector<CLI::App*> named = app.get_subcommands(
      [&words](CLI::App* each) { return !words.empty() && each->get_name() == words.front(); });
  const CLI::App* command = named.empty() ? &app : named.front();
  app.failure_message([command](const CLI::App* top, const CLI::Error& error) {
    return DescribeUsageError(top, *command, error);
  });
  try {
    RefuseLostFlags(*command, words);
    std::ranges::reverse(words);  // as the library takes them
    app.parse(std::move(words));
    // After "--" or "++" the library gives flags to the top level, where nothing reads them.
    if (!app.get_subcommands().empty() && !app.parse_order().empty())
      throw CLI::ValidationError(app.parse_order().front()->get_name() + " cannot go with \"--\" or \"++\"");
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
