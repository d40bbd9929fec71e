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
  kRestart,     // after the way: it brings new values to a workload's pods
};

inline constexpr std::array<std::string_view, 11> kLinkNames{
    "resource", "vault reference", "identity", "token",      "network", "permission",
    "object",   "Secret",          "volume",   "controller", "restart"};

inline std::string_view LinkName(Link link) { return kLinkNames[static_cast<size_t>(link)]; }

struct Step {
  Link link;
  std::string detail;
};

struct Fix {
  bool operator==(const Fix&) const = default;

  std::string advice;
  std::string command;  // for a POSIX shell; words in capitals are for the user to fill in
};

struct Federation {
  std::string issuer;
  std::string subject;
  std::string audience;
};

// The state of one resource, or of one volume or Secret of a pod or a workload.
struct Diagnosis {
  std::string subject;
  std::string reason;
  std::string message;
  std::vector<Step> passed;
  std::optional<Link> broken;
  std::optional<Federation> federation;
  std::vector<Fix> fixes;
  bool needs_controller = false;  // it rests on a controller's report, not on a node's or the kubelet's
  std::string cause;              // an id from base/causes.h; empty if the reason says all that is known
  std::string part;               // of a pod or a workload, such as "volume files"; it ends the subject
  std::vector<std::string> pods;  // those of a workload that have this fault
};

// A kind that had to be left out, because it cannot be read.
struct Unchecked {
  std::string kind;
  std::string message;
};

}  // namespace kvsync::explain
