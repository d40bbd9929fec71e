#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>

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

  Handle EnterForStatus(Task start) {
    return all_.Enter(std::move(start), static_cast<int>(Urgency::kStatus));
  }

  // For Secrets, which a namespace's admission webhook can hold up: one namespace gets a third of the places.
  // That also makes namespaces take turns.
  Handle EnterFor(const std::string& ns, Urgency urgency, Task start) {
    struct Places {
      std::shared_ptr<Window> window;
      Handle in_namespace;
      Handle in_all;
    };
    const int rank = static_cast<int>(urgency);
    auto places = std::make_shared<Places>(
        Places{Share(namespaces_, ns, [this] { return std::make_unique<Window>(loop_, share_); })});
    places->in_namespace = places->window->Enter([this, &in_all = places->in_all, start = std::move(start),
                                                  rank] { in_all = all_.Enter(start, rank); },
                                                 rank);
    return Holding(places);
  }

  size_t waiting() const {
    size_t count = all_.waiting();
    for (const auto& [ns, window] : namespaces_) count += window.lock()->waiting();
    return count;
  }

 private:
  Loop& loop_;
  Window all_;
  const size_t share_;
  std::map<std::string, std::weak_ptr<Window>> namespaces_;
};

}  // namespace kvsync::outputs
