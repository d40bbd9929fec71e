#include "mount/account_tokens.h"

#include <limits>

#include "azure/entra.h"

namespace kvsync::mount {
namespace {

Failure Expired(const api::Reference& account) {
  return Fail(Reason::kIdentityNotReady, Next::kRetry,
              "the token of service account {}/{} has expired, and the kubelet has not sent a new one; check "
              "the node's clock, and that the CSIDriver has requiresRepublish",
              account.ns, account.name);
}

}  // namespace

Result<Handle> AccountTokens::Present(const api::Reference& account, const std::string& audience,
                                      const SecretBytes& token) {
  const Value claims = azure::ClaimsOf(token);
  if (claims["sub"].text() != fmt::format("system:serviceaccount:{}:{}", account.ns, account.name)) {
    return Fail(Reason::kNotAllowed, Next::kWait,
                "the token that came with the volume is not one of service account {}/{}; check the "
                "CSIDriver's tokenRequests and podInfoOnMount",
                account.ns, account.name);
  }
  const UnixSeconds expires = claims["exp"].AsInt().value_or(0);
  if (expires <= loop_.WallNow()) return Expired(account);
  const auto entry = tokens_.emplace(Key{account.ns, account.name, audience, expires}, token);
  return Handle([this, entry] { tokens_.erase(entry); });
}

Result<SecretBytes> AccountTokens::Latest(const api::Reference& account, const std::string& audience) const {
  const auto first = tokens_.upper_bound({account.ns, account.name, audience, loop_.WallNow()});
  const auto end =
      tokens_.upper_bound({account.ns, account.name, audience, std::numeric_limits<UnixSeconds>::max()});
  if (first == end) return Expired(account);
  return std::prev(end)->second;
}

azure::Context::AccountTokens AccountTokens::AsSource() {
  return [this](const api::Reference& account, const std::string& audience, Callback<SecretBytes> done) {
    return loop_.Finish(std::move(done), Latest(account, audience));
  };
}

}  // namespace kvsync::mount
