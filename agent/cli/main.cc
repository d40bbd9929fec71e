#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <system_error>

#include "api/schema.h"
#include "cli/commands.h"
#include "cli/program.h"

namespace kvsync::cli {
namespace {

// The node server is a program of its own, so that no other command loads protobuf. `arguments` starts at
// "node".
int ExecNode(char** arguments) {
  std::string program = ProgramBeside("kvsync-node");
  arguments[0] = program.data();
  execv(program.c_str(), arguments);
  fmt::print(stderr, "kvsync: cannot run {}: {}\n", program, std::generic_category().message(errno));
  return kFailure;
}

struct Program {
  // Adds a subcommand, and gives it with the flags that `run` will get.
  template <typename Flags>
  std::pair<CLI::App&, Flags&> Add(int (*run)(const Flags&), const char* name, const char* help) {
    const auto flags = std::make_shared<Flags>();
    const auto choose = [this, run, flags] { chosen = [run, flags] { return run(*flags); }; };
    return {*app.add_subcommand(name, help)->callback(choose), *flags};
  }

  CLI::App app{"Delivers Azure Key Vault secrets to Kubernetes pods.", "kvsync"};
  std::function<int()> chosen = [] { return kUsage; };
};

void AddOutput(CLI::App& command, std::string& output, const std::string& usual) {
  AddFlag(command, "-o,--output", "FORMAT", output, "The format (" + usual + ")")
      ->check(CLI::IsMember(std::vector<std::string>{usual, "json"}));
}

void AddManifestPaths(CLI::App& command, ManifestPaths& given, const std::string& manifests) {
  command.add_option("-f,--filename", given.paths, manifests + ": a file, a folder, or - for standard input")
      ->type_name("PATH")
      ->required();
  command.add_flag("-R,--recursive", given.recursive, "Read the folders within a folder too");
}

void AddTimeout(CLI::App& command, Duration& timeout, std::string_view purpose) {
  const auto set_timeout = [&timeout](const std::string& text) {
    timeout = ParseDuration(text).value_or(Duration::zero());
    if (timeout == Duration::zero())
      throw CLI::ValidationError("--timeout", "must be a duration, such as 30s or 5m");
  };
  const std::string help = fmt::format("How long to wait {} ({:g}s)", purpose, Seconds(timeout));
  command.add_option_function<std::string>("--timeout", set_timeout, help)->type_name("DURATION");
}

void AddLocalFlags(CLI::App& command, LocalFlags& flags, const std::string& manifests) {
  AddManifestPaths(command, flags.files, manifests);
  AddTimeout(command, flags.timeout, "out failures that may pass");
}

void AddSubject(CLI::App& command, std::vector<std::string>& subject, std::string& ns,
                std::string_view kinds) {
  command.add_option("KIND/NAME", subject, fmt::format("KIND is {}, or its long name", kinds))
      ->type_name("")
      ->expected(1, 2)
      ->required();
  AddFlag(command, "-n,--namespace", "NAME", ns, "Else that of the kubeconfig's context");
}

void AddController(Program& program) {
  auto [command, flags] = program.Add(RunController, "controller",
                                      "Keep Secrets in sync. Uses a kubeconfig, else in-cluster settings.");
  AddServerFlags(command, flags);
  command.footer(R"(Example:
  kvsync controller --config kvsync.yaml --metrics-address 127.0.0.1:8080

Exit codes: 0 stopped by a signal, 1 failure, 2 wrong usage.)");
}

void AddExplain(Program& program) {
  auto [command, flags] =
      program.Add(RunExplain, "explain", "Say why a resource or a pod is failing, and how to fix it.");
  AddSubject(command, flags.subject, flags.ns, "kvs, ckvs, kvp, kv, ckv, es, ps, spc or pod");
  AddOutput(command, flags.output, "text");
  command.footer(R"(Examples:
  kvsync explain kvs/shop-env -n shop
  kvsync explain pod/web-0 -n shop -o json

Exit codes: 0 no fault found, 1 a fault is explained, 2 wrong usage, 3 the object cannot be read.)");
}

void AddRotationCommands(Program& program) {
  const auto add = [&program](int (*run)(const ResourceFlags&), const char* name, const char* help,
                              const char* failure) {
    auto [command, flags] = program.Add(run, name, help);
    AddSubject(command, flags.subject, flags.ns,
               run == RunRefresh ? "kvs, ckvs, kvp, kv or ckv" : "kvs or ckvs");
    run == RunHistory ? AddOutput(command, flags.output, "text")
                      : AddTimeout(command, flags.timeout, "for the controller's answer");
    if (run == RunRollback)
      command.add_flag("--again", flags.again, "Go further back than an automatic rollback has");
    command.footer(
        fmt::format("Example:\n  kvsync {} kvs/shop-env -n shop\n\nExit codes: 0 done, 1 {}, 2 wrong usage.",
                    name, failure));
  };
  add(RunSuspend, "suspend", "Keep the delivered versions, whatever the vault or the spec says.",
      "no answer");
  add(RunResume, "resume", "Follow the vault and the spec again.", "no answer, or not ready");
  add(RunRefresh, "refresh", "Read the vault now. This also ends a rollback.", "no answer, or not ready");
  add(RunHistory, "history", "Print the last five deliveries, newest first.", "it cannot be read");
  add(RunRollback, "rollback", "Return to the versions before the last delivery.",
      "no answer, or not possible");
}

// A shell gives an empty text for a variable that is not set.
CLI::Validator NotEmpty() {
  return {[](const std::string& text) { return text.empty() ? "must not be empty" : ""; }, ""};
}

void AddUsage(Program& program) {
  auto [command, flags] = program.Add(
      RunUsage, "usage", "Show which workloads use each object, and which pods have an older version.");
  CLI::Option* object =
      AddFlag(command, "--object", "NAME", flags.object, "Only this vault object")->check(NotEmpty());
  AddFlag(command, "--vault", "NAME", flags.vault, "Only objects of this Azure vault")->check(NotEmpty());
  AddFlag(command, "--version", "VERSION", flags.version,
          "The one that pods should have; else the newest that is delivered")
      ->needs(object)
      ->check([](const std::string& text) {
        return api::MatchesPattern(text, "^[0-9a-fA-F]{32}$")
                   ? ""
                   : "must be the 32 characters that end the version's id";
      });
  AddFlag(command, "-n,--namespace", "NAME", flags.ns, "Else that of the kubeconfig's context");
  command.add_flag("-A,--all-namespaces", flags.all_namespaces, "Look in every namespace");
  command.add_flag("--wait", flags.wait, "Succeed only once no running pod can have an older version")
      ->needs(object);
  AddTimeout(command, flags.timeout, "for that");
  AddOutput(command, flags.output, "text");
  command.footer(R"(Examples:
  kvsync usage -n shop
  kvsync usage --object db-password -A --wait --timeout 30m

Exit codes: 0 success, 1 the cluster cannot be read or, with --wait, a pod may be older, 2 wrong usage.)");
}

void AddRender(Program& program) {
  auto [command, flags] =
      program.Add(RunRender, "render", "Read the vault, and print the Secrets that manifests would give.");
  AddLocalFlags(command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  command.add_flag("--show-values", flags.show_values, "Print the values, which are otherwise masked");
  AddOutput(command, flags.output, "yaml");
  AddSettingsFlags(command, flags.local.server, "error");
  command.footer(R"(Examples:
  kvsync render -f shop.yaml
  kvsync render -f vault.yaml -f shop.yaml --show-values -o json

Exit codes: 0 all were printed, 1 one failed and none was printed, 2 wrong usage.)");
}

void AddExec(Program& program, std::vector<std::string> words) {
  auto [command, flags] = program.Add(RunExec, "exec", "Run a command with the keys as its environment.");
  flags.command = std::move(words);
  AddLocalFlags(command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  AddSettingsFlags(command, flags.local.server, "error");
  command.footer(R"(The command and its arguments follow "--".

Examples:
  kvsync exec -f shop.yaml -- ./migrate --dry-run
  kvsync exec -f shop.yaml -- sh -c 'psql "$DSN"'

Exit codes: the command's own; else 1 the keys cannot be read, 2 wrong usage, 126 the command cannot run,
127 there is no such command.)");
}

void AddValidate(Program& program) {
  auto [command, flags] =
      program.Add(RunValidate, "validate", "Check manifests offline. Other tools' kinds are skipped.");
  AddManifestPaths(command, flags.files, "YAML or JSON manifests");
  AddFlag(command, "--config", "FILE", flags.config, "The controller's settings, to check and to judge by");
  AddOutput(command, flags.output, "text");
  command.footer(R"(Examples:
  kvsync validate -f vault.yaml -f shop.yaml
  kvsync validate -R -f apps/
  helm template shop ./chart | kvsync validate -f - -o json

Exit codes: 0 valid, 1 a fault was found, 2 wrong usage.)");
}

void AddMount(Program& program) {
  auto [command, flags] =
      program.Add(RunMount, "mount", "Write vault objects to a directory, and keep them up to date.");
  AddLocalFlags(command, flags.local, "A KeyVaultSecret with its KeyVault, or a SecretProviderClass");
  AddFlag(command, "--dir", "DIR", flags.dir, "Where the files go")->required();
  command.add_flag("--once", flags.once, "Exit once they are written");
  AddServerFlags(command, flags.local.server, "off");
  command.footer(R"(Example:
  kvsync mount -f shop.yaml --dir /run/secrets/shop --once

Exit codes: 0 success, 1 the directory was not filled, 2 wrong usage.)");
}

void AddImport(Program& program) {
  auto [command, flags] =
      program.Add(RunImport, "import",
                  "Print manifests of External Secrets, akv2k8s, the CSI driver or azure/kv as kvsync's.");
  AddManifestPaths(command, flags.files, "YAML or JSON manifests");
  command.add_option("-o,--output", flags.output, "json gives the manifests and the report as one object")
      ->check(CLI::IsMember({"yaml", "json"}));
  AddFlag(command, "--service-account", "NAME", flags.options.service_account,
          "For a class with clientID whose pods are not in the input");
  AddFlag(command, "--credential-secret", "NAME", flags.options.credential_secret,
          "Likewise, the Secret with clientid and clientsecret");
  command.footer(R"(Examples:
  kvsync import -f store.yaml -f external-secret.yaml > kvsync.yaml
  kubectl get secretstores,externalsecrets -n shop -o yaml | kvsync import -f -
  kvsync import -R -f apps/ > kvsync.yaml
  kvsync import -f class.yaml --service-account shop
  helm template shop ./chart | kvsync import -f - -o json | jq .problems

Manifests go to standard output. Notes, and all that cannot be carried over, go to standard error.

Exit codes:
  0  everything was carried over
  1  something was not, or the input is unreadable or has nothing to convert
  2  wrong usage)");
}

int Run(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "node") return ExecNode(argv + 1);

  // For exec, what follows "--" is the command's, whatever it looks like.
  char** const end = argv + argc;
  char** const dashes =
      argc > 1 && std::string_view(argv[1]) == "exec" ? std::find(argv, end, std::string_view("--")) : end;

  Program program;
  program.app.set_version_flag("--version", Version());
  program.app.require_subcommand(1);
  AddController(program);
  program.app.add_subcommand("node", "Serve CSI volumes and FlexVolumes to the kubelet.");
  for (const auto add : {AddMount, AddExplain, AddRotationCommands, AddUsage, AddRender}) add(program);
  AddExec(program, {dashes == end ? end : dashes + 1, end});
  AddValidate(program);
  AddImport(program);
  auto [check, drivers] =
      program.Add(RunCheckUninstall, "check-uninstall",
                  "Fail while pods mount kvsync's volumes. The chart runs this before it is uninstalled.");
  check.add_option("--driver", drivers, "A CSI or FlexVolume driver")->type_name("NAME")->required();

  if (const auto code = ParseFlags(program.app, static_cast<int>(dashes - argv), argv)) return *code;
  return program.chosen();
}

}  // namespace
}  // namespace kvsync::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug or a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  kvsync::cli::PrepareProcess();
  return kvsync::cli::Run(argc, argv);
}
