#include "base/text.h"
#include "render/keys.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/lexer.h"
#include "render/template/syntax.h"
#include "render/template/template.h"

namespace kvsync::render::tmpl {
namespace {

// How a body ended.
enum class Flow : uint8_t { kOnward, kBreak, kContinue };

// The lookup whose stand-in for a missing key goes into the function's result; null if there is none.
const Command* MissedInput(const Function& function, std::span<const Datum> arguments) {
  if (function.use == Function::Use::kWhole) return nullptr;
  for (const Datum& argument : arguments) {
    const Command* lookup =
        function.use == Function::Use::kPart ? argument.missed_by() : argument.any_missed_by();
    if (lookup != nullptr) return lookup;
  }
  return nullptr;
}

// Runs the templates of one resource, which share the limits on steps and work.
class Interpreter {
 public:
  Interpreter(Datum root, const StringMap& origins, pki::MaterialReader& certificates, api::Dialect dialect)
      : root_(std::move(root)), origins_(origins), certificates_(certificates), dialect_(dialect) {}
  ~Interpreter() { Wipe(out_); }

  Result<SecretBytes> Run(const Program& program, std::string_view source) {
    source_ = source;
    Wipe(out_);
    variables_.assign(program.slot_count, Datum());
    variables_[0] = root_;
    KVSYNC_TRY(RunBody(program.nodes, root_));
    return SecretBytes(std::move(out_));
  }

 private:
  template <typename... Args>
  Failure Refuse(size_t offset, fmt::format_string<Args...> problem, Args&&... args) const {
    return InvalidValue("{}: {}", Locate(source_, offset), fmt::format(problem, std::forward<Args>(args)...));
  }

  Result<> Charge(size_t offset, size_t bytes = 0) {
    if (++steps_ > kMaxSteps)
      return Refuse(offset, "the templates take more than {} steps; simplify their loops", kMaxSteps);
    if ((work_bytes_ += bytes) > kMaxWorkBytes)
      return Refuse(offset, "the templates handle more than {} MiB; simplify them", kMaxWorkBytes >> 20);
    return {};
  }

  Result<Flow> RunBody(const std::vector<Node>& nodes, const Datum& dot) {
    for (const Node& node : nodes) {
      KVSYNC_TRY(Charge(node.offset));
      Result<Flow> flow = RunNode(node, dot);
      if (!flow || *flow != Flow::kOnward) return flow;
      if (out_.size() > kMaxTextBytes) {
        return Refuse(node.offset, "the output is larger than {} MiB", kMaxTextBytes >> 20);
      }
    }
    return Flow::kOnward;
  }

  Result<Flow> RunNode(const Node& node, const Datum& dot) {
    switch (node.kind) {
      case Node::Kind::kText:
        out_ += node.text;
        return Flow::kOnward;
      case Node::Kind::kAction:
        return RunAction(node, dot);
      case Node::Kind::kChoice:
        return RunChoice(node, dot);
      case Node::Kind::kRange:
        return RunRange(node, dot);
      default:
        return node.kind == Node::Kind::kBreak ? Flow::kBreak : Flow::kContinue;
    }
  }

  Result<Datum> RunHead(const Clause& clause, const Datum& dot) {
    Datum value = KVSYNC_UNWRAP(Evaluate(clause.pipeline, dot));
    for (size_t slot : clause.slots) variables_[slot] = value;
    return value;
  }

  Result<Flow> RunAction(const Node& node, const Datum& dot) {
    const Datum value = KVSYNC_UNWRAP(RunHead(node.clauses[0], dot));
    if (!node.clauses[0].slots.empty()) return Flow::kOnward;
    if (const Command* lookup = value.any_missed_by()) return RefuseMissed(*lookup);
    // Go would write "<no value>" into the Secret.
    if (value.IsNil()) return Refuse(node.offset, "there is no value to print; `default` can supply one");
    KVSYNC_TRY(Charge(node.offset, value.weight()));
    value.Print(out_);
    return Flow::kOnward;
  }

  Result<Flow> RunChoice(const Node& node, const Datum& dot) {
    for (const Clause& clause : node.clauses) {
      if (clause.pipeline.empty()) return RunBody(clause.body, dot);
      const Datum value = KVSYNC_UNWRAP(RunHead(clause, dot));
      if (value.IsTrue()) return RunBody(clause.body, clause.moves_dot ? value : dot);
    }
    return Flow::kOnward;
  }

