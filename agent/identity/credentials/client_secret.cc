#include "azure/entra.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

// An application's password, from a Secret in the user's own namespace.
class ClientSecretCredential final : public Credential {
 public:
  std::string_view name() const override { return "clientSecret"; }

  Result<api::Auth> Decode(const api::Field& fields) const override { return DecodeApplication(fields); }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  Result<> Load(const api::Auth& auth, const Referents& referents, const plan::Policy& policy,
                api::Identity& identity) const override {
    KVSYNC_TRY(Credential::Load(auth, referents, policy, identity));
    identity.secret = SecretBytes(AsTyped(identity.secret));
    return {};
  }

  std::string Describe(const api::Auth& auth, const api::Identity&) const override {
    return DescribeApplication(auth);
  }

  SecretBytes Proof(const api::Identity& identity) const override { return identity.secret; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    return azure::RequestTokenWithSecret(context, identity, resource, std::move(done));
  }
};

}  // namespace

const Credential& ClientSecret() {
  static const ClientSecretCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
