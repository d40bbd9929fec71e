#pragma once

#include <map>
#include <memory>

#include "base/listeners.h"
#include "base/window.h"
#include "identity/credential.h"
#include "metrics/metrics.h"

namespace kvsync::identity {

// Keeps one identity signed in for as long as anyone holds it: one request at a time, renewed early, and
// retried with back-off. A token stays in use until it expires, even while its renewal fails.
class Session {
 public:
  Session(const azure::Context& context, metrics::Metrics& metrics, api::Identity identity,
          std::string resource, std::shared_ptr<Window> window);

  // The token, or why there is none. Nothing while a caller should wait for a notification.
  Awaited<SecretBytes> Current() const;
  // How the latest attempt ended. Nothing before the first has, and after Retry or Refused until the next.
  const Outcome& outcome() const { return outcome_; }

  // Called after each attempt. A listener must not drop the session.
  Handle OnOutcome(Task listener) { return listeners_.Add(std::move(listener)); }

  // Ends a back-off early, though not a wait that the server asked for.
  void Retry();
  // Reports a 401. Returns whether another token is here or coming; one that was itself fetched to replace
  // a refused one is not replaced again so soon.
  bool Refused(const SecretBytes& bearer);

 private:
  void SignIn();
  void Settle(Result<azure::Token> token, TimePoint asked);
  // If no federated credential matches, moves on to the next audience, and returns whether that has yet to be
  // tried. When all have been, `token` becomes the first refusal.
  bool TakeNextAudience(Result<azure::Token>& token);

  const azure::Context& context_;
  Loop& loop_;
  metrics::Metrics& metrics_;
  api::Identity identity_;  // its first audience is the one that last worked
  const std::string resource_;
  const std::shared_ptr<Window> window_;

  SecretBytes bearer_;
  TimePoint expires_;
  TimePoint quiet_until_;
  TimePoint next_replacement_;
  Outcome outcome_;
  int failures_ = 0;
  std::vector<Error> unmatched_;  // one for each audience that this attempt has tried

  Listeners<> listeners_;
  Handle timer_;
  Handle slot_;  // held while an attempt waits or runs
  Handle request_;
};

// Shares one Session between all who have the same proof of identity and want tokens for the same
// resource.
class Sessions {
 public:
  Sessions(const azure::Context& context, metrics::Metrics& metrics) : context_(context), metrics_(metrics) {}

  // Signs in as the source's identity, for its vault unless `resource` names another service.
  std::shared_ptr<Session> Open(const api::Source& source, std::string resource = "");

  // The session for the source's vault, or null if nobody holds one.
  std::shared_ptr<Session> Find(const api::Source& source) const;

  const azure::Context& context() const { return context_; }

 private:
  const azure::Context& context_;
  metrics::Metrics& metrics_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Session>> sessions_;
  std::map<std::string, std::weak_ptr<Window>> windows_;
};

}  // namespace kvsync::identity
