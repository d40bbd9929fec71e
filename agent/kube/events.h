#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/client.h"

namespace kvsync::kube {

struct Subject {
  Type type;
  Name name;
  std::string uid;
};

// A Node's name stands for its UID, as in the kubelet's own Events.
inline Subject NodeSubject(const std::string& node) { return {kNode, {.name = node}, node}; }

// Publishes Events that `kubectl describe` shows. Best effort: for each reason a subject gets a burst of
// 25 and then one in five minutes, a bounded number wait to be sent, and failures are only logged. Messages
// are cut to fit.
class Events {
 public:
  Events(Loop& loop, Client& client);
  ~Events();

  void Normal(const Subject& subject, std::string_view reason, std::string_view message);
  void Warning(const Subject& subject, std::string_view reason, std::string_view message);
  // For news that each namespace of a cluster resource brings. The same words within a minute are dropped.
  void Once(const Subject& subject, bool warning, std::string_view reason, std::string_view message);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kvsync::kube
