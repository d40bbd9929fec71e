// Short texts: times, encodings, addresses, headers and selectors.

#include <algorithm>
#include <cctype>

#include "api/receipt.h"
#include "base/encoding.h"
#include "base/text.h"
#include "config/settings.h"
#include "http/curl_headers.h"
#include "http/proxy.h"
#include "sync/class_identity.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {
namespace {

bool ReadDuration(std::string_view text) {
  const std::optional<Duration> duration = ParseDuration(text);
  if (!duration) return false;
  const int64_t ms = *duration / std::chrono::milliseconds(1);
  FUZZ_CHECK(ParseDuration(fmt::format("{}s{}ms", ms / 1000, ms % 1000)) == duration);
  return true;
}

bool ReadTimestamp(std::string_view text) {
  constexpr UnixSeconds kYear10000 = 253'402'300'800;
  const std::optional<UnixSeconds> time = ParseTimestamp(text);
  if (time && *time >= 0 && *time < kYear10000) FUZZ_CHECK(ParseTimestamp(FormatTimestamp(*time)) == time);
  return time.has_value();
}

bool ReadEncodings(std::string_view text) {
  FUZZ_CHECK(Base64Decode(Base64Encode(text)) == text);
  FUZZ_CHECK(Base64Decode(Base64UrlEncode(text)) == text);
  FUZZ_CHECK(HexDecode(HexEncode(text)) == text);
  FUZZ_CHECK(http::IsAlphanumericOr(PercentEncode(text), "-._~%"));

  std::string digits(text);
  std::erase_if(digits, [](unsigned char c) { return std::isspace(c) != 0 || c == '='; });
  const std::optional<std::string> hex = HexDecode(text);
  FUZZ_CHECK(!hex || HexEncode(*hex) == Lower(digits));
  const std::optional<std::string> base64 = Base64Decode(text);
  FUZZ_CHECK(!base64 || base64->size() == digits.size() * 3 / 4);
  return hex || base64;
}

bool ReadUrl(std::string_view text, const http::ProxyOptions& proxies) {
  const http::ProxyRules rules(proxies);
  const std::optional<http::Url> url = http::Url::Parse(text);
  if (!url) return false;
  const std::string written =
      fmt::format("{}://{}{}", url->tls ? "https" : "http", url->Authority(), url->target);
  FUZZ_CHECK(std::ranges::all_of(written, [](char c) { return c > ' ' && c <= '~'; }));
  const std::optional<http::Url> again = http::Url::Parse(written);
  FUZZ_CHECK(again && again->server.ToString() == url->server.ToString() && again->target == url->target);
  const Result<std::optional<http::Proxy>> chosen = rules.For(*url);
  FUZZ_CHECK(!Leaks(chosen));
  if (const std::optional<http::Proxy> proxy = chosen.value_or(std::nullopt)) {
    FUZZ_CHECK(proxy->server.port != 0 && http::HostPort::Parse(proxy->server.ToString()));
  }
  return chosen.has_value();
}

bool ReadHead(std::string_view text) {
  http::HeaderReader reader;
  const bool whole = std::ranges::any_of(
      Split(text, '\n'), [&reader](std::string_view line) { return reader.Read(std::string(line) + '\n'); });
  const http::Response response{.headers = reader.Take()};
  for (const auto& [name, value] : response.headers) {
    FUZZ_CHECK(name == Lower(name) && (name + value).find('\n') == std::string::npos);
  }
  FUZZ_CHECK(response.RetryAfter() >= Duration::zero() && response.RetryAfter() <= std::chrono::hours(1));
  return whole && response.RetryAfter() > Duration::zero();
}

bool ReadPodCredential(std::string_view text) {
  const std::optional<sync::PodCredential> credential = sync::ParsePodCredential(text);
  FUZZ_CHECK(!credential || sync::FormatPodCredential(*credential) == text);
  return credential.has_value();
}

bool ReadReceipt(std::string_view text) {
  const std::optional<api::Receipt> receipt = api::Receipt::Parse(std::string(text));
  FUZZ_CHECK(!receipt ||
             api::Receipt::Parse(receipt->ToText()).value_or(api::Receipt()).ToText() == receipt->ToText());
  return receipt.has_value();
}

std::string WriteSelector(const api::LabelSelector& selector) {
  std::vector<std::string> parts;
  parts.reserve(selector.requirements.size());
  for (const auto& [key, values, negated] : selector.requirements) {
    parts.push_back(values.empty() ? fmt::format("{}{}", negated ? "!" : "", key)
                    : values.size() == 1
                        ? fmt::format("{}{}={}", key, negated ? "!" : "", values[0])
                        : fmt::format("{} {}in ({})", key, negated ? "not" : "", Join(values, ",")));
  }
  return Join(parts, ",");
}

bool ReadSelector(std::string_view text) {
  const Result<std::string> written = config::ParseSelector(text).map(WriteSelector);
  FUZZ_CHECK(!written || config::ParseSelector(*written).map(WriteSelector) == written);
  return written.has_value();
}

}  // namespace

// The text; if it is a URL, then a proxy and NO_PROXY.
bool Text(std::string_view input) {
  const std::string_view text = TakePart(input);
  const std::string proxy(TakePart(input));
  bool taken = ReadUrl(text, {proxy, proxy, std::string(input)});
  for (const auto read :
       {ReadDuration, ReadTimestamp, ReadEncodings, ReadHead, ReadPodCredential, ReadReceipt, ReadSelector}) {
    taken |= read(text);
  }
  return taken;
}

}  // namespace kvsync::fuzz
