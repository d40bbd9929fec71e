#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/lexer.h"
#include "render/template/syntax.h"

namespace kvsync::render::tmpl {
namespace {

std::optional<Datum> NumberLiteral(std::string text) {
  static const RE2 kSeparator(R"(([[:xdigit:]xXoO])_([[:xdigit:]]))");
  static const RE2 kBinaryOrOctal("([-+]?)0(?:[bB]([01]{1,63})|[oO]([0-7]{1,21}))");
  while (text.size() < 200 && RE2::Replace(&text, kSeparator, R"(\1\2)")) continue;
  if (std::string sign, binary, octal; RE2::FullMatch(text, kBinaryOrOctal, &sign, &binary, &octal))
    return Datum::Int(std::stoll(sign + binary + octal, nullptr, binary.empty() ? 8 : 2));
  static const RE2 kDecimal(R"([-+]?(\d+\.\d*|\.\d+|\d+[eE][-+]?\d+|\d*\.\d+[eE][-+]?\d+))");
  if (const auto whole = Value(Value::Kind::kNumber, text).AsInt()) return Datum::Int(*whole);
  double number = 0;
  if (!RE2::FullMatch(text, kDecimal) || !RE2::FullMatch(text, "(.*)", &number)) return std::nullopt;
  return std::isfinite(number) ? std::optional(Datum::Float(number)) : std::nullopt;
}

class Parser {
 public:
  Parser(std::string_view source, std::vector<Token> tokens) : source_(source), tokens_(std::move(tokens)) {}

  Result<Program> Run() {
    Declare("$");
    Program program;
    KVSYNC_TRY(ParseBody(program.nodes));
    if (Peek().kind != Token::Kind::kEnd) {
      return Refuse(Peek(1), "this {} belongs to no if, with or range", Peek(1).text);
    }
    program.slot_count = slot_count_;
    for (const Token* name : called_) {
      if (!definitions_.contains(name->text))
        return Refuse(*name, "no template \"{}\" is defined; each key needs its own `define`",
                      Abbreviate(name->text, 100));
    }
    program.definitions = std::move(definitions_);
    return program;
  }

 private:
  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const Token& Take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

  bool At(Token::Kind kind, std::string_view text, size_t ahead = 0) const {
    return Peek(ahead).kind == kind && Peek(ahead).text == text;
  }

  bool Accept(Token::Kind kind, std::string_view text) {
    const bool found = At(kind, text);
    if (found) ++next_;
    return found;
  }

  template <typename... Args>
  Failure Refuse(const Token& at, fmt::format_string<Args...> problem, Args&&... args) const {
    return InvalidSpec("{}: {}", Locate(source_, at.offset),
                       fmt::format(problem, std::forward<Args>(args)...));
  }

  Result<> Expect(Token::Kind kind, std::string_view text) {
    if (!Accept(kind, text)) return Refuse(Peek(), "expected {}", text);
    return {};
  }

  Failure Unknown(const Token& name, std::string_view what, const std::vector<std::string>& known) const {
    const std::string nearest = NearestName(name.text, known);
    return Refuse(name, "unknown {} \"{}\"{}", what, Abbreviate(name.text, 100),
                  nearest.empty() ? "" : fmt::format("; did you mean \"{}\"?", nearest));
  }

  Result<> Deepen(const Token& at) {
    if (++depth_ > kMaxNesting) return Refuse(at, "nested more than {} levels deep", kMaxNesting);
    return {};
  }

  size_t Declare(const std::string& name) {
    declared_.push_back(name);
    slots_[name].push_back(slot_count_);
    return slot_count_++;
  }

  void ForgetVariablesAfter(size_t count) {
    for (; declared_.size() > count; declared_.pop_back()) slots_[declared_.back()].pop_back();
  }

  Result<size_t> SlotOf(const Token& variable) {
    const std::vector<size_t>& slots = slots_[variable.text];
    if (slots.empty()) return Unknown(variable, "variable", declared_);
    return slots.back();
  }

  // Stops before an `else`, an `end` or the end of the text.
  Result<> ParseBody(std::vector<Node>& nodes) {
    const size_t outer_variables = declared_.size();
    while (Peek().kind != Token::Kind::kEnd && !At(Token::Kind::kWord, "else", 1) &&
           !At(Token::Kind::kWord, "end", 1)) {
      const Token& first = Take();
      Node& node = nodes.emplace_back(Node{.offset = first.offset});
      if (first.kind == Token::Kind::kText) {
        node.text = first.text;
      } else {
        KVSYNC_TRY(ParseAction(node));
      }
    }
    ForgetVariablesAfter(outer_variables);
    return {};
  }

