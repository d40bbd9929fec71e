#include "kube/events.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"

namespace kvsync::kube {
namespace {

constexpr Type kEvent{"v1", "Event", "events"};
constexpr int kBurst = 25;
constexpr Duration kSpacing = std::chrono::minutes(5);
constexpr size_t kMaxWaiting = 10'000;
constexpr Duration kEchoTime = std::chrono::minutes(1);
constexpr size_t kMaxMessageBytes = 1024;

struct Event {
  Subject subject;
  std::string_view type;
  std::string reason;
  std::string message;
  UnixSeconds time;
};

Request ToRequest(const Event& event) {
  const Subject& subject = event.subject;
  Value involved = Value::Object({{"apiVersion", subject.type.api_version},
                                  {"kind", subject.type.kind},
                                  {"name", subject.name.name},
                                  {"uid", subject.uid}});
  if (!subject.name.ns.empty()) involved.Add("namespace", subject.name.ns);
  const std::string time = FormatTimestamp(event.time);
  // Kubernetes keeps Events about cluster-scoped objects in `default`. Naming the Event here makes the
  // request safe to repeat.
  return Request::Create(
      PathOf(kEvent, {.ns = subject.name.ns.empty() ? "default" : subject.name.ns}),
      Value::Object({{"apiVersion", kEvent.api_version},
                     {"kind", kEvent.kind},
                     {"metadata", Value::Object({{"name", "kvsync." + HexEncode(RandomBytes(10).Reveal())}})},
                     {"involvedObject", involved},
                     {"type", event.type},
                     {"reason", event.reason},
                     {"message", event.message},
                     {"source", Value::Object({{"component", "kvsync"}})},
                     {"reportingComponent", "kvsync"},
                     {"firstTimestamp", time},
                     {"lastTimestamp", time},
                     {"count", 1}}));
}

}  // namespace

class Events::Impl {
 public:
  Impl(Loop& loop, Client& client) : loop_(loop), client_(client) {}

  void Publish(const Subject& subject, std::string_view type, std::string_view reason,
               std::string_view message) {
    if (waiting_.size() >= kMaxWaiting || !Spend(subject, reason)) {
      return Log(LogLevel::kDebug, "dropped an Event",
                 {{"object", subject.name.ToString()}, {"reason", reason}});
    }
    waiting_.push_back(
        {subject, type, std::string(reason), Abbreviate(message, kMaxMessageBytes), loop_.WallNow()});
    if (waiting_.size() == 1) Send();
  }

  bool IsEcho(const Subject& subject, std::string_view reason, std::string_view message) {
    const TimePoint now = loop_.Now();
    std::erase_if(heard_until_, [now](const auto& entry) { return entry.second <= now; });
    return !heard_until_
                .try_emplace(Digest().Add(subject.uid).Add(reason).Add(message).Sha256(), now + kEchoTime)
                .second;
  }

 private:
  // Takes one Event from the allowance, if any is left. Each reason has its own, so that frequent rotations
  // cannot silence a failure.
  bool Spend(const Subject& subject, std::string_view reason) {
    const TimePoint now = loop_.Now();
    if (now >= next_sweep_) {
      std::erase_if(refilled_at_, [now](const auto& entry) { return entry.second <= now; });
      next_sweep_ = now + kSpacing;
    }
    TimePoint& refilled = refilled_at_[fmt::format("{}/{}/{}/{}", subject.type.kind, subject.name.ToString(),
                                                   subject.uid, reason)];
    const TimePoint later = std::max(refilled, now) + kSpacing;
    if (later > now + kBurst * kSpacing) return false;
    refilled = later;
    return true;
  }

  // One at a time, so that Events never crowd the window.
  void Send() {
    sending_ = client_.Call(ToRequest(waiting_.front()), [this](const Result<Reply>& reply) {
      if (!reply || !reply->ok()) {
        Log(LogLevel::kWarning, "cannot publish an Event",
            {{"object", waiting_.front().subject.name.ToString()},
             {"cause", reply ? reply->Describe() : reply.error().message()}});
      }
      waiting_.pop_front();
      if (!waiting_.empty()) Send();
    });
  }

  Loop& loop_;
  Client& client_;
  std::map<std::string, TimePoint> refilled_at_;  // when each subject's allowance is whole again
  std::map<std::string, TimePoint> heard_until_;
  TimePoint next_sweep_;
  std::deque<Event> waiting_;  // the first is being sent
  Handle sending_;
};

Events::Events(Loop& loop, Client& client) : impl_(std::make_unique<Impl>(loop, client)) {}

Events::~Events() = default;

void Events::Normal(const Subject& subject, std::string_view reason, std::string_view message) {
  impl_->Publish(subject, "Normal", reason, message);
}

void Events::Once(const Subject& subject, bool warning, std::string_view reason, std::string_view message) {
  if (!subject.name.ns.empty() || !impl_->IsEcho(subject, reason, message))
    impl_->Publish(subject, warning ? "Warning" : "Normal", reason, message);
}

void Events::Warning(const Subject& subject, std::string_view reason, std::string_view message) {
  impl_->Publish(subject, "Warning", reason, message);
}

}  // namespace kvsync::kube
