#include "outputs/secret/owner_references.h"

#include <algorithm>

#include "outputs/secret/desired.h"

namespace kvsync::outputs {

bool IsOwnedBy(const Value& metadata, const kube::Subject& owner) {
  return std::ranges::any_of(metadata["ownerReferences"].children(),
                             [&](const Value& reference) { return reference["uid"].text() == owner.uid; });
}

bool HasOtherController(const Value& metadata, const kube::Subject& owner) {
  return std::ranges::any_of(metadata["ownerReferences"].children(), [&](const Value& reference) {
    return reference["controller"].IsTrue() && !ReferenceNames(reference, OwnerName(owner));
  });
}

Value OwnerReference(const Value& metadata, const kube::Subject& owner) {
  Value reference = Value::Object({{"apiVersion", owner.type.api_version},
                                   {"kind", owner.type.kind},
                                   {"name", owner.name.name},
                                   {"uid", owner.uid}});
  if (!HasOtherController(metadata, owner)) reference.Add("controller", true);
  return reference;
}

bool ReferenceNames(const Value& reference, std::string_view owner_name) {
  return reference["kind"].text() + "/" + reference["name"].text() == owner_name;
}

}  // namespace kvsync::outputs
