#include "base/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "base/text.h"
#include "base/tree_builder.h"
#include "base/yaml_audit.h"

namespace kvsync {
namespace {

using Kind = Value::Kind;

// Bounds the memory of the tree, aliases expanded.
constexpr size_t kMaxTreeBytes = size_t{32} << 20;

// Leaves the library's parser, which has no other way to be stopped.
struct Refusal {
  Error error;
};

[[noreturn]] void Refuse(size_t line, std::string_view problem) {
  throw Refusal{InvalidAt(line, problem).value()};
}

template <typename T>
T OrRefuse(Result<T> result) {
  if (!result) throw Refusal{result.error()};
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

Kind PlainKind(const std::string& text) {
  constexpr std::array<std::string_view, 22> kBooleans{
      "y", "Y", "yes", "Yes", "YES", "true",  "True",  "TRUE",  "on",  "On",  "ON",
      "n", "N", "no",  "No",  "NO",  "false", "False", "FALSE", "off", "Off", "OFF"};
  if (std::ranges::find(kBooleans, text) != kBooleans.end()) return Kind::kBool;
  if (Value(Kind::kNumber, text).AsInt()) return Kind::kNumber;
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) return Kind::kString;
  char* end = nullptr;
  errno = 0;
  std::strtod(text.c_str(), &end);
  return *end == '\0' && errno == 0 ? Kind::kNumber : Kind::kString;
}

// The library gives "?" for a plain node with no tag, and "!" for any other with none.
bool IsUnderstood(std::string_view tag) {
  constexpr std::string_view kStandard = "tag:yaml.org,2002:";
  constexpr std::array<std::string_view, 9> kTypes{"str",       "int", "float", "bool", "null",
                                                   "timestamp", "map", "seq",   "merge"};
  return tag.size() <= 1 || (tag.starts_with(kStandard) &&
                             std::ranges::find(kTypes, tag.substr(kStandard.size())) != kTypes.end());
}

// The library reads the escapes \N and \_ as one Latin-1 byte each, where UTF-8 has two.
std::string WithEscapesMended(const std::string& text) {
  if (text.find_first_of("\x85\xA0") == std::string::npos) return text;
  std::string mended;
  int continuations = 0;
  for (const char c : text) {
    const int ones = std::countl_one(static_cast<unsigned char>(c));
    if (continuations <= 0 && (c == '\x85' || c == '\xA0')) mended += '\xC2';
    continuations = ones == 1 ? continuations - 1 : ones - 1;
    mended += c;
  }
  return mended;
}

// The library keeps at most one of the line breaks that end a quoted scalar, which is written as `quoted`.
std::string WithFinalBreaks(std::string text, std::string_view quoted) {
  quoted.remove_suffix(1);
  const size_t written = std::ranges::count(quoted.substr(quoted.find_last_not_of(" \t\r\n")), '\n');
  const size_t kept = text.size() - (text.find_last_not_of('\n') + 1);
  // The first break only folds the line.
  if (written > kept + 1) text.append(written - kept - 1, '\n');
  return text;
}

// Replaces the member `<<` by the members of the mappings that it names. The mapping's own members win.
Value Merged(Value object) {
  const Value* merge = object.Find("<<");
  if (merge == nullptr || !(merge->IsObject() || merge->IsArray())) return object;
  Value result(Kind::kObject);
  result.set_position(object.position());
  std::set<std::string_view> names{"<<"};
  const auto take = [&](const Value& source) {
    if (!source.IsObject()) Refuse(merge->position().line, "<< needs mappings");
    for (const Value& member : source.children()) {
      if (names.insert(member.name()).second) result.Add(member.name(), member);
    }
  };
  take(object);
  if (merge->IsObject()) take(*merge);
  if (merge->IsArray()) std::ranges::for_each(merge->children(), take);
  return result;
}

// The library queues every token of a [...] or {...} before it reports the first, in case the whole is a key.
// This bounds that queue, by the tokens that the text read since the last report could have made.
class MeteredText final : public std::stringbuf {
 public:
  using std::stringbuf::stringbuf;

  void OnReport(uint32_t line) {
    tokens_ = 0;
    line_ = line;
  }

 private:
  static constexpr size_t kMaxTokens = 750'000;

  std::streamsize xsgetn(char* out, std::streamsize wanted) override {
    const std::streamsize count = std::stringbuf::xsgetn(out, wanted);
    for (const char c : std::string_view(out, count)) {
      if (c == '[' || c == '{' || c == ',') tokens_ += 3;
      if (std::string_view("]}:?\"'&*!#").find(c) != std::string_view::npos) ++tokens_;
    }
    if (tokens_ > kMaxTokens) Refuse(line_, "a value is too large or nested too deep");
    return count;
  }

  size_t tokens_ = 0;
  uint32_t line_ = 1;
};

class YamlReader final : public YAML::EventHandler {
 public:
  // With an audit, the rules are those of ParseYamlSecret.
  YamlReader(MeteredText& text, std::string_view source, YamlAudit* audit)
      : text_(text), source_(source), audit_(audit) {}

