#include <re2/re2.h>

#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "render/template/functions.h"

// The parts of URLs and of paths.
namespace kvsync::render::tmpl {
namespace {

Out UrlQuery(const Call& call) {
  return Print(call).map([](const Datum& text) {
    std::string encoded = PercentEncode(text.text());
    RE2::GlobalReplace(&encoded, "%20", "+");
    return Datum::Text(std::move(encoded));
  });
}

// What each part of a URL may hold unescaped, beside RFC 3986's unreserved characters.
constexpr std::string_view kInUser = "$&+,;=";
constexpr std::string_view kInPath = "$&+,/:;=@";
constexpr std::string_view kInFragment = "$&+,/:;=?@!()*";

std::string UrlEscaped(std::string_view text, std::string_view allowed) {
  std::string escaped;
  for (const char& c : text)
    escaped += allowed.find(c) != std::string_view::npos ? std::string(1, c) : PercentEncode({&c, 1});
  return escaped;
}

Result<std::string> UrlUnescaped(std::string_view text) {
  std::string plain;
  for (size_t percent = 0; (percent = text.find('%')) != std::string_view::npos;
       text.remove_prefix(percent + 3)) {
    const std::string byte = HexDecode(text.substr(percent + 1, 2)).value_or("");
    if (byte.size() != 1) return InvalidValue("the URL has a \"%\" with no two hex digits after it");
    plain.append(text.substr(0, percent)).append(byte);
  }
  return plain.append(text);
}

Result<std::string> NormalUser(std::string_view info) {
  if (!RE2::FullMatch(info, R"([-\w.:~!$&'()*+,;=%@]*)"))
    return InvalidValue("the URL's user or password has a character that must be escaped");
  const size_t colon = info.find(':');
  std::string user = UrlEscaped(KVSYNC_UNWRAP(UrlUnescaped(info.substr(0, colon))), kInUser);
  if (colon == std::string_view::npos) return user;
  return user + ":" + UrlEscaped(KVSYNC_UNWRAP(UrlUnescaped(info.substr(colon + 1))), kInUser);
}

Out UrlParse(const Call& call) {
  static const RE2 kUrl(
      R"((?:([[:alpha:]][-+.[:alnum:]]*):)?(?://(?:([^/?#]*)@)?(([^/?#\[\]%: ]*|\[[^/?#\]%]*\])(?::\d*)?))?((?:/[^?#]*)?|[^/?#][^?#]*)(?:\?([^#]*))?(?:#(.*))?)",
      RE2::Latin1);
  static const RE2 kControl(R"([\x00-\x1f\x7f])", RE2::Latin1);
  std::string scheme, user, host, hostname, path, query, fragment;
  const std::string_view text = call.Text(0);
  if (RE2::PartialMatch(text, kControl) ||
      !RE2::FullMatch(text, kUrl, &scheme, &user, &host, &hostname, &path, &query, &fragment) ||
      (text.substr(scheme.empty() ? 0 : scheme.size() + 1).starts_with("//") && !path.empty() &&
       (path[0] != '/' || (host.empty() && path.starts_with("//")))))
    return InvalidValue("the argument is not a URL");
  const bool opaque = !scheme.empty() && !path.empty() && path[0] != '/';
  if (hostname.starts_with('[')) hostname = hostname.substr(1, hostname.size() - 2);
  Datum::Map parts{{"scheme", Datum::Text(Lower(scheme))},
                   {"host", Datum::Text(host)},
                   {"hostname", Datum::Text(hostname)},
                   {"query", Datum::Text(query)},
                   {"opaque", Datum::Text(opaque ? path : "")}};
  parts["userinfo"] = Datum::Text(KVSYNC_UNWRAP(NormalUser(user)));
  parts["path"] = Datum::Text(KVSYNC_UNWRAP(UrlUnescaped(opaque ? "" : path)));
  parts["fragment"] = Datum::Text(KVSYNC_UNWRAP(UrlUnescaped(fragment)));
  Wipe(user);
  return Datum::FromMap(std::move(parts));
}

Out UrlJoin(const Call& call) {
  const auto part = [&call](std::string_view name) {
    const Datum* found = call.arguments[0].Find(name);
    return found == nullptr ? "" : found->text();
  };
  const std::string user = KVSYNC_UNWRAP(NormalUser(part("userinfo")));
  const std::string path = UrlEscaped(part("path"), kInPath);
  std::string url = part("scheme").empty() ? "" : fmt::format("{}:", part("scheme"));
  if (!part("opaque").empty()) {
    url += part("opaque");
  } else {
    const bool has_authority = !part("host").empty() || !user.empty();
    if (has_authority || (!url.empty() && !path.empty())) url += "//";
    url.append(user).append(user.empty() ? "" : "@").append(UrlEscaped(part("host"), "!$&'()*+,;=:[]<>\""));
    url.append(!part("host").empty() && !path.empty() && path[0] != '/' ? "/" : "").append(path);
  }
  if (!part("query").empty()) url.append("?").append(part("query"));
  if (!part("fragment").empty()) url.append("#").append(UrlEscaped(part("fragment"), kInFragment));
  return Datum::Text(std::move(url));
}

std::string CleanPath(std::string_view path) {
  const bool rooted = path.starts_with('/');
  std::vector<std::string> kept;
  for (const std::string_view step : Split(path, '/')) {
    if (step == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (!step.empty() && step != "." && (step != ".." || !rooted)) {
      kept.emplace_back(step);
    }
  }
  return rooted ? "/" + Join(kept, "/") : kept.empty() ? "." : Join(kept, "/");
}

Out PathClean(const Call& call) { return Datum::Text(CleanPath(call.Text(0))); }
Out PathDir(const Call& call) {
  return Datum::Text(CleanPath(call.Text(0).substr(0, call.Text(0).rfind('/') + 1)));
}
Out PathIsAbsolute(const Call& call) { return Datum::Bool(call.Text(0).starts_with('/')); }

Out PathBase(const Call& call) {
  const std::string_view path = call.Text(0).substr(0, call.Text(0).find_last_not_of('/') + 1);
  return Datum::Text(!path.empty() ? path.substr(path.rfind('/') + 1) : call.Text(0).empty() ? "." : "/");
}

Out PathExtension(const Call& call) {
  const std::string_view path = call.Text(0);
  const size_t last = path.find_last_of("./");
  return Datum::Text(last != std::string_view::npos && path[last] == '.' ? path.substr(last) : "");
}

constexpr auto kUrlFunctions = std::to_array<Function>({
    {"urlquery", "", UrlQuery, 'p'},
    {"urlParse", "t", UrlParse},
    {"urlJoin", "m", UrlJoin},
    {"base", "t", PathBase},
    {"osBase", "t", PathBase},
    {"dir", "t", PathDir},
    {"osDir", "t", PathDir},
    {"clean", "t", PathClean},
    {"osClean", "t", PathClean},
    {"ext", "t", PathExtension},
    {"osExt", "t", PathExtension},
    {"isAbs", "t", PathIsAbsolute},
    {"osIsAbs", "t", PathIsAbsolute},
});

}  // namespace

std::span<const Function> UrlFunctions() { return kUrlFunctions; }

}  // namespace kvsync::render::tmpl
