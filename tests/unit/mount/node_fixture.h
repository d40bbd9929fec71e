#pragma once

#include <gtest/gtest.h>

#include <list>

#include "base/encoding.h"
#include "mount/cluster_objects.h"
#include "mount/pod_resolver.h"
#include "mount/volumes.h"
#include "tests/support/fake_azure.h"
#include "tests/support/fake_kube.h"
#include "tests/support/results.h"

namespace kvsync::mount {

using namespace std::chrono_literals;
using test::FakeAzure;
using test::Has;
using test::Respond;
using test::Said;

// Targets in memory.
struct FakeBackend final : outputs::MountBackend {
  FakeBackend() { name = "fake"; }
  bool rotates() const override { return rotating; }
  bool IsFilled(const std::string& path) const override { return !blind && targets.contains(path); }
  api::NamedBytes Read(const std::string& path) const override {
    api::NamedBytes data;
    if (!IsFilled(path)) return data;
    for (const auto& [key, file] : targets.at(path)) data.emplace(key, file.content);
    return data;
  }
  Result<> Write(const outputs::Target& target, const api::Files& files) const override {
    if (during_write) during_write();
    if (full) return Fail(Reason::kTargetRejected, Next::kRetry, "no space");
    targets[target.path] = files;
    ++writes;
    return {};
  }
  Result<> Remove(const std::string& path) const override {
    targets.erase(path);
    ++removals;
    return {};
  }

  bool rotating = true;
  bool full = false;
  bool blind = false;  // as when descriptors run out
  Task during_write;
  mutable std::map<std::string, api::Files> targets;
  mutable int writes = 0;
  mutable int removals = 0;
};

// A node agent. Namespace shop has the KeyVault "vault" (workload identity, account app) and the
// KeyVaultSecret "env", which reads the secret "db".
class Node : public testing::Test {
 protected:
  struct Call {
    std::string said;  // empty until answered
    Duration took{};
    Handle handle;
  };

  Node() {
    azure.secrets["db"] = {};
    azure.context.account_tokens = tokens.AsSource();
    kube.handler = [this](const kube::Request& request) { return Answer(request); };
    PutVault("workloadIdentity: {serviceAccountName: app, clientId: client, tenantId: tenant}");
    PutResource();
    Restart();
  }

  void Restart(bool pod_identity = true) {
    volumes.reset();
    signing.pod_identity = pod_identity;
    volumes.emplace(services);
  }

  // Creates or replaces an object, and tells those who watch it.
  void Put(const kube::Type& type, const kube::Name& name, const std::string& body,
           const std::string& metadata = "") {
    const Value object = test::Yaml(fmt::format(
        "{{apiVersion: {}, kind: {}, metadata: {{name: {}, namespace: '{}', resourceVersion: '1', {}}}, {}}}",
        type.api_version, type.kind, name.name, name.ns, metadata, body));
    stored[kube::PathOf(type, name)] = object;
    Announce(type, name, "MODIFIED", object);
  }

  void Delete(const kube::Type& type, const kube::Name& name) {
    Announce(type, name, "DELETED", stored.extract(kube::PathOf(type, name)).mapped());
  }

  void PutVault(const std::string& auth, const std::string& ns = "shop") {
    Put(kube::kKeyVault, {ns, "vault"}, fmt::format("spec: {{url: 'https://kva.test', auth: {{{}}}}}", auth));
  }

  void PutResource(const std::string& more = "", const std::string& metadata = "",
                   const std::string& ns = "shop") {
    Put(kube::kKeyVaultSecret, {ns, "env"},
        fmt::format("spec: {{vaultRef: {{name: vault}}, data: [{{key: DB, objectName: db}}], {}}}", more),
        metadata);
  }

  void PutClass(const std::string& parameters, const std::string& metadata = "") {
    Put(kube::kProviderClass, {"shop", "class"},
        fmt::format(
            "spec: {{provider: azure, parameters: {{keyvaultName: kva, tenantId: tenant, cloudName: Test, "
            "objects: '{{array: [{{objectName: db, objectType: secret, objectAlias: DB}}]}}', {}}}}}",
            parameters),
        metadata);
  }

