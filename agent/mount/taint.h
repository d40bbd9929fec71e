#pragma once

#include <string>

#include "kube/client.h"
#include "kube/events.h"

namespace kvsync::mount {

// Keeps pods off a new node until their volumes can be mounted. The cluster autoscaler ignores it.
inline constexpr std::string_view kStartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/kvsync";

// Takes that taint, and no other, off one Node, and keeps trying until the Node is seen without it. The API
// server's refusal to remove it is a Warning on the Node.
Handle LiftStartupTaint(Loop& loop, kube::Client& client, kube::Events& events, const std::string& node);

}  // namespace kvsync::mount
