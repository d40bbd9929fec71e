#include <algorithm>

#include "render/template/functions.h"
#include "render/template/syntax.h"

namespace kvsync::render::tmpl {
namespace {

class KeyUseFinder {
 public:
  struct Place {
    bool always = true;
    bool dot_is_root = true;
  };

  void Visit(const std::vector<Node>& nodes, Place place) {
    for (const Node& node : nodes) {
      if (node.kind == Node::Kind::kAction) VisitPrintedIndex(node.clauses[0], place);
      Place head = place;
      for (const Clause& clause : node.clauses) {
        Visit(clause.pipeline, head);
        dollar_is_root_ &= std::ranges::count(clause.slots, size_t{0}) == 0;
        const bool moves = clause.moves_dot || (node.kind == Node::Kind::kRange && !clause.pipeline.empty());
        Visit(clause.body, {false, place.dot_is_root && !moves});
        head.always = false;
      }
    }
  }

  std::vector<KeyUse> uses;

 private:
  bool IsRoot(const Operand& operand, Place place) const {
    if (operand.kind == Operand::Kind::kDot) return place.dot_is_root;
    return operand.kind == Operand::Kind::kVariable && operand.slot == 0 && dollar_is_root_;
  }

  void Visit(const Pipeline& pipeline, Place place) {
    for (const Command& command : pipeline) {
      const std::string_view name = command.function == nullptr ? "" : command.function->name;
      Place here = place;
      for (const Operand& operand : command.operands) {
        Visit(operand.pipeline, here);
        if (IsRoot(operand, here) && !operand.fields.empty())
          uses.push_back({operand.fields[0], operand.offset, here.always});
        if (name == "and" || name == "or") here.always = false;
      }
    }
  }

  void VisitPrintedIndex(const Clause& action, Place place) {
    if (!action.slots.empty() || action.pipeline.size() != 1) return;
    const Command& command = action.pipeline[0];
    if (command.function == nullptr || command.function->name != "index" || command.operands.size() != 2)
      return;
    const Operand& map = command.operands[0];
    const Operand& key = command.operands[1];
    if (IsRoot(map, place) && map.fields.empty() && key.kind == Operand::Kind::kLiteral)
      uses.push_back({std::string(key.literal.text()), command.offset, place.always, true});
  }

  bool dollar_is_root_ = true;
};

}  // namespace

std::vector<KeyUse> FindKeyUses(const Program& program) {
  KeyUseFinder finder;
  finder.Visit(program.nodes, {});
  return std::move(finder.uses);
}

}  // namespace kvsync::render::tmpl
