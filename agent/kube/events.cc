#include "kube/events.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

namespace kvsync::kube {
namespace {

constexpr size_t kMaxWaiting = 10'000;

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
  Value involved = subject.Reference();
  if (!subject.name.ns.empty()) involved.Add("namespace", subject.name.ns);
  const std::string stamp = FormatTimestamp(time);
  // Naming the Event here makes the request safe to repeat.
  Value metadata = Value::Object({{"name", "kvsync." + HexEncode(RandomBytes(10).Reveal())}});
  if (!annotations.empty()) metadata.Add("annotations", Value::FromMap(annotations));
  Value event = kEvent.Object(metadata);
  event.Add("involvedObject", involved).Add("type", warning ? "Warning" : "Normal");
  event.Add("reason", reason).Add("message", message).Add("count", 1);
  event.Add("source", Value::Object({{"component", "kvsync"}})).Add("reportingComponent", "kvsync");
  event.Add("firstTimestamp", stamp).Add("lastTimestamp", stamp);
  // Kubernetes keeps Events about cluster-scoped objects in `default`.
  return Request::Create(PathOf(kEvent, {.ns = subject.name.ns.empty() ? "default" : subject.name.ns}),
                         event);
}

void Events::Publish(const Subject& subject, bool warning, std::string_view reason, std::string_view message,
                     StringMap annotations) {
  // Each reason has a limit of its own, so that frequent rotations cannot silence a failure.
  const std::string key =
      fmt::format("{}/{}/{}/{}", subject.type.kind, subject.name.ToString(), subject.uid, reason);
  if (waiting_.size() >= kMaxWaiting || !limit_.Allow(key, loop_.Now())) {
    return Log(LogLevel::kDebug, "dropped an Event",
               {{"object", subject.name.ToString()}, {"reason", reason}});
  }
  waiting_.push_back({subject, warning, std::string(reason), Abbreviate(message, kMaxMessageBytes),
                      std::move(annotations), loop_.WallNow()});
  if (waiting_.size() == 1) Send();
}

void Events::Once(const Subject& subject, bool warning, std::string_view reason, std::string_view message) {
  const std::string words = Digest().Add(subject.uid).Add(reason).Add(message).Sha256();
  if (!subject.name.ns.empty() || repeats_.Allow(words, loop_.Now()))
    Publish(subject, warning, reason, message);
}

// Events go one at a time, so that they never crowd out other requests.
void Events::Send() {
  sending_ = client_.Call(waiting_.front().ToRequest(), [this](const Result<Reply>& reply) {
    if (!IsOk(reply)) {
      Log(LogLevel::kWarning, "cannot publish an Event",
          {{"object", waiting_.front().subject.name.ToString()}, {"cause", Describe(reply)}});
    }
    waiting_.pop_front();
    if (!waiting_.empty()) Send();
  });
}

}  // namespace kvsync::kube
