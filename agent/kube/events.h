#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "base/rate_limiter.h"
#include "kube/client.h"

namespace kvsync::kube {

struct Subject {
  static Subject Of(const Type& type, const Value& object) {
    return {type, Name::Of(object), object["metadata"]["uid"].text()};
  }
  // As an owner reference or an Event names the object, less the namespace.
  Value Reference() const {
    return Value::Object(
        {{"apiVersion", type.api_version}, {"kind", type.kind}, {"name", name.name}, {"uid", uid}});
  }

  Type type;
  Name name;
  std::string uid;
};

// A Node's name stands for its UID, as in the kubelet's own Events.
inline Subject NodeSubject(const std::string& node) { return {kNode, {.name = node}, node}; }

// The annotations with which an Event says as data what its message says in words.
inline constexpr const char* kReasonAnnotation = "kvsync.io/reason";
inline constexpr const char* kCauseAnnotation = "kvsync.io/cause";
inline constexpr const char* kFactsAnnotation = "kvsync.io/facts";  // a JSON object
inline constexpr const char* kVolumeAnnotation = "kvsync.io/volume";

// The error's facts, each cut to a size that suits a status or an Event.
Facts BoundedFacts(const Error& error);
StringMap FailureAnnotations(std::string_view reason, std::string_view cause, const Facts& facts);
StringMap FailureAnnotations(const Error& error);

// Publishes Events that `kubectl describe` shows. Best effort: for each reason a subject gets a burst of
// 25 and then one in five minutes, a bounded number wait to be sent, and failures are only logged. Messages
// are cut to fit.
class Events {
 public:
  Events(Loop& loop, Client& client) : loop_(loop), client_(client) {}

  void Publish(const Subject& subject, bool warning, std::string_view reason, std::string_view message,
               StringMap annotations = {});
  void Normal(const Subject& subject, std::string_view reason, std::string_view message) {
    Publish(subject, false, reason, message);
  }
  void Warning(const Subject& subject, std::string_view reason, std::string_view message) {
    Publish(subject, true, reason, message);
  }
  // For news that each namespace of a cluster resource brings. The same words within a minute are dropped.
  void Once(const Subject& subject, bool warning, std::string_view reason, std::string_view message);

 private:
  struct Event {
    Request ToRequest() const;

    Subject subject;
    bool warning;
    std::string reason;
    std::string message;
    StringMap annotations;
    UnixSeconds time;
  };

  void Send();

  Loop& loop_;
  Client& client_;
  RateLimiter limit_{25, std::chrono::minutes(5)};
  RateLimiter repeats_{1, std::chrono::minutes(1)};  // by a digest of what Once has said
  std::deque<Event> waiting_;                        // the first is being sent
  Handle sending_;
};

}  // namespace kvsync::kube
