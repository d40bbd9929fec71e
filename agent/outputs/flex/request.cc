#include "outputs/flex/request.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "outputs/flex/wire.h"

namespace kvsync::outputs::flex {
namespace {

// The API server refuses a pod whose own options have this prefix.
constexpr std::string_view kKubeletPrefix = "kubernetes.io/";
constexpr std::string_view kSecretPrefix = "kubernetes.io/secret/";
constexpr size_t kMaxCauseBytes = 4096;

Result<Pod> ReadPod(const Value& options) {
  const auto read = [&options](std::string_view key) {
    return options[fmt::format("{}{}", kKubeletPrefix, key)].text();
  };
  Pod pod{read("pod.namespace"), read("pod.name"), read("pod.uid"), read("serviceAccount.name")};
  if (pod.ns.empty() || pod.name.empty()) {
    return InvalidSpec(
        "the options lack kubernetes.io/pod.namespace or kubernetes.io/pod.name, which the kubelet adds");
  }
  return pod;
}

}  // namespace

Result<VolumeRequest> DecodeRequest(const SecretBytes& fields) {
  const std::vector<std::string_view> parts = Split(fields.Reveal(), '\0');
  const std::optional<int64_t> patience = parts.size() == 3 ? Value(parts[0]).AsInt() : std::nullopt;
  if (!patience) return InvalidSpec("the host program's request is not one that this agent knows");
  const Result<Value> options = ParseJson(parts[2]);
  if (!options) return InvalidSpec("the options are not JSON: {}", options.error().message());
  if (!options->IsObject()) return InvalidSpec("the options are not a JSON object");
  const Pod pod = KVSYNC_UNWRAP(ReadPod(*options));

  using std::chrono::milliseconds;
  VolumeRequest request{.format = VolumeRequest::Format::kFlex,
                        .target = {.path = std::string(parts[1])},
                        .pod = pod,
                        .patience = std::clamp<milliseconds>(milliseconds(*patience), {}, kMaxPatience)};
  for (const Value& option : options->children()) {
    const std::string& name = option.name();
    if (name.starts_with(kSecretPrefix)) {
      const std::string key = name.substr(kSecretPrefix.size());
      std::optional<std::string> value = Base64Decode(option.text());
      if (!value) return InvalidSpec("the key {} of the volume's Secret did not arrive as base64", key);
      request.secret.emplace(key, SecretBytes(std::move(*value)));
    } else if (!name.starts_with(kKubeletPrefix)) {
      request.attributes.emplace(name, option.text());
    }
  }
  return request;
}

std::string EncodeReply(const Result<>& result) {
  if (result) return ToJson(Value::Object({{"status", "Success"}}));
  const Error& error = result.error();
  const std::string cause = Abbreviate(error.Within(ReasonName(error.reason)).message(), kMaxCauseBytes);
  return ToJson(Value::Object({{"status", "Failure"}, {"message", cause}}));
}

}  // namespace kvsync::outputs::flex
