#pragma once

#include <cstdint>
#include <string>

#include "explain/cluster.h"

namespace kvsync::explain {

// What the controllers' Leases tell. A status stays as it is while nobody holds one.
struct Leadership {
  enum class State : uint8_t { kHeld, kVacant, kUnknown };

  State state = State::kUnknown;
  // What the user should know of it. Empty if every Lease is held.
  std::string message;
};

// May wait a few seconds, to see whether a Lease that looks expired is renewed.
Leadership FindLeadership(Cluster& cluster);

}  // namespace kvsync::explain
