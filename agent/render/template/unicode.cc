#include "render/template/unicode.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <span>

#include "render/template/case_tables.h"

namespace kvsync::render::tmpl {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

bool IsSpace(std::string_view rune) {
  constexpr std::u32string_view kSpaces = U" \t\n\v\f\r\x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000";
  const uint32_t code = DecodeRune(rune);
  return kSpaces.find(code) != std::u32string_view::npos || (code >= 0x2000 && code <= 0x200A);
}

constexpr auto kSmallToCapital = [] {
  auto runs = kCapitalToSmall;
  for (CaseRun& run : runs) run = {run.first + run.shift, run.last + run.shift, run.step, -run.shift};
  std::ranges::sort(runs, {}, &CaseRun::first);
  return runs;
}();

int32_t ShiftOf(uint32_t code, std::span<const CaseRun> runs) {
  const auto run = std::ranges::lower_bound(runs, code, {}, &CaseRun::last);
  return run != runs.end() && code >= run->first && (code - run->first) % run->step == 0 ? run->shift : 0;
}

std::string MapCase(std::string_view text, std::span<const CaseRun> pairs, std::span<const CaseRun> one_way) {
  std::string mapped;
  mapped.reserve(text.size());
  while (!text.empty()) {
    const std::string_view rune = TakeRune(text);
    const uint32_t code = DecodeRune(rune);
    const int32_t shift = ShiftOf(code, pairs) + (rune.size() > 1 ? ShiftOf(code, one_way) : 0);
    shift == 0 ? mapped.append(rune) : mapped.append(EncodeRune(code + shift));
  }
  return mapped;
}

}  // namespace

uint32_t DecodeRune(std::string_view text) {
  const char* at = text.begin();
  return Utf8::decode(at, text.end());
}

bool IsPrintable(std::string_view rune) {
  static const RE2 kGraphic(R"([\pL\pM\pN\pP\pS])");
  return rune.size() == 1 ? rune[0] >= ' ' && rune[0] <= '~' : RE2::FullMatch(rune, kGraphic);
}

bool IsCodePoint(uint32_t code) { return boost::locale::utf::is_valid_codepoint(code); }

std::string EncodeRune(uint32_t code) {
  std::string rune;
  Utf8::encode(code, std::back_inserter(rune));
  return rune;
}

std::string_view TakeRune(std::string_view& text) {
  const uint32_t code = DecodeRune(text);
  const std::string_view rune = text.substr(0, IsCodePoint(code) ? Utf8::width(code) : 1);
  text.remove_prefix(rune.size());
  return rune;
}

size_t CountRunes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); TakeRune(text)) ++count;
  return count;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (!IsCodePoint(DecodeRune(TakeRune(text)))) return false;
  }
  return true;
}

std::string ToUpper(std::string_view text) { return MapCase(text, kSmallToCapital, kOnlyToUpper); }

std::string ToLower(std::string_view text) { return MapCase(text, kCapitalToSmall, kOnlyToLower); }

std::string_view TrimSpace(std::string_view text) { return TrimRunes(text, IsSpace); }

std::string Quote(std::string_view text) {
  constexpr std::string_view kMeant = "\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view kWritten = "abfnrtv\\\"";
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::string_view rune = TakeRune(text);
    const uint32_t code = DecodeRune(rune);
    if (const size_t simple = kMeant.find(rune); simple != std::string_view::npos) {
      quoted += {'\\', kWritten[simple]};
    } else if (IsPrintable(rune)) {
      quoted += rune;
    } else if (rune.size() == 1) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(rune[0]));
    } else {
      quoted += code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  quoted += '"';
  return quoted;
}

}  // namespace kvsync::render::tmpl
