#include "identity/credentials.h"
#include "identity/credentials/account_credential.h"

namespace kvsync::identity {
namespace {

// A service account that the cluster's roles let use an identity which is bound to this AKS cluster.
class IdentityBindingCredential final : public AccountCredential {
 public:
  std::string_view name() const override { return "identityBinding"; }

 private:
  std::vector<std::string> AudiencesIn(const api::Cloud&) const override {
    return {"api://AKSIdentityBinding"};
  }
  azure::Endpoint endpoint() const override { return azure::Endpoint::kTokenProxy; }
};

}  // namespace

const Credential& IdentityBinding() {
  static const IdentityBindingCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
