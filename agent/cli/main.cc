#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <system_error>

#include "cli/check_uninstall.h"
#include "cli/import.h"
#include "cli/program.h"

namespace kvsync::cli {
namespace {

// The node server is a program of its own, so that no other command loads gRPC. `arguments` starts at "node".
int ExecNode(char** arguments) {
  std::string program = ProgramBeside("kvsync-node");
  arguments[0] = program.data();
  execv(program.c_str(), arguments);
  fmt::print(stderr, "kvsync: cannot run {}: {}\n", program, std::generic_category().message(errno));
  return kFailure;
}

void AddOutput(CLI::App& command, std::string& output, const std::string& usual) {
  command.add_option("-o,--output", output, "The format (" + usual + ")")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(std::vector<std::string>{usual, "json"}));
}

void AddManifestPaths(CLI::App& command, ManifestPaths& given, const std::string& manifests) {
  command.add_option("-f,--filename", given.paths, manifests + ": a file, a folder, or - for standard input")
      ->type_name("PATH")
      ->required();
  command.add_flag("-R,--recursive", given.recursive, "Read the folders within a folder too");
}

void AddLocalFlags(CLI::App& command, LocalFlags& flags, const std::string& manifests) {
  AddManifestPaths(command, flags.files, manifests);
  command
      .add_option_function<std::string>(
          "--timeout",
          [&flags](const std::string& text) {
            flags.timeout = ParseDuration(text).value_or(Duration::zero());
            if (flags.timeout <= Duration::zero()) {
              throw CLI::ValidationError("--timeout", "must be a duration, such as 30s or 5m");
            }
          },
          fmt::format("How long to wait out failures that may pass ({:g}s)", Seconds(flags.timeout)))
      ->type_name("DURATION");
}

CLI::App* AddExplain(CLI::App& app, ExplainFlags& flags) {
  CLI::App* command =
      app.add_subcommand("explain", "Say why a resource or a pod is failing, and how to fix it.");
  command->add_option("KIND/NAME", flags.subject, "KIND is kvs, ckvs, kv, ckv, spc or pod, or its long name")
      ->type_name("")
      ->expected(1, 2)
      ->required();
  command->add_option("-n,--namespace", flags.ns, "Else that of the kubeconfig's context")->type_name("NAME");
  AddOutput(*command, flags.output, "text");
  command->footer(R"(Examples:
  kvsync explain kvs/shop-env -n shop
  kvsync explain pod/web-0 -n shop -o json

Exit codes: 0 no fault found, 1 a fault is explained, 2 wrong usage, 3 the object cannot be read.)");
  return command;
}

CLI::App* AddRender(CLI::App& app, RenderFlags& flags) {
  CLI::App* command =
      app.add_subcommand("render", "Read the vault, and print the Secrets that manifests would give.");
  AddLocalFlags(*command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  command->add_flag("--show-values", flags.show_values, "Print the values, which are otherwise masked");
  AddOutput(*command, flags.output, "yaml");
  AddSettingsFlags(*command, flags.local.server, "error");
  command->footer(R"(Examples:
  kvsync render -f shop.yaml
  kvsync render -f vault.yaml -f shop.yaml --show-values -o json

Exit codes: 0 all were printed, 1 one failed and none was printed, 2 wrong usage.)");
  return command;
}

CLI::App* AddExec(CLI::App& app, ExecFlags& flags) {
  CLI::App* command = app.add_subcommand("exec", "Run a command with the keys as its environment.");
  AddLocalFlags(*command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  AddSettingsFlags(*command, flags.local.server, "error");
  command->footer(R"(The command and its arguments follow "--".

Examples:
  kvsync exec -f shop.yaml -- ./migrate --dry-run
  kvsync exec -f shop.yaml -- sh -c 'psql "$DSN"'

Exit codes: the command's own; else 1 the keys cannot be read, 2 wrong usage, 126 the command cannot run,
127 there is no such command.)");
  return command;
}

CLI::App* AddValidate(CLI::App& app, ValidateFlags& flags) {
  CLI::App* command =
      app.add_subcommand("validate", "Check manifests offline. Other tools' kinds are skipped.");
  AddManifestPaths(*command, flags.files, "YAML or JSON manifests");
  command->add_option("--config", flags.config, "The controller's settings, to check and to judge by")
      ->type_name("FILE");
  AddOutput(*command, flags.output, "text");
  command->footer(R"(Examples:
  kvsync validate -f vault.yaml -f shop.yaml
  kvsync validate -R -f apps/
  helm template shop ./chart | kvsync validate -f - -o json

Exit codes: 0 valid, 1 a fault was found, 2 wrong usage.)");
  return command;
}

CLI::App* AddMount(CLI::App& app, MountFlags& flags) {
  CLI::App* mount =
      app.add_subcommand("mount", "Write vault objects to a directory, and keep them up to date.");
  AddLocalFlags(*mount, flags.local, "A KeyVaultSecret with its KeyVault, or a SecretProviderClass");
  mount->add_option("--dir", flags.dir, "Where the files go")->type_name("DIR")->required();
  mount->add_flag("--once", flags.once, "Exit once they are written");
  AddServerFlags(*mount, flags.local.server, "off");
  mount->footer(R"(Example:
  kvsync mount -f shop.yaml --dir /run/secrets/shop --once

Exit codes: 0 success, 1 the directory was not filled, 2 wrong usage.)");
  return mount;
}

CLI::App* AddImport(CLI::App& app, ImportFlags& flags) {
  CLI::App* command = app.add_subcommand(
      "import", "Print manifests of External Secrets, akv2k8s, the CSI driver or azure/kv as kvsync's.");
  AddManifestPaths(*command, flags.files, "YAML or JSON manifests");
  command->add_option("-o,--output", flags.output, "json gives the manifests and the report as one object")
      ->check(CLI::IsMember({"yaml", "json"}));
  command
      ->add_option("--service-account", flags.options.service_account,
                   "For a class with clientID whose pods are not in the input")
      ->type_name("NAME");
  command
      ->add_option("--credential-secret", flags.options.credential_secret,
                   "Likewise, the Secret with clientid and clientsecret")
      ->type_name("NAME");
  command->footer(kImportHelp);
  return command;
}

int Run(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "node") return ExecNode(argv + 1);

  CLI::App app("Delivers Azure Key Vault secrets to Kubernetes pods.", "kvsync");
  app.set_version_flag("--version", KVSYNC_VERSION);
  app.require_subcommand(1);

  ServerFlags flags;
  CLI::App* controller =
      app.add_subcommand("controller", "Keep Secrets in sync. Uses a kubeconfig, else in-cluster settings.");
  AddServerFlags(*controller, flags);
  controller->footer(R"(Example:
  kvsync controller --config kvsync.yaml --metrics-address 127.0.0.1:8080

Exit codes: 0 stopped by a signal, 1 failure, 2 wrong usage.)");

  app.add_subcommand("node", "Serve CSI volumes and FlexVolumes to the kubelet.");

  MountFlags mount_flags;
  CLI::App* mount = AddMount(app, mount_flags);

  ExplainFlags explain_flags;
  CLI::App* explain = AddExplain(app, explain_flags);
  RenderFlags render_flags;
  CLI::App* render = AddRender(app, render_flags);
  ExecFlags exec_flags;
  CLI::App* exec = AddExec(app, exec_flags);
  ValidateFlags validate_flags;
  CLI::App* validate = AddValidate(app, validate_flags);

  ImportFlags import_flags;
  CLI::App* import_command = AddImport(app, import_flags);

  std::vector<std::string> drivers;
  CLI::App* check_uninstall = app.add_subcommand(
      "check-uninstall",
      "Fail while pods mount kvsync's volumes. The chart runs this before it is uninstalled.");
  check_uninstall->add_option("--driver", drivers, "A CSI or FlexVolume driver")
      ->type_name("NAME")
      ->required();

  // What follows "--" is the command's, whatever it looks like.
  if (argc > 1 && std::string_view(argv[1]) == "exec") {
    char** const end = argv + argc;
    char** const dashes = std::find(argv, end, std::string_view("--"));
    if (dashes != end) exec_flags.command.assign(dashes + 1, end);
    argc = static_cast<int>(dashes - argv);
  }

  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  if (*controller) return RunController(flags, KVSYNC_VERSION);
  if (*mount) return RunMount(mount_flags, KVSYNC_VERSION);
  if (*import_command) return RunImport(import_flags);
  if (*check_uninstall) return RunCheckUninstall(drivers);
  if (*explain) return RunExplain(explain_flags);
  if (*render) return RunRender(render_flags, KVSYNC_VERSION);
  if (*exec) return RunExec(exec_flags, KVSYNC_VERSION);
  return *validate ? RunValidate(validate_flags) : kUsage;
}

}  // namespace
}  // namespace kvsync::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug or a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  kvsync::cli::PrepareProcess();
  return kvsync::cli::Run(argc, argv);
}
