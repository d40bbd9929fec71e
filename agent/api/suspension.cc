#include "api/suspension.h"

#include <map>

#include "base/digest.h"
#include "base/json.h"

namespace kvsync::api {
namespace {

bool WrapsItsSpec(const Value& resource) { return resource["kind"].text() == "ClusterKeyVaultSecret"; }

// A copy with one member set or, if `value` is null, removed. Members are in order of name, as the API server
// has them.
Value WithMember(const Value& object, std::string_view name, const Value& value) {
  std::map<std::string_view, const Value*> members{{name, &value}};
  for (const Value& member : object.children()) members.emplace(member.name(), &member);
  Value copy = Value::Object();
  for (const auto& [key, member] : members) {
    if (!member->IsNull()) copy.Add(key, *member);
  }
  return copy;
}

}  // namespace

const Value& SecretSpecIn(const Value& resource) {
  return WrapsItsSpec(resource) ? resource["spec"]["secret"] : resource["spec"];
}

bool IsSuspended(const Value& resource) { return SecretSpecIn(resource)["suspend"].IsTrue(); }

std::string SpecText(const Value& resource) {
  return ToJson(WithMember(SecretSpecIn(resource), "suspend", {}));
}

std::string SpecDigest(const std::string& text) { return Digest().Add(text).Sha256().substr(0, 15); }

Value SuspendedAt(const Value& resource, const std::string& text) {
  Value spec = WithMember(ParseJson(text).value_or(Value()), "suspend", true);
  const Value& on_delete = SecretSpecIn(resource)["target"]["onDelete"];
  if (on_delete.text() != spec["target"]["onDelete"].text())
    spec = WithMember(spec, "target", WithMember(spec["target"], "onDelete", on_delete));
  return WithMember(resource, "spec",
                    WrapsItsSpec(resource) ? WithMember(resource["spec"], "secret", spec) : spec);
}

}  // namespace kvsync::api