  Result<Flow> RunRange(const Node& node, const Datum& dot) {
    const Clause& loop = node.clauses[0];
    const Datum over = KVSYNC_UNWRAP(RunHead(loop, dot));
    const bool has_default = !over.IsTrue() && node.clauses.size() > 1;
    if (over.missed_by() != nullptr && !has_default) return RefuseMissed(*over.missed_by());
    if (!over.IsNil() && over.kind() < Kind::kArray) {
      return Refuse(node.offset, "range needs a list or a map, and is given {}", over.KindName());
    }
    if (!over.IsTrue()) return node.clauses.size() > 1 ? RunBody(node.clauses[1].body, dot) : Flow::kOnward;
    const bool is_list = over.kind() == Kind::kArray;
    auto member = over.members().begin();
    for (int64_t i = 0; is_list ? i < std::ssize(over.items()) : member != over.members().end(); ++i) {
      const Datum key = is_list ? Datum::Int(i) : Datum::Text(member->first);
      const Datum& element = is_list ? over.items()[i] : (member++)->second;
      KVSYNC_TRY(Charge(node.offset, key.text().size()));
      if (!loop.slots.empty()) {
        variables_[loop.slots.front()] = key;
        variables_[loop.slots.back()] = element;
      }
      const Flow flow = KVSYNC_UNWRAP(RunBody(loop.body, element));
      if (flow == Flow::kBreak) break;
    }
    return Flow::kOnward;
  }

  Result<Datum> Evaluate(const Pipeline& pipeline, const Datum& dot) {
    std::optional<Datum> piped;
    for (const Command& command : pipeline) {
      piped = KVSYNC_UNWRAP(command.function == nullptr ? Evaluate(command.operands[0], dot)
                                                        : Evaluate(command, dot, piped));
    }
    return piped.value_or(Datum());
  }

  Result<Datum> Evaluate(const Command& command, const Datum& dot, const std::optional<Datum>& piped) {
    const std::string_view name = command.function->name;
    std::vector<Datum> arguments;
    for (const Operand& operand : command.operands) {
      Result<Datum> value = Evaluate(operand, dot);
      if (!value || (name == "and" && !value->IsTrue()) || (name == "or" && value->IsTrue())) return value;
      arguments.push_back(std::move(*value));
    }
    if (piped) arguments.push_back(*piped);
    return Invoke(command, arguments);
  }

  Result<Datum> Invoke(const Command& command, std::span<const Datum> arguments) {
    const Function& function = *command.function;
    const Command* missed_by = MissedInput(function, arguments);
    const auto refuse = [&](const Error& error) {
      if (missed_by != nullptr) return RefuseMissed(*missed_by);
      return Refuse(command.offset, "{}", error.Within(function.name).message());
    };
    if (const Result<> fit = CheckArguments(function, arguments); !fit) return refuse(fit.error());

    const bool lookup = function.cost == Function::Cost::kLookup;
    size_t read = 0;
    for (const Datum& argument : arguments) read += lookup ? argument.text().size() : argument.weight();
    if (read > kMaxWeight) {
      return refuse(InvalidValue("its arguments are larger than {} MiB", kMaxWeight >> 20).value());
    }
    KVSYNC_TRY(Charge(command.offset, read));

    Result<Datum> result = function.run({arguments, certificates_, command, dialect_});
    if (!result) return refuse(result.error());
    if (missed_by != nullptr && result->kind() != Kind::kBool) result = result->MissedBy(missed_by);
    if (lookup) return result;
    if (result->text().size() > kMaxTextBytes || result->weight() > kMaxWeight)
      return refuse(TooLarge().value());
    if (result->depth() > kMaxDataDepth) {
      return refuse(InvalidValue("the result is nested more than {} levels deep", kMaxDataDepth).value());
    }
    KVSYNC_TRY(Charge(command.offset, result->weight()));
    return result;
  }

  Result<Datum> Evaluate(const Operand& operand, const Datum& dot) {
    KVSYNC_TRY(Charge(operand.offset));
    Datum value = KVSYNC_UNWRAP(operand.kind == Operand::Kind::kPipeline   ? Evaluate(operand.pipeline, dot)
                                : operand.kind == Operand::Kind::kVariable ? variables_[operand.slot]
                                : operand.kind == Operand::Kind::kDot      ? dot
                                                                           : operand.literal);
    const Datum* found = &value;
    const Command* missed_by = nullptr;
    for (const std::string& field : operand.fields) {
      KVSYNC_TRY(Charge(operand.offset, field.size()));
      const Datum* member = found->Find(field);
      if (missed_by == nullptr) missed_by = found->missed_by();
      if (member == nullptr && missed_by != nullptr) return RefuseMissed(*missed_by);
      if (member == nullptr) return RefuseField(operand.offset, *found, field);
      found = member;
    }
    // Comparing or testing a number reads all of its digits.
    if (found->kind() == Kind::kNumber) KVSYNC_TRY(Charge(operand.offset, found->text().size()));
    return found->MissedBy(missed_by);
  }

