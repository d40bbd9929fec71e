#include "sync/status.h"

#include <tuple>

#include "api/revision.h"
#include "base/text.h"
#include "kube/events.h"

namespace kvsync::sync {
namespace {

constexpr size_t kMaxMessageBytes = 2000;

const api::Versions& ObjectsOf(const Status& status) {
  static const api::Versions kNone;
  return status.objects ? *status.objects : kNone;
}

}  // namespace

Status Status::Parse(const Value& status) {
  const Value& ready = api::ConditionOf(status, "Ready");
  Status parsed{
      .answers = {status["observedGeneration"].AsInt().value_or(-1), status["lastHandledRefresh"].text()},
      .ready = ready["status"].text() == "True",
      .stalled = api::ConditionOf(status, "Stalled")["status"].text() == "True",
      .reason = ready["reason"].text(),
      .message = ready["message"].text(),
      .cause = status["cause"].text(),
      .facts = status["facts"].AsMap(),
      .transition_time = ParseTimestamp(ready["lastTransitionTime"].text()).value_or(0),
      .secret_name = status["secretName"].text(),
      .revision = status["revision"].text(),
      .data_revision = status["dataRevision"].text(),
      .ready_namespaces = status["readyNamespaces"].AsInt()};
  if (!status["objects"].children().empty())
    parsed.objects = std::make_shared<api::Versions>(api::VersionsFromValue(status["objects"]));
  return parsed;
}

Value Status::ToValue() const {
  const auto condition = [this](const char* type, bool holds) {
    return Value::Object({{"type", type},
                          {"status", holds ? "True" : "False"},
                          {"reason", reason},
                          {"message", message},
                          {"observedGeneration", answers.generation},
                          {"lastTransitionTime", FormatTimestamp(transition_time)}});
  };
  Value conditions = Value::Array({condition("Ready", ready)});
  if (stalled) conditions.Push(condition("Stalled", true));

  Value status = Value::Object({{"observedGeneration", answers.generation}});
  status.Add("conditions", std::move(conditions));
  if (!cause.empty()) status.Add("cause", cause);
  if (!facts.empty()) status.Add("facts", Value::FromMap(facts));
  if (!answers.refresh.empty()) status.Add("lastHandledRefresh", answers.refresh);
  if (!secret_name.empty()) status.Add("secretName", secret_name);
  if (!revision.empty()) status.Add("revision", revision);
  if (!data_revision.empty()) status.Add("dataRevision", data_revision);
  if (ready_namespaces) status.Add("readyNamespaces", *ready_namespaces);
  if (!ObjectsOf(*this).empty()) status.Add("objects", api::VersionsToValue(*objects));
  return status;
}

void Status::SetOutcome(const Result<>& outcome, std::string success) {
  ready = outcome.has_value();
  stalled = !ready && outcome.error().next == Next::kStop;
  reason = ready ? "Synced" : ReasonName(outcome.error().reason);
  message = ready ? std::move(success) : Abbreviate(outcome.error().message(), kMaxMessageBytes);
  cause = ready ? "" : outcome.error().cause();
  facts = ready ? Facts() : kube::BoundedFacts(outcome.error());
}

bool Status::SaysTheSame(const Status& other) const {
  const auto content = [](const Status& s) {
    return std::tie(s.answers, s.ready, s.stalled, s.reason, s.message, s.cause, s.facts, s.secret_name,
                    s.revision, s.data_revision, s.ready_namespaces, ObjectsOf(s));
  };
  return content(*this) == content(other);
}

}  // namespace kvsync::sync
