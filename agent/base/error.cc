#include "base/error.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace kvsync {

std::string_view ReasonName(Reason reason) {
  constexpr std::array<std::string_view, 18> kNames{
      "InvalidSpec",      "VaultRefNotFound", "NotAllowed",      "CredentialNotFound", "CredentialRejected",
      "IdentityNotReady", "AccessDenied",     "FirewallBlocked", "Throttled",          "VaultUnreachable",
      "ObjectNotFound",   "ObjectDisabled",   "InvalidValue",    "CheckFailed",        "RolledBack",
      "RolloutFailed",    "TargetConflict",   "TargetRejected"};
  static_assert(kNames.size() == static_cast<size_t>(Reason::kTargetRejected) + 1);
  return kNames[static_cast<size_t>(reason)];
}

struct Error::Further {
  std::string context;  // of all the faults, outside their own
  std::vector<Error> faults;
  size_t omitted = 0;
};

struct Error::Details {
  std::string_view cause;
  Facts facts;
  std::string context;  // empty, or ending in ": "
  Place place;
  std::string problem;
  std::shared_ptr<const Further> further;  // null for a single fault
};

Error::Error(Reason its_reason, Next its_next, std::string problem, Duration wait)
    : reason(its_reason),
      next(its_next),
      retry_after(wait),
      details_(std::make_shared<Details>(Details{.problem = std::move(problem)})) {}

Error::Error(const Cause& cause, std::initializer_list<std::string_view> values)
    : reason(cause.reason), next(cause.next) {
  Details details{cause.id};
  std::string_view rest = cause.sentence;
  for (const auto* value = values.begin(); !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("{{")) {
      rest.remove_prefix(1);
    } else if (rest[0] == '{' && value != values.end()) {
      const std::string_view name = rest.substr(1, rest.find('}') - 1);
      if (!name.empty() && !value->empty()) details.facts.emplace(name, *value);
      details.problem += *value++;
      rest.remove_prefix(name.size() + 1);
      continue;
    }
    details.problem += rest[0];
  }
  details_ = std::make_shared<Details>(std::move(details));
}

Error Error::Joined(std::vector<Error> faults, size_t omitted) {
  Error first = faults.front();
  if (faults.size() == 1 && omitted == 0) return first;
  auto details = std::make_shared<Details>(*first.details_);
  faults.erase(faults.begin());
  details->further = std::make_shared<Further>(Further{"", std::move(faults), omitted});
  first.details_ = std::move(details);
  return first;
}

std::string_view Error::cause() const {
  return details_->cause.empty() ? ReasonName(reason) : details_->cause;
}
const Facts& Error::facts() const { return details_->facts; }
const Place& Error::place() const { return details_->place; }
const std::string& Error::problem() const { return details_->problem; }
size_t Error::omitted() const { return details_->further ? details_->further->omitted : 0; }

std::string Error::message() const {
  // An Event holds 1,024 bytes, and has words of its own before the message.
  constexpr size_t kRoom = 880;
  const auto& [line, field, column] = details_->place;
  std::string text = details_->context;
  if (line > 0)
    text += column > 0 ? fmt::format("line {}, column {}: ", line, column) : fmt::format("line {}: ", line);
  if (!field.empty()) text.append(field).append(": ");
  text += details_->problem;
  if (!details_->further) return text;

  const Further& further = *details_->further;
  text.insert(0, further.context);
  const auto also = [&text](std::string_view more) {
    text.append(text.ends_with('.') || text.ends_with('?') ? "" : ".").append(" Also: ").append(more);
  };
  size_t left = further.faults.size() + further.omitted;
  for (const Error& fault : further.faults) {
    const std::string sentence = fault.message();
    if (text.size() + sentence.size() > kRoom) break;
    also(sentence);
    --left;
  }
  if (left > 0) also(fmt::format("{} more fault{}", left, left == 1 ? "" : "s"));
  return text;
}

template <typename Change>
Error Error::Changed(const Change& change) const {
  auto details = std::make_shared<Details>(*details_);
  change(*details);
  Error changed = *this;
  changed.details_ = std::move(details);
  return changed;
}

std::vector<Error> Error::Each() const {
  if (!details_->further) return {*this};
  const Further& further = *details_->further;
  std::vector<Error> faults{Changed([](Details& details) { details.further.reset(); })};
  faults.insert(faults.end(), further.faults.begin(), further.faults.end());
  if (further.context.empty()) return faults;
  for (Error& fault : faults)
    fault = fault.Changed([&further](Details& details) { details.context.insert(0, further.context); });
  return faults;
}

Error Error::Within(std::string_view context) const {
  return Changed([prefix = fmt::format("{}: ", context)](Details& details) {
    if (details.further) {
      auto further = std::make_shared<Further>(*details.further);
      further->context.insert(0, prefix);
      details.further = std::move(further);
    } else {
      details.context.insert(0, prefix);
    }
  });
}

Error Error::At(Place place) const {
  return Changed([&place](Details& details) {
    // A context that was given before any place lies inside this one.
    if (details.place.line == 0 && details.place.field.empty())
      details.problem.insert(0, std::exchange(details.context, {}));
    details.place = std::move(place);
  });
}

Error Error::Adding(std::string_view remark) const {
  return Changed([remark](Details& details) { details.problem += remark; });
}

Error Error::With(std::string_view fact, std::string_view value) const {
  return value.empty() ? *this : Changed([&](Details& details) { details.facts.emplace(fact, value); });
}

bool Error::operator==(const Error& other) const {
  return reason == other.reason &&
         (details_ == other.details_ || (facts() == other.facts() && message() == other.message()));
}

}  // namespace kvsync
