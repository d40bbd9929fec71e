#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

// What the host program and the agent share. It uses the standard library alone.
//
// A request is three fields: the patience in milliseconds, the volume's directory, and the kubelet's JSON
// options. The reply is one field, the JSON for the kubelet. A zero byte ends each field. The host program
// keeps the connection open while it waits, so closing it withdraws the request.
namespace kvsync::outputs::flex {

inline constexpr const char* kDriverDirectory = "azure~kv";
inline constexpr const char* kProgramName = "kv";
// The kubelet ignores names that start with a dot.
inline constexpr const char* kSocketName = ".agent.sock";
// Every release of the host program holds this text, by which the installer tells it from another's.
inline constexpr const char* kNoAnswer = "the kvsync node agent does not answer on ";

// Twice the longest argument that Linux passes to a program.
inline constexpr size_t kMaxMessageBytes = size_t{256} << 10;
// With the margin for the reply, this is under the two minutes that the kubelet waits for a pod's volumes.
inline constexpr std::chrono::seconds kMaxPatience{105};

using Deadline = std::chrono::steady_clock::time_point;

// Whether the socket became ready for poll's `events`, or was closed, in time.
bool Await(const Fd& socket, short events, Deadline deadline);

// Sends the text and the zero byte that ends it.
bool SendField(const Fd& socket, std::string_view text, Deadline deadline);

// That many fields, with zero bytes between them. Nothing if they are cut short, late or too large.
std::optional<std::string> ReceiveFields(const Fd& socket, size_t count, Deadline deadline);

}  // namespace kvsync::outputs::flex
