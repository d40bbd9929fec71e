// yaml-cpp's emitter is not used, because it changes values: in every style that escapes, it replaces
// Unicode's noncharacters by U+FFFD. It also writes keys that are too long to read back.

#include "base/yaml_writer.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json.h"
#include "base/text.h"

namespace kvsync {
namespace {

constexpr size_t kIndent = 2;
// Readers look no more than 1024 characters ahead for a key's colon.
constexpr size_t kLongestSimpleKey = 1000;

bool IsPrintable(char c) { return c >= ' ' && c <= '~'; }

// Every spelling of a number or a date in YAML 1.1 and 1.2 starts with something other than a letter.
bool CanBePlain(const std::string& text) {
  constexpr std::array<std::string_view, 9> kWords{"y",   "n",    "yes",   "no",  "on",
                                                   "off", "true", "false", "null"};
  return std::isalpha(static_cast<unsigned char>(text[0])) != 0 && std::ranges::all_of(text, IsPrintable) &&
         !text.ends_with(' ') && !text.ends_with(':') && text.find(": ") == std::string::npos &&
         text.find(" #") == std::string::npos && std::ranges::find(kWords, Lower(text)) == kWords.end();
}

// "|" with no indicators keeps one final line break and no leading white space.
bool CanBeLiteral(const std::string& text) {
  return text.size() > 1 && text.ends_with('\n') && Trim(text).size() + 1 == text.size() &&
         std::ranges::all_of(text, [](char c) { return IsPrintable(c) || c == '\n'; });
}

std::string OnOneLine(const std::string& text) {
  // A no-break space is escaped so that people can see it.
  return CanBePlain(text) ? text : absl::StrReplaceAll(ToJson(text), {{"\u00A0", "\\xa0"}});
}

std::string OnOneLine(const Value& leaf) {
  if (leaf.IsString()) return OnOneLine(leaf.text());
  return leaf.IsNull() || leaf.IsArray() || leaf.IsObject() ? ToJson(leaf) : leaf.text();
}

void WriteKey(const Value& member, size_t indent, std::string& out) {
  const std::string key = OnOneLine(member.name());
  if (key.size() <= kLongestSimpleKey) {
    out.append(key).append(":");
  } else {
    out.append("? ").append(key).append("\n").append(indent, ' ').append(":");
  }
  member.children().empty() ? out.append(" ") : out.append("\n").append(indent + kIndent, ' ');
}

// Starts where `out` ends, and ends with a line break. Lines after the first are indented.
void WriteBlock(const Value& value, size_t indent, std::string& out) {
  if (value.IsString() && CanBeLiteral(value.text())) {
    out += "|\n";
    for (const std::string_view line : Split(Trim(value.text()), '\n')) {
      out.append(line.empty() ? 0 : std::max(indent, kIndent), ' ').append(line).append("\n");
    }
  } else if (value.children().empty()) {
    out.append(OnOneLine(value)).append("\n");
  }
  for (const Value& child : value.children()) {
    if (&child != value.children().data()) out.append(indent, ' ');
    if (value.IsArray()) {
      out += "- ";
    } else {
      WriteKey(child, indent, out);
    }
    WriteBlock(child, indent + kIndent, out);
  }
}

}  // namespace

std::string ToYaml(const Value& value) {
  std::string out;
  WriteBlock(value, 0, out);
  return out;
}

}  // namespace kvsync
