#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/yaml.h"

namespace kvsync::test {

inline Value Yaml(std::string_view text) { return ParseYamlDocument(text).value(); }

// "Reason: message", or "ok".
template <typename T>
std::string Said(const Result<T>& result) {
  return result ? "ok" : fmt::format("{}: {}", ReasonName(result.error().reason), result.error().message());
}

inline testing::AssertionResult Has(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos)
    return testing::AssertionSuccess() << "\"" << text << "\" has it";
  return testing::AssertionFailure() << "\"" << text << "\" lacks \"" << part << "\"";
}

}  // namespace kvsync::test
