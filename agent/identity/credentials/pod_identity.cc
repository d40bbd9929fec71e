#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

// The token that NMI gave one pod. That token is the whole identity, and its holders move to another before
// it expires.
class PodIdentityCredential final : public Credential {
 public:
  std::string_view name() const override { return "podIdentity"; }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  std::string Describe(const api::Auth&, const api::Identity&) const override {
    return "the pod's identity from NMI";
  }

  SecretBytes Proof(const api::Identity& identity) const override { return identity.secret; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string&,
                  Callback<azure::Token> done) const override {
    return context.loop.Finish(std::move(done), azure::Token{identity.secret, std::chrono::hours(24)});
  }
};

}  // namespace

api::Auth PodIdentityAuth() {
  static const PodIdentityCredential kInstance;
  return {.credential = &kInstance, .needs_pod_token = true};
}

}  // namespace kvsync::identity
