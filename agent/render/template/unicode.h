#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Text as Go sees it: a sequence of runes, in which each byte that is not UTF-8 counts as one.
namespace kvsync::render::tmpl {

bool IsCodePoint(uint32_t code);
std::string EncodeRune(uint32_t code);
// Of the first rune. It gives no valid code point for a byte that is not UTF-8.
uint32_t DecodeRune(std::string_view text);
bool IsPrintable(std::string_view rune);

// Removes and returns the first rune's bytes. The text must not be empty.
std::string_view TakeRune(std::string_view& text);
size_t CountRunes(std::string_view text);
bool IsUtf8(std::string_view text);

// The text without the runes at either end that `unwanted` accepts.
template <typename Unwanted>
std::string_view TrimRunes(std::string_view text, Unwanted unwanted) {
  std::string_view kept;
  while (!text.empty()) {
    const std::string_view rune = TakeRune(text);
    if (!unwanted(rune)) kept = {kept.empty() ? rune.begin() : kept.begin(), rune.end()};
  }
  return kept;
}

// Go's strings.ToUpper and strings.ToLower, except that bytes that are not UTF-8 stay as they are.
std::string ToUpper(std::string_view text);
std::string ToLower(std::string_view text);

// Go's strings.TrimSpace and strconv.Quote.
std::string_view TrimSpace(std::string_view text);
std::string Quote(std::string_view text);

}  // namespace kvsync::render::tmpl
