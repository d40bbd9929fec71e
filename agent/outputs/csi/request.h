#pragma once

#include <string>

#include "base/result.h"
#include "outputs/csi/rpc.h"
#include "outputs/publisher.h"

namespace kvsync::outputs::csi {

// Refuses only what is fixed for the life of a pod, so a republish never fails here.
Result<VolumeRequest> DecodePublish(const RpcRequest& call, const std::string& kubelet_dir);

// Returns the target's path.
Result<std::string> DecodeUnpublish(const RpcRequest& call, const std::string& kubelet_dir);

// An empty message, or "Reason: message" under the code that is closest.
RpcReply EncodeReply(const Result<>& result);

}  // namespace kvsync::outputs::csi
