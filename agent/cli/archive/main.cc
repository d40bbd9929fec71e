// bin/kvsync of the command-line archive. It is static, and starts the real program with the loader and the
// libraries in lib/kvsync, so the archive needs none of the machine's.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): this program has one thread.

// The program looks where Debian, Alpine and Arch keep their roots. Red Hat and SUSE keep theirs elsewhere.
void NameSystemRoots() {
  if (access("/etc/ssl/certs/ca-certificates.crt", F_OK) == 0) return;
  for (const char* bundle : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(bundle, F_OK) == 0) setenv("SSL_CERT_FILE", bundle, /*replace=*/0);
  }
}

// OPENSSL_MODULES would also mislead the commands that `kvsync exec` starts.
void NameOpensslModules(const std::string& folder) {
  setenv("KVSYNC_OPENSSL_MODULES", folder.c_str(), /*replace=*/1);
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error || argc < 1) {
    (void)std::fputs("kvsync: cannot find its own folder; is /proc mounted?\n", stderr);
    return 1;
  }
  const std::string libraries = self.parent_path().parent_path() / "lib/kvsync";
  NameSystemRoots();
  NameOpensslModules(libraries);

  std::vector<std::string> words{
      libraries + "/ld.so", "--inhibit-cache", "--library-path", libraries, "--argv0", argv[0],
      libraries + "/kvsync"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());

  std::perror(("kvsync: cannot run " + words[0]).c_str());
  (void)std::fputs(
      "Keep bin/ and lib/ of the archive together, and link to bin/kvsync instead of copying it.\n", stderr);
  return 1;
}
