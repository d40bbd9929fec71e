#pragma once

#include <grpcpp/support/status_code_enum.h>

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

struct RpcReply {
  grpc::StatusCode code = grpc::OK;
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

  static Result<std::unique_ptr<RpcServer>> Start(Loop& loop, Handler handler);
  virtual ~RpcServer() = default;

  // Takes over a client's connection. Callable from any thread.
  virtual void Adopt(Fd connection) = 0;
};

}  // namespace kvsync::outputs::csi
