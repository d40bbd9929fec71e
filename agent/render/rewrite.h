#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"

namespace re2 {
class RE2;
}

namespace kvsync::render {

// Bounds the matching of one render, in characters times regex instructions. Replacing every match can take
// quadratic time even with RE2.
struct RewriteLimit {
  bool exhausted() const { return left < 0; }

  int64_t left = 100'000'000;
};

// A compiled rewrite rule. It replaces as Go's Regexp.ReplaceAllString does, except that a reference to a
// missing group is an error, where Go puts nothing.
class Rewrite {
 public:
  // Errors are InvalidSpec.
  static Result<Rewrite> Compile(const std::string& pattern, const std::string& replacement);

  static constexpr size_t kMaxLength = 1024;

  // Gives nothing if the text or the result is longer than `longest`, or if the limit is reached.
  std::optional<std::string> Apply(std::string_view text, RewriteLimit& limit,
                                   size_t longest = kMaxLength) const;

  // Calls `visit` with the groups of each match that Go would find, until it returns false or the limit is
  // reached.
  void ForEachMatch(std::string_view text, RewriteLimit& limit,
                    const std::function<bool(std::span<const std::string_view>)>& visit) const;
  int64_t size() const;

 private:
  // Literal text, then a group's match.
  struct Piece {
    std::string text;
    std::optional<int> group;
  };

  std::shared_ptr<const re2::RE2> regex_;
  std::vector<Piece> pieces_;
};

}  // namespace kvsync::render