  std::vector<Value> TakeDocuments() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The library yields empty documents for ever at a stray "," or "]".
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }

  void OnDocumentEnd() override {
    if (!suspect_anchors_.empty()) {
      Refuse(suspect_anchors_.begin()->second,
             "& starts an anchor, which no alias uses; if it starts a value, quote it");
    }
    if (Value root = tree_.TakeRoot(); !root.IsNull()) documents_.push_back(std::move(root));
  }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The library makes a key of a last line that has no colon, and puts its null where the key is.
    if (!open_.empty() && open_.back().block_key_at == mark.pos)
      Refuse(mark.line + 1, "expected a colon and a space after the key");
    if (audit_ != nullptr && !tree_.ExpectsName()) OrRefuse(audit_->OnNull());
    Suspect(mark, anchor);
    Place(At(mark, Value()), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (!IsUnderstood(tag)) RefuseTag(mark);
    if (audit_ != nullptr) {
      Suspect(mark, anchor);
      OrRefuse(audit_->OnScalar(mark.pos, text, tree_.ExpectsName()));
    }
    if (tree_.ExpectsName() && open_.back().block) open_.back().block_key_at = mark.pos;
    if (text == "<<" && tree_.ExpectsName() && (tag == "?" || tag == "tag:yaml.org,2002:merge")) {
      open_.back().merges = true;
    }
    Place(At(mark, tag == "?" ? Value(PlainKind(text), text) : Value(Content(mark, tag, text))), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) Refuse(line_, "an alias inside its own anchor");
    suspect_anchors_.erase(anchor);
    ChargeCopy(named->second, tree_.depth());
    Place(named->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(mark, tag, anchor, style, Kind::kArray);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(mark, tag, anchor, style, Kind::kObject);
  }

  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Container {
    YAML::anchor_t anchor;
    bool block;
    int block_key_at = -1;  // the offset of a block mapping's latest key
    bool merges = false;    // it has the key <<, which in quotes would be a name like any other
  };

  Value At(const YAML::Mark& mark, Value value) {
    line_ = mark.line + 1;
    text_.OnReport(line_);
    value.set_position({line_});
    Charge(value);
    return value;
  }

  void Charge(const Value& node) {
    bytes_ += sizeof(Value) + node.text().size() + node.name().size();
    if (bytes_ > kMaxTreeBytes)
      Refuse(line_, fmt::format("larger than {} MiB with aliases expanded", kMaxTreeBytes >> 20));
  }

  void ChargeCopy(const Value& node, size_t depth) {
    if (depth > TreeBuilder::kMaxDepth)
      Refuse(line_, fmt::format("nested more than {} levels deep", TreeBuilder::kMaxDepth));
    Charge(node);
    for (const Value& child : node.children()) ChargeCopy(child, depth + 1);
  }

  static void RefuseTag(const YAML::Mark& mark) {
    Refuse(mark.line + 1, "! starts a tag, which is not understood; if it starts a value, quote it");
  }

  // What a scalar that is quoted, tagged or in a block stands for.
  std::string Content(const YAML::Mark& mark, const std::string& tag, const std::string& text) const {
    std::string_view written = source_.substr(std::min<size_t>(mark.pos, source_.size()));
    bool tagged = false;
    while (written.starts_with('&') || written.starts_with('!')) {
      tagged |= written.starts_with('!');
      written.remove_prefix(std::min(written.find_first_of(" \t\r\n"), written.size()));
      written.remove_prefix(std::min(written.find_first_not_of(" \t"), written.size()));
    }
    if (!written.starts_with('"') && !written.starts_with('\'')) {
      if (tagged && tag == "!") RefuseTag(mark);
      return WithEscapesMended(text);
    }
    const size_t length = YamlQuotedLength(written);
    if (length == std::string_view::npos) throw YAML::ParserException(mark, YAML::ErrorMsg::EOF_IN_SCALAR);
    return WithFinalBreaks(WithEscapesMended(text), written.substr(0, length));
  }

  // Records an anchor that may be the start of a value, and so must have an alias.
  void Suspect(const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) suspect_anchors_.emplace(anchor, mark.line + 1);
  }

  void Open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style, Kind kind) {
    if (!IsUnderstood(tag)) RefuseTag(mark);
    if (audit_ != nullptr && style == YAML::EmitterStyle::Flow) Suspect(mark, anchor);
    OrRefuse(tree_.Open(At(mark, Value(kind))));
    open_.push_back({anchor, style != YAML::EmitterStyle::Flow});
  }

  void Close() {
    const Container container = open_.back();
    open_.pop_back();
    Value closed = OrRefuse(tree_.Close());
    Place(container.merges ? Merged(std::move(closed)) : std::move(closed), container.anchor);
  }

