#pragma once

#include <string_view>

#include "base/result.h"

namespace kvsync {

// The length of the quoted scalar that starts the text, with its quotes; npos if it is never closed.
size_t YamlQuotedLength(std::string_view text);

// Follows a YAML parser through its text, and checks that all of the text is either a reported scalar or
// syntax. The library passes over some text in silence, and a comment can take the end of a value.
// Errors have a line in their place() and never quote the text.
class YamlAudit {
 public:
  // The text has no byte order mark, and must outlive the audit.
  explicit YamlAudit(std::string_view text) : text_(text) {}

  // `offset` is where the scalar starts, or its tag or anchor. Scalars come in the order of the text.
  Result<> OnScalar(size_t offset, std::string_view content, bool is_key);
  // For a null where a value belongs.
  Result<> OnNull();
  Result<> OnEnd();

 private:
  std::string_view Rest() const { return text_.substr(at_); }
  Failure Refuse(std::string_view problem) const;
  Failure Stray() const;

  void SkipSpace();
  void SkipLine();
  Result<> SkipSyntax(size_t end);
  Result<> SkipProperties();
  Result<> SkipToken();
  Result<> SkipComment();
  Result<> SkipContent(std::string_view content);
  Result<> CheckColon();

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace kvsync
