#include "explain/report.h"

#include "base/causes.h"
#include "explain/advice.h"
#include "identity/credential.h"

namespace kvsync::explain {
namespace {

std::string Detail(const Report& report, Link link) {
  const std::optional<Report::Vault>& vault = report.vault;
  switch (link) {
    case Link::kResource:
      return fmt::format("{} {}", report.type.kind, report.name.ToString());
    case Link::kVaultRef:
      return vault ? fmt::format("{} {}", vault->type().kind, vault->name.ToString()) : "";
    case Link::kIdentity: {
      std::string text(vault && vault->spec ? vault->spec->auth.credential->name() : "");
      if (const std::string client = report.ClientId(); !client.empty())
        text += fmt::format("{}client {}", text.empty() ? "" : ", ", client);
      return text;
    }
    case Link::kNetwork:
      return report.Host();
    case Link::kSecret:
      return report.spec ? report.spec->target.Id() : "";
    default:
      return "";
  }
}

// A vault that nobody reads is Ready once it has a token, which says nothing of the links after that.
Link LastProvenLink(const Report& report) {
  if (kube::IsVault(report.type)) return Link::kToken;
  if (kube::IsPush(report.type.kind)) return Link::kObject;
  return report.spec && report.spec->target.policy == api::Policy::kNone ? Link::kObject : Link::kSecret;
}

}  // namespace

Diagnosis Diagnose(Cluster& cluster, const Report& report) {
  Diagnosis diagnosis{fmt::format("{} {}", report.type.kind, report.name.ToString()), report.reason,
                      report.message};
  if (report.reason != "Synced") {
    diagnosis.broken = BrokenLink(report);
    if (report.cause != report.reason) diagnosis.cause = report.cause;
    diagnosis.fixes = FixesFor(cluster, report);
  }
  if (report.cause == causes::kFederatedCredentialMissing.id && !report.Fact("issuer").empty())
    diagnosis.federation = {report.Fact("issuer"), report.Fact("subject"), report.Fact("audience")};

  const auto last = static_cast<size_t>(diagnosis.broken.value_or(LastProvenLink(report)));
  for (size_t i = 0; i <= last; ++i) {
    const auto link = static_cast<Link>(i);
    if (link == diagnosis.broken || (link == Link::kSecret && diagnosis.broken)) break;
    // A resource may have generators alone.
    if (report.spec && report.spec->entries.empty() && link != Link::kResource && link != Link::kSecret)
      continue;
    diagnosis.passed.push_back({link, Detail(report, link)});
  }
  return diagnosis;
}

}  // namespace kvsync::explain
