#include "render/values.h"

#include <cstdlib>

#include "base/encoding.h"
#include "base/text.h"
#include "pki/pem.h"
#include "render/document.h"
#include "render/dotenv.h"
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

Failure Unreadable(Format format, std::string_view text, const Error& cause) {
  if (format != Format::kYaml && format != Format::kDotenv) {
    return InvalidValue("cannot be read as JSON: {}; for other text, set format: yaml or dotenv",
                        cause.message());
  }
  const bool flattened = !Trim(text).empty() && Trim(text).find('\n') == std::string_view::npos;
  return InvalidValue("cannot be read as {}: {}{}", format == Format::kYaml ? "YAML" : "dotenv",
                      cause.message(),
                      flattened ? ". The value is a single line, so its line breaks may have been flattened "
                                  "when it was saved; store it with `az keyvault secret set --file`"
                                : "");
}

template <typename TextOf>
Result<Members> MembersOf(const Value& object, api::Decode decode, TextOf text_of) {
  Members members;
  for (const Value& child : object.children()) {
    std::string origin = fmt::format("member {} (line {})", members.size() + 1, child.position().line);
    Result<SecretBytes> value = Decode(decode, text_of(child));
    if (!value) return Failure(value.error().Within(origin));
    members.push_back({child.name(), std::move(*value), std::move(origin)});
  }
  return members;
}

Result<Members> MembersOf(const Document& document, const Value& object, api::Decode decode) {
  return MembersOf(object, decode, [&](const Value& child) { return document.TextOf(child); });
}

Result<Members> SplitText(const api::Entry& entry, std::string_view text) {
  const auto unreadable = [&](const Error& cause) { return Unreadable(entry.format, text, cause); };
  if (entry.format == Format::kDotenv) {
    const Result<Value> object = ParseDotenv(text);
    if (!object) return unreadable(object.error());
    // A value that was blanked by mistake must not empty the Secret.
    if (object->children().empty()) return unreadable(InvalidValue("it has no NAME=value line").value());
    return MembersOf(*object, entry.decode, [](const Value& child) { return SecretBytes(child.text()); });
  }
  const auto document = entry.format == Format::kYaml ? Document::FromYaml(text, entry.dialect)
                                                      : Document::FromJson(text, entry.dialect);
  if (!document) return unreadable(document.error());
  if (!document->root().IsObject()) {
    return unreadable(InvalidValue("`extract` needs an object of names and values").value());
  }
  return MembersOf(*document, document->root(), entry.decode);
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
  const Result<Document> document = Document::FromJson(value.Reveal(), entry.dialect);
  const Result<const Value*> node = FindProperty(entry, document);
  KVSYNC_TRY(node);
  if (*node == nullptr) return std::nullopt;
  return Decode(entry.decode, PropertyText(entry, *document, **node));
}

Result<Members> Extract(const api::Entry& entry, const SecretBytes& value) {
  if (entry.property.empty()) return SplitText(entry, value.Reveal());
  Result<Document> document = Document::FromJson(value.Reveal(), entry.dialect);
  if (!document && entry.format == Format::kYaml)
    document = Document::FromYaml(value.Reveal(), entry.dialect);
  const Result<const Value*> node = FindProperty(entry, document);
  KVSYNC_TRY(node);
  if (*node == nullptr) return Members();
  if ((*node)->IsObject()) return MembersOf(*document, **node, entry.decode);
  return SplitText(entry, document->TextOf(**node).Reveal()).map_error([&](const Error& error) {
    return error.Within(fmt::format("property \"{}\"", Abbreviate(entry.property, 100)));
  });
}

}  // namespace kvsync::render
