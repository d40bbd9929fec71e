#pragma once

#include "kube/events.h"

// The ownerReferences of a Secret. Each function takes the Secret's metadata, which may be null.

namespace kvsync::outputs {

bool IsOwnedBy(const Value& metadata, const kube::Subject& owner);

// Whether something else is the controlling owner. An earlier resource of the owner's name does not count.
bool HasOtherController(const Value& metadata, const kube::Subject& owner);

// A Secret can have one controller only, so this leaves that place to any other owner that has taken it.
Value OwnerReference(const Value& metadata, const kube::Subject& owner);

// Whether the reference is to this OwnerName, under any uid.
bool ReferenceNames(const Value& reference, std::string_view owner_name);

}  // namespace kvsync::outputs
