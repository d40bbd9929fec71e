#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/descriptor.h"
#include "base/loop.h"
#include "base/result.h"
#include "base/secret_bytes.h"

namespace kvsync::outputs::csi {

struct RpcRequest {
  std::string method;  // "/package.Service/Method"
  SecretBytes message;
  Duration time_left{};  // an hour at most
};

// gRPC's status codes, as far as they are used.
enum class RpcCode : uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kUnauthenticated = 16,
};

struct RpcReply {
  RpcCode code = RpcCode::kOk;
  std::string body;  // the encoded message, or else the cause of the failure
};

using Respond = std::function<void(const RpcReply&)>;

// Serves unary gRPC calls on the engine, which is where it is made and destroyed. Destroying it answers the
// calls in flight with UNAVAILABLE.
class RpcServer {
 public:
  // A handler may respond at once. Its Handle is dropped when the call ends, be it answered, cancelled or out
  // of time.
  using Handler = std::function<Handle(const RpcRequest&, const Respond&)>;

  static std::unique_ptr<RpcServer> Start(Loop& loop, Handler handler);
  virtual ~RpcServer() = default;

  // Takes over a client's connection. Callable from any thread.
  virtual void Adopt(Fd connection) = 0;
};

}  // namespace kvsync::outputs::csi
