#include "sync/status.h"

#include "base/json.h"
#include "tests/support/results.h"

namespace kvsync::sync {
namespace {

TEST(Status, ReadsBackAsWrittenSoThatARestartWritesNothing) {
  Status status{.answers = {3, "now"},
                .secret_name = "app",
                .revision = "r",
                .objects = std::make_shared<api::Versions>(
                    api::Versions{{"v", api::ObjectType::kKey, "k", true, "1", 5}}),
                .ready_namespaces = 0};
  status.SetOutcome(InvalidSpec("wrong"), "");
  const Status read = Status::Parse(*ParseJson(ToJson(status.ToValue())));
  EXPECT_TRUE(read.stalled);
  EXPECT_TRUE(read.SaysTheSame(status));
  status.objects.reset();
  EXPECT_FALSE(read.SaysTheSame(status));
}

}  // namespace
}  // namespace kvsync::sync
