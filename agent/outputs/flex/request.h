#pragma once

#include "base/result.h"
#include "base/secret_bytes.h"
#include "outputs/publisher.h"

namespace kvsync::outputs::flex {

// Reads the three fields of the host program's request.
Result<VolumeRequest> DecodeRequest(const SecretBytes& fields);

// The JSON that the kubelet gets.
std::string EncodeReply(const Result<>& result);

}  // namespace kvsync::outputs::flex
