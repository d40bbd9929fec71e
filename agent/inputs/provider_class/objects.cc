#include "inputs/provider_class/objects.h"

#include <charconv>

#include "base/text.h"
#include "base/yaml.h"
#include "inputs/volume/value_size.h"

namespace kvsync::inputs {
namespace {

// Each item is a YAML document of its own, so the limit on one document's aliases does not bound their sum.
constexpr size_t kMaxItemsBytes = size_t{4} << 20;

std::optional<int> ParseInt(std::string_view text, int base) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Result<Conversion> DecodeConversion(const Parameter& format, const Parameter& encoding, bool is_secret) {
  Conversion conversion{.pfx = Lower(format.text) == "pfx"};
  if (!format.text.empty() && !conversion.pfx && Lower(format.text) != "pem")
    return format.Invalid("must be pem or pfx");
  // The Azure provider lets other spellings of it pass, so manifests that have them are in use.
  if (format.text == "pfx" && !is_secret) return format.Invalid("pfx needs objectType secret");

  const std::string name = Lower(encoding.text);
  if (name.empty() || name == "utf-8") return conversion;
  if (name != "base64" && name != "hex") return encoding.Invalid("must be utf-8, base64 or hex");
  if (!is_secret) return encoding.Invalid("applies only to objectType secret");
  conversion.decode = name == "hex" ? api::Decode::kHex : api::Decode::kBase64;
  return conversion;
}

Result<Item> DecodeItem(const StringMap& fields, const std::string& path) {
  const auto field = [&](std::string_view name) { return Lookup(fields, path, name); };
  const Parameter name = field("objectName");
  KVSYNC_TRY(Require(name, fields));
  KVSYNC_TRY(Require(field("objectType"), fields));
  const Result<api::Entry> entry = DecodeObject(name, field("objectType"), field("objectVersion"));
  KVSYNC_TRY(entry);
  const Parameter alias = field("objectAlias");
  const Result<std::string> file = DecodePath(alias.text.empty() ? name : alias);
  KVSYNC_TRY(file);
  const Result<Conversion> conversion = DecodeConversion(field("objectFormat"), field("objectEncoding"),
                                                         entry->object_type == api::ObjectType::kSecret);
  KVSYNC_TRY(conversion);
  Item item{*entry, *file, *conversion};

  if (const Parameter history = field("objectVersionHistory"); !history.text.empty()) {
    const std::optional<int> count = ParseInt(history.text, 10);
    if (!count || std::cmp_greater(*count, kMaxFiles))
      return history.Invalid(fmt::format("must be a whole number, at most {}", kMaxFiles));
    if (*count > 1) item.entry.history = static_cast<uint16_t>(*count);
  }
  if (const Parameter permission = field("filePermission"); !permission.text.empty()) {
    const std::optional<int> mode = ParseInt(permission.text, 8);
    if (!mode || *mode < 0 || *mode > 0777) return permission.Invalid("must be octal, from 0000 to 0777");
    item.mode = static_cast<uint16_t>(*mode);
  }
  return item;
}

Result<StringMap> FieldsOf(const Value& listed, const std::string& path, size_t& bytes_read) {
  const Result<Value> mapping = listed.IsString() ? ParseYamlDocument(listed.text()) : listed;
  if (!mapping) return InvalidSpec("{}: {}", path, mapping.error().message());
  bytes_read += listed.text().size() + SizeOf(*mapping);
  if (bytes_read > kMaxItemsBytes) {
    return InvalidSpec("{}: the objects up to here take more than {} MiB; use fewer YAML aliases", path,
                       kMaxItemsBytes >> 20);
  }
  if (!mapping->IsObject()) {
    return InvalidSpec(R"({}: must hold fields such as objectName, one a line under "- |")", path);
  }
  for (const Value& field : mapping->children()) {
    if (field.name().starts_with("object") && (field.IsArray() || field.IsObject())) {
      return InvalidSpec("{}.{}: must be text; quote it", path, Abbreviate(field.name(), 100));
    }
  }
  return mapping->AsMap();
}

}  // namespace

Result<std::vector<Item>> DecodeObjects(const Parameter& objects) {
  const Result<Value> document = ParseYamlDocument(objects.text);
  if (!document) return objects.Invalid(document.error().message());
  const Value& array = (*document)["array"];
  if (!array.IsArray() || array.children().empty()) {
    return objects.Invalid(R"(must start with "array:", and list at least one object under it)");
  }
  if (array.children().size() > kMaxFiles) {
    return objects.Invalid(fmt::format("must list at most {} objects", kMaxFiles));
  }
  std::vector<Item> items;
  size_t bytes_read = 0;
  for (const Value& listed : array.children()) {
    const std::string path = fmt::format("{}.array[{}]", objects.path, items.size());
    const Result<StringMap> fields = FieldsOf(listed, path, bytes_read);
    KVSYNC_TRY(fields);
    Result<Item> item = DecodeItem(*fields, path);
    KVSYNC_TRY(item);
    item->entry.origin = api::Entry::Origin::kProviderClass;
    item->entry.index = static_cast<uint16_t>(items.size());
    items.push_back(std::move(*item));
  }
  return items;
}

}  // namespace kvsync::inputs
