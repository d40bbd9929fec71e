#include "sync/status.h"

#include "base/causes.h"
#include "base/json.h"
#include "tests/support/results.h"

namespace kvsync::sync {
namespace {

TEST(Status, ReadsBackAsWrittenSoThatARestartWritesNothing) {
  Status status{.answers = {3, "now"},
                .secret_name = "app",
                .revision = "r",
                .objects = std::make_shared<api::Versions>(
                    api::Versions{{"v", api::ObjectType::kKey, "k", true, api::Track::kLatest, "1", 5}}),
                .ready_namespaces = 0};
  status.SetOutcome(InvalidSpec("wrong"), "");
  const Status read = Status::Parse(*ParseJson(ToJson(status.ToValue())));
  EXPECT_TRUE(read.stalled);
  EXPECT_TRUE(read.SaysTheSame(status));
  status.objects.reset();
  EXPECT_FALSE(read.SaysTheSame(status));
}

TEST(Status, HasBoundedFactsOnlyWhileItFails) {
  Status status;
  status.SetOutcome(Fail<causes::kKeyVaultMissing>(std::string(5000, 'v'), "shop"), "");
  Status read = Status::Parse(*ParseJson(ToJson(status.ToValue())));
  EXPECT_EQ(read.cause, "KeyVaultMissing");
  EXPECT_EQ(read.facts["vaultName"].size(), 400U);
  EXPECT_TRUE(read.SaysTheSame(status));
  read.facts.clear();
  EXPECT_FALSE(read.SaysTheSame(status));

  status.SetOutcome({}, "fine");
  EXPECT_EQ(status.ToValue().Find("cause"), nullptr);
  EXPECT_EQ(status.ToValue().Find("facts"), nullptr);
}

}  // namespace
}  // namespace kvsync::sync
