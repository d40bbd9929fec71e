#include "cli/command_line.h"

#include <re2/re2.h>

#include "api/schema.h"
#include "base/text.h"
#include "cli/program.h"
#include "explain/explain.h"

namespace kvsync::cli {
namespace {

// The library would write "KIND/NAME(1x)", as the subject may be two words.
class UsageFormatter final : public CLI::Formatter {
 public:
  std::string make_option_usage(const CLI::Option* option) const override {
    return option->get_required() ? option->get_name() : "[" + option->get_name() + "]";
  }
};

// In the examples, "kvsync" at the start of a command becomes the name that the user has typed.
void SetFooter(CLI::App& command, std::string text) {
  RE2::GlobalReplace(&text, R"((\n  |\| )kvsync )", fmt::format(R"(\1{} )", ProgramName()));
  command.footer(text);
}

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

void AddClusterFlags(CLI::App& command, ClusterFlags& flags,
                     const char* namespace_help = "The namespace; else that of the kubeconfig's context") {
  AddFlag(command, "-n,--namespace", "NAMESPACE", flags.ns, namespace_help)->take_last();
  AddClusterChoice(command, flags.choice);
}

void AddAllNamespaces(CLI::App& command, ClusterFlags& flags) {
  command.add_flag("-A,--all-namespaces", flags.all_namespaces, "Look in every namespace");
}

CLI::Option* AddSubject(CommandLine& line, CLI::App& command, std::vector<std::string>& subject,
                        const std::vector<std::string>& kinds) {
  line.kinds[&command] = kinds;
  return command
      .add_option("KIND/NAME", subject, fmt::format("KIND is one of {}, or its long name", Join(kinds, ", ")))
      ->type_name("")
      ->expected(1, 2);
}

void AddController(CommandLine& line) {
  auto [command, flags] = line.Add(RunController, "controller",
                                   "Keep Secrets in sync. Uses a kubeconfig, else in-cluster settings.");
  AddServerFlags(command, flags);
  AddClusterChoice(command, flags.cluster);
  SetFooter(command, R"(Example:
  kvsync controller --config kvsync.yaml --metrics-address 127.0.0.1:8080

Exit codes: 0 stopped by a signal, 1 failure, 2 wrong usage.)");
}

void AddExplain(CommandLine& line) {
  auto [command, flags] = line.Add(
      RunExplain, "explain", "Say why an object is failing and how to fix it, or list all that is failing.");
  std::vector<std::string> kinds;
  for (const explain::KnownKind& kind : explain::KnownKinds()) kinds.emplace_back(kind.short_name);
  AddSubject(line, command, flags.subject, kinds);
  AddOutput(command, flags.output, "text");
  AddAllNamespaces(command, flags.cluster);
  AddClusterFlags(command, flags.cluster);
  SetFooter(command, R"(Examples:
  kvsync explain -A
  kvsync explain kvs/shop-env -n shop
  kvsync explain deploy/web -n shop --context prod
  kvsync explain pod/web-0 -n shop -o json

Exit codes: 0 no fault found, 1 a fault is explained, 2 wrong usage, 3 what was asked about cannot be read, or
no fault was found but a kind could not be checked.)");
}

void AddRotationCommands(CommandLine& line) {
  const auto add = [&line](int (*run)(const ResourceFlags&), const char* name, const char* help,
                           const char* failure) {
    auto [command, flags] = line.Add(run, name, help);
    std::vector<std::string> kinds{"kvs", "ckvs"};
    if (run == RunRefresh) kinds.insert(kinds.end(), {"kvp", "kv", "ckv"});
    AddSubject(line, command, flags.subject, kinds)->required();
    run == RunHistory ? AddOutput(command, flags.output, "text")
                      : AddTimeout(command, flags.timeout, "for the controller's answer");
    if (run == RunRollback)
      command.add_flag("--again", flags.again, "Go further back than an automatic rollback has");
    AddClusterFlags(command, flags.cluster);
    SetFooter(
        command,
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

void AddUsage(CommandLine& line) {
  auto [command, flags] = line.Add(
      RunUsage, "usage", "Show which workloads use each object, and which pods have an older version.");
  CLI::Option* object = AddNameFlag(command, "--object", "NAME", flags.object, "Only this vault object");
  AddNameFlag(command, "--vault", "NAME", flags.vault, "Only objects of this Azure vault");
  AddFlag(command, "--version", "VERSION", flags.version,
          "The one that pods should have; else the newest that is delivered")
      ->needs(object)
      ->check([](const std::string& text) {
        return api::MatchesPattern(text, "^[0-9a-fA-F]{32}$")
                   ? ""
                   : "must be the 32 characters that end the version's id";
      });
  command.add_flag("--wait", flags.wait, "Succeed only once no running pod can have an older version")
      ->needs(object);
  AddTimeout(command, flags.timeout, "for that");
  AddOutput(command, flags.output, "text");
  AddAllNamespaces(command, flags.cluster);
  AddClusterFlags(command, flags.cluster);
  SetFooter(command, R"(Examples:
  kvsync usage -n shop
  kvsync usage --object db-password -A --wait --timeout 30m

Exit codes: 0 success, 1 the cluster cannot be read or, with --wait, a pod may be older, 2 wrong usage.)");
}

void AddRender(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunRender, "render", "Read the vault, and print the Secrets that manifests would give.");
  AddLocalFlags(command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  command.add_flag("--show-values", flags.show_values, "Print the values, which are otherwise masked");
  AddOutput(command, flags.output, "yaml");
  AddSettingsFlags(command, flags.local.server, "error");
  SetFooter(command, R"(Examples:
  kvsync render -f shop.yaml
  kvsync render -f vault.yaml -f shop.yaml --show-values -o json

Exit codes: 0 all were printed, 1 one failed and none was printed, 2 wrong usage.)");
}

void AddExec(CommandLine& line, std::vector<std::string> words) {
  auto [command, flags] = line.Add(RunExec, "exec", "Run a command with the keys as its environment.");
  flags.command = std::move(words);
  AddLocalFlags(command, flags.local, "Resources with their vaults, or SecretProviderClasses");
  AddSettingsFlags(command, flags.local.server, "error");
  SetFooter(command, R"(The command and its arguments follow "--".

Examples:
  kvsync exec -f shop.yaml -- ./migrate --dry-run
  kvsync exec -f shop.yaml -- sh -c 'psql "$DSN"'

Exit codes: the command's own; else 1 the keys cannot be read, 2 wrong usage, 126 the command cannot run,
127 there is no such command.)");
}

void AddValidate(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunValidate, "validate", "Check manifests offline. Other tools' kinds are skipped.");
  AddManifestPaths(command, flags.files, "YAML or JSON manifests");
  AddFlag(command, "--config", "FILE", flags.config, "The controller's settings, to check and to judge by");
  AddOutput(command, flags.output, "text");
  SetFooter(command, R"(Examples:
  kvsync validate -f vault.yaml -f shop.yaml
  kvsync validate -R -f apps/
  helm template shop ./chart | kvsync validate -f - -o json

Exit codes: 0 valid, 1 a fault was found, 2 wrong usage.)");
}

void AddMount(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunMount, "mount", "Write vault objects to a directory, and keep them up to date.");
  AddLocalFlags(command, flags.local, "A KeyVaultSecret with its KeyVault, or a SecretProviderClass");
  AddFlag(command, "--dir", "DIR", flags.dir, "Where the files go")->required();
  command.add_flag("--once", flags.once, "Exit once they are written");
  AddServerFlags(command, flags.local.server, "off");
  SetFooter(command, R"(Example:
  kvsync mount -f shop.yaml --dir /run/secrets/shop --once

Exit codes: 0 success, 1 the directory was not filled, 2 wrong usage.)");
}

void AddImport(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunImport, "import",
               "Print manifests of External Secrets, akv2k8s, the CSI driver or azure/kv as kvsync's.");
  AddManifestPaths(command, flags.files, "YAML or JSON manifests");
  command.add_option("-o,--output", flags.output, "json gives the manifests and the report as one object")
      ->check(CLI::IsMember({"yaml", "json"}));
  AddFlag(command, "--service-account", "NAME", flags.options.service_account,
          "For a class with clientID whose pods are not in the input");
  AddFlag(command, "--credential-secret", "NAME", flags.options.credential_secret,
          "Likewise, the Secret with clientid and clientsecret");
  SetFooter(command, R"(Examples:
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

void AddVersion(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunVersion, "version", "Print the versions of this program and of the cluster's agents.");
  command.add_flag("--client", flags.client, "Do not ask the cluster");
  AddOutput(command, flags.output, "text");
  AddClusterFlags(command, flags.cluster, "Where kvsync is installed; else it is looked for in all");
  SetFooter(command, R"(Examples:
  kvsync version --context prod
  kvsync version --client -o json

Exit codes: 0 success, even if no cluster answers, 1 --context or --kubeconfig cannot be used, 2 wrong usage.)");
}

void AddCompletion(CommandLine& line) {
  auto [command, shell] = line.Add(RunCompletion, "completion",
                                   "Print a script that completes commands, flags and names in a shell.");
  AddFlag(command, "SHELL", "NAME", shell, "The shell")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
  command.footer(R"(Examples:
  source <(kvsync completion bash)
  kvsync completion zsh > "${fpath[1]}/_kvsync"
  kvsync completion fish > ~/.config/fish/completions/kvsync.fish

For `kubectl kvsync`, load kubectl's own completion, and have kubectl_complete-kvsync in PATH.

Exit codes: 0 success, 1 the script cannot be written, 2 wrong usage.)");
}

void AddNode(CommandLine& line) {
  // main hands this command to kvsync-node. It is defined here for the help and for completion.
  auto [command, flags] = line.Add(
      +[](const NodeFlags&) { return kUsage; }, "node", kNodeHelp);
  AddNodeFlags(command, flags);
}

void AddCheckUninstall(CommandLine& line) {
  auto [command, flags] =
      line.Add(RunCheckUninstall, "check-uninstall",
               "Fail while pods mount kvsync's volumes. The chart runs this before it is uninstalled.");
  command.add_option("--driver", flags.drivers, "A CSI or FlexVolume driver")->type_name("NAME")->required();
  AddClusterChoice(command, flags.cluster);
}

}  // namespace

CommandLine::CommandLine(std::vector<std::string> exec_command)
    : app("Delivers Azure Key Vault secrets to Kubernetes pods.", ProgramName()) {
  app.formatter(std::make_shared<UsageFormatter>());
  app.set_version_flag("--version", Version());
  app.require_subcommand(1);
  AddClusterFlags(app, leading_flags_);

  heading_ = "Commands for a cluster";
  for (const auto add : {AddExplain, AddRotationCommands, AddUsage}) add(*this);
  heading_ = "Commands for manifests";
  for (const auto add : {AddValidate, AddRender}) add(*this);
  AddExec(*this, std::move(exec_command));
  for (const auto add : {AddMount, AddImport}) add(*this);
  heading_ = "Commands that the chart runs";
  for (const auto add : {AddController, AddNode, AddCheckUninstall}) add(*this);
  heading_ = "Other commands";
  for (const auto add : {AddVersion, AddCompletion}) add(*this);
  app.add_subcommand("help", "Print the help of a command.")->group(heading_);
}

const CLI::App* CommandLine::Find(const std::string& name) const {
  const std::vector<const CLI::App*> found =
      app.get_subcommands([&name](const CLI::App* each) { return each->get_name() == name; });
  return found.empty() ? nullptr : found.front();
}

}  // namespace kvsync::cli
