#include <algorithm>
#include <array>
#include <set>

#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Takes linear time, which string_view::find does not promise.
size_t Search(std::string_view text, std::string_view wanted) {
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? kNone : static_cast<const char*>(found) - text.data();
}

// Calls `take` with each piece of Go's strings.Split, until it returns false. Returns whether it never did.
template <typename Take>
bool ForEachPiece(std::string_view text, std::string_view separator, Take take) {
  if (separator.empty()) {
    while (!text.empty()) {
      if (!take(TakeRune(text))) return false;
    }
    return true;
  }
  for (size_t end = 0; (end = Search(text, separator)) != kNone; text.remove_prefix(end + separator.size())) {
    if (!take(text.substr(0, end))) return false;
  }
  return take(text);
}

Out Replaced(std::string_view text, std::string_view old_text, std::string_view new_text) {
  // The empty text is found before each rune, and at the end.
  std::string result;
  bool first = !old_text.empty();
  const bool fits = ForEachPiece(text, old_text, [&](std::string_view piece) {
    result.append(std::exchange(first, false) ? "" : new_text).append(piece);
    return result.size() <= kMaxTextBytes;
  });
  if (old_text.empty()) result += new_text;
  const Datum replaced = Datum::Text(std::move(result));
  return fits ? Out(replaced) : TooLarge();
}

Out Repeated(std::string_view text, int64_t count) {
  if (count < 0) return InvalidValue("the count is negative");
  if (!text.empty() && static_cast<uint64_t>(count) > kMaxTextBytes / text.size()) return TooLarge();
  std::string result;
  result.reserve(text.size() * count);
  while (result.size() < text.size() * count) result += text;
  return Datum::Text(std::move(result));
}

Out NewlineIndent(const Call& call) {
  const Datum margin = KVSYNC_UNWRAP(Repeated(" ", call.Int(0)));
  const SecretBytes lines(std::string("\n").append(call.Text(1)));
  return Replaced(lines.Reveal(), "\n", std::string("\n").append(margin.text()));
}

Out Indent(const Call& call) {
  return NewlineIndent(call).map([](const Datum& lines) { return Datum::Text(lines.text().substr(1)); });
}

// The last of `most` pieces has all the rest. A negative number sets no limit.
Out Pieces(std::string_view text, std::string_view separator, int64_t most) {
  Datum::List pieces;
  if (most == 0) return Datum::FromList({});
  ForEachPiece(text, separator, [&](std::string_view piece) {
    const bool last = std::ssize(pieces) + 1 == most;
    pieces.push_back(Datum::Text(last ? text.substr(piece.data() - text.data()) : piece));
    return !last && pieces.size() <= kMaxWeight / Datum::kOverhead;
  });
  return pieces.size() <= kMaxWeight / Datum::kOverhead ? Out(Datum::FromList(std::move(pieces)))
                                                        : TooLarge();
}

// With three arguments, the second is the most pieces to make.
Out SplitToMap(const Call& call) {
  const Datum list = KVSYNC_UNWRAP(
      Pieces(call.arguments.back().text(), call.Text(0), call.arguments.size() > 2 ? call.Int(1) : -1));
  Datum::Map pieces;
  for (const Datum& piece : list.items()) pieces.emplace(fmt::format("_{}", pieces.size()), piece);
  return Datum::FromMap(std::move(pieces), true);
}

// Sprig's joins pass over nil.
template <typename Dress>
Out Joined(std::span<const Datum> values, std::string_view separator, Dress dress) {
  std::string result;
  bool first = true;
  for (const Datum& value : values) {
    if (value.IsNil()) continue;
    if (result.size() > kMaxTextBytes) break;
    result.append(std::exchange(first, false) ? "" : separator).append(dress(value.Printed().Reveal()));
  }
  return Datum::Text(std::move(result));
}

std::string SingleQuote(std::string_view text) { return fmt::format("'{}'", text); }

Out JoinList(const Call& call) {
  const Datum& list = call.arguments[1];
  return Joined(list.kind() == Kind::kArray ? list.items() : call.arguments.last(1), call.Text(0),
                std::identity());
}

Out PrintLine(const Call& call) {
  return Joined(call.arguments, " ", std::identity()).map([](const Datum& line) {
    return Datum::Text(fmt::format("{}\n", line.text()));
  });
}

