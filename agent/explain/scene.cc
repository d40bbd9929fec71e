#include "explain/scene.h"

#include <set>

#include "inputs/kvsync/decode.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

constexpr std::string_view kClientId = R"((?:client|managed identity) ([0-9A-Fa-f]{8}-[-0-9A-Fa-f]{27}))";
constexpr std::string_view kHost = R"((?:^|[ :])([a-z0-9][-a-z0-9]*\.vault\.[-.a-z0-9]*[a-z0-9]))";

void Describe(const Value& manifest, Scene::Vault& vault) {
  if (auto spec = inputs::DecodeVault(api::Field(manifest, api::Field::Lines::kHidden)))
    vault.spec = std::move(*spec);
  vault.ready = ConditionOf(manifest, "Ready");
}

// How well a vault fits the message. A resource can read from several.
int Fit(const Scene& scene, const Scene::Vault& vault) {
  const Match named = scene.Says(R"(\b((?:Cluster)?KeyVault) ([-.a-z0-9]+))");
  const std::string client = scene.Says(kClientId)[1];
  const bool is_named = named[1] == vault.type().kind && named[2] == vault.name.name;
  const bool has_host = vault.spec && vault.spec->host == scene.Says(kHost)[1];
  const bool has_client = !client.empty() && Match(vault.ready["message"].text(), kClientId)[1] == client;
  return (is_named ? 8 : 0) + (has_host ? 4 : 0) + (has_client ? 2 : 0) +
         (vault.ready["reason"].text() == scene.reason ? 1 : 0);
}

}  // namespace

const kube::Type& Scene::Vault::type() const {
  return name.ns.empty() ? kube::kClusterKeyVault : kube::kKeyVault;
}

Scene Scene::Survey(Cluster& cluster, const kube::Type& type, const kube::Name& name, const Value& resource,
                    std::string reason, std::string message) {
  Scene scene{type, name, std::move(reason), std::move(message), name.ns};
  if (scene.ns.empty()) scene.ns = scene.Says("^namespace ([-a-z0-9]+): ")[1];
  if (type.kind.ends_with("Vault")) {
    scene.vault = Vault{name};
    Describe(resource, *scene.vault);
    return scene;
  }
  const auto decoded = inputs::DecodeSecret(api::Field(resource, api::Field::Lines::kHidden));
  if (!decoded) return scene;
  scene.spec = decoded->spec;

  std::set<api::VaultRef> refs;
  for (const api::Entry& entry : scene.spec->entries)
    refs.insert(entry.vault_ref.value_or(scene.spec->vault_ref));
  for (const api::VaultRef& ref : refs) {
    if (!ref.cluster && scene.ns.empty()) continue;
    Vault vault{{ref.cluster ? "" : scene.ns, ref.name}};
    // A tenant often may not read a ClusterKeyVault. The message alone then has to do.
    Describe(cluster.Get(vault.type(), vault.name).value_or(Value()), vault);
    if (!scene.vault || Fit(scene, vault) > Fit(scene, *scene.vault)) scene.vault = std::move(vault);
  }
  return scene;
}

std::string Scene::Host() const {
  if (const Match host = Says(kHost)) return host[1];
  return vault && vault->spec ? vault->spec->host : "";
}

std::string Scene::ClientId() const {
  if (const Match client = Says(kClientId)) return client[1];
  if (!vault || !vault->spec) return "";
  const std::string& stated = vault->spec->auth.client_id;
  return stated.empty() ? Match(vault->ready["message"].text(), kClientId)[1] : stated;
}

const Value& ConditionOf(const Value& object, std::string_view type) {
  for (const Value& condition : object["status"]["conditions"].children()) {
    if (condition["type"].text() == type) return condition;
  }
  static const Value kNone;
  return kNone;
}

}  // namespace kvsync::explain
