#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace kvsync::inputs {

// A field that the Azure provider passes over, and so does kvsync.
struct IgnoredField {
  std::string parameter;  // the member of spec.parameters that it is, or lies in
  std::string within;     // such as "array[0].objectAlais"; empty for the parameter itself
  std::string message;
};

// Whether the provider, in any of its versions, reads a parameter of this name.
bool IsClassParameter(std::string_view name);

// Those among a class's parameters and their objects.
std::vector<IgnoredField> FindIgnoredFields(const Value& parameters);

// What to say of such a field. `known` are the names that it may be a slip for.
std::string DescribeIgnored(std::string_view name, const std::vector<std::string>& known);

}  // namespace kvsync::inputs
