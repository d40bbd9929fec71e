#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/unicode.h"

// Sprig's functions on words: their case, their initials, and fitting them into a width.
namespace kvsync::render::tmpl {
namespace {

bool IsGap(std::string_view rune) { return !rune.empty() && TrimSpace(rune).empty(); }
bool IsConnector(std::string_view rune) { return rune == "-" || rune == "_" || IsGap(rune); }
bool IsCapital(std::string_view rune) { return ToLower(rune) != rune; }

// Replaces each rune by what `change` makes of it and of the one before, which is empty at the start.
template <typename Change>
Out MapRunes(std::string_view text, Change change) {
  std::string result;
  for (std::string_view before; !text.empty();) {
    const std::string_view rune = TakeRune(text);
    result += change(std::exchange(before, rune), rune);
  }
  return Datum::Text(std::move(result));
}

Out Title(const Call& call) {
  static const RE2 kInWord(R"(\w|[^\x00-\x7f\pZ\x{85}])");
  return MapRunes(call.Text(0), [](std::string_view before, std::string_view rune) {
    return RE2::FullMatch(before, kInWord) ? std::string(rune) : ToUpper(rune);
  });
}

Out Untitle(const Call& call) {
  return MapRunes(call.Text(0), [](std::string_view before, std::string_view rune) {
    return before.empty() || IsGap(before) ? ToLower(rune) : std::string(rune);
  });
}

Out SwapCase(const Call& call) {
  return MapRunes(call.Text(0), [](std::string_view, std::string_view rune) {
    return IsCapital(rune) ? ToLower(rune) : ToUpper(rune);
  });
}

Out Initials(const Call& call) {
  return MapRunes(call.Text(0), [](std::string_view before, std::string_view rune) {
    return (before.empty() || IsGap(before)) && !IsGap(rune) ? rune : "";
  });
}

// "http_server" and "HTTP_SERVER" give "HttpServer". Connectors stay at the ends, and where there are
// several.
Out CamelCase(const Call& call) {
  std::string result;
  bool had_word = false;
  bool shouting = false;
  std::string_view before = "_";
  for (std::string_view text = call.Text(0); !text.empty();) {
    const std::string_view rune = TakeRune(text);
    const bool starts_word = IsConnector(before) && !IsConnector(rune);
    if (starts_word && had_word) result.resize(result.size() - before.size());
    had_word |= starts_word;
    shouting = (starts_word || shouting) && IsCapital(rune);
    result += starts_word ? ToUpper(rune) : shouting ? ToLower(rune) : std::string(rune);
    before = rune;
  }
  return Datum::Text(std::move(result));
}

struct Word {
  enum class Kind : uint8_t { kConnector, kPunctuation, kNumber, kSmall, kCapital, kOther };

