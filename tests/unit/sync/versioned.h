#pragma once

#include "tests/support/results.h"
#include "tests/unit/sync/fixture.h"

namespace kvsync::sync {

// The vault keeps every version of its secrets. A value is its version's id, such as "db2".
class Versioned : public Resources {
 protected:
  struct Version {
    std::string id;
    UnixSeconds created = 0;
    bool enabled = true;
    UnixSeconds not_before = 0;
    UnixSeconds expires = 0;
  };

  Versioned() {
    azure.fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
      if (request.method == "POST") return std::nullopt;
      return down ? test::Respond(503, "") : Answer(Split(Split(request.url, '?')[0], '/'));
    };
    Add("db").created -= 86400;
  }

  Version& Add(const std::string& name) {
    std::deque<Version>& all = stored[name];
    return all.emplace_back(Version{fmt::format("{}{}", name, all.size() + 1), loop.WallNow()});
  }

  // Adds a version, and waits until a poll has found it.
  void Publish(const std::string& name) {
    Add(name);
    loop.Advance(70s);
  }

  // Applies `spec`, which is the members beside vaultRef, with the annotations so far.
  void Declare(const std::string& members) {
    spec = members;
    cluster.Put(kube::kKeyVaultSecret, env, fmt::format("spec: {{vaultRef: {{name: vault}}, {}}}", spec),
                "annotations: " + ToJson(Value::FromMap(annotations)));
    loop.Advance(5s);
  }

  void Request(const std::string& what) {
    annotations["kvsync.io/" + what] += "x";
    Declare(spec);
  }

  Status Reported() const { return StatusOf(kube::kKeyVaultSecret, env); }
  std::string State() const { return fmt::format("{} {}", cluster.DataOf(env), Reason()); }

  std::map<std::string, std::deque<Version>> stored;
  bool down = false;
  std::string spec;
  StringMap annotations;
  const std::string plain = "data: [{key: DB, objectName: db}]";
  const std::string both =
      "data: [{key: A, objectName: db, objectVersion: active}, "
      "{key: B, objectName: db, objectVersion: previous, optional: true}]";

 private:
  static Value Describe(const std::string& path, const Version& version) {
    Value attributes = Value::Object(
        {{"enabled", version.enabled}, {"created", version.created}, {"updated", version.created}});
    if (version.not_before != 0) attributes.Add("nbf", version.not_before);
    if (version.expires != 0) attributes.Add("exp", version.expires);
    return Value::Object({{"id", "https://kva.test/secrets/" + path}, {"attributes", attributes}});
  }

  http::Response Answer(const std::vector<std::string_view>& path) const {
    Value items = Value::Array();
    if (path.size() == 4) {
      for (const auto& [name, all] : stored) items.Push(Describe(name, all.back()));
      return test::Respond(200, ToJson(Value::Object({{"value", items}})));
    }
    const std::string name(path[4]);
    const std::string_view wanted = path.size() > 5 ? path[5] : "";
    if (!stored.contains(name)) return test::FakeAzure::VaultError(404, "SecretNotFound");
    for (const Version& version : stored.at(name)) {
      Value body = Describe(fmt::format("{}/{}", name, version.id), version);
      items.Push(body);
      if (version.id != (wanted.empty() ? stored.at(name).back().id : wanted)) continue;
      if (!version.enabled) return test::FakeAzure::VaultError(403, "Forbidden", "SecretDisabled");
      return test::Respond(200, ToJson(body.Add("value", version.id)));
    }
    if (wanted != "versions") return test::FakeAzure::VaultError(404, "SecretNotFound");
    return test::Respond(200, ToJson(Value::Object({{"value", items}})));
  }
};

}  // namespace kvsync::sync
