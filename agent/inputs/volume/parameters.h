#pragma once

#include <string>
#include <string_view>

#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "base/result.h"
#include "plan/policy.h"

namespace kvsync::inputs {

// A value in another tool's manifest, trimmed, which can say where it is. Absent and empty are the same.
struct Parameter {
  explicit Parameter(std::string where, std::string_view typed = {});

  // An InvalidSpec error at this path.
  Failure Invalid(std::string_view problem) const;
  // In any of the forms that Go reads. Empty is false.
  Result<bool> AsBool() const;
  // A tenant or client id, which may be empty.
  Result<std::string> AsId() const;

  std::string path;
  std::string text;
};

// The member `name` of a map that lies at `path`.
Parameter Lookup(const StringMap& members, std::string_view path, std::string_view name);

// Fails if the parameter is empty, and points at a member of `given` that looks like a slip for it.
Result<> Require(const Parameter& parameter, const StringMap& given);

// As Require, unless the policy has a default.
Result<> RequireTenant(const Parameter& tenant, const StringMap& given, const plan::Policy& policy);

// Only the policy says where a cloud is. A fault of the vault is reported before one of `auth`.
Result<api::VaultSpec> DecodeVault(const Parameter& name, const Parameter& cloud, const Parameter& tenant,
                                   const Result<api::Auth>& auth, const plan::Policy& policy);

// A path that stays inside its volume, without empty and "." parts.
Result<std::string> DecodePath(const Parameter& alias);

// The entry that reads one object into the file `alias`, or else into a file of the object's name.
Result<api::Entry> DecodeObject(const Parameter& name, const Parameter& type, const Parameter& version,
                                const Parameter& alias);

}  // namespace kvsync::inputs
