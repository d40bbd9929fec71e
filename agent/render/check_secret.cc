#include <array>

#include "base/json.h"
#include "base/text.h"
#include "render/keys.h"
#include "render/render.h"

namespace kvsync::render {
namespace {

// The API server counts the values alone.
constexpr size_t kMaxSecretBytes = size_t{1} << 20;

enum class Content : uint8_t { kAny, kNotEmpty, kJsonObject };

struct Requirement {
  std::string_view type;
  std::string_view key;
  Content content = Content::kAny;
  std::string_view advice = "add an entry with that key";
};

constexpr std::string_view kUseTls = "a `tls` entry under spec.dataFrom gives it";
constexpr std::array<Requirement, 7> kRequirements{{
    {"kubernetes.io/tls", "tls.crt", Content::kAny, kUseTls},
    {"kubernetes.io/tls", "tls.key", Content::kAny, kUseTls},
    {"kubernetes.io/dockerconfigjson", ".dockerconfigjson", Content::kJsonObject},
    {"kubernetes.io/dockercfg", ".dockercfg", Content::kJsonObject},
    {"kubernetes.io/ssh-auth", "ssh-privatekey", Content::kNotEmpty},
    {"bootstrap.kubernetes.io/token", "token-id", Content::kNotEmpty},
    {"bootstrap.kubernetes.io/token", "token-secret", Content::kNotEmpty},
}};

Result<> CheckJsonObject(std::string_view text) {
  if (WithoutBom(text).size() != text.size()) {
    return InvalidValue("it starts with a byte order mark; store the value without one");
  }
  const Value json = KVSYNC_UNWRAP(ParseJson(text));
  if (!json.IsObject()) return InvalidValue("it is another kind of JSON value");
  return {};
}

Result<> Check(const Requirement& needed, const api::NamedBytes& data) {
  const std::string needs = fmt::format("a Secret of type {} needs the key {}", needed.type, needed.key);
  const auto found = data.find(needed.key);
  if (found == data.end()) return InvalidValue("{}; {}", needs, needed.advice);
  if (needed.content == Content::kNotEmpty && found->second.empty()) {
    return InvalidValue("{} to have a value, and it is empty", needs);
  }
  if (needed.content != Content::kJsonObject) return {};
  return Within(needs + " to hold a JSON object", CheckJsonObject(found->second.Reveal()));
}

}  // namespace

Result<> CheckSecret(std::string_view type, const api::NamedBytes& data) {
  size_t size = 0;
  for (const auto& [key, value] : data) {
    if (const std::string_view fault = KeyFault(key); !fault.empty()) return InvalidValue("a key {}", fault);
    size += value.size();
  }
  if (size > kMaxSecretBytes) {
    return InvalidValue("the values exceed a Secret's limit of 1 MiB; divide them between several resources");
  }
  for (const Requirement& requirement : kRequirements) {
    if (requirement.type == type) KVSYNC_TRY(Check(requirement, data));
  }
  if (type == "kubernetes.io/basic-auth" && !data.contains("username") && !data.contains("password")) {
    return InvalidValue("a Secret of type {} needs the key username or password; add an entry with either",
                        type);
  }
  return {};
}

}  // namespace kvsync::render
