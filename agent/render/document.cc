#include "render/document.h"

#include <re2/re2.h>

#include <charconv>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "render/dotenv.h"
#include "render/values.h"

namespace kvsync::render {
namespace {

const Value* Child(const Value& parent, std::string_view step) {
  if (!parent.IsArray()) return parent.Find(step);
  if (step.starts_with('[') && step.ends_with(']')) step = step.substr(1, step.size() - 2);
  size_t index = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
  const bool found = error == std::errc() && end == step.end() && index < parent.children().size();
  return found ? &parent.children()[index] : nullptr;
}

// Names may hold dots at any level, as the hosts in a registry login do, so every split is tried.
const Value* Descend(const Value& parent, std::string_view path) {
  if (const Value* literal = Child(parent, path)) return literal;
  for (size_t end = 0; (end = path.find_first_of(".[", end + 1)) != std::string_view::npos;) {
    const Value* child = Child(parent, path.substr(0, end));
    if (child == nullptr) continue;
    if (const Value* found = Descend(*child, path.substr(path[end] == '.' ? end + 1 : end))) return found;
  }
  return nullptr;
}

// Every dot that has no backslash before it ends a step.
const Value* FollowEscapedPath(const Value& root, std::string_view path) {
  const Value* found = &root;
  std::string step;
  for (size_t i = 0; found != nullptr && i < path.size(); ++i) {
    if (path[i] == '.') {
      found = Child(*found, std::exchange(step, {}));
    } else {
      step += path[path.substr(i).starts_with("\\.") ? ++i : i];
    }
  }
  return found == nullptr ? nullptr : Child(*found, step);
}

size_t TextSize(const Value& node) {
  size_t size = 1 + node.name().size() + node.text().size();
  for (const Value& child : node.children()) size += TextSize(child);
  return size;
}

// The tree does not say whether a YAML null was `null`, `~` or nothing at all; the member's line does.
std::string NullSpelling(std::string_view source, const Value& member) {
  static const RE2 kAfterName(R"(["']?\s*:\s+(~|null|Null|NULL)(?:$|[\s,}]))", RE2::Latin1);
  for (uint32_t line = 1; line < member.position().line; ++line) source.remove_prefix(source.find('\n') + 1);
  const std::string_view line = source.substr(0, source.find('\n'));
  for (size_t at = 0; (at = line.find(member.name(), at)) != std::string_view::npos; ++at) {
    if (at > 0 && std::string_view(" \t{,\"'").find(line[at - 1]) == std::string_view::npos) continue;
    re2::StringPiece rest(line.substr(at + member.name().size()));
    if (std::string spelling; RE2::Consume(&rest, kAfterName, &spelling)) return spelling;
  }
  return "";
}

}  // namespace

SecretBytes WithUnixLines(std::string_view text) {
  text = WithoutBom(text);
  std::string clean;
  clean.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) clean += text[i];
  }
  return SecretBytes(std::move(clean));
}

Result<Document> Document::Parse(std::string_view text, api::Format format, api::Dialect dialect) {
  const bool yaml = format == api::Format::kYaml;
  const bool native = dialect == api::Dialect::kNative;
  SecretBytes source = yaml || native ? WithUnixLines(text) : SecretBytes(std::string(text));
  Value root = KVSYNC_UNWRAP(format == api::Format::kDotenv ? ParseDotenv(text)
                             : yaml                         ? ParseYamlSecret(source.Reveal())
                                                            : ParseJson(source.Reveal()));
  if (yaml && TextSize(root) > kMaxRenderedBytes)
    return InvalidValue("larger than {} MiB with its aliases expanded", kMaxRenderedBytes >> 20);
  return Document(std::move(source), std::move(root), yaml, dialect);
}

const Value* Document::Find(std::string_view property) const {
  if (dialect_ == api::Dialect::kNative) return Descend(root_, property);
  const Value* found = FollowEscapedPath(root_, property);
  return found != nullptr ? found : Descend(root_, property);
}

SecretBytes Document::TextOf(const Value& node) const {
  if (node.IsNull() && dialect_ == api::Dialect::kExternalSecrets) return {};
  if (node.IsNull()) return SecretBytes(yaml_ ? NullSpelling(source_.Reveal(), node) : "null");
  if (!node.IsArray() && !node.IsObject()) return SecretBytes(node.text());
  if (yaml_) return SecretBytes(ToPlainJson(node));
  const Value::Position& range = node.position();
  return SecretBytes(std::string(source_.Reveal().substr(range.begin, range.end - range.begin)));
}

}  // namespace kvsync::render
