#include "explain/chain.h"

#include "explain/fixes.h"
#include "identity/credential.h"

namespace kvsync::explain {
namespace {

Link BrokenLink(const Scene& scene, Reason reason) {
  const Link last = scene.node.empty() ? Link::kSecret : Link::kVolume;
  switch (reason) {
    case Reason::kInvalidSpec:
      return scene.Says(R"((^|: )(Cluster)?KeyVault [-.a-z0-9]+: )") ? Link::kVaultRef : Link::kResource;
    case Reason::kVaultRefNotFound:
      return scene.Says("^(KeyVaultSecret|SecretProviderClass) [^ /]+ does not exist") ? Link::kResource
                                                                                       : Link::kVaultRef;
    case Reason::kNotAllowed:
      if (scene.Says("grants access to the cluster")) return last;
      return scene.Says(R"(spec\.allow|objectGlobs|configured cloud)") ? Link::kVaultRef : Link::kIdentity;
    case Reason::kCredentialNotFound:
      return Link::kIdentity;
    case Reason::kCredentialRejected:
    case Reason::kIdentityNotReady:
      return Link::kToken;
    case Reason::kThrottled:
    case Reason::kVaultUnreachable:
      return scene.Says("(cannot sign|signing) in as") ? Link::kToken : Link::kNetwork;
    case Reason::kFirewallBlocked:
      return Link::kNetwork;
    case Reason::kAccessDenied:
      return Link::kPermission;
    case Reason::kObjectNotFound:
    case Reason::kObjectDisabled:
    case Reason::kInvalidValue:
      return Link::kObject;
    case Reason::kTargetConflict:
    case Reason::kTargetRejected:
      break;
  }
  return last;
}

std::string Detail(const Scene& scene, Link link) {
  const std::optional<Scene::Vault>& vault = scene.vault;
  switch (link) {
    case Link::kResource:
      return fmt::format("{} {}", scene.type.kind, scene.name.ToString());
    case Link::kVaultRef:
      return vault ? fmt::format("{} {}", vault->type().kind, vault->name.ToString()) : "";
    case Link::kIdentity: {
      std::string text(vault && vault->spec ? vault->spec->auth.credential->name() : "");
      if (const std::string client = scene.ClientId(); !client.empty())
        text += fmt::format("{}client {}", text.empty() ? "" : ", ", client);
      return text;
    }
    case Link::kNetwork:
      return scene.Host();
    case Link::kSecret:
      return scene.spec ? scene.spec->target.name : "";
    default:
      return "";
  }
}

std::optional<Reason> ReasonCalled(std::string_view name) {
  for (size_t i = 0; i <= static_cast<size_t>(Reason::kTargetRejected); ++i) {
    if (name == ReasonName(static_cast<Reason>(i))) return static_cast<Reason>(i);
  }
  return std::nullopt;
}

// A vault that nobody reads is Ready once it has a token, which says nothing of the links after that.
Link LastProvenLink(const Scene& scene) {
  if (scene.type.kind.ends_with("Vault")) return Link::kToken;
  return scene.spec && scene.spec->target.policy == api::Policy::kNone ? Link::kObject : Link::kSecret;
}

}  // namespace

bool IsVerdict(std::string_view reason) {
  return reason == "Synced" || reason == "Mounted" || reason == "ServedFromCache" || ReasonCalled(reason);
}

Diagnosis Diagnose(Cluster& cluster, const Scene& scene) {
  Diagnosis diagnosis{fmt::format("{} {}", scene.type.kind, scene.name.ToString()), scene.reason,
                      scene.message};
  if (const std::optional<Reason> reason = ReasonCalled(scene.reason)) {
    diagnosis.broken = BrokenLink(scene, *reason);
    diagnosis.federation = FederationOf(scene);
    diagnosis.fixes = ClusterFixes(cluster, scene, *reason, *diagnosis.broken);
    for (Fix& fix : AzureFixes(scene, *reason)) diagnosis.fixes.push_back(std::move(fix));
  } else if (scene.reason != "Synced") {
    // A newer agent's reason.
    diagnosis.broken = Link::kResource;
    diagnosis.fixes = {ReadLog(scene.node)};
  }

  const auto last = static_cast<size_t>(diagnosis.broken.value_or(LastProvenLink(scene)));
  for (size_t i = 0; i <= last; ++i) {
    const auto link = static_cast<Link>(i);
    if (link == diagnosis.broken || (link == Link::kSecret && diagnosis.broken)) break;
    diagnosis.passed.push_back({link, Detail(scene, link)});
  }
  return diagnosis;
}

}  // namespace kvsync::explain
