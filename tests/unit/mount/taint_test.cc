#include "mount/taint.h"

#include "tests/support/fake_kube.h"
#include "tests/support/manual_loop.h"
#include "tests/support/results.h"

namespace kvsync::mount {
namespace {

using namespace std::chrono_literals;

kube::Reply NodeWith(const std::string& taints, int version) {
  return {200, test::Yaml(fmt::format("{{metadata: {{resourceVersion: '{}'}}, spec: {{taints: [{}]}}}}",
                                      version, taints))};
}

TEST(Taint, OnlyOursGoesAndAConflictStartsFromTheNewList) {
  test::ManualLoop loop;
  test::FakeKube kube(loop);
  const std::string ours = fmt::format("{{key: {}}}", kStartupTaint);
  const std::vector<kube::Reply> replies{test::StatusReply(503, "Away"),
                                         NodeWith(ours, 1),
                                         test::StatusReply(409, "Conflict"),
                                         NodeWith("{key: gpu}, " + ours, 2),
                                         {200}};
  kube.handler = [&](const kube::Request&) { return replies.at(kube.calls.size() - 1); };
  kube::Events events(loop, kube);
  const Handle lifting = LiftStartupTaint(loop, kube, events, "n");
  loop.Advance(1h);
  ASSERT_EQ(kube.calls.size(), replies.size());
  EXPECT_EQ(kube.calls.back().path, "/api/v1/nodes/n");
  EXPECT_EQ(ToJson(kube.calls.back().body),
            R"({"metadata":{"resourceVersion":"2"},"spec":{"taints":[{"key":"gpu"}]}})");
}

TEST(Taint, ARefusalIsAnEventTwiceAnHourAndAPassingFailureIsNone) {
  for (const auto& [status, expected] :
       std::map<int, int>{{400, 2}, {403, 2}, {409, 0}, {429, 0}, {503, 0}}) {
    test::ManualLoop loop;
    test::FakeKube kube(loop);
    int told = 0;
    kube.handler = [&, status = status](const kube::Request& request) -> kube::Reply {
      if (request.path.ends_with("/events")) {
        ++told;
        return {201};
      }
      return request.body.IsNull() ? NodeWith(fmt::format("{{key: {}}}", kStartupTaint), 1)
                                   : test::StatusReply(status, "Refused");
    };
    kube::Events events(loop, kube);
    const Handle lifting = LiftStartupTaint(loop, kube, events, "n");
    loop.Advance(55min);
    EXPECT_EQ(told, expected) << status;
  }
}

TEST(Taint, ANodeWithoutItIsNotWritten) {
  test::ManualLoop loop;
  test::FakeKube kube(loop);
  kube.handler = [](const kube::Request&) { return NodeWith("{key: gpu}", 1); };
  kube::Events events(loop, kube);
  const Handle lifting = LiftStartupTaint(loop, kube, events, "n");
  loop.Advance(1h);
  EXPECT_EQ(kube.calls.size(), 1U);
}

}  // namespace
}  // namespace kvsync::mount
