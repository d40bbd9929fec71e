#include "api/regex_limit.h"

#include <re2/re2.h>

namespace kvsync::api {

std::optional<std::string> RegexLimit::Fault(const std::string& pattern) {
  // The resource is refused already, so nothing more needs compiling.
  if (pattern.empty() || exceeded()) return std::nullopt;

  // Reading a Unicode class is slow, even where it adds nothing to the program.
  constexpr int64_t kUnicodeClassCost = 500;
  std::string rest = pattern;
  static const RE2 kUnicodeClass(R"(\\[pP])");
  left_ -= kUnicodeClassCost * RE2::GlobalReplace(&rest, kUnicodeClass, "");

  if (!exceeded()) {
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(int64_t{4} << 20);
    const RE2 regex(pattern, options);
    if (!regex.ok() && regex.error_code() != RE2::ErrorPatternTooLarge)
      return "must be a valid RE2 expression: " + regex.error();
    left_ = regex.ok() ? left_ - regex.ProgramSize() : -1;
  }
  if (!exceeded()) return std::nullopt;
  return "makes the resource's regular expressions too large together; repeat classes such as \\pL less "
         "often";
}

Result<> RegexLimit::Check(const Field& field) {
  if (const std::optional<std::string> fault = Fault(field.text())) return field.Invalid(*fault);
  return {};
}

}  // namespace kvsync::api
