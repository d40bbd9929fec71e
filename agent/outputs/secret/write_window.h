#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>

#include "base/listeners.h"
#include "base/shared.h"
#include "base/window.h"

namespace kvsync::outputs {

// Least pressing first.
enum class Urgency : uint8_t {
  kRefresh,  // a rotation, or a look at what an earlier process wrote
  kStatus,
  kNew,  // the Secret of a new or edited resource
  kRepair,
};

// Bounds the writes under way. Writers wait here before they build a request, so a backlog holds no request
// bodies. Must outlive its Handles.
class WriteWindow {
 public:
  WriteWindow(Loop& loop, size_t width)
      : loop_(loop), all_(loop, width), share_(std::max<size_t>(1, width / 3)) {}

  // While new Secrets come in a stream, as at a first start, statuses wait for a pause in it. In its gaps
  // they would take the API server's time from Secrets that pods are waiting for.
  Handle EnterForStatus(Task start) {
    constexpr int kRank = static_cast<int>(Urgency::kStatus);
    if (!IsStreaming()) return all_.Enter(std::move(start), kRank);
    if (held_.empty()) held_since_ = loop_.Now();
    release_.Fire(kPause);
    auto place = std::make_shared<Handle>();
    *place = held_.Add([this, &turn = *place, start = std::move(start)] { turn = all_.Enter(start, kRank); });
    return Holding(place);
  }

  // For Secrets, which a namespace's admission webhook can hold up: one namespace gets a third of the places.
  // That also makes namespaces take turns.
  Handle EnterFor(const std::string& ns, Urgency urgency, Task start) {
    if (urgency == Urgency::kNew) {
      stream_ = loop_.Now() < last_new_ + kPause ? stream_ + 1 : 1;
      last_new_ = loop_.Now();
    }
    return Through(namespaces_, ns, urgency, [this, urgency, start = std::move(start)] {
      return all_.Enter(start, static_cast<int>(urgency));
    });
  }

  // For a cluster resource's Secret in one namespace. The resource too gets a third of the places, or its
  // copies would queue ahead of everyone.
  Handle EnterForCopy(const std::string& resource_uid, const std::string& ns, Urgency urgency, Task start) {
    return Through(resources_, resource_uid, urgency,
                   [this, ns, urgency, start = std::move(start)] { return EnterFor(ns, urgency, start); });
  }

  size_t waiting() const {
    size_t count = all_.waiting();
    for (const Lanes* lanes : {&namespaces_, &resources_}) {
      for (const auto& [name, window] : *lanes) count += window.lock()->waiting();
    }
    return count;
  }

 private:
  static constexpr size_t kShortestStream = 32;
  static constexpr Duration kPause = std::chrono::milliseconds(100);
  static constexpr Duration kLongestHold = std::chrono::seconds(3);

  using Lanes = std::map<std::string, std::weak_ptr<Window>>;

  // Waits for a place in the lane of that name, and holds it together with the one that `next` asks for.
  template <typename Next>
  Handle Through(Lanes& lanes, const std::string& name, Urgency urgency, Next next) {
    struct Places {
      std::shared_ptr<Window> lane;
      Handle in_lane;
      Handle further;
    };
    auto places = std::make_shared<Places>(
        Places{Share(lanes, name, [this] { return std::make_unique<Window>(loop_, share_); })});
    places->in_lane =
        places->lane->Enter([&further = places->further, next = std::move(next)] { further = next(); },
                            static_cast<int>(urgency));
    return Holding(places);
  }

  bool IsStreaming() const { return stream_ >= kShortestStream && loop_.Now() < last_new_ + kPause; }

  void Release() {
    IsStreaming() && loop_.Now() < held_since_ + kLongestHold ? release_.Fire(kPause) : held_.Notify();
  }

  Loop& loop_;
  Window all_;
  const size_t share_;
  Lanes namespaces_;
  Lanes resources_;
  size_t stream_ = 0;  // new Secrets since the last pause
  TimePoint last_new_;
  TimePoint held_since_;
  Listeners<> held_;
  Trigger release_{loop_, [this] { Release(); }};
};

}  // namespace kvsync::outputs