  SecretBytes TokenOf(const std::string& ns, const std::string& account, UnixSeconds life = 86400) const {
    const Value claims = Value::Object({{"sub", fmt::format("system:serviceaccount:{}:{}", ns, account)},
                                        {"exp", azure.loop.WallNow() + life}});
    return SecretBytes("header." + Base64UrlEncode(ToJson(claims)) + ".signature");
  }

  outputs::VolumeRequest Request(const std::string& pod, const std::string& ns = "shop",
                                 const std::string& account = "app") const {
    return {.target = {"/" + pod + "/files/mount"},
            .pod = {ns, pod, "uid-" + pod, account},
            .attributes = {{"keyVaultSecret", "env"}},
            .account_tokens = {{"api://t", TokenOf(ns, account)}},
            .patience = 100s};
  }

  outputs::VolumeRequest ClassRequest(const std::string& pod) const {
    outputs::VolumeRequest request = Request(pod);
    request.attributes = {{"secretProviderClass", "class"}};
    return request;
  }

  Call& Start(outputs::VolumeRequest request) {
    Call& call = calls.emplace_back();
    call.handle = volumes->Publish(backend, std::move(request),
                                   [this, &call, began = loop.Now()](const Result<>& result) {
                                     call.said = Said(result);
                                     call.took = loop.Now() - began;
                                   });
    return call;
  }

  std::string Await(const Call& call) {
    for (int i = 0; i < 2000 && call.said.empty(); ++i) loop.Advance(100ms);
    return call.said;
  }

  std::string Mount(outputs::VolumeRequest request) { return Await(Start(std::move(request))); }

  std::string Unmount(const std::string& pod) {
    Call& call = calls.emplace_back();
    call.handle = volumes->Unpublish(backend, Request(pod).target.path,
                                     [&call](const Result<>& result) { call.said = Said(result); });
    return Await(call);
  }

  std::string File(const std::string& pod, const std::string& name = "DB") const {
    const auto target = backend.targets.find(Request(pod).target.path);
    if (target == backend.targets.end() || !target->second.contains(name)) return "(none)";
    return std::string(target->second.at(name).content.Reveal());
  }

  void Rotate() { azure.secrets["db"] = {"v2", 200}; }
  void BreakVault() { azure.Inject("kva.test", Respond(503, "")); }
  size_t Reads() const { return azure.Count("/secrets/"); }

  // "pod Type Reason", for each.
  std::vector<std::string> Events() const {
    std::vector<std::string> found;
    for (const kube::Request& call : kube.calls) {
      if (call.method != "POST") continue;
      found.push_back(fmt::format("{} {} {}", call.body["involvedObject"]["name"].text(),
                                  call.body["type"].text(), call.body["reason"].text()));
    }
    return found;
  }

  FakeAzure azure;
  test::ManualLoop& loop = azure.loop;
  test::FakeKube kube{loop};
  std::map<std::string, Value> stored;  // by path
  plan::Policy policy{.clouds = {FakeAzure::Source()->identity.cloud}, .own_namespace = "kvsync"};
  AccountTokens tokens{loop};
  fetch::Cache cache{loop, azure.sessions, azure.client, azure.metrics, {}};
  ClusterObjects objects{loop, kube};
  kube::Events events{loop, kube};
  PodSigning signing{azure.context, azure.metrics, tokens, policy};
  Services services{loop, azure.metrics, cache, PodResolvers(objects, signing), &events};
  FakeBackend backend;
  std::optional<Volumes> volumes;
  std::list<Call> calls;

 private:
  static std::string PathAskedFor(const kube::Request& request) {
    const auto selector = request.query.find("fieldSelector");
    if (selector == request.query.end()) return request.path;
    return request.path + "/" + std::string(Split(selector->second, '=').back());
  }

  kube::Reply Answer(const kube::Request& request) const {
    if (request.method == "POST") return {201};
    const auto found = stored.find(PathAskedFor(request));
    if (!request.query.empty()) {
      return test::ListReply("1", found == stored.end() ? Value::Array() : Value::Array({found->second}));
    }
    return found == stored.end() ? test::StatusReply(404, "NotFound") : kube::Reply{200, found->second};
  }

  void Announce(const kube::Type& type, const kube::Name& name, std::string_view change,
                const Value& object) {
    for (const auto& watch : kube.watches) {
      if (PathAskedFor(watch.request) == kube::PathOf(type, name)) watch.Send(change, object);
    }
  }
};

using Words = std::vector<std::string>;

}  // namespace kvsync::mount
