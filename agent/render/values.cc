#include "render/values.h"

#include <cstdlib>

#include "base/encoding.h"
#include "base/text.h"
#include "pki/pem.h"
#include "render/document.h"
#include "render/go_float.h"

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

// External Secrets reads a property as a float64, unless it is written as a whole number.
SecretBytes PropertyText(const api::Entry& entry, const Document& document, const Value& node) {
  const bool as_float = entry.dialect == api::Dialect::kExternalSecrets &&
                        node.kind() == Value::Kind::kNumber &&
                        node.text().find_first_of(".eE") != std::string::npos;
  return as_float ? SecretBytes(GoDecimal(std::strtod(node.text().c_str(), nullptr))) : document.TextOf(node);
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
  if (pki::HasPem(value.Reveal())) return InvalidValue("it is PEM text already; remove `decode`");
  const bool base64 = decode == api::Decode::kBase64;
  const std::string_view text = WithoutBom(value.Reveal());
  std::optional<std::string> bytes = base64 ? Base64Decode(text) : HexDecode(text);
  if (!bytes)
    return InvalidValue("not valid {}; correct the value, or remove `decode`", base64 ? "base64" : "hex");
  return SecretBytes(std::move(*bytes));
}

Result<std::optional<SecretBytes>> SelectValue(const api::Entry& entry, const SecretBytes& value) {
  if (entry.property.empty()) return Decode(entry.decode, value);
  const Result<Document> document = Document::Parse(value.Reveal(), Format::kUnset, entry.dialect);
  const Value* node = KVSYNC_UNWRAP(FindProperty(entry, document));
  if (node == nullptr) return std::nullopt;
  return Decode(entry.decode, PropertyText(entry, *document, *node));
}

Result<Members> Extract(const api::Entry& entry, const SecretBytes& value) {
  if (entry.property.empty()) return SplitText(entry, value.Reveal());
  Result<Document> document = Document::Parse(value.Reveal(), Format::kUnset, entry.dialect);
  if (!document && entry.format == Format::kYaml)
    document = Document::Parse(value.Reveal(), Format::kYaml, entry.dialect);
  const Value* node = KVSYNC_UNWRAP(FindProperty(entry, document));
  if (node == nullptr) return Members();
  if (node->IsObject()) return MembersOf(*document, *node, entry.decode);
  return SplitText(entry, document->TextOf(*node).Reveal()).map_error([&](const Error& error) {
    return error.Within(fmt::format("property \"{}\"", Abbreviate(entry.property, 100)));
  });
}

}  // namespace kvsync::render