  // Names the key only if the template spells it, since any other may be a part of a value.
  Failure RefuseMissed(const Command& lookup) const {
    constexpr std::string_view kAdvice = "if it may be absent, add `default` or test it with `if`";
    const std::vector<Operand>& operands = lookup.operands;
    if (operands.size() != 2 || operands[1].kind != Operand::Kind::kLiteral) {
      return Refuse(lookup.offset, "{} finds nothing; {}", lookup.function->name, kAdvice);
    }
    const Operand& map = operands[0];
    const bool in_root = map.fields.empty() && (map.kind == Operand::Kind::kDot ||
                                                (map.kind == Operand::Kind::kVariable && map.slot == 0));
    const std::string key(operands[1].literal.text());
    return Refuse(lookup.offset, "unknown key \"{}\"; {}", Abbreviate(key, 100),
                  in_root ? Suggest(key) : kAdvice);
  }

  Failure RefuseField(size_t offset, const Datum& parent, const std::string& field) const {
    const std::string name = Abbreviate(field, 100);
    if (parent.kind() != Kind::kObject) {
      return Refuse(offset,
                    "{} has no field \"{}\"; use fromJson to open JSON text, or $.{} for a fetched key",
                    parent.KindName(), name, name);
    }
    const bool is_root = &parent.members() == &root_.members();
    return Refuse(offset, "unknown key \"{}\"; {}", name,
                  is_root ? Suggest(field) : "if it may be absent, read it with `index` and add `default`");
  }

  std::string Suggest(const std::string& field) const {
    std::vector<std::string> keys;
    for (const auto& [key, value] : root_.members()) {
      // The others are too far off, and comparing with every long key would be slow.
      if (key.size() <= 2 * field.size() + 2 && keys.size() < 1000) keys.push_back(key);
    }
    const std::string nearest = NearestName(field, keys);
    if (nearest.empty()) {
      return fmt::format(R"(if it may be absent, write (index . "{}" | default ""))", Abbreviate(field, 100));
    }
    const auto origin = origins_.find(nearest);
    if (origin != origins_.end()) return fmt::format("did you mean the key for {}?", origin->second);
    const bool needs_index = nearest.find_first_of("-.") != std::string::npos;
    return needs_index ? fmt::format(R"(did you mean (index . "{}")?)", nearest)
                       : fmt::format(R"(did you mean "{}"?)", nearest);
  }

  const Datum root_;
  const StringMap& origins_;
  pki::MaterialReader& certificates_;
  const api::Dialect dialect_;
  size_t steps_ = 0;
  size_t work_bytes_ = 0;

  // These belong to the template that is running.
  std::string_view source_;
  std::vector<Datum> variables_;
  std::string out_;
};

std::string Path(std::string_view key) {
  return fmt::format("spec.target.template.data[{}]", Abbreviate(key, 253));
}

Result<Program> Compile(std::string_view key, std::string_view source) {
  if (const std::string_view fault = KeyFault(key); !fault.empty()) {
    return Failure(InvalidSpec("the key {}", fault).value().At({.field = Path(key)}));
  }
  return Parse(source).map_error([key](const Error& error) { return error.At({.field = Path(key)}); });
}

}  // namespace

Result<> Validate(const api::Template& templates) {
  for (const auto& [key, source] : templates.data) KVSYNC_TRY(Compile(key, source));
  return {};
}

Result<api::NamedBytes> Execute(const api::Template& templates, const api::NamedBytes& data,
                                const StringMap& origins, pki::MaterialReader& certificates) {
  // External Secrets runs no template over nothing, so the Secret is judged as one with no keys.
  if (data.empty() && templates.dialect == api::Dialect::kExternalSecrets) return {};
  Datum::Map keys;
  for (const auto& [key, value] : data) keys.emplace(key, Datum::Text(value));
  Interpreter interpreter(Datum::FromMap(std::move(keys), true), origins, certificates, templates.dialect);
  api::NamedBytes outputs;
  size_t size = 0;
  for (const auto& [key, source] : templates.data) {
    const Program program = KVSYNC_UNWRAP(Compile(key, source));
    SecretBytes output = KVSYNC_UNWRAP(Within(Path(key), interpreter.Run(program, source)));
    if ((size += output.size()) > kMaxRenderedBytes) {
      return InvalidValue("{}: the templates give more than {} MiB in all", Path(key),
                          kMaxRenderedBytes >> 20);
    }
    outputs.emplace(key, std::move(output));
  }
  return outputs;
}

}  // namespace kvsync::render::tmpl
