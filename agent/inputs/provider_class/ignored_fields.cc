#include "inputs/provider_class/ignored_fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/yaml.h"

namespace kvsync::inputs {
namespace {

// Bounds the report on a class that repeats a field through YAML aliases.
constexpr size_t kMaxIgnoredFields = 100;

const std::vector<std::string> kClassParameters{
    "keyvaultName",
    "tenantID",
    "tenantId",
    "objects",
    "cloudName",
    "cloudEnvFileName",
    "usePodIdentity",
    "useVMManagedIdentity",
    "userAssignedIdentityID",
    "clientID",
    "useAzureTokenProxy",
    "resourceGroup",
    "subscriptionId",
};
const std::vector<std::string> kObjectFields{"objectName",           "objectType",    "objectAlias",
                                             "objectVersion",        "objectFormat",  "objectEncoding",
                                             "objectVersionHistory", "filePermission"};

}  // namespace

bool IsClassParameter(std::string_view name) { return std::ranges::count(kClassParameters, name) > 0; }

std::string DescribeIgnored(std::string_view name, const std::vector<std::string>& known) {
  return "unknown field, which the driver ignores and so does kvsync" + DidYouMean(name, known);
}

std::vector<IgnoredField> FindIgnoredFields(const Value& parameters) {
  std::vector<IgnoredField> ignored;
  for (const Value& member : parameters.children()) {
    if (!IsClassParameter(member.name()))
      ignored.push_back({member.name(), "", DescribeIgnored(member.name(), kClassParameters)});
  }
  const auto check = [&](const Value& map, const std::vector<std::string>& known, const std::string& path) {
    for (const Value& member : map.children()) {
      if (ignored.size() >= kMaxIgnoredFields || std::ranges::count(known, member.name()) > 0) continue;
      ignored.push_back(
          {"objects", path + Abbreviate(member.name(), 100), DescribeIgnored(member.name(), known)});
    }
  };
  const Value objects = ParseYamlDocument(parameters["objects"].text()).value_or(Value());
  check(objects, {"array"}, "");
  size_t index = 0;
  for (const Value& listed : objects["array"].children()) {
    check(listed.IsString() ? ParseYamlDocument(listed.text()).value_or(Value()) : listed, kObjectFields,
          fmt::format("array[{}].", index++));
  }
  return ignored;
}

}  // namespace kvsync::inputs
