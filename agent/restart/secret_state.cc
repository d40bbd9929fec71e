#include "restart/secret_state.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/environment.h"
#include "api/secret_spec.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "kube/client.h"
#include "kube/config_map.h"
#include "restart/uses.h"

namespace kvsync::restart {
namespace {

// 80 bits keep the annotation short; without the key, nobody can search for a collision.
constexpr size_t kDigestLength = 20;

// Bound to their place, so that equal values elsewhere do not show.
StringMap Digests(const Value& secret, const SecretBytes& key) {
  const std::string place =
      api::DataId(secret["kind"].text() == kube::kConfigMap.kind, kube::Name::Of(secret).ToString());
  StringMap digests;
  for (const Value& item : secret["data"].children()) {
    digests[item.name()] =
        Digest().Add("key").Add(place).Add(item.name()).Add(item.text()).Hmac(key).substr(0, kDigestLength);
  }
  Digest whole;
  whole.Add("secret").Add(place);
  for (const auto& [name, digest] : digests) whole.Add(digest);
  digests[""] = whole.Hmac(key).substr(0, kDigestLength);
  return digests;
}

// Why a container could not start with this variable; empty if it could.
std::string_view EnvProblem(const std::string& name, const SecretBytes& value) {
  static const RE2 kText("(?s).*");
  if (const std::string_view fault = api::VariableFault(name, value); !fault.empty()) return fault;
  // The kubelet hands variables to the container runtime as protobuf strings.
  return RE2::FullMatch(value.Reveal(), kText) ? "" : "is not UTF-8";
}

}  // namespace

bool IsOurs(const Value& secret) { return secret["metadata"]["labels"][api::kManagedLabel].text() == "true"; }

SecretState ReadSecretState(const Value& object, const SecretBytes& key, bool reloader_annotations,
                            bool any_writer) {
  const Value secret = kube::AsSecret(object);
  const Value& metadata = secret["metadata"];
  SecretState state{SecretState::Kind::kForeign, kube::VersionOf(secret)};
  if (IsOurs(secret)) {
    state.kind = SecretState::Kind::kOurs;
  } else if (!any_writer) {
    return state;
  }
  state.digests = Digests(secret, key);
  state.created = kube::CreationTime(secret);
  for (const Value& entry : metadata["managedFields"].children()) {
    if (entry["fieldsV1"]["f:data"].IsNull()) continue;
    state.written = std::max(state.written, ParseTimestamp(entry["time"].text()).value_or(0));
  }
  if (const Value* changes = metadata["annotations"].Find(api::kChangesAnnotation))
    state.changes = api::KeyChanges::Parse(changes->text());
  for (const Value& item : secret["data"].children()) {
    const std::string_view problem =
        EnvProblem(item.name(), SecretBytes(Base64Decode(item.text()).value_or("")));
    if (!problem.empty()) state.unfit_for_env.emplace(item.name(), problem);
  }
  state.matched = reloader_annotations && IsOn(metadata["annotations"]["reloader.stakater.com/match"]);
  state.ignored = reloader_annotations && IsOn(metadata["annotations"]["reloader.stakater.com/ignore"]);
  return state;
}

}  // namespace kvsync::restart
