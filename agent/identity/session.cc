#include "identity/session.h"

#include <algorithm>
#include "base/backoff.h"
#include "base/causes.h"
#include "base/log.h"
#include "base/shared.h"

namespace kvsync::identity {

using namespace std::chrono_literals;

Session::Session(const azure::Context& context, metrics::Metrics& metrics, api::Identity identity,
                 std::string resource, std::shared_ptr<Window> window)
    : context_(context),
      loop_(context.loop),
      metrics_(metrics),
      identity_(std::move(identity)),
      resource_(std::move(resource)),
      window_(std::move(window)) {
  SignIn();
}

Awaited<SecretBytes> Session::Current() const {
  if (loop_.Now() < expires_) return bearer_;
  if (outcome_ && !*outcome_) return Failure(outcome_->error());
  return std::nullopt;
}

void Session::Retry() {
  if (!outcome_ || *outcome_ || loop_.Now() < quiet_until_) return;
  outcome_.reset();
  SignIn();
}

bool Session::Refused(const SecretBytes& bearer) {
  if (bearer != bearer_ || !outcome_) return true;
  if (loop_.Now() < std::max(next_replacement_, quiet_until_)) return false;
  next_replacement_ = loop_.Now() + 1min;
  outcome_.reset();
  SignIn();
  return true;
}

void Session::SignIn() {
  if (slot_) return;
  timer_.Cancel();
  slot_ = window_->Enter([this] {
    request_ = identity_.credential->GetToken(
        context_, identity_, resource_,
        [this, asked = loop_.Now()](const Result<azure::Token>& token) { Settle(token, asked); });
  });
}

bool Session::TakeNextAudience(Result<azure::Token>& token) {
  std::vector<std::string>& audiences = identity_.audiences;
  if (audiences.size() > 1 && !token && token.error().cause() == causes::kFederatedCredentialMissing.id) {
    unmatched_.push_back(token.error());
    std::ranges::rotate(audiences, audiences.begin() + 1);
    if (unmatched_.size() < audiences.size()) return true;
    token = Failure(unmatched_.front());
  }
  unmatched_.clear();
  return false;
}

void Session::Settle(Result<azure::Token> token, TimePoint asked) {
  request_.Cancel();
  slot_.Cancel();
  if (TakeNextAudience(token)) return SignIn();
  metrics_.CountTokenRequest(identity_.credential->name(),
                             token ? "success" : ReasonName(token.error().reason));
  Duration wait{};
  if (token) {
    failures_ = 0;
    outcome_.emplace();
    bearer_ = token->bearer;
    // It must still be good when a request arrives.
    expires_ = asked + token->lifetime - std::min<Duration>(token->lifetime / 10, 30s);
    wait = std::max<Duration>(RandomBetween(token->lifetime * 6 / 10, token->lifetime * 7 / 10), 500ms);
  } else {
    Log(LogLevel::kDebug, "sign-in failed",
        {{"credential", identity_.credential->name()}, {"cause", token.error().message()}});
    outcome_ = Failure(identity_.Blame(token.error()).With("authority", identity_.cloud->authority));
    const Duration demanded = std::min<Duration>(token.error().retry_after, 10min);
    quiet_until_ = loop_.Now() + demanded;
    wait = std::max(demanded, Backoff(++failures_, 2s, 30s));
  }
  timer_ = loop_.After(wait, [this] { SignIn(); });
  listeners_.Notify();
}

std::shared_ptr<Session> Sessions::Open(const api::Source& source, std::string resource) {
  const api::Identity& identity = source.identity;
  if (resource.empty()) resource = identity.cloud->vault_resource;
  return Share(sessions_, std::pair(source.proof, resource), [&] {
    // The window bounds the connections to one endpoint, without letting a slow tenant hold up another.
    const size_t width = identity.credential->max_sign_ins();
    const std::string endpoint =
        fmt::format("{} {} {}", identity.credential->name(), identity.cloud->name, identity.tenant_id);
    return std::make_unique<Session>(context_, metrics_, identity, resource, Share(windows_, endpoint, [&] {
                                       return std::make_unique<Window>(context_.loop, width);
                                     }));
  });
}

std::shared_ptr<Session> Sessions::Find(const api::Source& source) const {
  const auto found = sessions_.find({source.proof, source.identity.cloud->vault_resource});
  return found == sessions_.end() ? nullptr : found->second.lock();
}

}  // namespace kvsync::identity
