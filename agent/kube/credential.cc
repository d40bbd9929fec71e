#include "kube/sign_in.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

namespace kvsync::kube {
namespace {

SecretBytes Token(std::string_view text) { return SecretBytes(std::string(Trim(WithoutBom(text)))); }

Result<Credential> ReadTokenFile(const std::string& path) {
  const SecretBytes content = KVSYNC_UNWRAP(ReadFile(path));
  const SecretBytes token = Token(content.Reveal());
  if (token.empty()) return InvalidValue("the token file {} is empty", path);
  return Credential{.token = token};
}

Result<Credential> ReadPluginOutput(std::string_view output, const std::string& api_version) {
  const Value printed = KVSYNC_UNWRAP(Within("its output", ParseJson(output)));
  if (printed["kind"].text() != "ExecCredential" || printed["apiVersion"].text() != api_version) {
    return InvalidValue("it did not print an ExecCredential of {}", api_version);
  }
  const Value& status = printed["status"];
  Credential credential{.token = Token(status["token"].text()),
                        .certificate_pem = status["clientCertificateData"].text(),
                        .key_pem = SecretBytes(status["clientKeyData"].text())};
  if (credential.certificate_pem.empty() != credential.key_pem.empty() ||
      (credential.token.empty() && credential.key_pem.empty())) {
    return InvalidValue("its status needs a token, or both clientCertificateData and clientKeyData");
  }
  if (const Value& expiry = status["expirationTimestamp"]; !expiry.IsNull()) {
    credential.expires = ParseTimestamp(expiry.text());
    if (!credential.expires) return InvalidValue("its expirationTimestamp is not an RFC 3339 time");
  }
  return credential;
}

Result<Credential> RunPlugin(const ExecPlugin& plugin) {
  const Result<SecretBytes> output = RunCommand(plugin.command);
  if (output) return ReadPluginOutput(output->Reveal(), plugin.api_version);
  return Failure(plugin.install_hint.empty() ? output.error()
                                             : output.error().Adding(". " + plugin.install_hint));
}

}  // namespace

Result<Credential> LoadCredential(const ClusterConfig& config) {
  if (config.exec)
    return Within("the kubeconfig's plugin " + config.exec->command.arguments.front(),
                  RunPlugin(*config.exec));
  if (!config.token_file.empty()) return ReadTokenFile(config.token_file);
  return Credential{.token = config.token};
}

}  // namespace kvsync::kube
