#include <CLI/CLI.hpp>

#include "cli/program.h"

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug or a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  namespace cli = kvsync::cli;
  cli::PrepareProcess();
  CLI::App app(cli::kNodeHelp, "kvsync node");
  app.set_version_flag("--version", cli::Version());

  cli::NodeFlags flags;
  cli::AddNodeFlags(app, flags);

  if (const auto code = cli::ParseFlags(app, {argv + 1, argv + argc})) return *code;
  return cli::RunNode(flags);
}
