#include "outputs/csi/request.h"

#include <csi.pb.h>

#include <algorithm>
#include <limits>

#include "base/json.h"
#include "base/text.h"
#include "inputs/volume/volume.h"
#include "outputs/files/pod_volume.h"

namespace kvsync::outputs::csi {
namespace {

namespace wire = ::csi::v1;

constexpr std::string_view kKubeletPrefix = "csi.storage.k8s.io/";
constexpr std::string_view kTokensKey = "csi.storage.k8s.io/serviceAccount.tokens";
constexpr Duration kKubeletTimeout = std::chrono::minutes(2);
constexpr Duration kReplyMargin = std::chrono::seconds(10);
// A status travels in a header, and clients drop headers over 8 KiB. Escaping can triple it.
constexpr size_t kMaxCauseBytes = 2048;

bool Parse(const RpcRequest& call, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(call.message.Reveal().data(), static_cast<int>(call.message.size()));
}

// Moves the values to where they will be wiped.
api::NamedBytes Take(google::protobuf::Map<std::string, std::string>& map) {
  api::NamedBytes taken;
  for (auto& entry : map) taken.emplace(entry.first, SecretBytes(std::move(entry.second)));
  return taken;
}

std::string_view Lookup(const api::NamedBytes& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second.Reveal();
}

// The pod's author can write the key in whichever map the kubelet does not, so tokens prove nothing until
// Entra ID accepts them, and malformed ones count as none.
api::NamedBytes ReadTokens(const api::NamedBytes& map) {
  api::NamedBytes tokens;
  const Value audiences = ParseJson(Lookup(map, kTokensKey)).value_or(Value());
  for (const Value& audience : audiences.children()) {
    if (audience["token"].IsString()) tokens.emplace(audience.name(), SecretBytes(audience["token"].text()));
  }
  return tokens;
}

Result<Pod> ReadPod(const api::NamedBytes& context, const PodVolume& volume) {
  const auto read = [&context](std::string_view key) {
    return std::string(Lookup(context, fmt::format("{}{}", kKubeletPrefix, key)));
  };
  Pod pod{read("pod.namespace"), read("pod.name"), read("pod.uid"), read("serviceAccount.name")};
  // Without podInfoOnMount the author could write these keys, but could not know the UID in advance.
  if (pod.ns.empty() || pod.name.empty() || pod.service_account.empty() || pod.uid != volume.pod_uid()) {
    return InvalidSpec(
        "the request does not give the namespace, name, UID and service account of the pod that owns the "
        "target; "
        "set podInfoOnMount: true on the CSIDriver");
  }
  return pod;
}

Result<std::optional<uint32_t>> ReadGroup(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> group = Value(text).AsInt();
  if (!group || *group < 0 || *group >= std::numeric_limits<uint32_t>::max()) {
    return InvalidSpec("the mount group {} is not a group's number", ToJson(Abbreviate(text, 40)));
  }
  return static_cast<uint32_t>(*group);
}

// Leaves time for the cause of a failure to reach the kubelet, which otherwise reports only its own deadline.
Duration Patience(Duration time_left) {
  const Duration time = std::min(time_left, kKubeletTimeout);
  return time - std::min(kReplyMargin, time / 5);
}

RpcCode CodeOf(const Error& error) {
  switch (error.reason) {
    case Reason::kInvalidSpec:
      return RpcCode::kInvalidArgument;
    case Reason::kVaultRefNotFound:
    case Reason::kCredentialNotFound:
    case Reason::kObjectNotFound:
      return RpcCode::kNotFound;
    case Reason::kNotAllowed:
    case Reason::kAccessDenied:
    case Reason::kFirewallBlocked:
      return RpcCode::kPermissionDenied;
    case Reason::kCredentialRejected:
      return RpcCode::kUnauthenticated;
    case Reason::kIdentityNotReady:
    case Reason::kThrottled:
    case Reason::kVaultUnreachable:
      return RpcCode::kUnavailable;
    case Reason::kObjectDisabled:
    case Reason::kInvalidValue:
    case Reason::kCheckFailed:
    case Reason::kRolledBack:
    case Reason::kRolloutFailed:
    case Reason::kTargetConflict:
      return RpcCode::kFailedPrecondition;
    case Reason::kTargetRejected:
      return error.next == Next::kStop ? RpcCode::kInvalidArgument : RpcCode::kInternal;
  }
  return RpcCode::kInternal;
}

}  // namespace

Result<VolumeRequest> DecodePublish(const RpcRequest& call, const std::string& kubelet_dir) {
  wire::PublishRequest message;
  const bool parsed = Parse(call, message);
  api::NamedBytes secret = Take(*message.mutable_secrets());
  const api::NamedBytes context = Take(*message.mutable_volume_context());
  if (!parsed) return InvalidSpec("the message is not a NodePublishVolumeRequest");
  if (message.volume_id().empty()) return InvalidSpec("the request has no volume_id");
  const auto volume = KVSYNC_UNWRAP(PodVolume::Parse(kubelet_dir, kCsiVolumes, message.target_path()));
  const wire::VolumeCapability& capability = message.volume_capability();
  if (capability.has_block()) return InvalidSpec("this driver gives files, and cannot be a block device");
  if (!capability.has_mount()) return InvalidSpec("the request has no volume_capability of the type mount");
  if (!message.readonly())
    return InvalidSpec("the volume must be read-only; add readOnly: true beside its driver");
  const auto group = KVSYNC_UNWRAP(ReadGroup(capability.mount().volume_mount_group()));
  const auto pod = KVSYNC_UNWRAP(ReadPod(context, volume));

  // The Secrets Store CSI Driver gives a class's files their filePermission, whatever the pod's fsGroup.
  const bool exact_modes = context.contains("secretProviderClass");
  VolumeRequest request{.target = {message.target_path(), group, exact_modes},
                        .pod = pod,
                        .account_tokens = ReadTokens(secret),
                        .patience = Patience(call.time_left)};
  if (request.account_tokens.empty()) request.account_tokens = ReadTokens(context);
  secret.erase(std::string(kTokensKey));
  request.secret = std::move(secret);
  for (const auto& [key, value] : context) {
    if (!key.starts_with(kKubeletPrefix)) request.attributes.emplace(key, value.Reveal());
  }
  const auto launcher = request.attributes.find(inputs::kLauncherAttribute);
  request.target.launcher = launcher != request.attributes.end() && launcher->second == "true";
  return request;
}

Result<std::string> DecodeUnpublish(const RpcRequest& call, const std::string& kubelet_dir) {
  wire::UnpublishRequest message;
  if (!Parse(call, message)) return InvalidSpec("the message is not a NodeUnpublishVolumeRequest");
  if (message.volume_id().empty()) return InvalidSpec("the request has no volume_id");
  KVSYNC_TRY(PodVolume::Parse(kubelet_dir, kCsiVolumes, message.target_path()));
  return message.target_path();
}

RpcReply EncodeReply(const Result<>& result) {
  if (result) return {};
  const Error& error = result.error();
  return {CodeOf(error), Abbreviate(error.Within(ReasonName(error.reason)).message(), kMaxCauseBytes)};
}

}  // namespace kvsync::outputs::csi
