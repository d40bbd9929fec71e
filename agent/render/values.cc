#include "render/values.h"

#include <re2/re2.h>
#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "pki/pem.h"
#include "render/document.h"
#include "render/query.h"

namespace kvsync::render {
namespace {

using api::Format;
using Members = std::vector<Member>;

// The node that the entry's property names; null if it is absent and may be.
Result<const Value*> FindProperty(const api::Entry& entry, const Result<Document>& document) {
  if (!document) {
    return Failure(document.error().Within(entry.format == Format::kYaml ? "`property` needs JSON or YAML"
                                                                         : "`property` needs JSON"));
  }
  const Value* node = document->Find(entry.property);
  const bool native = entry.dialect == api::Dialect::kNative;
  if (node != nullptr || (entry.optional && native)) return node;
  return InvalidValue("it has no property \"{}\"; correct the name{}", Abbreviate(entry.property, 100),
                      native ? ", or set optional: true" : "");
}

// In the dialect of External Secrets, a property is first tried as a query.
Result<std::optional<SecretBytes>> Queried(const api::Entry& entry, const SecretBytes& value,
                                           const Result<Document>& document, RewriteLimit& limit) {
  if (entry.dialect == api::Dialect::kNative || !document) return std::nullopt;
  return RunQuery(value.Reveal(), entry.property, limit);
}

// Only text that could hardly be anything else: padded, in one alphabet, and with no blank but line breaks.
bool IsStrictBase64(std::string_view text) {
  static const RE2 kBase64(R"(([A-Za-z0-9+/\r\n]*|[-\w\r\n]*)(=[\r\n]*){0,2})");
  const auto breaks = std::ranges::count(text, '\r') + std::ranges::count(text, '\n');
  return (std::ssize(text) - breaks) % 4 == 0 && RE2::FullMatch(text, kBase64);
}

Failure Unreadable(Format format, std::string_view text, std::string_view cause) {
  if (format != Format::kYaml && format != Format::kDotenv) {
    return InvalidValue("cannot be read as JSON: {}; for other text, set format: yaml or dotenv", cause);
  }
  const bool flattened = !Trim(text).empty() && Trim(text).find('\n') == std::string_view::npos;
  return InvalidValue("cannot be read as {}: {}{}", format == Format::kYaml ? "YAML" : "dotenv", cause,
                      flattened ? ". The value is a single line, so its line breaks may have been flattened "
                                  "when it was saved; store it with `az keyvault secret set --file`"
                                : "");
}

Result<Members> MembersOf(const Document& document, const Value& object, api::Decode decode) {
  Members members;
  for (const Value& child : object.children()) {
    std::string origin = fmt::format("member {} (line {})", members.size() + 1, child.position().line);
    SecretBytes value = KVSYNC_UNWRAP(Within(origin, Decode(decode, document.TextOf(child))));
    members.push_back({child.name(), std::move(value), std::move(origin)});
  }
  return members;
}

Result<Members> SplitText(const api::Entry& entry, std::string_view text) {
  const Result<Document> document = Document::Parse(text, entry.format, entry.dialect);
  if (!document) return Unreadable(entry.format, text, document.error().message());
  const Value& root = document->root();
  if (!root.IsObject())
    return Unreadable(entry.format, text, "`extract` needs an object of names and values");
  // A value that was blanked by mistake must not empty the Secret.
  if (entry.format == Format::kDotenv && root.children().empty())
    return Unreadable(entry.format, text, "it has no NAME=value line");
  return MembersOf(*document, root, entry.decode);
}

}  // namespace

Result<SecretBytes> Decode(api::Decode decode, const SecretBytes& value) {
  if (decode == api::Decode::kNone) return value;
  if (decode == api::Decode::kAuto)
    return IsStrictBase64(value.Reveal()) ? Decode(api::Decode::kBase64, value) : value;
  if (pki::HasPem(value.Reveal())) return InvalidValue("it is PEM text already; remove `decode`");
  const bool base64 = decode == api::Decode::kBase64;
  const std::string_view text = WithoutBom(value.Reveal());
  std::optional<std::string> bytes = base64 ? Base64Decode(text) : HexDecode(text);
  if (!bytes)
    return InvalidValue("not valid {}; correct the value, or remove `decode`", base64 ? "base64" : "hex");
  return SecretBytes(std::move(*bytes));
}

Result<std::optional<SecretBytes>> SelectValue(const api::Entry& entry, const SecretBytes& value,
                                               RewriteLimit& limit) {
  if (entry.property.empty()) return Decode(entry.decode, value);
  const Result<Document> document = Document::Parse(value.Reveal(), Format::kUnset, entry.dialect);
  if (const auto found = KVSYNC_UNWRAP(Queried(entry, value, document, limit)))
    return Decode(entry.decode, *found);
  const Value* node = KVSYNC_UNWRAP(FindProperty(entry, document));
  if (node == nullptr) return std::nullopt;
  return Decode(entry.decode, document->TextOf(*node));
}

Result<Members> Extract(const api::Entry& entry, const SecretBytes& value, RewriteLimit& limit) {
  if (entry.property.empty()) return SplitText(entry, value.Reveal());
  Result<Document> document = Document::Parse(value.Reveal(), Format::kUnset, entry.dialect);
  const auto in_property = [&entry](const Error& error) {
    return error.Within(fmt::format("property \"{}\"", Abbreviate(entry.property, 100)));
  };
  if (const auto found = KVSYNC_UNWRAP(Queried(entry, value, document, limit)))
    return SplitText(entry, found->Reveal()).map_error(in_property);
  if (!document && entry.format == Format::kYaml)
    document = Document::Parse(value.Reveal(), Format::kYaml, entry.dialect);
  const Value* node = KVSYNC_UNWRAP(FindProperty(entry, document));
  if (node == nullptr) return Members();
  if (node->IsObject()) return MembersOf(*document, *node, entry.decode);
  return SplitText(entry, document->TextOf(*node).Reveal()).map_error(in_property);
}

}  // namespace kvsync::render