Out TrimAll(const Call& call) {
  std::set<std::string_view> unwanted;
  for (std::string_view runes = call.Text(0); !runes.empty();) unwanted.insert(TakeRune(runes));
  return Datum::Text(TrimRunes(call.Text(1), [&](std::string_view rune) { return unwanted.contains(rune); }));
}

Out TrimPrefix(const Call& call) {
  return Datum::Text(call.Text(1).substr(call.Text(1).starts_with(call.Text(0)) ? call.Text(0).size() : 0));
}

Out TrimSuffix(const Call& call) {
  const std::string_view text = call.Text(1);
  return Datum::Text(text.substr(0, text.size() - (text.ends_with(call.Text(0)) ? call.Text(0).size() : 0)));
}

Out NoSpace(const Call& call) {
  std::string result;
  for (std::string_view text = call.Text(0); !text.empty();) result += TrimSpace(TakeRune(text));
  return Datum::Text(std::move(result));
}

Out Truncate(const Call& call) {
  const std::string_view text = call.Text(1);
  const int64_t count = call.Int(0);
  return Datum::Text(count >= 0 ? text.substr(0, count)
                                : text.substr(std::max<int64_t>(0, std::ssize(text) + count)));
}

Out Substring(const Call& call) {
  const std::string_view text = call.Text(2);
  const int64_t begin = std::max<int64_t>(0, call.Int(0));
  const int64_t end = call.Int(1) < 0 ? std::ssize(text) : std::min(call.Int(1), std::ssize(text));
  if (begin > end) return InvalidValue("the start lies past the end");
  return Datum::Text(text.substr(begin, end - begin));
}

template <auto Change>
Out Changed(const Call& call) {
  return Datum::Text(Change(call.Text(0)));
}

constexpr auto kTextFunctions = std::to_array<Function>({
    {"print", "", Print, 'p'},
    {"println", "", PrintLine, 'p'},
    {"printf", "t", Printf, 'p'},
    {"toString", "p", Print},

    {"upper", "t", Changed<ToUpper>},
    {"lower", "t", Changed<ToLower>},
    {"trim", "t", Changed<TrimSpace>},
    {"trimAll", "tt", TrimAll},
    {"trimall", "tt", TrimAll},
    {"trimPrefix", "tt", TrimPrefix},
    {"trimSuffix", "tt", TrimSuffix},
    {"nospace", "t", NoSpace},
    {"trunc", "it", Truncate},
    {"substr", "iit", Substring},
    {"replace", "ttt", [](const Call& call) { return Replaced(call.Text(2), call.Text(0), call.Text(1)); }},
    {"repeat", "it", [](const Call& call) { return Repeated(call.Text(1), call.Int(0)); }},
    {"indent", "it", Indent},
    {"nindent", "it", NewlineIndent},
    {"quote", "", [](const Call& call) { return Joined(call.arguments, " ", Quote); }, 'a'},
    {"squote", "", [](const Call& call) { return Joined(call.arguments, " ", SingleQuote); }, 'a'},
    {"cat", "", [](const Call& call) { return Joined(call.arguments, " ", std::identity()); }, 'a'},
    {"join", "ta", JoinList},
    {"splitList", "tt", [](const Call& call) { return Pieces(call.Text(1), call.Text(0), -1); }},
    {"splitn", "tit", SplitToMap},
    {"hello", "", [](const Call&) -> Out { return Datum::Text(std::string_view("Hello!")); }},
    {"plural", "tti", [](const Call& call) -> Out { return call.arguments[call.Int(2) == 1 ? 0 : 1]; }},
    {"split", "tt", SplitToMap},
    {"contains", "tt",
     [](const Call& call) -> Out { return Datum::Bool(Search(call.Text(1), call.Text(0)) != kNone); }},
    {"hasPrefix", "tt",
     [](const Call& call) -> Out { return Datum::Bool(call.Text(1).starts_with(call.Text(0))); }},
    {"hasSuffix", "tt",
     [](const Call& call) -> Out { return Datum::Bool(call.Text(1).ends_with(call.Text(0))); }},
});

}  // namespace

std::span<const Function> TextFunctions() { return kTextFunctions; }

}  // namespace kvsync::render::tmpl