  Result<> ParseAction(Node& node) {
    const Token& first = Peek();
    const std::string word = first.kind == Token::Kind::kWord ? first.text : "";
    if (word == "if" || word == "with" || word == "range") return ParseBlock(node);
    if (word == "define" || word == "template" || word == "block") return ParseNamed(node);
    if (word == "break" || word == "continue") {
      if (loops_ == 0) return Refuse(first, "this {} is in no range", word);
      node.kind = Take().text == "break" ? Node::Kind::kBreak : Node::Kind::kContinue;
      return Expect(Token::Kind::kClose, "}}");
    }
    node.kind = Node::Kind::kAction;
    return ParseHead(node.clauses.emplace_back(), 1);
  }

  // A `block` is a `define` and a `template` in one. A `define` leaves the node as empty text.
  Result<> ParseNamed(Node& node) {
    const Token& keyword = Take();
    const Token& name = Take();
    if (name.kind != Token::Kind::kString) return Refuse(name, "expected a name in quotes");
    if (keyword.text == "define" && depth_ > 0)
      return Refuse(keyword, "a define cannot stand within a block");
    if (keyword.text != "define") {
      node.kind = Node::Kind::kCall;
      node.text = name.text;
      called_.push_back(&name);
      Pipeline& dot = node.clauses.emplace_back().pipeline;
      if (Peek().kind != Token::Kind::kClose) KVSYNC_TRY(ParsePipeline(dot));
    }
    KVSYNC_TRY(Expect(Token::Kind::kClose, "}}"));
    return keyword.text == "template" ? Result<>() : ParseDefinition(keyword, name);
  }

  // It sees none of the variables around it.
  Result<> ParseDefinition(const Token& keyword, const Token& name) {
    KVSYNC_TRY(Deepen(keyword));
    auto outer = std::tuple(std::exchange(declared_, {}), std::exchange(slots_, {}),
                            std::exchange(slot_count_, 0), std::exchange(loops_, 0));
    Declare("$");
    Body body;
    KVSYNC_TRY(ParseBody(body.nodes));
    body.slot_count = slot_count_;
    std::tie(declared_, slots_, slot_count_, loops_) = std::move(outer);
    --depth_;
    if (Take().kind == Token::Kind::kEnd) return Refuse(keyword, "this {} has no end", keyword.text);
    KVSYNC_TRY(Expect(Token::Kind::kWord, "end"));

    const auto is_blank = [](const Body& each) {
      return std::ranges::all_of(each.nodes, [](const Node& node) {
        return node.kind == Node::Kind::kText && Trim(node.text).empty();
      });
    };
    Body& known = definitions_[name.text];
    if (is_blank(known)) {
      known = std::move(body);
    } else if (!is_blank(body)) {
      return Refuse(name, "this template is defined twice");
    }
    return Expect(Token::Kind::kClose, "}}");
  }

  Result<> ParseBlock(Node& node) {
    const Token& keyword = Take();
    const bool loop = keyword.text == "range";
    const size_t outer_variables = declared_.size();
    node.kind = loop ? Node::Kind::kRange : Node::Kind::kChoice;
    KVSYNC_TRY(Deepen(keyword));
    for (bool tested = true;;) {
      Clause& clause = node.clauses.emplace_back(Clause{.moves_dot = tested && keyword.text == "with"});
      KVSYNC_TRY(tested ? ParseHead(clause, loop ? 2 : 1) : Expect(Token::Kind::kClose, "}}"));
      const int repeats = loop && tested ? 1 : 0;
      loops_ += repeats;
      KVSYNC_TRY(ParseBody(clause.body));
      loops_ -= repeats;
      if (Take().kind == Token::Kind::kEnd) return Refuse(keyword, "this {} has no end", keyword.text);
      if (!tested || !Accept(Token::Kind::kWord, "else")) break;
      tested = !loop && Accept(Token::Kind::kWord, keyword.text);
    }
    --depth_;
    ForgetVariablesAfter(outer_variables);
    KVSYNC_TRY(Expect(Token::Kind::kWord, "end"));
    return Expect(Token::Kind::kClose, "}}");
  }

  // The variables to set, if any, then a pipeline and the closing braces.
  Result<> ParseHead(Clause& clause, size_t most_variables) {
    std::vector<const Token*> variables;
    if (most_variables > 1 && Peek().kind == Token::Kind::kVariable && At(Token::Kind::kSymbol, ",", 1)) {
      variables.push_back(&Take());
      Take();
    }
    const bool declares = At(Token::Kind::kSymbol, ":=", 1);
    if (Peek().kind == Token::Kind::kVariable && (declares || At(Token::Kind::kSymbol, "=", 1))) {
      variables.push_back(&Take());
      Take();
    } else if (!variables.empty()) {
      return Refuse(Peek(), "expected a second variable and :=");
    }
    KVSYNC_TRY(ParsePipeline(clause.pipeline));
    for (const Token* variable : variables) {
      clause.slots.push_back(KVSYNC_UNWRAP(declares ? Declare(variable->text) : SlotOf(*variable)));
    }
    return Expect(Token::Kind::kClose, "}}");
  }

  Result<> ParsePipeline(Pipeline& pipeline) {
    do {
      const bool piped = !pipeline.empty();
      KVSYNC_TRY(ParseCommand(pipeline.emplace_back(), piped));
    } while (Accept(Token::Kind::kSymbol, "|"));
    return {};
  }

