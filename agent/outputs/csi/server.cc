#include "outputs/csi/server.h"

#include <csi.pb.h>
#include <registration.pb.h>

#include "base/backoff.h"
#include "base/log.h"
#include "outputs/csi/request.h"
#include "outputs/csi/rpc.h"
#include "outputs/files/listener.h"

namespace kvsync::outputs {
namespace {

namespace wire = ::csi::v1;

constexpr Duration kFirstOfferDelay = std::chrono::seconds(1);
constexpr Duration kLongestOfferDelay = std::chrono::minutes(1);

csi::RpcReply Reply(const google::protobuf::MessageLite& message) {
  return {.body = message.SerializeAsString()};
}

class CsiServer {
 public:
  CsiServer(Loop& loop, Publisher& publisher, const MountBackend& backend, CsiOptions options)
      : loop_(loop), publisher_(publisher), backend_(backend), options_(std::move(options)) {}

  Result<> Listen() {
    rpc_ = csi::RpcServer::Start(loop_, std::bind_front(&CsiServer::Serve, this));
    const auto adopt = std::bind_front(&csi::RpcServer::Adopt, rpc_.get());

    driver_socket_ = KVSYNC_UNWRAP(Listener::Start(options_.socket, adopt));
    // The kubelet calls each socket that appears here, and all that it finds here when it starts.
    registration_socket_ = KVSYNC_UNWRAP(Listener::Start(
        fmt::format("{}/plugins_registry/{}-reg.sock", options_.kubelet_dir, options_.driver_name), adopt));
    return {};
  }

 private:
  Handle Serve(const csi::RpcRequest& call, const csi::Respond& respond) {
    const auto done = [respond](const Result<>& result) { respond(csi::EncodeReply(result)); };
    if (call.method == "/csi.v1.Node/NodePublishVolume") {
      auto request = csi::DecodePublish(call, options_.kubelet_dir);
      if (request) return publisher_.Publish(backend_, std::move(*request), done);
      done(Failure(request.error()));
    } else if (call.method == "/csi.v1.Node/NodeUnpublishVolume") {
      const auto path = csi::DecodeUnpublish(call, options_.kubelet_dir);
      if (path) return publisher_.Unpublish(backend_, *path, done);
      done(Failure(path.error()));
    } else if (call.method == "/pluginregistration.Registration/NotifyRegistrationStatus") {
      done(TakeVerdict(call.message.Reveal()));
    } else {
      respond(Describe(call.method));
    }
    return {};
  }

  csi::RpcReply Describe(const std::string& method) const {
    if (method == "/csi.v1.Identity/GetPluginInfo") {
      wire::PluginInfo info;
      info.set_name(options_.driver_name);
      info.set_vendor_version(options_.version);
      return Reply(info);
    }
    if (method == "/csi.v1.Identity/GetPluginCapabilities") return {};
    if (method == "/csi.v1.Identity/Probe") {
      wire::Readiness readiness;
      readiness.mutable_ready()->set_value(true);
      return Reply(readiness);
    }
    if (method == "/csi.v1.Node/NodeGetInfo") {
      wire::NodeInfo info;
      info.set_node_id(options_.node_name);
      return Reply(info);
    }
    if (method == "/csi.v1.Node/NodeGetCapabilities") {
      wire::NodeCapabilities list;
      list.add_capabilities()->mutable_rpc()->set_type(wire::NodeCapabilities::VOLUME_MOUNT_GROUP);
      return Reply(list);
    }
    if (method == "/pluginregistration.Registration/GetInfo") {
      pluginregistration::Plugin plugin;
      plugin.set_type("CSIPlugin");
      plugin.set_name(options_.driver_name);
      plugin.set_endpoint(options_.socket);
      plugin.add_supported_versions("1.0.0");
      return Reply(plugin);
    }
    return {csi::RpcCode::kUnimplemented, "this driver serves only inline volumes on a node"};
  }

  Result<> TakeVerdict(std::string_view message) {
    pluginregistration::Verdict verdict;
    if (!verdict.ParseFromString(std::string(message)))
      return InvalidSpec("the message is not a RegistrationStatus");
    if (verdict.plugin_registered()) {
      refusals_ = 0;
      next_offer_.Cancel();
      Log(LogLevel::kInfo, "registered with the kubelet", {{"driver", options_.driver_name}});

    } else {
      next_offer_ = loop_.After(Backoff(++refusals_, kFirstOfferDelay, kLongestOfferDelay),
                                [this] { registration_socket_->Renew(); });
      Log(LogLevel::kError, "the kubelet refused the driver",
          {{"driver", options_.driver_name}, {"error", verdict.error()}});
    }
    options_.on_verdict(verdict.plugin_registered(), verdict.error());
    return {};
  }

  Loop& loop_;
  Publisher& publisher_;
  const MountBackend& backend_;
  const CsiOptions options_;
  std::unique_ptr<csi::RpcServer> rpc_;
  std::unique_ptr<Listener> driver_socket_;
  std::unique_ptr<Listener> registration_socket_;
  int refusals_ = 0;
  Handle next_offer_;
};

}  // namespace

Result<Handle> ServeCsi(Loop& loop, Publisher& publisher, const MountBackend& backend, CsiOptions options) {
  auto server = std::make_unique<CsiServer>(loop, publisher, backend, std::move(options));
  KVSYNC_TRY(server->Listen());
  return Holding(std::move(server));
}

}  // namespace kvsync::outputs
