#include <CLI/CLI.hpp>

#include "cli/program.h"

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug or a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  namespace cli = kvsync::cli;
  cli::PrepareProcess();
  CLI::App app("Serves CSI volumes and FlexVolumes to the kubelet.", "kvsync node");
  app.set_version_flag("--version", cli::Version());

  cli::NodeFlags flags;
  cli::AddFlag(app, "--node-name", "NAME", flags.node_name, "This machine's Node")
      ->envname("KVSYNC_NODE_NAME")
      ->required();
  cli::AddFlag(app, "--kubelet-dir", "DIR", flags.kubelet_dir,
               "The same here as on the host (/var/lib/kubelet)");
  cli::AddFlag(app, "--csi-socket", "PATH", flags.csi_socket,
               "Where to listen (DIR/plugins/csi.kvsync.io/csi.sock)");
  app.add_flag("--replace-flex-driver", flags.replace_flex_driver,
               "Take the place of another azure/kv driver, and put it back on exit");
  cli::AddServerFlags(app, flags.server);

  if (const auto code = cli::ParseFlags(app, argc, argv)) return *code;
  return cli::RunNode(flags);
}
