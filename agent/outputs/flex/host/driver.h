#pragma once

#include <chrono>
#include <span>
#include <string>

#include "outputs/flex/wire.h"

// The program that the kubelet runs on the host. It uses the standard library alone.
namespace kvsync::outputs::flex {

struct DriverOptions {
  std::string directory;  // where the program and the agent's socket are
  // How long the agent may be away, at the start of a mount or after it broke off.
  std::chrono::milliseconds agent_wait = std::chrono::seconds(30);
  std::chrono::milliseconds patience = kMaxPatience;
  // How much longer than the patience an answer may take.
  std::chrono::milliseconds margin = std::chrono::seconds(5);
};

// Carries out one of the kubelet's calls, such as {"unmount", DIR}, and returns the JSON object that answers
// it.
std::string RunDriver(std::span<const std::string> arguments, const DriverOptions& options);

}  // namespace kvsync::outputs::flex
