#include "base/yaml_audit.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/tree_builder.h"

namespace kvsync {
namespace {

constexpr std::string_view kYamlSpace = " \t\r\n";
constexpr std::string_view kCutByComment =
    "a # may be a part of the value; quote the value, or put a space after the # of a comment";

bool IsYamlSpace(char c) { return kYamlSpace.find(c) != std::string_view::npos; }

// Whether the text starts as " #x" does, which unlike " # x" may be the rest of a password.
bool StartsWithTightComment(std::string_view text) {
  return text.size() > 2 && text.starts_with(" #") && !IsYamlSpace(text[2]);
}

// The length of the indicator, alias, anchor, standard tag or spelling of null that starts the text, or zero.
size_t SyntaxLength(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n,[]{}"));
  constexpr std::array<std::string_view, 8> kWords{"---", "...", "-", "?", "~", "null", "Null", "NULL"};
  if (std::ranges::find(kWords, word) != kWords.end()) return word.size();
  if (word.size() > 1 && (word[0] == '&' || word[0] == '*' || word.starts_with("!!"))) return word.size();
  return std::string_view(":,[]{}").find(text[0]) == std::string_view::npos ? 0 : 1;
}

}  // namespace

size_t YamlQuotedLength(std::string_view text) {
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[0] == '"' ? text[i] == '\\' : text.substr(i).starts_with("''")) {
      ++i;
    } else if (text[i] == text[0]) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

Result<> YamlAudit::OnScalar(size_t offset, std::string_view content, bool is_key) {
  KVSYNC_TRY(SkipSyntax(offset));
  if (at_ != offset) return Stray();
  KVSYNC_TRY(SkipProperties());
  if (Rest().starts_with('"') || Rest().starts_with('\'')) {
    at_ += std::min(YamlQuotedLength(Rest()), Rest().size());
  } else if (Rest().starts_with('|') || Rest().starts_with('>')) {
    if (StartsWithTightComment(Rest().substr(1)) || Rest().substr(1).starts_with('#')) {
      return Refuse(kCutByComment);
    }
    SkipLine();
    KVSYNC_TRY(SkipContent(content));
  } else {
    KVSYNC_TRY(SkipContent(content));
    if (StartsWithTightComment(Rest())) return Refuse(kCutByComment);
  }
  return is_key ? CheckColon() : Result<>();
}

Result<> YamlAudit::OnNull() {
  const size_t colon = text_.find_first_not_of(kYamlSpace, at_);
  if (colon == std::string_view::npos || text_[colon] != ':') return {};
  const size_t next = text_.find_first_not_of(" \t", colon + 1);
  if (next == std::string_view::npos || text_[next] != '#') return {};
  const bool tight = next + 1 < text_.size() && !IsYamlSpace(text_[next + 1]);
  return tight ? Refuse(kCutByComment) : Result<>();
}

Result<> YamlAudit::OnEnd() { return SkipSyntax(text_.size()); }

Failure YamlAudit::Refuse(std::string_view problem) const {
  return InvalidAt(1 + std::ranges::count(text_.substr(0, at_), '\n'), problem);
}

Failure YamlAudit::Stray() const {
  return Refuse("some text belongs to no key or value; quote what starts with a symbol");
}

void YamlAudit::SkipSpace() { at_ = std::min(text_.find_first_not_of(kYamlSpace, at_), text_.size()); }

void YamlAudit::SkipLine() { at_ = std::min(text_.find('\n', at_), text_.size()); }

Result<> YamlAudit::SkipSyntax(size_t end) {
  for (SkipSpace(); at_ < std::min(end, text_.size()); SkipSpace()) {
    if (Rest().starts_with("%YAML ")) {
      SkipLine();
    } else {
      KVSYNC_TRY(SkipToken());
    }
  }
  return {};
}

Result<> YamlAudit::SkipProperties() {
  for (; Rest().starts_with('&') || Rest().starts_with('!') || Rest().starts_with('#'); SkipSpace())
    KVSYNC_TRY(SkipToken());
  return {};
}

Result<> YamlAudit::SkipToken() {
  if (text_[at_] == '#') return SkipComment();
  const size_t length = SyntaxLength(Rest());
  at_ += length;
  return length > 0 ? Result<>() : Stray();
}

Result<> YamlAudit::SkipComment() {
  // The library takes a # for a comment even with no space before it, as in 'a'#b.
  if (at_ > 0 && !IsYamlSpace(text_[at_ - 1])) return Refuse(kCutByComment);
  const size_t start = at_;
  SkipLine();
  // The library's text may end with a document marker that was added for it.
  const std::string_view after = Trim(Rest());
  const bool only_line = (after.empty() || after == "---") &&
                         Trim(text_.substr(0, start)).find('\n') == std::string_view::npos && start > 0 &&
                         text_[start - 1] != '\n';
  if (only_line && text_.substr(start, at_ - start).find(": ") != std::string_view::npos) {
    return Refuse("the comment seems to hold more keys");
  }
  return {};
}

// Folding and indentation change only white space.
Result<> YamlAudit::SkipContent(std::string_view content) {
  for (const char c : content) {
    if (IsYamlSpace(c)) continue;
    SkipSpace();
    if (!Rest().starts_with(c)) return Stray();
    ++at_;
  }
  return {};
}

// YAML makes a key with no value of the x in {x}.
Result<> YamlAudit::CheckColon() {
  const size_t next = text_.find_first_not_of(kYamlSpace, at_);
  if (next != std::string_view::npos && text_[next] == ':') return {};
  return Refuse("expected a colon and a space after the key; quote a value that starts with a brace");
}

}  // namespace kvsync
