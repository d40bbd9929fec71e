#pragma once

#include "base/result.h"

// The causes that have advice of their own, each with its sentence. The ids and the names of the facts appear
// in statuses and Events, so they are public. Each id has a row in explain/advice.yaml.
namespace kvsync {

consteval size_t CountPlaceholders(std::string_view sentence) {
  size_t count = 0;
  for (size_t at = 0; (at = sentence.find('{', at)) != std::string_view::npos; at += 2)
    count += sentence[at + 1] == '{' ? 0 : 1;
  return count;
}

// Takes one text for each placeholder of the cause's sentence.
template <const Cause& cause, typename... Values>
Error ErrorOf(const Values&... values) {
  static_assert(sizeof...(values) == CountPlaceholders(cause.sentence));
  return {cause, {values...}};
}

template <const Cause& cause, typename... Values>
Failure Fail(const Values&... values) {
  return Failure(ErrorOf<cause>(values...));
}

namespace causes {

// References and access rules.

inline constexpr Cause kResourceMissing{
    "ResourceMissing", Reason::kVaultRefNotFound, Next::kWait,
    "{kind} {name} does not exist in namespace {namespace}, and a pod can mount only those of its own "
    "namespace; create it there, or correct volumeAttributes"};
inline constexpr Cause kVolumeAttributeInvalid{"VolumeAttributeInvalid", Reason::kInvalidSpec, Next::kStop,
                                               "{}"};
inline constexpr Cause kKeyVaultMissing{
    "KeyVaultMissing", Reason::kVaultRefNotFound, Next::kWait,
    "KeyVault {vaultName} does not exist in namespace {namespace}; create it there, or for a shared vault "
    "set vaultRef.kind to ClusterKeyVault"};
inline constexpr Cause kClusterKeyVaultMissing{
    "ClusterKeyVaultMissing", Reason::kVaultRefNotFound, Next::kWait,
    "ClusterKeyVault {vaultName} does not exist; create it, or correct vaultRef"};
inline constexpr Cause kStoreMissing{
    "StoreMissing", Reason::kVaultRefNotFound, Next::kWait,
    "{vaultKind} {vaultName} does not exist; create it, or correct the reference"};
inline constexpr Cause kStoreDoesNotAdmit{"StoreDoesNotAdmit", Reason::kNotAllowed, Next::kWait,
                                          "ClusterSecretStore {vaultName} does not admit namespace "
                                          "{namespace}; have an administrator add it to spec.conditions"};
inline constexpr Cause kNamespaceNotAdmitted{"NamespaceNotAdmitted", Reason::kNotAllowed, Next::kWait,
                                             "ClusterKeyVault {vaultName} does not admit namespace "
                                             "{namespace}; have an administrator add it to spec.allow"};
inline constexpr Cause kObjectNotGranted{
    "ObjectNotGranted", Reason::kNotAllowed, Next::kWait,
    "ClusterKeyVault {vaultName} does not let namespace {namespace} read {object}; have an administrator add "
    "it to objectGlobs in spec.allow"};
inline constexpr Cause kGrantWithdrawn{
    "GrantWithdrawn", Reason::kNotAllowed, Next::kWait,
    "the vault's allow rules no longer grant {object}, which was delivered. Have an administrator restore "
    "objectGlobs, or narrow this entry to let its key go"};
inline constexpr Cause kUnknownCloud{
    "UnknownCloud", Reason::kNotAllowed, Next::kWait,
    "{vault} is not a vault in a configured cloud ({}), so it gets no token. Use the vault's own URL, also "
    "behind a private endpoint, or have an administrator add its cloud to the setting clouds"};
inline constexpr Cause kNodeIdentityNotAllowed{
    "NodeIdentityNotAllowed", Reason::kNotAllowed, Next::kWait,
    "auth.{credential} uses an identity that does not belong to namespace {namespace}. Use workloadIdentity "
    "or a ClusterKeyVault, or have an administrator add {{namespaces: [{}], clientIds: [{}]} to the setting "
    "nodeIdentity.allow"};

// Credentials.

inline constexpr Cause kSecretMissing{
    "SecretMissing", Reason::kCredentialNotFound, Next::kWait,
    "Secret {secret} does not exist in namespace {secretNamespace}; create it there, with the key {key}"};
inline constexpr Cause kSecretKeyMissing{
    "SecretKeyMissing", Reason::kCredentialNotFound, Next::kWait,
    "Secret {secret} in namespace {secretNamespace} has nothing under the key {key}; add it"};
inline constexpr Cause kServiceAccountMissing{
    "ServiceAccountMissing", Reason::kCredentialNotFound, Next::kWait,
    "service account {account} does not exist in namespace {accountNamespace}; create it there"};
inline constexpr Cause kAnnotationMissing{
    "AnnotationMissing", Reason::kCredentialNotFound, Next::kWait,
    "service account {account} in namespace {accountNamespace} has no valid annotation {annotation}; add it, "
    "or set auth.{credential}.{idField}"};
inline constexpr Cause kOtherServiceAccount{
    "OtherServiceAccount", Reason::kNotAllowed, Next::kWait,
    "it signs in as service account {accountNamespace}/{account}, but the pod runs as {}/{}, and a volume "
    "signs in with its pod's own token. Run the pod as that account, or use a KeyVault that names the pod's"};
inline constexpr Cause kPodIdentityOff{
    "PodIdentityOff", Reason::kNotAllowed, Next::kWait,
    "the volume asks for pod identity, which is off. Have an administrator set the chart value "
    "node.podIdentity, or use workload identity"};
inline constexpr Cause kPublishSecretNeeded{
    "PublishSecretNeeded", Reason::kNotAllowed, Next::kWait,
    "nodes may not read Secrets, so the volume must bring the credential. Add nodePublishSecretRef: {{name: "
    "{secret}} to it, with that Secret in the pod's namespace, {namespace}"};
inline constexpr Cause kVolumeCredentialMissing{"VolumeCredentialMissing", Reason::kCredentialNotFound,
                                                Next::kWait, "{}"};

// Signing in.

inline constexpr Cause kSignInRefused{"SignInRefused", Reason::kCredentialRejected, Next::kWait,
                                      "Entra ID refused {identity} ({code}){}"};
constexpr Cause SignInRefusal(std::string_view id, Reason reason = Reason::kCredentialRejected) {
  return {id, reason, Next::kWait, kSignInRefused.sentence};
}
inline constexpr Cause kClientSecretRejected = SignInRefusal("ClientSecretRejected");
inline constexpr Cause kCertificateRejected = SignInRefusal("CertificateRejected");
inline constexpr Cause kApplicationDisabled = SignInRefusal("ApplicationDisabled");
inline constexpr Cause kServicePrincipalMissing = SignInRefusal("ServicePrincipalMissing");
inline constexpr Cause kFederatedCredentialMissing =
    SignInRefusal("FederatedCredentialMissing", Reason::kIdentityNotReady);
inline constexpr Cause kIssuerUnreachable = SignInRefusal("IssuerUnreachable", Reason::kIdentityNotReady);
inline constexpr Cause kIssuerKeyUnknown = SignInRefusal("IssuerKeyUnknown", Reason::kIdentityNotReady);
inline constexpr Cause kSubjectCaseDiffers = SignInRefusal("SubjectCaseDiffers", Reason::kIdentityNotReady);
inline constexpr Cause kIdentityBindingRefused{
    "IdentityBindingRefused", Reason::kIdentityNotReady, Next::kWait,
    "the cluster's token proxy has no token for {identity} ({code}). Check that the identity is bound to "
    "this cluster, and that a role gives the service account the verb use-managed-identity on its client id"};
inline constexpr Cause kTokenProxyUnreachable{"TokenProxyUnreachable", Reason::kIdentityNotReady,
                                              Next::kRetry,
                                              "cannot reach the cluster's token proxy for {identity}: {}. "
                                              "Only an AKS cluster that has an identity binding has one"};
inline constexpr Cause kMetadataUnreachable{
    "MetadataUnreachable", Reason::kIdentityNotReady, Next::kRetry,
    "no answer from the instance metadata service for {identity}: {}. The node is no Azure VM, or the "
    "cluster keeps pods from that service, as AKS's IMDS restriction does; use workloadIdentity or "
    "identityBinding"};
inline constexpr Cause kTenantMissing{"TenantMissing", Reason::kCredentialNotFound, Next::kWait,
                                      "auth.{credential} names no tenant; set tenantId or tenantIdRef, or "
                                      "have an administrator give the setting azure.tenantId"};
inline constexpr Cause kIdentityNotOnNode{
    "IdentityNotOnNode", Reason::kIdentityNotReady, Next::kWait,
    "{identity} is not on this node (Identity not found). A new assignment takes minutes; otherwise assign "
    "it to the node pool, or correct auth.managedIdentity.clientId"};
inline constexpr Cause kNmiUnreachable{"NmiUnreachable", Reason::kIdentityNotReady, Next::kRetry,
                                       "no answer from NMI for pod {namespace}/{}: {}. Check that NMI runs "
                                       "on this node, and that the pod's identity is assigned"};
inline constexpr Cause kNmiSilent{
    "NmiSilent", Reason::kIdentityNotReady, Next::kRetry,
    "NMI has not answered for pod {namespace}/{}; check that the pod's identity is assigned"};
inline constexpr Cause kNmiRefused{
    "NmiRefused", Reason::kIdentityNotReady, Next::kWait,
    "NMI has no token for pod {namespace}/{} ({}{}). A new assignment takes a minute or two; otherwise check "
    "the pod's aadpodidbinding label and its AzureIdentityBinding"};
inline constexpr Cause kSignInSilent{"SignInSilent", Reason::kVaultUnreachable, Next::kRetry,
                                     "signing in as {identity} has had no answer; check the node's route to "
                                     "Entra ID or the metadata service, and the proxy"};

// Reading the vault.

inline constexpr Cause kOtherTenant{"OtherTenant", Reason::kCredentialRejected, Next::kWait,
                                    "vault {vault} refused the token of {identity} ({}). The vault is in "
                                    "tenant {vaultTenant}; sign in there by setting tenantId"};
inline constexpr Cause kRoleMissing{"RoleMissing", Reason::kAccessDenied, Next::kWait,
                                    "{identity} may not {} in vault {vault} ({}). Grant it the role {role} "
                                    "or an access policy; a new role takes a few minutes"};
inline constexpr Cause kAddressNotAllowed{
    "AddressNotAllowed", Reason::kFirewallBlocked, Next::kWait,
    "the firewall of vault {vault} blocks the cluster ({}). Allow the cluster's outbound address or its "
    "subnet, or make the vault's name resolve to its private endpoint"};
inline constexpr Cause kPublicAccessOff{
    "PublicAccessOff", Reason::kFirewallBlocked, Next::kWait,
    "vault {vault} has public access turned off, and the request did not come through an approved private "
    "endpoint ({}). Make the vault's name resolve to one, by linking its private DNS zone to the cluster's "
    "network"};
inline constexpr Cause kOutsidePerimeter{
    "OutsidePerimeter", Reason::kFirewallBlocked, Next::kWait,
    "the network security perimeter of vault {vault} blocks the cluster ({}). Add an inbound rule to the "
    "perimeter's profile, or use a private endpoint; the vault's own firewall has no say"};
inline constexpr Cause kCertificatePending{"CertificatePending", Reason::kObjectDisabled, Next::kWait,
                                           "certificate {object} in vault {vault} is still being issued, and "
                                           "is delivered when its issuer has signed it"};
inline constexpr Cause kProxyUnusable{
    "ProxyUnusable", Reason::kVaultUnreachable, Next::kRetry,
    "{variable} {}; write it as http://HOST:PORT or https://HOST:PORT, or add the host to NO_PROXY"};
inline constexpr Cause kUnknownAuthority{"UnknownAuthority", Reason::kVaultUnreachable, Next::kRetry, "{}"};

// Choosing versions.

inline constexpr Cause kNoActiveVersion{
    "NoActiveVersion", Reason::kObjectDisabled, Next::kWait,
    "{objectType} {object} in vault {vault} has no version that is enabled and within its dates; add one"};
inline constexpr Cause kNoPreviousVersion{
    "NoPreviousVersion", Reason::kObjectNotFound, Next::kWait,
    "{objectType} {object} in vault {vault} has no version before the active one that is enabled and within "
    "its dates; mark the entry optional"};
inline constexpr Cause kVersionTooNew{
    "VersionTooNew", Reason::kObjectDisabled, Next::kWait,
    "the delivered version of {objectType} {object} in vault {vault} is disabled or gone, and the next waits "
    "for rotation.minAge until {}; remove minAge to deliver it now"};
inline constexpr Cause kHeldVersionGone{"HeldVersionGone", Reason::kObjectDisabled, Next::kWait,
                                        "version {version} of {objectType} {object} in vault {vault} is "
                                        "disabled or gone, so it is not delivered again"};
inline constexpr Cause kSuspendedSpecUnknown{
    "SuspendedSpecUnknown", Reason::kInvalidSpec, Next::kStop,
    "what was delivered is not known, as the spec was edited and suspended while no controller ran, or has "
    "over 2,000 objects. The Secret is left as it is, and is not repaired; undo the edit, or resume"};

// Writing to the vault.
inline constexpr Cause kWriteNotGranted{
    "WriteNotGranted", Reason::kNotAllowed, Next::kWait,
    "ClusterKeyVault {vaultName} does not let namespace {namespace} write {object}; have an administrator "
    "add a rule with write: true to spec.allow"};
inline constexpr Cause kNodeIdentityReadOnly{
    "NodeIdentityReadOnly", Reason::kNotAllowed, Next::kWait,
    "{vaultKind} {vaultName} uses an identity that does not belong to namespace {namespace}, so it cannot "
    "write {object}. Use workloadIdentity, or have an administrator add write: true to the rule in the "
    "setting nodeIdentity.allow"};
inline constexpr Cause kVaultMoved{"VaultMoved", Reason::kNotAllowed, Next::kWait,
                                   "{vaultKind} {vaultName} now leads to {vault}, and led to {} before. If "
                                   "the Secret may go there, confirm that with `kvsync refresh`"};
inline constexpr Cause kNotGeneratedYet{
    "NotGeneratedYet", Reason::kObjectNotFound, Next::kWait,
    "{objectType} {object} does not exist in vault {vault}, and only the controller generates it. Apply the "
    "resource to a cluster, or see its status there"};
inline constexpr Cause kGeneratedObjectGone{
    "GeneratedObjectGone", Reason::kObjectNotFound, Next::kWait,
    "{objectType} {object} has been delivered, and does not exist in vault {vault}, so it is not generated "
    "again. Recover it with `az keyvault secret recover --vault-name {} --name {object}`, or store the "
    "delivered value. For a new value, choose another objectName"};
inline constexpr Cause kGeneratedAnew{
    "GeneratedAnew", Reason::kObjectNotFound, Next::kWait,
    "the delivered version of {objectType} {object} has been purged from vault {vault}, and another resource "
    "has generated a new value, which is not delivered. Add a version with the value that all should have"};
inline constexpr Cause kNameSoftDeleted{
    "NameSoftDeleted", Reason::kObjectNotFound, Next::kWait,
    "{objectType} {object} is deleted in vault {vault}, which keeps its name until it is purged. Recover it "
    "with `az keyvault {objectType} recover --vault-name {} --name {object}`, or choose another name"};
inline constexpr Cause kNameTaken{
    "NameTaken", Reason::kTargetConflict, Next::kWait,
    "the name {object} belongs to another kind of object in vault {vault}, as a certificate shares its name "
    "with a secret and a key; choose another name"};
inline constexpr Cause kObjectNotAdopted{
    "ObjectNotAdopted", Reason::kTargetConflict, Next::kWait,
    "{objectType} {object} exists in vault {vault} and belongs to {}, so it is left alone. Set adopt to "
    "write to it, or choose another objectName"};
inline constexpr Cause kObjectTakenOver{"ObjectTakenOver", Reason::kTargetConflict, Next::kWait,
                                        "{objectType} {object} in vault {vault} has been taken over by {}. "
                                        "Remove one of the two, or take it back with `kvsync refresh`"};
inline constexpr Cause kObjectUnmarked{
    "ObjectUnmarked", Reason::kTargetConflict, Next::kWait,
    "{objectType} {object} exists in vault {vault} without the tag managed-by=external-secrets, so it is "
    "left alone. Add that tag, or choose another remoteKey"};
inline constexpr Cause kPushLoop{
    "PushLoop", Reason::kTargetConflict, Next::kWait,
    "the value for {objectType} {object} is itself delivered from that object in vault {vault}, so a write "
    "would come back round. Remove the push or the read, or choose another name"};
inline constexpr Cause kSourceMissing{"SourceMissing", Reason::kInvalidValue, Next::kWait,
                                      "{sourceKind} {source} does not exist; create it, or correct its name"};
inline constexpr Cause kValueUnfit{"ValueUnfit", Reason::kInvalidValue, Next::kWait, "{}"};

// Templates.

inline constexpr Cause kTemplateMissing{
    "TemplateMissing", Reason::kInvalidValue, Next::kWait,
    "{sourceKind} {source} does not exist, or lacks the key {key}; add the template there"};

// Writing the Secret.

inline constexpr Cause kSecretGrantsAccess{
    "SecretGrantsAccess", Reason::kNotAllowed, Next::kWait,
    "Secret {target} has type {}, which grants access to the cluster; choose another {}"};
inline constexpr Cause kSecretNotAdopted{
    "SecretNotAdopted", Reason::kTargetConflict, Next::kWait,
    "{targetKind} {target} exists and belongs to {}, so it is left alone. Set target.adopt to replace its "
    "content, set target.policy to Merge to add to it, or choose another target.name"};
inline constexpr Cause kSecretUnchangeable{
    "SecretUnchangeable", Reason::kTargetConflict, Next::kWait,
    "{targetKind} {target} {}. To have it made again, without the keys that others wrote, run: kubectl "
    "delete {} {target} -n {namespace}"};

}  // namespace causes
}  // namespace kvsync
