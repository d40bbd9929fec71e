#include "inputs/provider_class/provider_class.h"

#include <map>
#include <set>

#include "api/schema.h"
#include "base/faults.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"
#include "inputs/volume/parameters.h"
#include "inputs/volume/volume.h"
#include "pki/compatible.h"
#include "render/keys.h"

namespace kvsync::inputs {
namespace {

using api::Field;

constexpr size_t kMaxSecrets = 100;

// For each path, the entry that writes it.
using Writers = std::map<std::string, const api::Entry*, std::less<>>;

Result<api::Target> DecodeTarget(const Field& object) {
  api::Target target{.name = std::string(Trim(object["secretName"].text())),
                     .type = std::string(Trim(object["type"].text())),
                     .labels = object["labels"].value().AsMap(),
                     .annotations = object["annotations"].value().AsMap()};
  Faults faults;
  if (!api::IsObjectName(target.name)) faults.Add(object["secretName"].Invalid(api::kObjectNameRule));
  if (target.type.empty()) faults.Add(object["type"].Invalid("is required; for plain keys write Opaque"));
  faults.Check(CheckTargetType(object["type"], target.type));
  faults.Check(CheckMetadataKeys(object));
  target.labels[std::string(kDriverLabel)] = "true";
  return faults.Or(std::move(target));
}

Result<std::string> DecodeFileName(const Field& field, const Writers& writers) {
  const Parameter typed("objectName", field.text());
  std::string path = DecodePath(typed).value_or("");
  if (writers.contains(path)) return path;
  std::vector<std::string> paths;
  for (const auto& [known, entry] : writers) {
    if (Lower(entry->object_name) == Lower(typed.text)) {
      return field.Invalid(
          fmt::format("must be the mounted file's path, which for this object is {}", known));
    }
    paths.push_back(known);
  }

  return field.Invalid(fmt::format(R"(spec.parameters.objects gives no file "{}"{})",
                                   Abbreviate(typed.text, 100),
                                   DidYouMean(typed.text, paths, "; add the object there")));
}

// The path of each key's file.
Result<StringMap> DecodeData(const Field& data, bool tls, const Writers& writers) {
  StringMap paths;
  Faults faults(Faults::kForStatus);
  for (const Field& item : data.Children()) {
    // Each fault costs a search of all the files, and a class may have a hundred Secrets.
    if (faults.full()) break;
    const std::string key(Trim(item["key"].text()));
    if (const std::string_view fault = render::KeyFault(key); !fault.empty()) {
      faults.Add(item["key"].Invalid(fault));
    } else if (tls && key != "tls.crt" && key != "tls.key") {
      faults.Add(item["key"].Invalid("must be tls.crt or tls.key in a Secret of this type"));
    }
    if (const auto path = DecodeFileName(item["objectName"], writers); faults.Check(path)) paths[key] = *path;
  }
  KVSYNC_TRY(faults.result());
  if (tls && paths.size() < 2) return data.Invalid("must give both tls.crt and tls.key");
  if (paths.empty()) return data.Invalid("must list at least one key");
  return paths;
}

// Makes tls.crt and tls.key out of the files that they name.
Result<api::Bundle> ToTlsBundle(const api::NamedBytes& files, const StringMap& paths) {
  api::Bundle bundle;
  pki::WorkLimit work_limit;
  const SecretBytes& certificates = files.at("tls.crt");
  const SecretBytes& keys = files.at("tls.key");
  for (const auto& [key, path] : paths) {
    const std::string origin = fmt::format("key {}: file {}", key, path);
    const pki::TlsValue value = KVSYNC_UNWRAP(
        Within(origin, key == "tls.key" ? pki::TlsKey(keys, certificates, work_limit)
                                        : pki::TlsCertificates(certificates, keys, work_limit)));
    bundle.data[key] = value.pem;
    for (const api::Bundle::Omission& omission : value.omissions) {
      bundle.omissions.push_back({fmt::format("{}: {}", origin, omission.message), omission.missing_issuer});
    }
  }
  return bundle;
}

Result<api::Bundle> ToBundle(const api::NamedBytes& files, const StringMap& paths, bool tls) {
  api::Bundle bundle;
  for (const auto& [key, path] : paths) {
    const auto file = files.find(path);
    if (file == files.end()) {
      return InvalidValue("key {}: there is no file {}, as the object has too few enabled versions", key,
                          path);
    }
    bundle.data[key] = file->second;
  }
  if (tls) return ToTlsBundle(bundle.data, paths);
  return bundle;
}

Result<api::Recipe> DecodeSecretObject(const Field& object, const Writers& writers,
                                       const api::Recipe& volume) {
  Faults faults;
  Result<api::Target> target = DecodeTarget(object);
  faults.Check(target);
  const bool tls = Trim(object["type"].text()) == kTlsType;
  Result<StringMap> data = DecodeData(object["data"], tls, writers);
  faults.Check(data);
  KVSYNC_TRY(faults.result());
  StringMap paths = std::move(*data);

  std::set<const api::Entry*> needed;  // in the class's order, since they lie in one vector
  for (const auto& [key, path] : paths) needed.insert(writers.at(path));
  const auto spec = std::make_shared<api::SecretSpec>(
      api::SecretSpec{.refresh_interval = volume.spec->refresh_interval, .target = std::move(*target)});
  spec->entries.reserve(needed.size());
  for (const api::Entry* entry : needed) spec->entries.push_back(*entry);
  const auto render = [spec, paths = std::move(paths), tls](const api::Fetched& fetched) {
    return RenderFiles(*spec, fetched).and_then([&](const api::Bundle& files) {
      return ToBundle(files.data, paths, tls);
    });
  };
  return api::Recipe{spec, volume.vault, render, true};
}

}  // namespace

Result<SecretRecipes> DecodeSecretObjects(const Field& provider_class, const plan::Policy& policy) {
  const api::Recipe volume = KVSYNC_UNWRAP(FromProviderClass(provider_class, {}, policy));
  Writers writers;
  for (const api::Entry& entry : volume.spec->entries) {
    for (std::string& path : PathsOf(entry)) writers[std::move(path)] = &entry;
  }
  const Field list = provider_class["spec"]["secretObjects"];
  if (list.value().children().size() > kMaxSecrets) {
    return list.Invalid(
        fmt::format("must list at most {} Secrets; divide them between several classes", kMaxSecrets));
  }
  SecretRecipes objects;
  std::set<std::string> names;
  for (const Field& object : list.Children()) {
    Result<api::Recipe> secret = DecodeSecretObject(object, writers, volume);
    if (secret && !names.insert(secret->spec->target.name).second) {
      secret = object["secretName"].Invalid("is listed twice; put all of a Secret's keys in one item");
    }
    objects.push_back(std::move(secret));
  }
  return objects;
}

}  // namespace kvsync::inputs
