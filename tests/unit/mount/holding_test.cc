// Volumes of a resource that is suspended or rolled back, or whose versions the controller chooses.

#include "api/revision.h"
#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

// The vault's latest is v2.
class Held : public Node {
 protected:
  Held() { Rotate(); }

  void Record(const std::string& version, const std::string& spec, const std::string& status = "",
              const std::string& key = "DB") {
    const api::Versions versions{
        {.vault = "kva.test", .name = "db", .version = version, .created = version == "v1" ? 100 : 200}};
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        fmt::format("spec: {{vaultRef: {{name: vault}}, data: [{{key: {}, objectName: db}}], {}}}, status: "
                    "{{conditions: "
                    "[{{type: Ready, reason: Synced}}], revision: '{}', objects: {}, {}}}",
                    key, spec, api::Revision("u", 1, versions), ToJson(api::VersionsToValue(versions)),
                    status),
        "uid: u, generation: 1");
    loop.Advance(10s);
  }
};

TEST_F(Held, ANewMountGetsTheSuspendedVersionsUnderTheSuspendedSpec) {
  Record("v1", "suspend: true",
         R"(deliveredSpec: '{"data":[{"key":"DB","objectName":"db"}],"vaultRef":{"name":"vault"}}')",
         "EDITED");
  ASSERT_EQ(Mount(Request("a")), "ok");
  Restart();
  ASSERT_EQ(Mount(Request("a")), "ok");
  loop.Advance(3h);
  EXPECT_EQ(File("a"), "db@v1");
  Record("v2", "", "", "EDITED");
  EXPECT_EQ(File("a", "EDITED"), "db@v2");
}

TEST_F(Held, ARollbackReachesRunningPodsEvenIfTheyAreNeverRefreshed) {
  for (const char* spec : {"refreshInterval: 1m", "refreshInterval: 0s"}) {
    Record("v2", spec);
    ASSERT_EQ(Mount(Request("a")), "ok");
    ASSERT_EQ(File("a"), "db@v2");
    Record("v1", spec, "rollback: {pending: false}");
    loop.Advance(3h);
    EXPECT_EQ(File("a"), "db@v1") << spec;
    ASSERT_EQ(Unmount("a"), "ok");
  }
}

TEST_F(Held, ANewPodDoesNotGetAVersionThatWaitsForItsAge) {
  Record("v1", "rotation: {minAge: 1h}");
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v1");
  const size_t reads = Reads();
  loop.Advance(30min);
  Record("v2", "rotation: {minAge: 1h}");
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Reads(), reads + 1);
}

}  // namespace
}  // namespace kvsync::mount