  bool AtFunction() const {
    return Peek().kind == Token::Kind::kWord && Peek().text != "true" && Peek().text != "false" &&
           Peek().text != "nil";
  }

  bool AtCommandEnd() const {
    return Peek().kind == Token::Kind::kClose || At(Token::Kind::kSymbol, "|") ||
           At(Token::Kind::kSymbol, ")");
  }

  Result<> ParseCommand(Command& command, bool piped) {
    const Token& first = Peek();
    command.offset = first.offset;
    if (!AtFunction()) {
      if (piped) return Refuse(first, "expected a function after |");
      KVSYNC_TRY(ParseOperand(command.operands.emplace_back()));
      if (!AtCommandEnd()) return Refuse(Peek(), "expected | or }}}}; only a function takes arguments");
      return {};
    }
    KVSYNC_TRY(ParseFunction(command));
    while (!AtCommandEnd()) {
      if (!Peek().after_space) return Refuse(Peek(), "expected a space before each argument");
      KVSYNC_TRY(ParseOperand(command.operands.emplace_back()));
    }
    KVSYNC_TRY(CheckCount(first, *command.function, command.operands.size() + (piped ? 1 : 0)));
    if (command.function->name == "fail" && (piped || command.operands[0].kind != Operand::Kind::kLiteral)) {
      return Refuse(first, "fail takes a message in quotes, so that no value can reach a status or a log");
    }
    return {};
  }

  Result<> ParseFunction(Command& command) {
    const Token& name = Take();
    command.function = FindFunction(name.text);
    if (command.function != nullptr) return {};
    const std::string_view why = WhyRefused(name.text);
    return why.empty() ? Unknown(name, "function", FunctionNames())
                       : Refuse(name, "the function {} is refused: {}", name.text, why);
  }

  Result<> CheckCount(const Token& name, const Function& function, size_t count) const {
    const size_t needed = function.parameters.size();
    if (count == needed || (count > needed && function.rest != '\0')) return {};
    return Refuse(name, "{} takes {}{} argument{}, and is given {}", name.text,
                  function.rest != '\0' ? "at least " : "", needed, needed == 1 ? "" : "s", count);
  }

  Result<> ParseOperand(Operand& operand) {
    const Token& first = Peek();
    operand.offset = first.offset;
    if (AtFunction()) {
      operand.kind = Operand::Kind::kPipeline;
      Command& call = operand.pipeline.emplace_back(Command{.offset = first.offset});
      KVSYNC_TRY(ParseFunction(call));
      return CheckCount(first, *call.function, 0);
    }
    if (Accept(Token::Kind::kSymbol, ".")) {
      operand.kind = Operand::Kind::kDot;
      return {};
    }
    if (first.kind == Token::Kind::kField) {
      operand.kind = Operand::Kind::kDot;
      operand.fields.push_back(Take().text);
    } else if (first.kind == Token::Kind::kVariable) {
      const size_t slot = KVSYNC_UNWRAP(SlotOf(Take()));
      operand.kind = Operand::Kind::kVariable;
      operand.slot = slot;
    } else if (Accept(Token::Kind::kSymbol, "(")) {
      operand.kind = Operand::Kind::kPipeline;
      KVSYNC_TRY(Deepen(first));
      KVSYNC_TRY(ParsePipeline(operand.pipeline));
      KVSYNC_TRY(Expect(Token::Kind::kSymbol, ")"));
      --depth_;
    } else {
      return ParseLiteral(operand.literal);
    }
    while (Peek().kind == Token::Kind::kField && !Peek().after_space) operand.fields.push_back(Take().text);
    return {};
  }

  Result<> ParseLiteral(Datum& literal) {
    const Token& token = Take();
    if (token.kind == Token::Kind::kString) {
      literal = Datum::Text(token.text);
    } else if (token.kind == Token::Kind::kNumber) {
      std::optional<Datum> number = NumberLiteral(token.text);
      if (!number) return Refuse(token, "not a valid number");
      literal = std::move(*number);
    } else if (token.kind != Token::Kind::kWord) {
      return Refuse(token, "expected a value");
    } else if (token.text != "nil") {
      literal = Datum::Bool(token.text == "true");
    }
    return {};
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  int loops_ = 0;
  std::vector<std::string> declared_;                 // the variables in scope, oldest first
  std::map<std::string, std::vector<size_t>> slots_;  // for each name, innermost last
  size_t slot_count_ = 0;
  std::map<std::string, Body> definitions_;
  std::vector<const Token*> called_;  // the names after `template`
};

}  // namespace

Result<Program> Parse(std::string_view source) {
  if (source.size() > kMaxSourceBytes) return InvalidSpec("longer than {} KiB", kMaxSourceBytes >> 10);
  std::vector<Token> tokens = KVSYNC_UNWRAP(Tokenize(source));
  return Parser(source, std::move(tokens)).Run();
}

}  // namespace kvsync::render::tmpl
