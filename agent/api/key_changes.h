#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"

namespace kvsync::api {

inline constexpr std::string_view kChangesAnnotation = "kvsync.io/changed";

// When kvsync last changed each key of a Secret that existed already. The writer keeps this on the Secret, so
// that restarts can tell whether pods that they have no digest for hold older data. It says nothing of
// values.
class KeyChanges {
 public:
  static KeyChanges Parse(std::string_view annotation) {
    KeyChanges changes;
    const Value times = ParseJson(annotation).value_or(Value());
    for (const Value& time : times.children()) changes.times_[time.name()] = time.AsInt().value_or(0);
    return changes;
  }

  std::string Format() const {
    Value times = Value::Object();
    for (const auto& [key, time] : times_) times.Add(key, time);
    const std::string text = ToJson(times);
    return text.size() <= kMaxBytes ? text : ToJson(Value::Object({{kEveryKey, Latest()}}));
  }

  void NoteAdded(const std::string& key, UnixSeconds time) { times_[kAdded + key] = time; }
  void NoteReplacedOrRemoved(const std::string& key, UnixSeconds time) { times_[key] = time; }
  void NoteAllReplaced(UnixSeconds time) { times_[kEveryKey] = time; }

  // Each gives 0 if there was no such change.
  UnixSeconds Added(const std::string& key) const { return Find(kAdded + key); }
  UnixSeconds ReplacedOrRemoved(const std::string& key) const { return std::max(Find(key), Find(kEveryKey)); }
  UnixSeconds Latest() const {
    UnixSeconds latest = 0;
    for (const auto& [key, time] : times_) latest = std::max(latest, time);
    return latest;
  }

 private:
  // No key of a Secret has these characters.
  static constexpr const char* kAdded = "+";
  static constexpr const char* kEveryKey = "*";
  // Annotations may total 256 KiB. Past this share, all keys count as changed at the latest time.
  static constexpr size_t kMaxBytes = size_t{16} << 10;

  UnixSeconds Find(const std::string& name) const {
    const auto found = times_.find(name);
    return found == times_.end() ? 0 : found->second;
  }

  std::map<std::string, UnixSeconds> times_;
};

}  // namespace kvsync::api