  void Place(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      ChargeCopy(value, 0);
      anchors_[anchor] = value;
    }
    if (!tree_.ExpectsName()) return tree_.Place(std::move(value));
    if (value.IsNull() || value.IsArray() || value.IsObject())
      Refuse(value.position().line, "a key must be text; quote it, or a value that starts with a brace");
    tree_.Name(value.text(), line_);
  }

  MeteredText& text_;
  std::string_view source_;  // what the offsets of marks count in; empty if the library decodes
  YamlAudit* audit_;
  TreeBuilder tree_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::map<YAML::anchor_t, int> suspect_anchors_;  // the line of each that has no alias yet
  std::vector<Value> documents_;
  size_t bytes_ = 0;
  uint32_t line_ = 1;
  int document_start_ = -1;
};

// Works around two silent misreads of the library.
std::string Prepared(std::string_view text) {
  std::string prepared(text);
  // It does not take a lone carriage return for a line break, as YAML does.
  for (size_t i = 0; i < prepared.size(); ++i) {
    if (prepared[i] == '\r' && prepared[i + 1] != '\n') prepared[i] = '\n';
  }
  // It takes a quote that is still open at a final line break as closed, unless a document marker follows.
  if (const size_t last = prepared.find_last_not_of(" \t");
      last != std::string::npos && prepared[last] == '\n') {
    prepared.replace(last + 1, std::string::npos, "---\n");
  }
  return prepared;
}

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string NoBreakSpaceOn(int64_t line) {
  return fmt::format("line {} has a no-break space; use a plain one", line);
}

bool ValueStartsWithSymbol(std::string_view line) {
  const size_t colon = line.find(": ");
  return colon != std::string_view::npos &&
         Trim(line.substr(colon + 1)).find_first_of("!&*@`%|>,?-[]{}") == 0;
}

std::string Cause(const YAML::Exception& error, std::string_view text) {
  if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR || error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return "an earlier quote is never closed";
  }
  // The library often notices a line late.
  const std::vector<std::string_view> lines = Split(text, '\n');
  for (const int index : {error.mark.line, error.mark.line - 1}) {
    const std::string_view line = index >= 0 && index < std::ssize(lines) ? lines[index] : "";
    if (line.starts_with("```")) return "remove the Markdown fence";
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return fmt::format("line {} is indented with a tab; use spaces", index + 1);
    }
    if (line.find(kNoBreakSpace) != std::string_view::npos) return NoBreakSpaceOn(index + 1);
  }
  // After a colon, the library's messages quote the text.
  std::string cause = error.msg.substr(0, error.msg.find(':'));
  if (error.mark.line >= 0 && error.mark.line < std::ssize(lines) &&
      ValueStartsWithSymbol(lines[error.mark.line])) {
    cause += "; if a value starts with a symbol, quote it";
  }
  return cause;
}

Result<std::vector<Value>> ReadDocuments(std::string_view text, bool audited) {
  // The library decodes UTF-16 and UTF-32, which have NULs. Our work-arounds read bytes, and would corrupt
  // those.
  const bool utf8 = text.find('\0') == std::string_view::npos;
  MeteredText metered(utf8 ? Prepared(text) : std::string(text));
  const std::string_view source = utf8 ? WithoutBom(metered.view()) : "";
  std::istream stream(&metered);
  std::optional<YamlAudit> audit;
  if (audited) audit.emplace(source);
  YamlReader reader(metered, source, audit ? &*audit : nullptr);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(reader)) {
    }
  } catch (const Refusal& refusal) {
    return Failure(refusal.error);
  } catch (const YAML::Exception& error) {
    return InvalidAt(error.mark.line + 1, fmt::format("not valid YAML ({})", Cause(error, text)),
                     error.mark.column + 1);
  }
  if (audit) KVSYNC_TRY(audit->OnEnd());
  return reader.TakeDocuments();
}

Result<Value> OnlyDocument(Result<std::vector<Value>> documents) {
  KVSYNC_TRY(documents);
  if (documents->size() > 1) {
    // Such a line is plain text rather than a key, so the document ends at the next comment.
    if (const Value& first = documents->front(); first.text().find(kNoBreakSpace) != std::string::npos) {
      return InvalidValue("{}", NoBreakSpaceOn(first.position().line));
    }
    return InvalidAt((*documents)[1].position().line, "a second YAML document, where one is expected");
  }
  return documents->empty() ? Value() : std::move(documents->front());
}

}  // namespace

Result<std::vector<Value>> ParseYaml(std::string_view text) { return ReadDocuments(text, false); }

Result<Value> ParseYamlDocument(std::string_view text) { return OnlyDocument(ParseYaml(text)); }

Result<Value> ParseYamlSecret(std::string_view text) {
  // The library takes a NUL for an escape or a sign of UTF-16, and U+0004 for the end of the text.
  if (const size_t at = text.find_first_of(std::string_view("\0\4", 2)); at != std::string_view::npos) {
    return InvalidAt(1 + std::ranges::count(text.substr(0, at), '\n'),
                     "a control character; write it as an escape, in double quotes");
  }
  return OnlyDocument(ReadDocuments(text, true));
}

}  // namespace kvsync
