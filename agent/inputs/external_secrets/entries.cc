#include "api/schema.h"
#include "base/text.h"
#include "inputs/external_secrets/external_secrets.h"

namespace kvsync::inputs::importer {
namespace {

// Each of these adds to `entry`, and returns false if the entry would not give the same bytes.

bool ConvertStrategies(const Field& source, Value& entry) {
  const Field nulls = source["nullBytePolicy"];
  if (nulls.OneOf({"Ignore", "Fail"}) == "Fail") nulls.Problem("kvsync delivers NUL bytes like any others");
  source["conversionStrategy"].OneOf({"Default", "Unicode"});

  const Field decoding = source["decodingStrategy"];
  const std::string_view strategy = decoding.OneOf({"None", "Base64", "Base64URL", "Auto"});
  if (strategy.starts_with("Base64")) entry.Add("decode", decoding.Traced("base64"));
  if (strategy == "Auto") decoding.Problem("kvsync does not guess an encoding; write Base64 or None");
  return !strategy.empty() && strategy != "Auto";
}

bool ConvertProperty(const Field& property, Value& entry) {
  if (!property) return true;
  // An escaped dot is a part of a name, and no sign of a query.
  std::string path = property.Text();
  for (size_t at = 0; (at = path.find("\\.", at)) != std::string::npos;) path.replace(at, 2, "_");
  if (path.find_first_of("*?|\\") != std::string::npos ||
      api::MatchesPattern(path, R"(^(.*\.)?[#@!\[{].*$)")) {
    property.Problem(
        "is a query, and kvsync takes only a path such as db.hosts.0; use a template with fromJson");
    return false;
  }
  entry.Add("property", property.Copy());
  return true;
}

bool ConvertObject(const Field& key, bool secrets_only, Value& entry) {
  const std::vector<std::string_view> parts = Split(key.Text(), '/');
  const std::string_view type = parts.size() > 1 ? parts[0] : "secret";
  if (!key || (type != "secret" && (secrets_only || (type != "cert" && type != "key")))) {
    key.Problem(secrets_only ? "must be NAME or secret/NAME"
                             : "must be NAME, secret/NAME, cert/NAME or key/NAME");
    return false;
  }
  if (parts.size() > 2) key.Note("what follows the object's name was ignored, and is left out");
  entry.Add("objectName", key.Traced(parts[parts.size() > 1 ? 1 : 0]));
  if (type == "cert") entry.Add("objectType", "certificate").Add("format", "der");
  if (type == "key") {
    entry.Add("objectType", "key").Add("format", "jwk");
    key.Note("the JWK's members come in the vault's order, where useAzureSDK sorted them");
  }
  return true;
}

bool ConvertRemoteRef(const Field& reference, bool extract, Value& entry) {
  bool same = ConvertObject(reference["key"], extract, entry);
  reference["version"].CopyTo(entry, "objectVersion");
  const Field metadata = reference["metadataPolicy"];
  const std::string_view policy = metadata.OneOf({"None", "Fetch"});
  if (policy == "Fetch") metadata.Problem("kvsync delivers values, and not tags");
  same &= policy == "None";

  const Field property = reference["property"];
  const std::string type = entry["objectType"].text();
  if (type == "certificate") {
    property.Unused("it was ignored for a certificate");
  } else if (type == "key" && property) {
    property.Problem("applies only to secrets; take a key's member in a template, with fromJson");
    same = false;
  } else {
    same &= ConvertProperty(property, entry);
  }
  return ConvertStrategies(reference, entry) && same;
}

bool ConvertFind(const Field& find, Value& entry) {
  // Ours match in any letter case unless told otherwise.
  if (const Field regex = find["name"]["regexp"])
    entry.Add("nameRegex", regex.Traced("(?-i)" + regex.Text()));
  if (find["tags"]) entry.Add("tags", find["tags"].CopyTree());
  find["path"].Unused("the Azure provider ignored it");
  return ConvertStrategies(find, entry);
}

class EntryReader {
 public:
  EntryReader(const Document& document, const Context& context, bool optional)
      : document_(document), context_(context), optional_(optional) {}

