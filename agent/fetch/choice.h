#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/plan.h"

// Which version `active`, `previous` and minAge mean at one moment. These functions are pure.
namespace kvsync::fetch {

inline constexpr UnixSeconds kNever = std::numeric_limits<UnixSeconds>::max();

// An enabled version.
struct Candidate {
  std::string version;
  UnixSeconds created = 0;
  UnixSeconds not_before = 0;
  UnixSeconds expires = 0;  // 0 for never
};

// What minAge lets through.
struct Maturity {
  UnixSeconds min_age = 0;
  UnixSeconds cutoff = kNever;      // versions that were created before this are old enough
  UnixSeconds changes_at = kNever;  // when that next takes in one of the latest versions
};

// `latest` has the creation time of each object's latest version. Versions that were written within seconds
// of each other mature together, so that a user name never arrives ahead of its password.
Maturity MaturityAt(UnixSeconds now, UnixSeconds min_age, std::vector<UnixSeconds> latest);

struct Choice {
  const Candidate* chosen = nullptr;
  UnixSeconds changes_at = kNever;  // when the choice may next change, with no change in the vault
  UnixSeconds newer_at = kNever;    // when a newer version is due, if one waits
};

// `candidates` are newest first. `delivered` is the object's version in the last delivery, or null: it and
// older ones need no age, and with none, no version does.
Choice Choose(std::span<const Candidate> candidates, api::Track track, UnixSeconds now,
              const Maturity& maturity, const api::ObjectVersion* delivered);

}  // namespace kvsync::fetch
