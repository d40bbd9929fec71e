#pragma once

#include <string>
#include <vector>

namespace kvsync::cli {

// Answers a shell, or kubectl, in cobra's protocol: a line for each candidate, with any description after a
// tab, and then ":" and a number that tells the shell how to go on. The last word is the one to complete, and
// may be empty. Failures give no candidates, and no message.
int RunComplete(std::vector<std::string> words);

}  // namespace kvsync::cli
