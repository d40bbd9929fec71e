#include "explain/explain.h"

#include <algorithm>

#include "explain/commands.h"
#include "explain/writers.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

// The writer has reported no fault, and yet its Secret is not there.
void BlameAbsence(const Source& writer, Diagnosis& diagnosis) {
  std::erase_if(diagnosis.passed, [](const Step& step) { return step.link == Link::kSecret; });
  diagnosis.reason = "Pending";
  diagnosis.message =
      fmt::format("the Secret does not exist, though the {} reports no fault", writer.type.kind);
  diagnosis.broken = Link::kSecret;
  diagnosis.fixes = {{"See its status and its Events", Kubectl("describe", writer.type, writer.name)},
                     FindAgent(""),
                     ReadLog("")};
}

}  // namespace

Result<Explanation> ExplainSecret(Cluster& cluster, const kube::Name& name) {
  std::vector<Unchecked> unchecked;
  Writers writers = KVSYNC_UNWRAP(FindWriters(cluster, name.ns, unchecked));
  const auto add_class = [&writers](const Value& each) {
    if (each["spec"]["provider"].text() == "azure")
      AddClassWriter({kube::kProviderClass, kube::Name::Of(each), each}, writers);
  };
  KVSYNC_TRY(AllowRefusal(cluster, kube::kProviderClass,
                          cluster.ForEach(kube::kProviderClass, name.ns, "", add_class), unchecked));
  const Result<Value> secret = cluster.Get(kube::kSecret, name);
  const bool absent = secret && secret->IsNull();
  const std::string subject = "Secret " + name.ToString();

  Explanation explanation;
  for (const Source* writer : WritersOf(name.name, writers)) {
    Diagnosis diagnosis = KVSYNC_UNWRAP(ExplainResource(cluster, writer->type, writer->object));
    if (absent && !diagnosis.broken) BlameAbsence(*writer, diagnosis);
    diagnosis.subject = fmt::format("{}, written by {} {}", subject, writer->type.kind, writer->name.name);
    diagnosis.needs_controller = true;
    explanation.diagnoses.push_back(std::move(diagnosis));
  }
  if (!explanation.diagnoses.empty()) return explanation;

  // With no writer to go by, what could not be read may hold the answer.
  KVSYNC_TRY(AllowRefusal(cluster, kube::kSecret, secret.map([](const Value&) {}), unchecked));
  Diagnosis diagnosis =
      absent ? DiagnoseUnwritten(name, {&writers})
             : Diagnosis{.reason = "NoReport", .message = "no resource of kvsync's is known to write it"};
  diagnosis.subject = subject;
  return Explanation{.diagnoses = {std::move(diagnosis)}, .unchecked = std::move(unchecked)};
}

}  // namespace kvsync::explain
