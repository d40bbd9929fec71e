#include "mount/pod_signer.h"

#include "base/causes.h"

namespace kvsync::mount {

Awaited<api::SourcePtr> PodSigner::SourceFor(const api::VaultSpec& vault, bool shared) {
  if (!vault.auth.needs_pod_token) pod_token_.reset();
  api::VaultSpec admitted = KVSYNC_UNWRAP(identity::Admit(identity::ForNamespace(vault, request_.pod.ns),
                                                          shared ? "" : request_.pod.ns, signing_.policy));
  api::Auth& auth = admitted.auth;

  identity::Referents referents;
  Outcome supplied = SupplySecrets(auth, referents);
  if (Succeeded(supplied) && auth.service_account) supplied = SupplyAccount(auth, referents);
  if (Succeeded(supplied) && auth.needs_pod_token)
    supplied = SupplyPodToken(**plan::CloudOf(vault.host, signing_.policy), referents);
  if (!supplied) return std::nullopt;
  KVSYNC_TRY(*supplied);

  Result<api::SourcePtr> source = identity::ResolveSource(admitted, referents, signing_.policy);
  if (!source && auth.secret_ref && auth.secret_ref->name.empty())
    return Failure(source.error().Within("the volume's Secret in namespace " + request_.pod.ns));
  return source && auth.service_account ? PresentAccountTokens(**source) : source;
}

// The kubelet does not say what the volume's Secret is called, so it stands for whichever the spec names.
Result<> PodSigner::SupplySecrets(const api::Auth& auth, identity::Referents& referents) const {
  const std::string& ns = request_.pod.ns;
  for (const api::Reference& ref : auth.secret_keys()) {
    if (request_.secret.empty() && ref.name.empty()) {
      return Fail<causes::kVolumeCredentialMissing>(fmt::format(
          "the volume has no credential. Give it a {} that names a Secret with clientid and clientsecret in "
          "the pod's namespace, {}, or choose another kind of identity",
          request_.format == outputs::VolumeRequest::Format::kFlex ? "secretRef" : "nodePublishSecretRef",
          ns));
    }
    if (request_.secret.empty()) return Fail<causes::kPublishSecretNeeded>(ref.name, ns);
    if (!ref.name.empty() && !request_.secret.contains(ref.key)) {
      return Fail<causes::kVolumeCredentialMissing>(fmt::format(
          "the volume's nodePublishSecretRef in namespace {} has no key {}; name the Secret {} there", ns,
          ref.key, ref.name));
    }
    referents.secrets[{ref.ns, ref.name}] = request_.secret;
  }
  return {};
}

Outcome PodSigner::SupplyAccount(api::Auth& auth, identity::Referents& referents) {
  const outputs::Pod& pod = request_.pod;
  api::Reference& account = *auth.service_account;
  if (account.name.empty()) account.name = pod.service_account;
  if (account.ns != pod.ns || account.name != pod.service_account)
    return Fail<causes::kOtherServiceAccount>(account.ns, account.name, pod.ns, pod.service_account);
  referents.service_account = Value::Object();
  // The account is read only for the ids in its annotations.
  if (!auth.client_id.empty() && !auth.tenant_id.empty()) return Result<>();
  const Awaited<Manifest> found = lookup_.Get(kube::kServiceAccount, {account.ns, account.name});
  if (!found) return std::nullopt;
  return found->map([&referents](const Manifest& manifest) { referents.service_account = *manifest; });
}

Outcome PodSigner::SupplyPodToken(const api::Cloud& cloud, identity::Referents& referents) {
  if (!signing_.pod_identity) return Fail<causes::kPodIdentityOff>();
  if (!pod_token_ || cloud.vault_resource != pod_token_resource_) {
    pod_token_resource_ = cloud.vault_resource;
    pod_token_.emplace(
        signing_.azure, signing_.metrics,
        azure::NmiRequest{signing_.policy.nmi_port, request_.pod.ns, request_.pod.name, cloud.vault_resource},
        on_change_);
  }
  if (!pod_token_->Current()) return std::nullopt;
  return pod_token_->Current()->map([&referents](const SecretBytes& token) { referents.pod_token = token; });
}

Result<api::SourcePtr> PodSigner::PresentAccountTokens(api::Source source) {
  api::Identity& identity = source.identity;
  const std::string first = identity.audiences.front();
  std::erase_if(identity.audiences,
                [this](const std::string& each) { return !request_.account_tokens.contains(each); });
  if (identity.audiences.empty()) {
    return Fail(Reason::kNotAllowed, Next::kWait,
                "signing in needs the pod's own token for {}, and the kubelet sent none. Add that "
                "audience to the CSIDriver's tokenRequests",
                first);
  }
  for (const std::string& audience : identity.audiences) {
    presented_[audience] = KVSYNC_UNWRAP(
        signing_.tokens.Present(identity.service_account, audience, request_.account_tokens.at(audience)));
  }
  return std::make_shared<const api::Source>(std::move(source));
}

}  // namespace kvsync::mount
