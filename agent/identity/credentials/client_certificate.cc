#include "azure/entra.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

// An application's certificate and key, from a Secret in the user's own namespace.
class ClientCertificateCredential final : public Credential {
 public:
  std::string_view name() const override { return "clientCertificate"; }

  Result<api::Auth> Decode(const api::Field& fields) const override {
    Result<api::Auth> auth = DecodeApplication(fields);
    if (auth) auth->password_ref = DecodeKeyRef(fields["passwordRef"]);
    return auth;
  }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  std::string Describe(const api::Auth& auth, const api::Identity&) const override {
    return DescribeApplication(auth);
  }

  SecretBytes Proof(const api::Identity& identity) const override { return identity.secret; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    const auto sign = [&](Callback<SecretBytes> signed_jwt) {
      return context.loop.Compute(
          [identity, now = context.loop.WallNow()] {
            return azure::SignAssertion(identity, "passwordRef", now);
          },
          std::move(signed_jwt));
    };
    return azure::RequestTokenWithAssertion(context, identity, resource, sign, std::move(done));
  }
};

}  // namespace

const Credential& ClientCertificate() {
  static const ClientCertificateCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
