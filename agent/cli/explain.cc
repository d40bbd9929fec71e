#include "explain/explain.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/cluster_session.h"
#include "cli/commands.h"
#include "cli/explanation.h"
#include "cli/print.h"
#include "kube/kinds.h"

namespace kvsync::cli {
namespace {

void AimFixes(std::vector<explain::Diagnosis>& diagnoses, const explain::Invocation& invocation) {
  for (explain::Diagnosis& diagnosis : diagnoses) {
    diagnosis.message = explain::MessageAsInvoked(diagnosis.message, invocation);
    for (explain::Fix& fix : diagnosis.fixes) fix.command = explain::AsInvoked(fix.command, invocation);
  }
}

int ExplainCode(bool faulty, const std::vector<explain::Unchecked>& unchecked) {
  return faulty ? kFailure : unchecked.empty() ? kSuccess : kCannotExplain;
}

// Both print what they find, and give the exit code.
Result<int> ExplainOne(const ExplainFlags& flags, const kube::Type& type, std::string_view name) {
  const ClusterSession session = KVSYNC_UNWRAP(ClusterSession::Open(flags.cluster));
  explain::Cluster cluster = session.cluster();
  explain::Explanation explanation =
      KVSYNC_UNWRAP(explain::Explain(cluster, type, {session.ns, std::string(name)}));
  AimFixes(explanation.diagnoses, InvocationOf(flags.cluster));
  const int code = ExplainCode(
      std::ranges::any_of(explanation.diagnoses, [](const auto& each) { return each.broken.has_value(); }),
      explanation.unchecked);
  return Print(flags.output == "json" ? ToJson(ExplanationJson(explanation, code == kSuccess)) + "\n"
                                      : ExplanationText(explanation))
             ? code
             : kFailure;
}

Result<int> ExplainAll(const ExplainFlags& flags) {
  const ClusterSession session = KVSYNC_UNWRAP(ClusterSession::Open(flags.cluster));
  explain::Cluster cluster = session.cluster();
  const std::string ns = flags.cluster.all_namespaces ? "" : session.ns;
  explain::Overview overview = KVSYNC_UNWRAP(explain::TakeOverview(cluster, ns));
  const explain::Invocation invocation = InvocationOf(flags.cluster);
  for (std::vector<explain::Diagnosis>& group : overview.groups) AimFixes(group, invocation);
  const int code = ExplainCode(!overview.groups.empty(), overview.unchecked);
  return Print(flags.output == "json" ? ToJson(OverviewJson(overview, code == kSuccess)) + "\n"
                                      : OverviewText(overview, ns, invocation))
             ? code
             : kFailure;
}

int CodeOrRemark(const Result<int>& code) {
  if (!code) Remark("kvsync: " + code.error().message());
  return code.value_or(kCannotExplain);
}

}  // namespace

int RunExplain(const ExplainFlags& flags) {
  if (flags.subject.empty()) return CodeOrRemark(ExplainAll(flags));
  const std::string typed = Join(flags.subject, "/");
  const std::vector<std::string_view> parts = Split(typed, '/');
  if (parts.size() != 2 || parts[1].empty()) {
    Remark(ProgramName() +
           " explain needs KIND/NAME, such as kvs/shop-env or deploy/web, or no argument to list all that is "
           "failing");
    return kUsage;
  }
  const Result<kube::Type> type = explain::TypeCalled(parts[0]);
  if (!type) {
    Remark("kvsync: " + type.error().message());
    return kUsage;
  }
  if (flags.cluster.all_namespaces && !kube::IsClusterScoped(*type)) {
    Remark("kvsync: an object cannot be found by name across all namespaces; use -n, or leave the name out");
    return kUsage;
  }
  return CodeOrRemark(ExplainOne(flags, *type, parts[1]));
}

}  // namespace kvsync::cli
