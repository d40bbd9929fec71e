#include "gate/certificates.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/json.h"

namespace kvsync::gate {
namespace {

std::string_view BytesAt(const api::NamedBytes& data, std::string_view key) {
  const auto found = data.find(key);
  return found == data.end() ? std::string_view() : found->second.Reveal();
}

enum class Login : uint8_t { kNone, kUsable, kBroken };

// As for the kubelet, `auth` wins over `username` and `password`.
Login JudgeLogin(const Value& entry) {
  const auto has = [&entry](std::string_view name) {
    return entry[name].IsString() && !entry[name].text().empty();
  };
  const bool token = has("identitytoken") || has("registrytoken");
  if (!entry.IsObject()) return Login::kBroken;
  if (has("auth")) {
    const SecretBytes pair(Base64Decode(entry["auth"].text()).value_or(""));
    const size_t colon = pair.Reveal().find(':');
    return colon != std::string_view::npos && (token || colon + 1 < pair.size()) ? Login::kUsable
                                                                                 : Login::kBroken;
  }
  if (token || (has("username") && has("password"))) return Login::kUsable;
  return has("username") || !entry["password"].IsNull() ? Login::kBroken : Login::kNone;
}

std::string RegistriesFault(const api::NamedBytes& data, std::string_view key) {
  const Result<Value> json = ParseJson(BytesAt(data, key));
  if (!json) return fmt::format("{} is not JSON", key);
  const bool legacy = key == ".dockercfg";
  bool any = false;
  for (const Value& entry : (legacy ? *json : (*json)["auths"]).children()) {
    const Login login = JudgeLogin(entry);
    if (login == Login::kBroken) {
      return fmt::format(
          "{} has a registry login on line {} with no user name or password, or whose auth is not "
          "USER:PASSWORD in base64",
          key, entry.position().line);
    }
    any |= login == Login::kUsable;
  }
  return any ? "" : fmt::format("{} holds no registry login{}", key, legacy ? "" : " under auths");
}

std::string TlsFault(const api::NamedBytes& data, std::string_view key) {
  return std::string(KeyPairFault(BytesAt(data, "tls.crt"), BytesAt(data, key)));
}

std::string SshFault(const api::NamedBytes& data, std::string_view key) {
  const auto is_key = [](const std::string& label) { return label.ends_with("PRIVATE KEY"); };
  return std::ranges::any_of(PemLabels(BytesAt(data, key)), is_key)
             ? ""
             : fmt::format("{} holds no whole private key in PEM or OpenSSH form", key);
}

struct SecretType {
  std::string_view name;
  std::string_view key;
  std::string_view companion;  // a second key that the rule needs, or the first again
  std::string (*fault)(const api::NamedBytes& data, std::string_view key);
};

constexpr std::array<SecretType, 4> kTypes{{
    {"kubernetes.io/tls", "tls.key", "tls.crt", TlsFault},
    {"kubernetes.io/dockerconfigjson", ".dockerconfigjson", ".dockerconfigjson", RegistriesFault},
    {"kubernetes.io/dockercfg", ".dockercfg", ".dockercfg", RegistriesFault},
    {"kubernetes.io/ssh-auth", "ssh-privatekey", "ssh-privatekey", SshFault},
}};

}  // namespace

std::vector<TypedContent> JudgeTyped(std::string_view type, const api::NamedBytes& data) {
  std::vector<TypedContent> found;
  for (const SecretType& each : kTypes) {
    const bool declared = each.name == type;
    const bool present = data.contains(each.key) && data.contains(each.companion);
    if (declared || present) found.push_back({each.key, each.fault(data, each.key), declared && present});
  }
  return found;
}

}  // namespace kvsync::gate
