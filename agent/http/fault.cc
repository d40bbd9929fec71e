#include "http/fault.h"

#include <array>

#include <cerrno>
#include <system_error>
#include "base/causes.h"
#include "base/text.h"

namespace kvsync::http {
namespace {

struct Wording {
  std::string_view what;
  std::string_view advice;
};

// In the order of Cause.
constexpr auto kWordings = std::to_array<Wording>({
    {"the name cannot be resolved", "check its spelling and DNS"},
    {"the name lookup timed out", "check DNS, and that network policies allow it"},
    {"the connection was refused", "check the port, and that the host is up and has a route"},
    {"no connection could be made", "check routes and firewalls"},
    {"the proxy refused the tunnel", "check its credentials and rules, or add the host to NO_PROXY"},
    {"the certificate is signed by an unknown authority", "add that CA to the trusted roots"},
    {"the certificate has expired or is not valid yet", "renew it, or correct this machine's clock"},
    {"the certificate is for another name", "check the URL and where DNS points it"},
    {"the server wants a client certificate that it trusts", "check the one configured"},
    {"the TLS handshake failed", "check that the port serves TLS 1.2 or later"},
    {"the connection was reset before any reply", "if this lasts, check firewalls on the way"},
    {"the reply is not valid HTTP", "check the URL's scheme and port"},
    {"the reply was cut short", "if this lasts, check firewalls on the way"},
    {"the reply is too large", "check that the URL names the right server"},
    {"the stream came faster than it was read", "if this lasts, give the process more CPU"},
    {"the request timed out", "check firewalls, network policies and the proxy variables"},
    {"the server does not speak HTTP/2", "the next request will use HTTP/1.1"},
    {"the request could not be started", "check the process's memory and thread limits"},
});
static_assert(kWordings.size() == static_cast<size_t>(Cause::kInternal) + 1);

}  // namespace

Fault ConnectFault(int error) {
  if (error == ECONNREFUSED || error == EHOSTUNREACH) return {Cause::kRefused};
  return {Cause::kNoConnection, std::generic_category().message(error)};
}

Error Explain(const Fault& fault, const Route& route) {
  const std::string addresses = route.addresses.empty() ? "no address" : Join(route.addresses, ", ");
  const std::string way =
      route.proxy ? fmt::format("through proxy {} at {}", route.proxy->server.ToString(), addresses)
                  : fmt::format("{}; no proxy", addresses);
  const auto [what, advice] = kWordings[static_cast<size_t>(fault.cause)];
  const std::string detail = fault.detail.empty() ? "" : fmt::format(" ({})", fault.detail);
  const bool may_be_plain = fault.at_proxy && fault.cause == Cause::kHandshake;
  const std::string problem = fmt::format(
      "{} ({}): {}{}{}; {}", route.url.Authority(), way, fault.at_proxy ? "at the proxy itself, " : "", what,
      detail, may_be_plain ? "if the proxy speaks plain HTTP, start its address with http://" : advice);
  if (fault.cause == Cause::kUnknownAuthority) return ErrorOf<causes::kUnknownAuthority>(problem);
  const Error error(Reason::kVaultUnreachable, Next::kRetry, problem);
  return fault.cause == Cause::kTooLarge ? error.With(kExceededFact, "replySize") : error;
}

}  // namespace kvsync::http
