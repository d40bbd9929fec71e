#pragma once

#include <string>
#include <string_view>

#include "api/files.h"
#include "identity/credentials.h"
#include "inputs/flex_volume/flex_volume.h"
#include "inputs/provider_class/provider_class.h"
#include "tests/support/results.h"

namespace kvsync::inputs::test {

using kvsync::test::Has;
using kvsync::test::Said;

inline constexpr const char* kVersion = "0123456789abcdef0123456789abcdef";

inline plan::Policy DefaultPolicy() { return {.clouds = plan::Share(plan::BuiltInClouds())}; }

// `base`, with `changes` laid over it.
inline StringMap With(const StringMap& base, StringMap changes) {
  changes.insert(base.begin(), base.end());
  return changes;
}

// The `objects` parameter as people write it. Each entry has ", " between its fields.
inline std::string Objects(std::initializer_list<std::string> entries) {
  std::string text = "array:\n";
  for (std::string entry : entries) {
    for (size_t at = 0; (at = entry.find(", ")) != std::string::npos;) entry.replace(at, 2, "\n    ");
    text += "  - |\n    " + entry + "\n";
  }
  return text;
}

inline Value Class(const StringMap& parameters, const Value& secret_objects = {},
                   const char* provider = "azure") {
  const StringMap usual{{"keyvaultName", "Shop"},
                        {"tenantId", "tenant"},
                        {"objects", Objects({"objectName: db, objectType: secret"})}};
  return Value::Object({{"spec", Value::Object({{"provider", provider},
                                                {"parameters", Value::FromMap(With(usual, parameters))},
                                                {"secretObjects", secret_objects}})}});
}

inline Result<api::Recipe> ClassVolume(const StringMap& parameters, const StringMap& overrides = {},
                                       const plan::Policy& policy = DefaultPolicy()) {
  return FromProviderClass(api::Field(Class(parameters), api::Field::Lines::kHidden), overrides, policy);
}

inline Result<api::Recipe> ClassOf(std::initializer_list<std::string> entries) {
  return ClassVolume({{"objects", Objects(entries)}});
}

inline Result<api::Recipe> FlexVolume(const StringMap& options,
                                      const plan::Policy& policy = DefaultPolicy()) {
  return FromFlexOptions(api::Field(Value(), api::Field::Lines::kHidden),
                         With({{"keyvaultname", "shop"},
                               {"tenantid", "tenant"},
                               {"keyvaultobjectnames", "db"},
                               {"keyvaultobjecttypes", "secret"}},
                              options),
                         policy);
}

inline api::ObjectPtr Object(std::string value, api::ObjectType type = api::ObjectType::kSecret) {
  return std::make_shared<api::VaultObject>(
      api::VaultObject{.type = type, .name = "db", .value = SecretBytes(std::move(value))});
}

// The content of each file, or the error under the name "error".
inline StringMap FilesOf(const Result<api::Recipe>& volume, const api::Fetched& fetched) {
  const Result<api::Bundle> files =
      volume.and_then([&](const api::Recipe& made) { return made.render(fetched); });
  if (!files) return {{"error", Said(files)}};
  StringMap contents;
  for (const auto& [path, file] : files->data) contents.emplace(path, file.Reveal());
  return contents;
}

}  // namespace kvsync::inputs::test