  Kind kind;
  std::string_view text;
};

Word::Kind KindOfRune(std::string_view rune) {
  static const RE2 kKinds(R"((\pP)|(\pN)|(\p{Lu})|[\p{Han}]|(\pL))");
  std::array<re2::StringPiece, 4> is;
  if (IsConnector(rune)) return Word::Kind::kConnector;
  if (!RE2::FullMatch(rune, kKinds, is.data(), &is[1], &is[2], &is[3])) return Word::Kind::kOther;
  return !is[0].empty()   ? Word::Kind::kPunctuation
         : !is[1].empty() ? Word::Kind::kNumber
         : !is[2].empty() ? Word::Kind::kCapital
         : !is[3].empty() ? Word::Kind::kSmall
                          : Word::Kind::kOther;
}

// "HTTPServer2" gives "HTTP", "Server" and "2".
std::vector<Word> WordsOf(std::string_view text) {
  using enum Word::Kind;
  std::vector<Word> words;
  Word last{kOther};
  while (!text.empty()) {
    const std::string_view bytes = TakeRune(text);
    const Word rune{KindOfRune(bytes), bytes};
    const bool capitalized = last.kind == kCapital && rune.kind == kSmall;
    if (capitalized && words.back().text.size() > last.text.size()) {
      words.back().text.remove_suffix(last.text.size());
      words.push_back(last);
    }
    if (words.empty() || (rune.kind != last.kind && !capitalized)) words.push_back(rune);
    words.back().text = {words.back().text.begin(), rune.text.end()};
    last = rune;
  }
  return words;
}

// A number goes with the small letters after it, as in "http_2xx", or else with the word before, as in
// "s3_key".
template <char Connector>
Out JoinedWords(const Call& call) {
  using enum Word::Kind;
  const std::vector<Word> words = WordsOf(call.Text(0));
  std::string result;
  bool after_number = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const Word::Kind kind = words[i].kind;
    const bool continues = after_number && (kind == kSmall || kind == kNumber);
    const bool suffix = kind == kNumber && (i + 1 == words.size() || words[i + 1].kind != kSmall);
    if (i > 0 && std::min(kind, words[i - 1].kind) > kPunctuation && !continues && !suffix)
      result += Connector;
    after_number = continues || kind == kNumber;
    result += kind == kConnector ? std::string(CountRunes(words[i].text), Connector) : ToLower(words[i].text);
  }
  return Datum::Text(std::move(result));
}

// Widths are in bytes. Where Sprig would then cut a character in two, these fail.
Out WholeCharacters(std::string_view given, std::string made) {
  Datum text = Datum::Text(std::move(made));
  if (IsUtf8(given) && !IsUtf8(text.text()))
    return InvalidValue("the width, which is in bytes, cuts a character in two");
  return text;
}

std::string Shortened(std::string_view text, size_t width) {
  return text.size() <= width ? std::string(text) : fmt::format("{}...", text.substr(0, width - 3));
}

// With three arguments, the first says where the part begins that must be kept.
Out Abbreviated(const Call& call) {
  const std::string_view text = call.arguments.back().text();
  const int64_t width = call.Int(call.arguments.size() - 2);
  const int64_t wanted = call.arguments.size() > 2 ? call.Int(0) : 0;
  if (width < (wanted > 0 ? 7 : 4) || std::ssize(text) <= width) return call.arguments.back();
  const int64_t start = std::min(wanted, std::ssize(text) - (width - 3));
  return WholeCharacters(
      text, start <= 4 ? Shortened(text, width) : "..." + Shortened(text.substr(start), width - 3));
}

// With three arguments, the second ends each line, and long words are cut.
Out Wrapped(const Call& call) {
  const bool cuts = call.arguments.size() > 2;
  const std::string_view line_end = cuts && !call.Text(1).empty() ? call.Text(1) : "\n";
  const auto width = static_cast<size_t>(std::max<int64_t>(1, call.Int(0)));
  std::string_view rest = call.arguments.back().text();
  std::string result;
  while (rest.size() > width && result.size() <= kMaxTextBytes) {
    if (rest[0] == ' ') {
      rest.remove_prefix(1);
      continue;
    }
    size_t gap = rest.rfind(' ', width);
    if (gap == std::string_view::npos && !cuts) gap = rest.find(' ', width);
    if (gap == std::string_view::npos && !cuts) break;
    result.append(rest.substr(0, gap == std::string_view::npos ? width : gap)).append(line_end);
    rest.remove_prefix(gap == std::string_view::npos ? width : gap + 1);
  }
  return WholeCharacters(call.arguments.back().text(), std::move(result.append(rest)));
}

constexpr auto kWordFunctions = std::to_array<Function>({
    {"title", "t", Title},
    {"untitle", "t", Untitle},
    {"swapcase", "t", SwapCase},
    {"initials", "t", Initials},
    {"camelcase", "t", CamelCase},
    {"snakecase", "t", JoinedWords<'_'>},
    {"kebabcase", "t", JoinedWords<'-'>},
    {"abbrev", "it", Abbreviated},
    {"abbrevboth", "iit", Abbreviated},
    {"wrap", "it", Wrapped},
    {"wrapWith", "itt", Wrapped},
});

}  // namespace

std::span<const Function> WordFunctions() { return kWordFunctions; }

}  // namespace kvsync::render::tmpl
