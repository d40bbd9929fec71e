#pragma once

#include <gtest/gtest.h>

#include "base/yaml.h"
#include "explain/cluster.h"
#include "tests/support/fake_kube.h"

namespace kvsync::explain {

using Lines = std::vector<std::string>;

// A cluster with the KeyVault shop/vault and the KeyVaultSecret shop/env, which reads the secret db from it.
class FakeCluster : public testing::Test {
 protected:
  FakeCluster() {
    kube.handler = [this](const kube::Request& request) -> kube::Reply {
      const auto found = stored.find(request.path);
      if (found != stored.end()) return {200, found->second};
      Value items = Value::Array();
      for (const auto& [path, object] : stored) {
        if (path.starts_with(request.path + "/")) items.Push(object);
      }
      return items.children().empty() ? test::StatusReply(404, "NotFound") : test::ListReply("1", items);
    };
    Put("/apis/kvsync.io/v1/namespaces/shop/keyvaults/vault", R"(
      {apiVersion: kvsync.io/v1, kind: KeyVault, metadata: {name: vault, namespace: shop},
       spec: {url: "https://prod.vault.azure.net",
              auth: {clientSecret: {tenantId: t, clientId: c, secretRef: {name: login, key: password}}}}})");
    Put(kEnv, R"(
      {apiVersion: kvsync.io/v1, kind: KeyVaultSecret, metadata: {name: env, namespace: shop, generation: 1},
       spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: db}]}})");
  }

  void Put(const std::string& path, std::string_view yaml) { stored[path] = ParseYamlDocument(yaml).value(); }

  static constexpr const char* kEnv = "/apis/kvsync.io/v1/namespaces/shop/keyvaultsecrets/env";

  std::unique_ptr<Engine> engine = Engine::Create();
  test::FakeKube kube{*engine};
  Cluster cluster{*engine, kube};
  std::map<std::string, Value> stored;  // by path
};

}  // namespace kvsync::explain