  // Null if the store is of another provider.
  Value VaultRef(const Field& reference) const {
    const std::string_view kind = reference["kind"].OneOf({"SecretStore", "ClusterSecretStore"});
    const Field name = reference["name"];
    if (kind.empty()) return {};
    const Document* store = context_.Find(kind, document_.ns(), name.Text());
    if (store == nullptr) {
      name.Note(fmt::format("{}/{} is not in the input; import it too", kind, Abbreviate(name.Text(), 253)));
    } else if (store->manifest()["spec"]["provider"]["azurekv"].IsNull()) {
      name.Problem(fmt::format("{} is not for Azure Key Vault", store->Title()));
      return {};
    }
    Value converted = Value::Object();
    if (kind == "ClusterSecretStore") converted.Add("kind", "ClusterKeyVault");
    return converted.Add("name", name.Copy());
  }

  // Each gives null for an item that is left out.
  Value Data(const Field& item) const {
    Value entry = Value::Object({{"key", item["secretKey"].Copy()}});
    const bool same = ConvertRemoteRef(item["remoteRef"], false, entry);
    if (optional_) entry.Add("optional", true);
    return AddOwnVault(item, entry) && same ? item.Traced(std::move(entry)) : Value();
  }

  Value DataFrom(const Field& item) const {
    const Field find = item["find"];
    const Field extract = item["extract"];
    if (!find == !extract) {
      if (!item["sourceRef"]["generatorRef"]) item.Problem("needs one of extract and find");
      Value unused = Value::Object();
      AddOwnVault(item, unused);
      item.Skip();
      return {};
    }
    Value source = Value::Object();
    bool same = find ? ConvertFind(find, source) : ConvertRemoteRef(extract, true, source);
    if (optional_) source.Add("optional", true);
    Value entry = Value::Object({{find ? "find" : "extract", source}});
    const std::optional<Value> keys = ConvertKeyRules(item, find ? find : extract);
    if (keys && !keys->children().empty()) entry.Add("keys", *keys);
    same &= keys.has_value();
    return AddOwnVault(item, entry) && same ? item.Traced(std::move(entry)) : Value();
  }

 private:
  bool AddOwnVault(const Field& item, Value& entry) const {
    if (const Field generator = item["sourceRef"]["generatorRef"]) {
      generator.Problem("kvsync generates no values; store this one in the vault");
      item["sourceRef"].Skip();
      return false;
    }
    const Field store = item["sourceRef"]["storeRef"];
    return !store || !entry.Add("vaultRef", VaultRef(store))["vaultRef"].IsNull();
  }

  const Document& document_;
  const Context& context_;
  bool optional_;
};

}  // namespace

bool ConvertEntries(const Field& spec, bool optional, const Document& document, const Context& context,
                    Value& converted) {
  const EntryReader reader(document, context, optional);
  const Field store = spec["secretStoreRef"];
  Value vault;
  if (store["name"]) {
    vault = reader.VaultRef(store);
    if (vault.IsNull()) return false;
  } else {
    store["kind"].Skip();
  }

  Value lists = Value::Object();
  for (const auto& [name, read] :
       {std::pair{"data", &EntryReader::Data}, {"dataFrom", &EntryReader::DataFrom}}) {
    Value list = Value::Array();
    for (const Field& item : spec[name].Items()) {
      Value entry = (reader.*read)(item);
      if (entry.IsNull()) continue;
      // The spec needs no store of its own if every entry has one.
      if (entry.Find("vaultRef") == nullptr && !store["name"].Require()) return false;
      if (vault.IsNull()) vault = entry["vaultRef"];
      list.Push(std::move(entry));
    }
    if (!list.children().empty()) lists.Add(name, std::move(list));
  }
  converted.Add("vaultRef", vault);
  for (const Value& list : lists.children()) converted.Add(list.name(), list);
  return true;
}

}  // namespace kvsync::inputs::importer
