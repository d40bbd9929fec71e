#include "inputs/provider_class/provider_class.h"

#include <charconv>

#include "base/faults.h"
#include "base/text.h"
#include "base/yaml.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs {
namespace {

// Each item is a YAML document of its own, so the limit on one document's aliases does not bound their sum.
constexpr size_t kMaxItemsBytes = size_t{4} << 20;

std::optional<int> ParseInt(std::string_view text, int base) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Result<> DecodeConversion(const Parameter& format, const Parameter& encoding, api::Entry& entry) {
  const bool is_secret = entry.object_type == api::ObjectType::kSecret;
  const bool pfx = Lower(format.text) == "pfx";
  if (!format.text.empty() && !pfx && Lower(format.text) != "pem")
    return format.Invalid("must be pem or pfx");
  // The Azure provider lets other spellings of it pass, so manifests that have them are in use.
  if (format.text == "pfx" && !is_secret) return format.Invalid("pfx needs objectType secret");

  const std::string name = Lower(encoding.text);
  const bool encoded = !name.empty() && name != "utf-8";
  if (encoded && name != "base64" && name != "hex") return encoding.Invalid("must be utf-8, base64 or hex");
  if (encoded && !is_secret) return encoding.Invalid("applies only to objectType secret");
  if (encoded) entry.decode = name == "hex" ? api::Decode::kHex : api::Decode::kBase64;
  // A certificate's secret is converted to PEM by default, and to a binary PFX if it is decoded as pfx. Only
  // the vault knows which secrets those are.
  if (is_secret && pfx == encoded) entry.format = api::Format::kCompatible;
  return {};
}

Result<api::Entry> DecodeItem(const StringMap& fields, const std::string& path) {
  const auto field = [&](std::string_view name) { return Lookup(fields, path, name); };
  KVSYNC_TRY(Require(field("objectName"), fields));
  KVSYNC_TRY(Require(field("objectType"), fields));
  api::Entry entry = KVSYNC_UNWRAP(
      DecodeObject(field("objectName"), field("objectType"), field("objectVersion"), field("objectAlias")));
  KVSYNC_TRY(DecodeConversion(field("objectFormat"), field("objectEncoding"), entry));

  if (const Parameter history = field("objectVersionHistory"); !history.text.empty()) {
    const std::optional<int> count = ParseInt(history.text, 10);
    if (!count || std::cmp_greater(*count, kMaxFiles))
      return history.Invalid(fmt::format("must be a whole number, at most {}", kMaxFiles));
    if (*count > 1) entry.history = static_cast<uint16_t>(*count);
  }
  if (const Parameter permission = field("filePermission"); !permission.text.empty()) {
    const std::optional<int> mode = ParseInt(permission.text, 8);
    if (!mode || *mode < 0 || *mode > 0777) return permission.Invalid("must be octal, from 0000 to 0777");
    entry.mode = static_cast<uint16_t>(*mode);
  }
  return entry;
}

Result<StringMap> FieldsOf(const Value& listed, const Parameter& item, size_t& bytes_read) {
  const Result<Value> mapping = listed.IsString() ? ParseYamlDocument(listed.text()) : listed;
  // A faulty item may have been expanded up to the limit on one document, so no item is read after it.
  bytes_read += mapping ? listed.text().size() + mapping->MemorySize() : kMaxItemsBytes + 1;
  if (!mapping) return item.Invalid(mapping.error().message());
  if (bytes_read > kMaxItemsBytes) {
    return item.Invalid(fmt::format("the objects up to here take more than {} MiB; use fewer YAML aliases",
                                    kMaxItemsBytes >> 20));
  }
  if (!mapping->IsObject()) {
    return item.Invalid(R"(must hold fields such as objectName, one a line under "- |")");
  }
  for (const Value& field : mapping->children()) {
    if (field.name().starts_with("object") && (field.IsArray() || field.IsObject())) {
      return Lookup({}, item.path, Abbreviate(field.name(), 100)).Invalid("must be text; quote it");
    }
  }
  return mapping->AsMap();
}

}  // namespace

Result<std::vector<api::Entry>> DecodeObjects(const Parameter& objects) {
  const Result<Value> document = ParseYamlDocument(objects.text);
  if (!document) return objects.Invalid(document.error().message());
  const Value& array = (*document)["array"];
  if (!array.IsArray() || array.children().empty()) {
    return objects.Invalid(R"(must start with "array:", and list at least one object under it)");
  }
  if (array.children().size() > kMaxFiles) {
    return objects.Invalid(fmt::format("must list at most {} objects", kMaxFiles));
  }
  std::vector<api::Entry> entries;
  size_t bytes_read = 0;
  Faults faults;
  for (size_t i = 0; i < array.children().size() && bytes_read <= kMaxItemsBytes; ++i) {
    const Parameter item(fmt::format("{}.array[{}]", objects.path, i));
    Result<api::Entry> entry =
        FieldsOf(array.children()[i], item, bytes_read).and_then([&](const StringMap& fields) {
          return DecodeItem(fields, item.path);
        });
    if (!faults.Check(entry)) continue;
    entry->origin = api::Entry::Origin::kProviderClass;
    entry->index = static_cast<uint16_t>(i);
    entries.push_back(std::move(*entry));
  }
  return faults.Or(std::move(entries));
}

}  // namespace kvsync::inputs
