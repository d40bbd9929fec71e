#pragma once

#include "identity/resolve.h"
#include "metrics/metrics.h"
#include "mount/account_tokens.h"
#include "mount/lookup.h"
#include "mount/pod_token.h"
#include "outputs/publisher.h"

namespace kvsync::mount {

// What signing pods in takes. The references must outlive the signers.
struct PodSigning {
  const azure::Context& azure;
  metrics::Metrics& metrics;
  AccountTokens& tokens;
  const plan::Policy& policy;
  bool pod_identity = false;  // whether NMI may be asked
};

// Signs a pod's volume in with what the kubelet handed over for that pod, and with nothing else.
class PodSigner {
 public:
  // The references must outlive the signer. `on_change` says that SourceFor has a new answer, and only
  // schedules work.
  PodSigner(const PodSigning& signing, const outputs::VolumeRequest& request, Lookup& lookup, Task on_change)
      : signing_(signing), request_(request), lookup_(lookup), on_change_(std::move(on_change)) {}

  // `vault` has not been admitted yet. `shared` says that it is a ClusterKeyVault's.
  Awaited<api::SourcePtr> SourceFor(const api::VaultSpec& vault, bool shared);
  // Ends a back-off early.
  void Retry() {
    if (pod_token_) pod_token_->Retry();
  }
  // Asks NMI for nothing more, until the next SourceFor.
  void Rest() { pod_token_.reset(); }

 private:
  // Each supplies one thing that a credential may ask for.
  Result<> SupplySecrets(const api::Auth& auth, identity::Referents& referents) const;
  Outcome SupplyAccount(api::Auth& auth, identity::Referents& referents);
  Outcome SupplyPodToken(const api::Cloud& cloud, identity::Referents& referents);
  // Gives the source with only those audiences that the kubelet has sent a token for.
  Result<api::SourcePtr> PresentAccountTokens(api::Source source);

  const PodSigning& signing_;
  const outputs::VolumeRequest& request_;
  Lookup& lookup_;
  const Task on_change_;
  std::map<std::string, Handle> presented_;  // by audience
  std::optional<PodToken> pod_token_;
  std::string pod_token_resource_;
};

}  // namespace kvsync::mount
