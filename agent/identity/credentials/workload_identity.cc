#include "identity/credentials.h"
#include "identity/credentials/account_credential.h"

namespace kvsync::identity {
namespace {

// A service account that a federated credential of the identity names.
class WorkloadIdentityCredential final : public AccountCredential {
 public:
  std::string_view name() const override { return "workloadIdentity"; }

 private:
  std::vector<std::string> AudiencesIn(const api::Cloud& cloud) const override {
    return cloud.token_audiences;
  }
  azure::Endpoint endpoint() const override { return azure::Endpoint::kAuthority; }
};

}  // namespace

const Credential& WorkloadIdentity() {
  static const WorkloadIdentityCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
