#include "render/rewrite.h"

#include <re2/re2.h>

#include "base/text.h"

namespace kvsync::render {
namespace {

constexpr size_t kMaxLength = 1024;

std::optional<int> GroupNamed(const RE2& regex, const std::string& name) {
  if (int number = 0; RE2::FullMatch(name, "(0|[1-9][0-9]*)", &number)) {
    return number <= regex.NumberOfCapturingGroups() ? std::optional(number) : std::nullopt;
  }
  const auto named = regex.NamedCapturingGroups().find(name);
  return named == regex.NamedCapturingGroups().end() ? std::nullopt : std::optional(named->second);
}

Failure MissingGroup(const RE2& regex, const std::string& name) {
  for (size_t length = name.size() - 1; length > 0; --length) {
    if (!GroupNamed(regex, name.substr(0, length))) continue;
    return InvalidSpec("the replacement refers to a group \"{}\", which the regex lacks; write ${{{}}}{}",
                       name, name.substr(0, length), name.substr(length));
  }
  return InvalidSpec("the replacement refers to a group \"{}\", which the regex lacks; it has {} in all",
                     name, regex.NumberOfCapturingGroups());
}

}  // namespace

Result<Rewrite> Rewrite::Compile(const api::KeyRules::Rewrite& rule) {
  if (rule.regex.size() > kMaxLength || rule.replacement.size() > kMaxLength) {
    return InvalidSpec("the regex and the replacement may have {} characters each", kMaxLength);
  }
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(256 << 10);
  Rewrite rewrite;
  rewrite.regex_ = std::make_shared<const RE2>(rule.regex, options);
  const RE2& regex = *rewrite.regex_;
  if (!regex.ok()) return InvalidSpec("the regex is not valid RE2: {}", Abbreviate(regex.error(), 200));

  static const RE2 kReference(R"(\$(?:\{(\w+)\}|(\w+)))");
  Piece piece;
  for (re2::StringPiece rest(rule.replacement); !rest.empty();) {
    if (std::string braced, bare; RE2::Consume(&rest, kReference, &braced, &bare)) {
      piece.group = GroupNamed(regex, braced + bare);
      if (!piece.group) return MissingGroup(regex, braced + bare);
      rewrite.pieces_.push_back(std::exchange(piece, {}));
    } else {
      piece.text += rest[0];
      rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
    }
  }
  rewrite.pieces_.push_back(std::move(piece));
  return rewrite;
}

std::optional<std::string> Rewrite::Apply(std::string_view name, RewriteLimit& limit) const {
  if (name.size() > kMaxLength) return std::nullopt;
  std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
  const int count = static_cast<int>(groups.size());
  std::string result;
  size_t copied = 0;
  for (size_t from = 0; from <= name.size();) {
    limit.left -= static_cast<int64_t>(name.size() - from + 1) * regex_->ProgramSize() * count;
    if (limit.exhausted()) return std::nullopt;
    if (!regex_->Match(name, from, name.size(), RE2::UNANCHORED, groups.data(), count)) break;
    const size_t begin = groups[0].data() - name.data();
    const size_t end = begin + groups[0].size();
    result += name.substr(copied, begin - copied);
    // An empty match straight after another match does not count.
    if (end > copied || from == 0) {
      for (const Piece& piece : pieces_) {
        result += piece.text;
        if (piece.group) result.append(groups[*piece.group].begin(), groups[*piece.group].end());
        if (result.size() > kMaxLength) return std::nullopt;
      }
    }
    copied = end;
    from = std::max(end, from + 1);
    while (from < name.size() && (name[from] & 0xC0) == 0x80) ++from;
  }
  return result.append(name.substr(copied));
}

}  // namespace kvsync::render
