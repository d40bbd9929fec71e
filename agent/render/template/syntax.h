#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "render/template/datum.h"

namespace kvsync::render::tmpl {

struct Function;
struct Operand;

// A function call or, if `function` is null, a single operand.
struct Command {
  size_t offset = 0;
  const Function* function = nullptr;
  std::vector<Operand> operands;
};

// Each command's result is the next one's last argument.
using Pipeline = std::vector<Command>;

struct Operand {
  enum class Kind : uint8_t { kLiteral, kDot, kVariable, kPipeline };

  Kind kind = Kind::kLiteral;
  size_t offset = 0;
  Datum literal;
  size_t slot = 0;
  Pipeline pipeline;
  std::vector<std::string> fields;  // looked up in turn
};

struct Node;

struct Clause {
  std::vector<size_t> slots;  // the variables that it sets
  Pipeline pipeline;          // empty for a plain `else`
  bool moves_dot = false;     // `with`
  std::vector<Node> body;
};

struct Node {
  enum class Kind : uint8_t {
    kText,
    kAction,  // one clause, with no body
    kChoice,  // `if` or `with`: the first clause that holds runs
    kRange,   // the loop, and perhaps an `else`
    kBreak,
    kContinue,
    kCall,  // `template` or `block`: `text` names the definition, and the one clause gives its dot
  };

  Kind kind = Kind::kText;
  size_t offset = 0;
  std::string text;
  std::vector<Clause> clauses;
};

struct Body {
  std::vector<Node> nodes;
  size_t slot_count = 0;  // each declaration has a slot, and `$` has the first
};

struct Program : Body {
  std::map<std::string, Body> definitions;
};

// Parse also resolves functions and variables. Errors are InvalidSpec and start with the position.
Result<Program> Parse(std::string_view source);

// A place where a template needs a fetched key by name.
struct KeyUse {
  std::string key;
  size_t offset = 0;
  bool always = false;    // whether every run gets there
  bool by_index = false;  // {{ index . "key" }}, printed as it is
};

// Gives the uses in the order of the text. Lookups that allow for the key's absence are left out.
std::vector<KeyUse> FindKeyUses(const Program& program);

}  // namespace kvsync::render::tmpl
