#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync {

struct Command {
  std::vector<std::string> arguments;  // the first is found through PATH; no shell is involved
  StringMap environment;               // laid over the process's own
  Duration timeout = std::chrono::seconds(30);
  // A person is waiting for it: it shares our standard error and gets our Ctrl-C, and has no timeout.
  bool attended = false;
  bool shares_input = false;
};

// Runs the command, and returns its standard output (1 MiB at most). Its standard error stays out of results
// and logs, since it may quote a credential. A command that cannot start, exits non-zero or outlasts its
// timeout (and is killed) fails with CredentialNotFound and kRetry.
// Blocks, so the engine calls it through Loop::Compute.
Result<SecretBytes> RunCommand(const Command& command);

// As the exec functions take their arguments. The result borrows the strings.
std::vector<char*> NullTerminated(const std::vector<std::string>& strings);

}  // namespace kvsync
