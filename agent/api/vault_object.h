#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync::api {

enum class ObjectType : uint8_t { kSecret, kCertificate, kKey };

// "secret", "certificate" or "key".
inline std::string_view TypeName(ObjectType type) {
  return type == ObjectType::kSecret ? "secret" : type == ObjectType::kKey ? "key" : "certificate";
}

// One version of a vault object, as read.
struct VaultObject {
  // Says that the fault lies in this object's value. `as` is the type that it was asked for as.
  Error Blame(const Error& error, ObjectType as) const {
    return error.Within(fmt::format("{} \"{}\"", TypeName(as), name))
        .With("objectType", TypeName(as))
        .With("object", name);
  }

  ObjectType type = ObjectType::kSecret;
  std::string name;  // in the vault's own letter case
  std::string version;
  std::string content_type;
  // A secret's text; a certificate's leaf in DER; a key's public JWK.
  SecretBytes value;
  UnixSeconds created = 0;
  UnixSeconds updated = 0;
  std::optional<UnixSeconds> not_before;
  std::optional<UnixSeconds> expires;
  bool backs_certificate = false;  // a secret that the vault keeps for one of its certificates
  StringMap tags;
  UnixSeconds read_at = 0;  // by the vault's clock; 0 if its reply had no date
};

using ObjectPtr = std::shared_ptr<const VaultObject>;

// The objects for each entry of a spec, in the entries' order: one, or none for an optional object that is
// absent, or any number, sorted by name, for `find`, or one or more, newest first, for a history.
using Fetched = std::vector<std::vector<ObjectPtr>>;

}  // namespace kvsync::api
