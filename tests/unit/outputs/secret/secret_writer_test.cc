#include "outputs/secret/secret_writer.h"

#include "tests/support/fake_cluster.h"
#include "tests/support/manual_loop.h"

namespace kvsync::outputs {
namespace {

using namespace std::chrono_literals;

class SecretWriters : public testing::Test {
 protected:
  SecretWriters() { loop.Advance(1s); }

  static void Want(SecretWriter& from, const std::string& value) {
    from.Desire(std::make_shared<Desired>(
        Desired{std::make_shared<api::SecretSpec>(api::SecretSpec{.target = {.name = "app"}}),
                {{"A", SecretBytes(value)}},
                std::make_shared<api::Versions>()}));
  }

  std::string StateOf(const SecretWriter& of, Duration after = 0s) {
    loop.Advance(after);
    return !of.outcome()   ? "busy"
           : *of.outcome() ? "ok"
                           : std::string(ReasonName(of.outcome()->error().reason));
  }

  void Tamper() {
    cluster.Put(kube::kSecret, name, "data: {A: eA==}", "annotations: {kvsync.io/owner: KeyVaultSecret/me}");
  }

  test::ManualLoop loop;
  metrics::Metrics metrics;
  test::FakeCluster cluster{loop, metrics};
  SecretWriter::Claims claims;
  const kube::Name name{"shop", "app"};
  const kube::Subject me{kube::kKeyVaultSecret, {"shop", "me"}, "my-uid"};
  SecretWriter writer{cluster.services, claims, me, name, api::Policy::kOwn, false, [] {}};
};

TEST_F(SecretWriters, CreateInOneRequestAndThenRest) {
  const size_t calls = cluster.kube.calls.size();
  Want(writer, "one");
  EXPECT_EQ(StateOf(writer, 1min), "ok");
  EXPECT_EQ(cluster.DataOf(name), "A=one");
  EXPECT_EQ(cluster.kube.calls.size(), calls + 1);
  Want(writer, "one");
  EXPECT_EQ(StateOf(writer, 1min), "ok");
  EXPECT_EQ(cluster.Writes(), 1U);
}

TEST_F(SecretWriters, TheLatestDesireWinsOverOneInFlight) {
  cluster.kube.latency = 1s;
  Want(writer, "one");
  EXPECT_EQ(StateOf(writer, 500ms), "busy");
  Want(writer, "two");
  EXPECT_EQ(StateOf(writer, 1s), "busy");
  EXPECT_EQ(StateOf(writer, 10s), "ok");
  EXPECT_EQ(cluster.DataOf(name), "A=two");
  EXPECT_TRUE(writer.TakeReplaced()->changed_values);
  EXPECT_EQ(writer.TakeReplaced(), nullptr);
}

TEST_F(SecretWriters, RepairAnEditAndADeletionUntilTheDesireIsWithdrawn) {
  Want(writer, "one");
  loop.Advance();
  Tamper();
  loop.Advance();
  EXPECT_EQ(cluster.DataOf(name), "A=one");
  cluster.Delete(kube::kSecret, name);
  loop.Advance();
  EXPECT_EQ(cluster.DataOf(name), "A=one");
  writer.Desire(nullptr);
  cluster.Delete(kube::kSecret, name);
  loop.Advance(1min);
  EXPECT_EQ(cluster.DataOf(name), "(none)");
}

TEST_F(SecretWriters, LeaveAForeignSecretAlone) {
  cluster.Put(kube::kSecret, name, "data: {B: eA==}");
  Want(writer, "one");
  EXPECT_EQ(StateOf(writer, 1min), "TargetConflict");
  EXPECT_EQ(cluster.DataOf(name), "B=x");
  cluster.Delete(kube::kSecret, name);
  EXPECT_EQ(StateOf(writer), "ok");
}

TEST_F(SecretWriters, PauseAFightWithAnotherWriter) {
  Want(writer, "one");
  for (int i = 0; i <= SecretWriter::kMaxRepairs; ++i) {
    EXPECT_EQ(StateOf(writer, 1s), "ok");
    Tamper();
  }
  EXPECT_EQ(StateOf(writer, 1min), "TargetConflict");
  EXPECT_EQ(cluster.DataOf(name), "A=x");
  EXPECT_EQ(StateOf(writer, 5min), "ok");
  EXPECT_EQ(cluster.DataOf(name), "A=one");
}

TEST_F(SecretWriters, RetryARefusalAndNeverQuoteAWebhook) {
  cluster.secret_refusal =
      test::StatusReply(403, "Forbidden", R"(admission webhook "w" denied the request: hunter2)");
  Want(writer, "hunter2");
  EXPECT_EQ(StateOf(writer, 10s), "TargetRejected");
  const Error error = writer.outcome().value().error();
  EXPECT_FALSE(test::Has(error.message() + ToJson(Value::FromMap(error.facts())), "hunter2"));
  cluster.secret_refusal.reset();
  EXPECT_EQ(StateOf(writer, 1min), "ok");
}

TEST_F(SecretWriters, TwoOwnersNeverAlternate) {
  const kube::Subject other{kube::kKeyVaultSecret, {"shop", "other"}, "other-uid"};
  SecretWriter second(cluster.services, claims, other, name, api::Policy::kOwn, true, [] {});
  Want(writer, "one");
  loop.Advance();
  Want(second, "two");
  EXPECT_EQ(StateOf(second, 10min), "TargetConflict");
  EXPECT_EQ(cluster.DataOf(name), "A=one");
  EXPECT_EQ(cluster.Writes(), 1U);
}

}  // namespace
}  // namespace kvsync::outputs
