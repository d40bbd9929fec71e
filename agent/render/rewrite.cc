#include "render/rewrite.h"

#include <re2/re2.h>

#include "base/text.h"

namespace kvsync::render {
namespace {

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

Result<Rewrite> Rewrite::Compile(const std::string& pattern, const std::string& replacement) {
  if (pattern.size() > kMaxLength || replacement.size() > kMaxLength) {
    return InvalidSpec("the regex and the replacement may have {} characters each", kMaxLength);
  }
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(256 << 10);
  Rewrite rewrite;
  rewrite.regex_ = std::make_shared<const RE2>(pattern, options);
  const RE2& regex = *rewrite.regex_;
  if (!regex.ok()) return InvalidSpec("the regex is not valid RE2: {}", Abbreviate(regex.error(), 200));

  static const RE2 kReference(R"(\$(?:\{(\w+)\}|(\w+)))");
  Piece piece;
  for (re2::StringPiece rest(replacement); !rest.empty();) {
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

int64_t Rewrite::size() const { return regex_->ProgramSize(); }

void Rewrite::ForEachMatch(std::string_view text, RewriteLimit& limit,
                           const std::function<bool(std::span<const std::string_view>)>& visit) const {
  if (text.data() == nullptr) text = "";
  std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
  const int count = static_cast<int>(groups.size());
  size_t last_end = 0;
  for (size_t from = 0; from <= text.size();) {
    limit.left -= static_cast<int64_t>(text.size() - from + 1) * size() * count;
    if (limit.exhausted() || !regex_->Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), count))
      return;
    const size_t end = groups[0].end() - text.data();
    // An empty match straight after another match does not count.
    if (end > last_end || from == 0) {
      std::vector<std::string_view> views;
      views.reserve(groups.size());
      for (const re2::StringPiece& group : groups) views.emplace_back(group.data(), group.size());
      if (!visit(views)) return;
    }
    last_end = end;
    from = std::max(end, from + 1);
    while (from < text.size() && (text[from] & 0xC0) == 0x80) ++from;
  }
}

std::optional<std::string> Rewrite::Apply(std::string_view text, RewriteLimit& limit, size_t longest) const {
  if (text.size() > longest) return std::nullopt;
  if (text.data() == nullptr) text = "";
  std::string result;
  const char* copied = text.begin();
  ForEachMatch(text, limit, [&](std::span<const std::string_view> groups) {
    result.append(std::exchange(copied, groups[0].end()), groups[0].begin());
    for (size_t i = 0; i < pieces_.size() && result.size() <= longest; ++i)
      result.append(pieces_[i].text).append(pieces_[i].group ? groups[*pieces_[i].group] : "");
    return result.size() <= longest;
  });
  if (limit.exhausted() || result.size() > longest) return std::nullopt;
  return result.append(copied, text.end());
}

}  // namespace kvsync::render
