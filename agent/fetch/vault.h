#pragma once

#include <array>

#include "base/listeners.h"
#include "fetch/budget.h"
#include "fetch/list_scan.h"

namespace kvsync::fetch {

// Hears of each new version that a read finds without having been told of it.
using Surprises = Listeners<const api::Source&, const api::VaultObject&>;

// What the pollers of one vault share. No value passes between them.
struct Vault {
  Vault(Loop& its_loop, azure::VaultClient& its_client, std::string name, Budget::Limits limits,
        Surprises& its_surprises)
      : loop(its_loop),
        client(its_client),
        host(std::move(name)),
        budget(loop, limits),
        surprises(its_surprises) {}

  ListScan& ScanOf(api::ObjectType type) { return scans[static_cast<size_t>(type)]; }

  Loop& loop;
  azure::VaultClient& client;
  const std::string host;
  Budget budget;
  Surprises& surprises;
  size_t sweep_shift = 0;                                // in seconds
  std::unique_ptr<Budget> writes;                        // null until the first
  std::map<std::string, std::weak_ptr<Poller>> pollers;  // by proof of identity
  std::array<ListScan, 3> scans{{{*this, api::ObjectType::kSecret},
                                 {*this, api::ObjectType::kCertificate},
                                 {*this, api::ObjectType::kKey}}};
};

}  // namespace kvsync::fetch
