#include "kube/client.h"

#include "base/json.h"
#include "base/secret_bytes.h"
#include "base/tree_builder.h"

namespace kvsync::kube {
namespace {

SecretBytes WithoutDeepNesting(std::string_view text) {
  std::string kept;
  kept.reserve(text.size());
  size_t depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char c : text) {
    if (!quoted && (c == '{' || c == '[') && ++depth == TreeBuilder::kMaxDepth) kept += "null";
    if (depth < TreeBuilder::kMaxDepth) kept += c;
    if (!quoted && (c == '}' || c == ']') && depth > 0) --depth;
    if (c == '"' && !escaped) quoted = !quoted;
    escaped = c == '\\' && !escaped;
  }
  return SecretBytes(std::move(kept));
}

}  // namespace

Result<Value> ParseReply(std::string_view text) {
  if (Result<Value> parsed = ParseJson(text)) return parsed;
  return ParseJson(WithoutDeepNesting(text).Reveal());
}

}  // namespace kvsync::kube
