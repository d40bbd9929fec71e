#include "inputs/import/document.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/provider_class/ignored_fields.h"

namespace kvsync::inputs::importer {
namespace {

// Copies no manifest that has nothing to fill in.
api::Variables::Filled FillIfNeeded(const Value& manifest, api::Variables& variables) {
  if (!api::Variables::MayBeIn(manifest)) return {};
  api::Variables::Filled filled = variables.Fill(manifest, api::Variables::Choices::kKept);
  return filled.uses.empty() ? api::Variables::Filled() : std::move(filled);
}

}  // namespace

Field Field::operator[](std::string_view name) const {
  if (field_ && !value().IsObject()) Problem("must be a mapping");
  Field child(*document_, field_[name]);
  document_->read_.insert(&child.value());
  if (!child.field_ && value().IsObject()) document_->missed_[&value()].emplace_back(name);
  return child;
}

std::vector<Field> Field::Children(Value::Kind kind, const char* wanted) const {
  std::vector<Field> children;
  if (value().kind() != kind) {
    if (field_) Problem(wanted);
    return children;
  }
  for (api::Field& child : field_.Children()) {
    document_->read_.insert(&child.value());
    children.emplace_back(*document_, std::move(child));
  }
  return children;
}

std::vector<Field> Field::Items() const { return Children(Value::Kind::kArray, "must be a list"); }
std::vector<Field> Field::Members() const { return Children(Value::Kind::kObject, "must be a mapping"); }

const std::string& Field::Text() const {
  if (value().IsArray() || value().IsObject()) Problem("must be text");
  return value().text();
}

bool Field::Flag() const {
  if (*this && value().kind() != Value::Kind::kBool) Problem("must be true or false, with no quotes");
  return value().IsTrue();
}

std::string_view Field::OneOf(std::initializer_list<std::string_view> choices) const {
  if (!*this) return *choices.begin();
  const auto* choice = std::ranges::find(choices, Text());
  if (choice != choices.end()) return *choice;
  Problem("must be one of " + Join(std::vector<std::string>(choices.begin(), choices.end()), ", "));
  return "";
}

bool Field::Require() const {
  if (!*this) Problem("is required");
  return static_cast<bool>(*this);
}

Value Field::Traced(Value made) const {
  document_->origins_.push_back(field_.place());
  made.set_position({static_cast<uint32_t>(document_->origins_.size())});
  return made;
}

Value Field::CopyTree() const {
  if (!value().IsArray() && !value().IsObject()) return Copy();
  Value copy(value().kind());
  for (const Field& child : Children(value().kind(), "")) {
    if (!child.value().IsNull()) copy.Add(child.value().name(), child.CopyTree());
  }
  return Traced(std::move(copy));
}

void Field::CopyTo(Value& object, std::string_view name) const {
  if (*this) object.Add(name, Copy());
}

void Field::Skip() const { document_->skipped_.insert(&value()); }

void Field::Problem(const std::string& message) const {
  Skip();
  document_->Report(true, field_.place(), message);
}

void Field::Problem(const Error& error) const {
  for (const Error& fault : error.Each()) {
    Place place = fault.place();
    if (place.line == 0) place.line = field_.LineOf(place.field);
    if (const std::string above = field_.place().field; !above.empty()) place.field.insert(0, above + ".");
    document_->Report(true, place, fault.problem());
  }
}

void Field::Note(const std::string& message) const { document_->Report(false, field_.place(), message); }

void Field::Unused(std::string_view why) const {
  Skip();
  if (*this) Note(fmt::format("{} is left out: {}", value().name(), why));
}

void Field::ReportUnread() const {
  if (document_->skipped_.contains(&value())) return;
  for (const api::Field& each : field_.Children()) {
    const Field child(*document_, each);
    if (document_->read_.contains(&each.value())) {
      child.ReportUnread();
    } else if (each) {
      child.Problem("unknown field" + DidYouMean(each.value().name(), document_->missed_[&value()]));
    }
  }
}

void Field::NoteUnread() const {
  if (!value().IsObject()) return;
  for (const api::Field& each : field_.Children()) {
    if (!document_->read_.insert(&each.value()).second) continue;
    const Field child(*document_, each);
    const std::string& name = each.value().name();
    child.Skip();
    child.Note(fmt::format("{} is left out: {}", Abbreviate(name, 100),
                           DescribeIgnored(name, document_->missed_[&value()])));
  }
}

Document::Document(const std::string& file, const Value& manifest, api::Variables& variables)
    : file_(file),
      variables_(&variables),
      filled_(FillIfNeeded(manifest, variables)),
      manifest_(has_variables() ? filled_.manifest : manifest) {}

Document::Document(const Value& manifest) : manifest_(manifest) {}

std::string Document::Title() const {
  return fmt::format("{}/{}", Abbreviate(kind(), 100), Abbreviate(name(), 253));
}

Place Document::OriginOf(const Error& error) const {
  const uint32_t origin = error.place().line;
  return origin == 0 || origin > origins_.size() ? Place{manifest_["spec"].position().line, "spec"}
                                                 : origins_[origin - 1];
}

void Document::Refused(std::string_view kind, const Error& error) {
  for (const Error& fault : error.Each()) {
    Report(true, OriginOf(fault),
           fmt::format("no {} is printed, as it would be refused: {}", kind,
                       fault.At({.field = fault.place().field}).message()));
  }
}

void Document::RefuseVariableType(const Field& type) const {
  if (variables_->RestoreText(type.Text()) != type.Text())
    type.Problem("decides what the Secret's keys hold");
}

void Document::Report(bool problem, const Place& place, const std::string& message) {
  // One note of a kind is enough for a resource.
  if (!reported_.emplace(problem ? place.field : "", message).second) return;
  faulty_ |= problem;
  Finding finding{problem, std::string(file_), place.line, Title(), place.field, message};
  for (std::string* text : {&finding.resource, &finding.field, &finding.message}) {
    if (variables_ != nullptr) *text = variables_->RestoreText(*text);
  }
  if (problem && std::ranges::count(filled_.uses, finding.field, &api::Variables::Use::path) > 0)
    finding.message += ". It holds a variable; if its value decides the conversion, fill it in first";
  findings_.emplace(place.line, std::move(finding));
}

}  // namespace kvsync::inputs::importer
