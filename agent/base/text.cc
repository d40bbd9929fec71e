#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace kvsync {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (a[i] == b[j] ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string Lower(std::string_view text) { return absl::AsciiStrToLower({text.data(), text.size()}); }

std::string Upper(std::string_view text) { return absl::AsciiStrToUpper({text.data(), text.size()}); }

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

std::string_view WithoutBom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, {separator.data(), separator.size()});
}

std::string Abbreviate(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t end = limit - std::min<size_t>(limit, 3);
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return std::string(text.substr(0, end)).append("...");
}

std::string NearestName(std::string_view typed, std::span<const std::string> candidates) {
  const std::string wanted = Lower(typed.substr(0, 256));
  std::string nearest;
  size_t best = 2 + wanted.size() / 4;
  // A document may have hundreds of faults, each of which asks for a search.
  constexpr size_t kMaxWork = 500'000;
  size_t work = 0;
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= wanted.size() + best || wanted.size() >= candidate.size() + best) continue;
    work += wanted.size() * candidate.size();
    if (work > kMaxWork) break;
    if (const size_t distance = EditDistance(wanted, Lower(candidate)); distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view typed, std::span<const std::string> candidates,
                       const std::string& otherwise) {
  const std::string nearest = NearestName(typed, candidates);
  return nearest.empty() ? otherwise : "; did you mean " + nearest + "?";
}

std::string Env(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace kvsync
