#include "http/connection.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace kvsync::http {
namespace {

constexpr std::array<std::string_view, 4> kFramingHeaders{"connection", "content-length", "host",
                                                          "transfer-encoding"};

bool IsToken(std::string_view text) { return !text.empty() && IsAlphanumericOr(text, "!#$%&'*+-.^_`|~"); }

bool HasControlCharacter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

Failure NotSent(std::string_view why) {
  return Fail(Reason::kVaultUnreachable, Next::kRetry, "the request was not sent: {}", why);
}

}  // namespace

Result<Url> CheckRequest(const Request& request) {
  const std::optional<Url> url = Url::Parse(request.url);
  if (!url) return NotSent("its URL must be like https://HOST[:PORT]/PATH, with no spaces and no user name");
  if (!IsToken(request.method)) return NotSent("its method is not one word");
  if (HasControlCharacter(request.bearer_token.Reveal())) {
    return NotSent("its token holds a line break or another control character");
  }
  if (HasControlCharacter(request.content_type)) return NotSent("its content type holds a control character");
  for (const auto& [name, value] : request.headers) {
    if (!IsToken(name)) return NotSent("a header's name is not one word");
    if (HasControlCharacter(value))
      return NotSent(fmt::format("its {} header holds a control character", name));
    if (std::ranges::count(kFramingHeaders, Lower(name)) != 0) {
      return NotSent(fmt::format("only the transport may set its {} header", name));
    }
  }
  return *url;
}

}  // namespace kvsync::http
