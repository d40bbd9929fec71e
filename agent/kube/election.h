#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include "kube/client.h"

namespace kvsync::kube {

// Competes for a Lease, from construction until Resign. A holder renews it often, and stops leading when two
// thirds of its duration have passed since it sent the last renewal that succeeded. Others wait the whole
// duration from when they saw the record change, so no two clocks need agree. They wait as long for a Lease
// that someone else has cleared or deleted, since its holder may not know yet.
class Election {
 public:
  struct Options {
    Name lease;
    std::string identity;
    Duration duration = std::chrono::seconds(15);
    // Lead without the Lease if the API server never allows it.
    bool may_lead_alone = false;
    // Whether this holder is known to be gone. May be unset.
    std::function<bool(const std::string& holder)> has_ended;
    // These run when this process begins and ceases to lead. Neither may destroy the Election.
    Task on_begin;
    Task on_end;
    // Runs for each request that gets no answer in time. May be unset.
    Task on_silence;
    // Create the Lease's namespace if it is missing.
    bool may_create_namespace = false;
  };

  Election(Loop& loop, Client& client, Options options);

  // This reads the clocks, so it is right even when a frozen process has just woken and no timer has run yet.
  bool leading() const;
  // Whether this process is in touch with the Lease, and could take over.
  bool standing_by() const;

  // Ends any term and frees the Lease for the next holder. Calls `done` then, or when it gives up.
  void Resign(Task done);

 private:
  // The Lease as last seen.
  struct LeaseState {
    std::string version;  // empty if there is no Lease
    std::string holder;
    int64_t transitions = 0;
  };

  void Send(Request request, std::function<void(const Reply&)> on_reply);
  void Read();
  void OnRead(const Value& lease);
  void Claim();
  void CreateNamespace();
  void OnClaimed(const Value& lease, TimePoint sent, UnixSeconds sent_wall);
  void Release();
  void OnFailure(int status, const std::string& cause);
  void Begin();
  void End(std::string_view cause);
  void Finish();

  Duration term() const { return options_.duration * 2 / 3; }
  Duration renewal() const { return options_.duration * 2 / 15; }
  Duration tick() const { return std::min<Duration>(renewal() / 2, std::chrono::seconds(1)); }

  Loop& loop_;
  Client& client_;
  const Options options_;

  LeaseState lease_;
  TimePoint free_at_;  // when the last other holder's claim runs out
  std::optional<TimePoint> heard_at_;
  TimePoint lead_until_;
  UnixSeconds lead_until_wall_ = 0;
  TimePoint alone_since_;
  uint32_t claims_ = 0;
  bool in_term_ = false;
  bool alone_ = false;
  bool namespace_tried_ = false;
  bool seen_held_ = false;  // by anyone
  bool may_hold_ = false;   // a claim of ours may be the stored one
  std::string reported_;
  Task on_resigned_;

  Handle step_;
  Handle timeout_;
  Handle expiry_;
};

}  // namespace kvsync::kube
