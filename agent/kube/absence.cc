#include "kube/absence.h"

#include "base/backoff.h"

namespace kvsync::kube {
namespace {

struct AbsenceCheck {
  void Ask() {
    step = client.Call(request, [this](const Result<Reply>& reply) {
      const bool refused = reply && reply->status / 100 == 4 && reply->status != 429;
      if (refused || (reply && !reply->body["metadata"]["deletionTimestamp"].IsNull()))
        return std::exchange(on_absent, nullptr)();
      step =
          loop.After(Backoff(++asked, std::chrono::seconds(1), std::chrono::seconds(10)), [this] { Ask(); });
    });
  }

  Loop& loop;
  Client& client;
  Request request;
  Task on_absent;
  int asked = 0;
  Handle step;
};

}  // namespace

Handle ConfirmAbsence(Loop& loop, Client& client, const Type& type, const Name& name, Task on_absent) {
  const auto check = std::make_shared<AbsenceCheck>(
      AbsenceCheck{loop,
                   client,
                   {.path = PathOf(type, name), .accept = std::string(kAcceptMetadata)},
                   std::move(on_absent)});
  check->Ask();
  return Handle([check] { check->step.Cancel(); });
}

}  // namespace kvsync::kube
