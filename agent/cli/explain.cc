#include "explain/explain.h"

#include <array>

#include "base/json.h"
#include "base/text.h"
#include "cli/cluster_session.h"
#include "cli/commands.h"
#include "cli/print.h"

namespace kvsync::cli {
namespace {

using explain::Diagnosis;

std::string AsText(const explain::Explanation& explanation) {
  std::string text;
  const auto line = [&text](std::string_view content) { text += Printable(content) + "\n"; };
  const explain::Leadership leadership = explanation.leadership.value_or(explain::Leadership());
  const bool vacant = leadership.state == explain::Leadership::State::kVacant;
  if (vacant) line("Warning: " + leadership.message);
  for (const Diagnosis& diagnosis : explanation.diagnoses) {
    if (!text.empty()) line("");
    line(fmt::format("{}: {}", diagnosis.subject, diagnosis.reason));
    for (const explain::Step& step : diagnosis.passed)
      line(fmt::format("  {}",
                       Trim(fmt::format("ok      {:<16} {}", explain::LinkName(step.link), step.detail))));
    if (diagnosis.broken) {
      line(fmt::format("  BROKEN  {:<16} {}", explain::LinkName(*diagnosis.broken), diagnosis.message));
    } else {
      line("  " + diagnosis.message);
    }
    if (const auto& federation = diagnosis.federation) {
      text += "\n  Federated credential to register:\n";
      line("    issuer    " + federation->issuer);
      line("    subject   " + federation->subject);
      line("    audience  " + federation->audience);
    }
    if (!diagnosis.fixes.empty()) text += "\n  Fix:\n";
    for (const explain::Fix& fix : diagnosis.fixes) {
      line("    # " + fix.advice);
      line("    " + fix.command);
    }
  }
  if (!vacant && !leadership.message.empty()) {
    line("");
    line("Note: " + leadership.message);
  }
  return text;
}

Value AsValue(const explain::Leadership& leadership) {
  constexpr std::array kStates{"held", "vacant", "unknown"};
  return Value::Object(
      {{"state", kStates[static_cast<size_t>(leadership.state)]}, {"message", leadership.message}});
}

Value AsValue(const Diagnosis& diagnosis) {
  Value passed = Value::Array();
  for (const explain::Step& step : diagnosis.passed)
    passed.Push(Value::Object({{"link", explain::LinkName(step.link)}, {"detail", step.detail}}));
  Value fixes = Value::Array();
  for (const explain::Fix& fix : diagnosis.fixes)
    fixes.Push(Value::Object({{"advice", fix.advice}, {"command", fix.command}}));
  Value value =
      Value::Object({{"subject", diagnosis.subject},
                     {"reason", diagnosis.reason},
                     {"message", diagnosis.message},
                     {"passed", passed},
                     {"broken", diagnosis.broken ? Value(explain::LinkName(*diagnosis.broken)) : Value()},
                     {"fixes", fixes}});
  if (const auto& federation = diagnosis.federation) {
    value.Add("federation", Value::Object({{"issuer", federation->issuer},
                                           {"subject", federation->subject},
                                           {"audience", federation->audience}}));
  }
  return value;
}

Result<explain::Explanation> Ask(const kube::Type& type, const kube::Name& name) {
  const ClusterSession session = KVSYNC_UNWRAP(ClusterSession::Open(name.ns));
  explain::Cluster cluster = session.cluster();
  return explain::Explain(cluster, type, {session.ns, name.name});
}

}  // namespace

int RunExplain(const ExplainFlags& flags) {
  const std::string typed = Join(flags.subject, "/");
  const std::vector<std::string_view> parts = Split(typed, '/');
  if (parts.size() != 2 || parts[1].empty()) {
    Remark("kvsync explain needs KIND/NAME, such as kvs/shop-env or pod/web-0");
    return kUsage;
  }
  const Result<kube::Type> type = explain::TypeCalled(parts[0]);
  if (!type) {
    Remark("kvsync: " + type.error().message());
    return kUsage;
  }
  const Result<explain::Explanation> explanation = Ask(*type, {flags.ns, std::string(parts[1])});
  if (!explanation) {
    Remark("kvsync: " + explanation.error().message());
    return kCannotExplain;
  }

  bool healthy = true;
  Value list = Value::Array();
  for (const Diagnosis& diagnosis : explanation->diagnoses) {
    healthy &= !diagnosis.broken;
    list.Push(AsValue(diagnosis));
  }
  Value json = Value::Object({{"healthy", healthy}});
  if (explanation->leadership) json.Add("lease", AsValue(*explanation->leadership));
  json.Add("diagnoses", std::move(list));
  const bool printed = Print(flags.output == "json" ? ToJson(json) + "\n" : AsText(*explanation));
  return printed && healthy ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
