#include "base/text.h"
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
  size_t weight = 0;
  for (size_t i = 0; i < arguments.size() && weight <= kMaxWeight; ++i) {
    const Datum::Extent extent = function.use == Function::Use::kPart
                                     ? Datum::Extent{.missed_by = arguments[i].missed_by()}
                                     : arguments[i].Measure();
    if (extent.missed_by != nullptr) return extent.missed_by;
    weight += extent.weight;
  }
  return nullptr;
}

Error TooDeep() { return InvalidValue("a value is nested more than {} levels deep", kMaxDataDepth).value(); }

class Interpreter final : public Runner {
 public:
  Interpreter(pki::MaterialReader& certificates, api::Dialect dialect, const StringMap& origins)
      : origins_(origins), certificates_(certificates), dialect_(dialect) {}
  ~Interpreter() override {
    Wipe(out_);
    Wipe(source_);
  }

  void SetData(const api::NamedBytes& data) override {
    Datum::Map keys;
    for (const auto& [key, value] : data) keys.emplace(key, Datum::Text(value));
    root_ = Datum::FromMap(std::move(keys), true);
  }

  Result<SecretBytes> Run(std::string_view source, std::string_view place) override {
    // A key rule runs one template for each name.
    if (!program_ || source != source_) {
      program_ = KVSYNC_UNWRAP(Parse(source));
      source_ = source;
    }
    place_ = place;
    allowance_.salted = false;
    depth_ = 0;
    Wipe(out_);
    KVSYNC_TRY(RunWithOwnVariables(*program_, root_));
    return SecretBytes(std::move(out_));
  }

  bool salted() const override { return allowance_.salted; }

  bool exhausted() const override {
    return steps_ > kMaxSteps || work_bytes_ > kMaxWorkBytes || allowance_.matching.exhausted() ||
           allowance_.inserted_depth < 0 || certificates_.work_limit().exhausted();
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

  Result<Flow> RunWithOwnVariables(const Body& body, const Datum& dot) {
    std::vector<Datum> outer = std::exchange(variables_, std::vector<Datum>(body.slot_count));
    variables_[0] = dot;
    Result<Flow> flow = RunBody(body.nodes, dot);
    variables_ = std::move(outer);
    return flow;
  }

  Result<Flow> RunBody(const std::vector<Node>& nodes, const Datum& dot) {
    if (!nodes.empty() && depth_ >= kMaxRunningDepth)
      return Refuse(nodes[0].offset, "templates and blocks are nested more than {} levels deep",
                    kMaxRunningDepth);
    ++depth_;
    Result<Flow> flow = RunNodes(nodes, dot);
    --depth_;
    return flow;
  }

  Result<Flow> RunCall(const Node& node, const Datum& dot) {
    const Body& body = program_->definitions.at(node.text);
    KVSYNC_TRY(Charge(node.offset, node.text.size() + body.slot_count * sizeof(Datum)));
    return RunWithOwnVariables(body, KVSYNC_UNWRAP(Evaluate(node.clauses[0].pipeline, dot)));
  }

  Result<Flow> RunNodes(const std::vector<Node>& nodes, const Datum& dot) {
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
      case Node::Kind::kCall:
        return RunCall(node, dot);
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
    const Datum::Extent extent = value.Measure();
    if (extent.missed_by != nullptr) return RefuseMissed(*extent.missed_by);
    if (extent.weight > kMaxWeight || extent.depth > kMaxDataDepth)
      return Refuse(node.offset, "the value is too large or too deep to print");
    // Go would write "<no value>" into the Secret.
    if (value.IsNil()) return Refuse(node.offset, "there is no value to print; `default` can supply one");
    KVSYNC_TRY(Charge(node.offset, extent.weight));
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
    const bool counts = over.kind() == Kind::kNumber && loop.slots.size() < 2 && over.AsInt();
    const int64_t count = counts ? over.AsInt().value_or(0) : 0;
    if (!over.IsNil() && over.kind() < Kind::kArray && !counts) {
      return Refuse(node.offset, "range needs a list, a map or a whole number, and is given {}",
                    over.KindName());
    }
    if (!over.IsTrue() || count < 0)
      return node.clauses.size() > 1 ? RunBody(node.clauses[1].body, dot) : Flow::kOnward;
    // The body may change the map.
    Datum::List names;
    Datum::List values;
    size_t copied = 0;
    for (const auto& [name, member] : over.members()) {
      copied += sizeof(Datum) + names.emplace_back(Datum::Text(name)).text().size();
      values.push_back(member);
    }
    KVSYNC_TRY(Charge(node.offset, copied));
    const Datum::List& elements = names.empty() ? over.items() : values;
    for (int64_t i = 0; i < (counts ? count : std::ssize(elements)); ++i) {
      const Datum key = names.empty() ? Datum::Int(i) : names[i];
      const Datum& element = counts ? key : elements[i];
      KVSYNC_TRY(Charge(node.offset));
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
    const auto refuse = [&](const Error& error) {
      if (const Command* missed_by = MissedInput(function, arguments)) return RefuseMissed(*missed_by);
      return Refuse(command.offset, "{}", error.Within(function.name).message());
    };
    if (const Result<> fit = CheckArguments(function, arguments); !fit) return refuse(fit.error());

    const bool lookup = function.cost == Function::Cost::kLookup;
    size_t read = 0;
    for (size_t i = 0; i < arguments.size() && read <= kMaxWeight; ++i) {
      const Datum::Extent extent =
          lookup ? Datum::Extent{arguments[i].text().size()} : arguments[i].Measure();
      if (extent.depth > kMaxDataDepth) return refuse(TooDeep());
      read += extent.weight;
    }
    if (read > kMaxWeight) {
      return refuse(InvalidValue("its arguments are larger than {} MiB", kMaxWeight >> 20).value());
    }
    KVSYNC_TRY(Charge(command.offset, read));

    const Command* missed_by = MissedInput(function, arguments);
    Result<Datum> result = function.run({arguments, certificates_, command, dialect_, allowance_, place_});
    if (!result) return refuse(result.error());
    if (missed_by != nullptr && result->kind() != Kind::kBool) result = result->MissedBy(missed_by);
    if (lookup) return result;
    const Datum::Extent made = result->Measure();
    if (result->text().size() > kMaxTextBytes || made.weight > kMaxWeight) return refuse(TooLarge().value());
    if (made.depth > kMaxDataDepth) return refuse(TooDeep());
    KVSYNC_TRY(Charge(command.offset, made.weight));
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

  Datum root_;
  const StringMap& origins_;
  pki::MaterialReader& certificates_;
  const api::Dialect dialect_;
  size_t steps_ = 0;
  size_t work_bytes_ = 0;
  Allowance allowance_;

  // These belong to the template that is running.
  std::string source_;
  std::optional<Program> program_;
  std::string_view place_;
  int depth_ = 0;
  std::vector<Datum> variables_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Runner> Runner::Create(pki::MaterialReader& certificates, api::Dialect dialect,
                                       const StringMap& origins) {
  return std::make_unique<Interpreter>(certificates, dialect, origins);
}

Result<> CheckSyntax(std::string_view source) {
  return Parse(source).map([](const Program&) {});
}

}  // namespace kvsync::render::tmpl
