#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kvsync::explain {

// What a value passes on its way to a pod, in order. It ends in a Secret or in a volume.
enum class Link : uint8_t {
  kResource,
  kVaultRef,
  kIdentity,
  kToken,
  kNetwork,
  kPermission,
  kObject,
  kSecret,
  kVolume,
  kController,  // not on the way, but all else in a status rests on it
};

inline constexpr std::array<std::string_view, 10> kLinkNames{
    "resource",   "vault reference", "identity", "token",  "network",
    "permission", "object",          "Secret",   "volume", "controller"};

inline std::string_view LinkName(Link link) { return kLinkNames[static_cast<size_t>(link)]; }

struct Step {
  Link link;
  std::string detail;
};

struct Fix {
  std::string advice;
  std::string command;  // for a POSIX shell; words in capitals are for the user to fill in
};

struct Federation {
  std::string issuer;
  std::string subject;
  std::string audience;
};

// The state of one resource, or of one volume or Secret of a pod.
struct Diagnosis {
  std::string subject;
  std::string reason;
  std::string message;
  std::vector<Step> passed;
  std::optional<Link> broken;
  std::optional<Federation> federation;
  std::vector<Fix> fixes;
  bool needs_controller = false;  // it rests on a controller's report, not on a node's or the kubelet's
};

}  // namespace kvsync::explain
