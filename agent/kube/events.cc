#include "kube/events.h"

#include <algorithm>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/json.h"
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
constexpr size_t kMaxFactBytes = 400;

}  // namespace

Facts BoundedFacts(const Error& error) {
  Facts facts = error.facts();
  for (auto& [name, value] : facts) value = Abbreviate(value, kMaxFactBytes);
  return facts;
}

StringMap FailureAnnotations(std::string_view reason, std::string_view cause, const Facts& facts) {
  return {{kReasonAnnotation, std::string(reason)},
          {kCauseAnnotation, std::string(cause)},
          {kFactsAnnotation, ToJson(Value::FromMap(facts))}};
}

StringMap FailureAnnotations(const Error& error) {
  return FailureAnnotations(ReasonName(error.reason), error.cause(), BoundedFacts(error));
}

Request Events::Event::ToRequest() const {
  Value involved = Value::Object({{"apiVersion", subject.type.api_version},
                                  {"kind", subject.type.kind},
                                  {"name", subject.name.name},
                                  {"uid", subject.uid}});
  if (!subject.name.ns.empty()) involved.Add("namespace", subject.name.ns);
  const std::string stamp = FormatTimestamp(time);
  // Naming the Event here makes the request safe to repeat.
  Value metadata = Value::Object({{"name", "kvsync." + HexEncode(RandomBytes(10).Reveal())}});
  if (!annotations.empty()) metadata.Add("annotations", Value::FromMap(annotations));
  // Kubernetes keeps Events about cluster-scoped objects in `default`.
  return Request::Create(PathOf(kEvent, {.ns = subject.name.ns.empty() ? "default" : subject.name.ns}),
                         Value::Object({{"apiVersion", kEvent.api_version},
                                        {"kind", kEvent.kind},
                                        {"metadata", metadata},
                                        {"involvedObject", involved},
                                        {"type", warning ? "Warning" : "Normal"},
                                        {"reason", reason},
                                        {"message", message},
                                        {"source", Value::Object({{"component", "kvsync"}})},
                                        {"reportingComponent", "kvsync"},
                                        {"firstTimestamp", stamp},
                                        {"lastTimestamp", stamp},
                                        {"count", 1}}));
}

void Events::Publish(const Subject& subject, bool warning, std::string_view reason, std::string_view message,
                     StringMap annotations) {
  if (waiting_.size() >= kMaxWaiting || !Spend(subject, reason)) {
    return Log(LogLevel::kDebug, "dropped an Event",
               {{"object", subject.name.ToString()}, {"reason", reason}});
  }
  waiting_.push_back({subject, warning, std::string(reason), Abbreviate(message, kMaxMessageBytes),
                      std::move(annotations), loop_.WallNow()});
  if (waiting_.size() == 1) Send();
}

void Events::Once(const Subject& subject, bool warning, std::string_view reason, std::string_view message) {
  if (subject.name.ns.empty()) {
    const TimePoint now = loop_.Now();
    std::erase_if(heard_until_, [now](const auto& entry) { return entry.second <= now; });
    const std::string words = Digest().Add(subject.uid).Add(reason).Add(message).Sha256();
    if (!heard_until_.try_emplace(words, now + kEchoTime).second) return;
  }
  Publish(subject, warning, reason, message);
}

// Takes one Event from the allowance, if any is left. Each reason has its own, so that frequent rotations
// cannot silence a failure.
bool Events::Spend(const Subject& subject, std::string_view reason) {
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

// Events go one at a time, so that they never crowd out other requests.
void Events::Send() {
  sending_ = client_.Call(waiting_.front().ToRequest(), [this](const Result<Reply>& reply) {
    if (!reply || !reply->ok()) {
      Log(LogLevel::kWarning, "cannot publish an Event",
          {{"object", waiting_.front().subject.name.ToString()},
           {"cause", reply ? reply->Describe() : reply.error().message()}});
    }
    waiting_.pop_front();
    if (!waiting_.empty()) Send();
  });
}

}  // namespace kvsync::kube
