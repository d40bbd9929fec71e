#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "render/render.h"

namespace kvsync::render::test {

using Kind = api::Entry::Kind;

// An object called "app", unless named.
api::ObjectPtr Object(std::string value, std::string name = "app");

// The keys and values of a bundle, or its error.
using Outcome = Result<StringMap>;

// Validates and renders, as the controller does.
Outcome RenderSpec(const api::SecretSpec& spec, const api::Fetched& fetched);
Outcome RenderEntry(api::Entry entry, std::string value);
// The one value of a `data` entry.
Result<std::string> RenderValue(api::Entry entry, std::string value);
// A `find` entry over objects of these names, each of which holds its name.
Outcome RenderFound(api::KeyRules rules, const std::vector<std::string>& names);
// What a spec with these texts under `template.data` decodes to.
api::Template Templates(const StringMap& data, bool merge = false, api::Dialect dialect = {});
// The template with the key "out".
Result<std::string> RenderTemplate(std::string source, const StringMap& data = {});

template <typename T>
T Must(const Result<T>& result) {
  if (!result) ADD_FAILURE() << result.error().message();
  return result.value_or(T());
}

// Whether it failed for this reason, with a message that has all of `words` and never the word "hunter2",
// which stands for a secret throughout these tests.
testing::AssertionResult IsError(const Error* error, Reason reason,
                                 std::initializer_list<std::string_view> words);

template <typename T>
testing::AssertionResult BadValue(const Result<T>& result, std::initializer_list<std::string_view> words) {
  return IsError(result ? nullptr : &result.error(), Reason::kInvalidValue, words);
}

template <typename T>
testing::AssertionResult BadSpec(const Result<T>& result, std::initializer_list<std::string_view> words) {
  return IsError(result ? nullptr : &result.error(), Reason::kInvalidSpec, words);
}

std::string Replaced(std::string text, std::string_view from, std::string_view to);
// With a byte order mark and CRLF.
std::string SavedOnWindows(const std::string& text);

}  // namespace kvsync::render::test
