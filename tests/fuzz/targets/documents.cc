// JSON and YAML, to a tree and back.

#include "base/json.h"
#include "base/yaml.h"
#include "kube/client.h"
#include "tests/fuzz/accounting.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {
namespace {

template <typename T>
void CheckSyntaxError(const Result<T>& result) {
  FUZZ_CHECK(result || result.error().message().starts_with("line "));
  FUZZ_CHECK(!Leaks(result));
}

// Properties are cut from the text by these ranges.
void CheckRanges(const Value& node, std::string_view text) {
  if (!node.IsArray() && !node.IsObject() && node.kind() != Value::Kind::kNumber) return;
  const Value::Position& range = node.position();
  const Result<Value> part = ParseJson(text.substr(range.begin, range.end - range.begin));
  FUZZ_CHECK(part && SameTree(node, *part));
  if (!node.children().empty()) CheckRanges(node.children().back(), text);
}

bool ReadJson(std::string_view text) {
  const Result<Value> tree = ParseJson(text);
  CheckSyntaxError(tree);
  const Result<Value> reply = kube::ParseReply(text);
  if (!tree) return reply.has_value();
  FUZZ_CHECK(reply && SameTree(*tree, *reply));
  const Result<Value> again = ParseJson(ToJson(*tree));
  FUZZ_CHECK(again && SameTree(*tree, *again));
  CheckRanges(*tree, text);
  return true;
}

bool ReadYaml(std::string_view text) {
  const Result<std::vector<Value>> documents = ParseYaml(text);
  CheckSyntaxError(documents);
  if (!documents) return false;
  // Text with NULs is taken for UTF-16.
  const bool utf8 = IsUtf8(text) && text.find('\0') == std::string_view::npos;
  for (const Value& document : *documents) {
    FUZZ_CHECK(!utf8 || IsAllUtf8(document));
    FUZZ_CHECK(!utf8 || ParseJson(ToJson(document)));
    CheckYamlRoundTrip(document);
  }
  return true;
}

}  // namespace

bool Documents(std::string_view input) {
  CheckYamlRoundTrip(Value::Object({{input, Value::Array({input})}}));
  CheckJsonAccounted(input);
  CheckYamlAccounted(input);
  const bool json = ReadJson(input);
  return ReadYaml(input) || json;
}

}  // namespace kvsync::fuzz
