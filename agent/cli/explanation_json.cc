#include "cli/explanation.h"

#include <array>

namespace kvsync::cli {
namespace {

using explain::Diagnosis;

Value AsValue(const explain::Leadership& leadership) {
  constexpr std::array kStates{"held", "vacant", "unknown"};
  return Value::Object(
      {{"state", kStates[static_cast<size_t>(leadership.state)]}, {"message", leadership.message}});
}

Value AsValue(const std::vector<explain::Fix>& fixes) {
  Value list = Value::Array();
  for (const explain::Fix& fix : fixes)
    list.Push(Value::Object({{"advice", fix.advice}, {"command", fix.command}}));
  return list;
}

Value AsValue(const Diagnosis& diagnosis) {
  Value passed = Value::Array();
  for (const explain::Step& step : diagnosis.passed)
    passed.Push(Value::Object({{"link", explain::LinkName(step.link)}, {"detail", step.detail}}));
  Value value =
      Value::Object({{"subject", diagnosis.subject},
                     {"reason", diagnosis.reason},
                     {"message", diagnosis.message},
                     {"passed", passed},
                     {"broken", diagnosis.broken ? Value(explain::LinkName(*diagnosis.broken)) : Value()},
                     {"fixes", AsValue(diagnosis.fixes)}});
  if (!diagnosis.cause.empty()) value.Add("cause", diagnosis.cause);
  if (!diagnosis.pods.empty()) value.Add("pods", Value::FromList(diagnosis.pods));
  if (const auto& federation = diagnosis.federation) {
    value.Add("federation", Value::Object({{"issuer", federation->issuer},
                                           {"subject", federation->subject},
                                           {"audience", federation->audience}}));
  }
  return value;
}

Value JsonHead(bool healthy, const std::optional<explain::Leadership>& leadership,
               const std::vector<explain::Unchecked>& unchecked) {
  Value json = Value::Object({{"healthy", healthy}});
  if (leadership) json.Add("lease", AsValue(*leadership));
  Value kinds = Value::Array();
  for (const auto& [kind, message] : unchecked)
    kinds.Push(Value::Object({{"kind", kind}, {"message", message}}));
  json.Add("unchecked", std::move(kinds));
  return json;
}

}  // namespace

Value ExplanationJson(const explain::Explanation& explanation, bool healthy) {
  Value list = Value::Array();
  for (const Diagnosis& diagnosis : explanation.diagnoses) list.Push(AsValue(diagnosis));
  Value json = JsonHead(healthy, explanation.leadership, explanation.unchecked);
  json.Add("diagnoses", std::move(list));
  return json;
}

Value OverviewJson(const explain::Overview& overview, bool healthy) {
  Value groups = Value::Array();
  Value list = Value::Array();
  for (const std::vector<Diagnosis>& group : overview.groups) {
    Value subjects = Value::Array();
    for (const Diagnosis& diagnosis : group) {
      subjects.Push(diagnosis.subject);
      list.Push(AsValue(diagnosis));
    }
    const Diagnosis& first = group.front();
    groups.Push(Value::Object({{"reason", first.reason},
                               {"cause", first.cause},
                               {"subjects", subjects},
                               {"fixes", AsValue(first.fixes)}}));
  }
  Value json = JsonHead(healthy, overview.leadership, overview.unchecked);
  json.Add("checked", overview.checked).Add("secretsUnseen", overview.secrets_unseen);
  Value kinds_unseen = Value::Array();
  for (const std::string& kind : overview.kinds_unseen) kinds_unseen.Push(kind);
  json.Add("kindsUnseen", std::move(kinds_unseen));
  json.Add("groups", std::move(groups)).Add("diagnoses", std::move(list));
  return json;
}

}  // namespace kvsync::cli
