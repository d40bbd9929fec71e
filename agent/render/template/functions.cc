#include "render/template/functions.h"

#include <array>

#include "render/template/caps.h"

namespace kvsync::render::tmpl {
namespace {

auto Tables() {
  return std::array{LogicFunctions(), TextFunctions(), CollectionFunctions(), EncodingFunctions()};
}

// What the parameter wants, if the argument is not that.
std::string_view Unmet(char parameter, const Datum& argument) {
  switch (parameter) {
    case 't':
      return argument.kind() == Kind::kString ? "" : "text (toString converts)";
    case 'i':
      return argument.kind() == Kind::kNumber && argument.AsInt() ? "" : "a whole number (int converts)";
    case 'l':
      return argument.kind() == Kind::kArray ? "" : "a list";
    case 'm':
      return argument.kind() == Kind::kObject ? "" : "a map";
    case 'p':
      return argument.IsNil() ? "a value (default supplies one)" : "";
    default:
      return "";
  }
}

}  // namespace

const Function* FindFunction(std::string_view name) {
  for (const std::span<const Function> table : Tables()) {
    for (const Function& function : table) {
      if (function.name == name) return &function;
    }
  }
  return nullptr;
}

std::vector<std::string> FunctionNames() {
  std::vector<std::string> names;
  for (const std::span<const Function> table : Tables()) {
    for (const Function& function : table) names.emplace_back(function.name);
  }
  return names;
}

Result<> CheckArguments(const Function& function, std::span<const Datum> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const char parameter = i < function.parameters.size() ? function.parameters[i] : function.rest;
    if (const std::string_view wanted = Unmet(parameter, arguments[i]); !wanted.empty()) {
      return InvalidValue("argument {} is {}, and must be {}", i + 1, arguments[i].KindName(), wanted);
    }
  }
  return {};
}

Failure TooLarge() {
  return InvalidValue("the result is too large; text may have {} MiB", kMaxTextBytes >> 20);
}

}  // namespace kvsync::render::tmpl
