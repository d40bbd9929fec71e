#include "api/revision.h"
#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

// The secret "db" has the version v1, which is valid, and v2, which starts in a day.
class Gated : public Node {
 protected:
  void AddEarlyVersion() {
    azure.fault = [start = loop.WallNow() + 86400](const http::Request& request) {
      using Answer = std::optional<test::FakeTransport::Answer>;
      if (request.url.find("/secrets/db?") == std::string::npos) return Answer();
      const Value body = Value::Object({{"id", "https://kva.test/secrets/db/v2"},
                                        {"value", "db@v2"},
                                        {"attributes", Value::Object({{"created", 200}, {"nbf", start}})}});
      return Answer(std::in_place, Respond(200, ToJson(body)));
    };
  }

  // The status of a controller that has refused v2.
  void Record() {
    const api::Versions versions{{.vault = "kva.test", .name = "db", .version = "v1", .created = 100}};
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        fmt::format(
            "spec: {{vaultRef: {{name: vault}}, data: [{{key: DB, objectName: db}}]}}, status: {{conditions: "
            "[{{type: Ready, reason: InvalidValue}}], revision: '{}', objects: {}}}",
            api::Revision("u", 1, versions), ToJson(api::VersionsToValue(versions))),
        "uid: u, generation: 1");
  }
};

TEST_F(Gated, AVolumeKeepsItsValidValueThroughARestartUntilTheNextOneStarts) {
  PutClass("clientID: client");
  ASSERT_EQ(Mount(ClassRequest("a")), "ok");
  AddEarlyVersion();
  loop.Advance(10min);
  EXPECT_EQ(File("a"), "db@v1");
  EXPECT_EQ(Events(), Words{"a Warning InvalidValue"});

  Restart();
  for (int hour = 0; hour < 23; ++hour) {
    ASSERT_EQ(Mount(ClassRequest("a")), "ok");
    loop.Advance(1h);
  }
  EXPECT_EQ(File("a"), "db@v1");
  loop.Advance(50min);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Gated, ANewMountGetsTheVersionsThatTheControllerKept) {
  Record();
  AddEarlyVersion();
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v1");
  loop.Advance(1min);
  EXPECT_EQ(Events(), Words{"a Warning InvalidValue"});
}

TEST_F(Gated, AMountFollowsTheTemplatesThatTheControllerDelivered) {
  const auto deliver = [this](std::string_view text) {
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        fmt::format(
            "spec: {{vaultRef: {{name: vault}}, data: [{{key: A, objectName: db}}], target: {{template: "
            "{{from: [{{configMap: {{name: texts, key: DB}}}}]}}}}}}, "
            "status: {{templates: {{ConfigMap/texts/DB: '{}'}}}}",
            text),
        "uid: u, generation: 1");
  };
  deliver("first {{ .A }}");
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "first db@v1");
  deliver("second {{ .A }}");
  loop.Advance(5s);
  EXPECT_EQ(File("a"), "second db@v1");
}

TEST_F(Gated, ANewMountWaitsOutAnOutageOfTheKeptVersion) {
  Record();
  AddEarlyVersion();
  const FakeAzure::Fault early = azure.fault;
  azure.fault = [&early](const http::Request& request) {
    if (request.url.find("/secrets/db/v1") == std::string::npos) return early(request);
    return std::optional<test::FakeTransport::Answer>(std::in_place, Respond(503, ""));
  };
  const Call& call = Start(Request("a"));
  loop.Advance(10s);
  EXPECT_EQ(File("a"), "(none)");
  azure.fault = early;
  EXPECT_EQ(Await(call), "ok");
  EXPECT_EQ(File("a"), "db@v1");
}

TEST_F(Gated, WithNothingToKeepAMountGetsTheValueAndAWarning) {
  AddEarlyVersion();
  ASSERT_EQ(Mount(Request("a")), "ok");
  loop.Advance(1min);
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Events(), Words{"a Warning OutsideValidity"});
}

TEST_F(Gated, FilesThatAreReadOnceKeepTheirVersionThroughAnUnrelatedEdit) {
  PutResource("refreshInterval: 0s");
  ASSERT_EQ(Mount(Request("a")), "ok");
  Rotate();
  loop.Advance(1min);
  PutResource("refreshInterval: 0s, target: {labels: {tier: web}}");
  loop.Advance(1min);
  EXPECT_EQ(File("a"), "db@v1");
}

}  // namespace
}  // namespace kvsync::mount
