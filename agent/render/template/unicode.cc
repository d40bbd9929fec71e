#include "render/template/unicode.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <span>

#include "render/template/case_tables.h"

namespace kvsync::render::tmpl {
namespace {

bool IsStrayByte(std::string_view rune) { return rune.size() == 1 && (rune[0] & 0x80) != 0; }

uint32_t DecodeRune(std::string_view rune) {
  if (rune.size() == 1) return static_cast<unsigned char>(rune[0]);
  uint32_t code = rune[0] & (0x7F >> rune.size());
  for (char c : rune.substr(1)) code = code << 6 | (c & 0x3F);
  return code;
}

bool IsSpace(std::string_view rune) {
  constexpr std::u32string_view kSpaces = U" \t\n\v\f\r\x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000";
  const uint32_t code = DecodeRune(rune);
  return !IsStrayByte(rune) &&
         (kSpaces.find(code) != std::u32string_view::npos || (code >= 0x2000 && code <= 0x200A));
}

bool IsPrintable(std::string_view rune) {
  static const RE2 kGraphic(R"([\pL\pM\pN\pP\pS])");
  return rune.size() == 1 ? rune[0] >= ' ' && rune[0] <= '~' : RE2::FullMatch(rune, kGraphic);
}

std::string MapCase(std::string_view text, std::span<const CaseRun> runs) {
  std::string mapped;
  mapped.reserve(text.size());
  while (!text.empty()) {
    const std::string_view rune = TakeRune(text);
    const uint32_t code = DecodeRune(rune);
    const auto run = std::ranges::lower_bound(runs, code, {}, &CaseRun::last);
    if (IsStrayByte(rune) || run == runs.end() || code < run->first || (code - run->first) % run->step != 0) {
      mapped += rune;
    } else {
      mapped += EncodeRune(code + run->shift);
    }
  }
  return mapped;
}

}  // namespace

bool IsCodePoint(uint32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }

std::string EncodeRune(uint32_t code) {
  const size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string rune(size, '\0');
  for (size_t i = size - 1; i > 0; --i, code >>= 6) rune[i] = static_cast<char>(0x80 | (code & 0x3F));
  rune[0] = static_cast<char>(size == 1 ? code : (0xFF00 >> size | code));
  return rune;
}

std::string_view TakeRune(std::string_view& text) {
  std::string_view rune = text.substr(0, std::countl_one(static_cast<unsigned char>(text[0])));
  const bool valid = rune.size() > 1 && rune.size() <= 4 && IsCodePoint(DecodeRune(rune)) &&
                     EncodeRune(DecodeRune(rune)) == rune;
  if (!valid) rune = text.substr(0, 1);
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
    if (IsStrayByte(TakeRune(text))) return false;
  }
  return true;
}

std::string ToUpper(std::string_view text) { return MapCase(text, kToUpper); }

std::string ToLower(std::string_view text) { return MapCase(text, kToLower); }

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
      quoted += fmt::format("\\x{:02x}", code);
    } else {
      quoted += code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  quoted += '"';
  return quoted;
}

}  // namespace kvsync::render::tmpl
