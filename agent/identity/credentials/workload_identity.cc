#include "azure/entra.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

// A service account in the user's own namespace, whose token Entra ID exchanges for its own.
class WorkloadIdentityCredential final : public Credential {
 public:
  std::string_view name() const override { return "workloadIdentity"; }

  Result<api::Auth> Decode(const api::Field& fields) const override {
    return api::Auth{
        .tenant_id = fields["tenantId"].text(),
        .client_id = fields["clientId"].text(),
        .service_account = api::Reference{fields["namespace"].text(), fields["serviceAccountName"].text()},
        .client_id_ref = DecodeKeyRef(fields["clientIdRef"]),
        .tenant_id_ref = DecodeKeyRef(fields["tenantIdRef"])};
  }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  std::string Describe(const api::Auth& auth, const api::Identity& identity) const override {
    const api::Reference& account = identity.service_account;
    return fmt::format(
        "{}{}", auth.client_id_ref ? DescribeApplication(auth) : "client " + identity.client_id,
        account.name.empty() ? "" : fmt::format(" (service account {}/{})", account.ns, account.name));
  }

  SecretBytes Proof(const api::Identity& identity) const override {
    return SecretBytes(identity.service_account.ns + "/" + identity.service_account.name);
  }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    const auto account_token = [&](Callback<SecretBytes> token) {
      return context.account_tokens(identity.service_account, identity.cloud->token_audience,
                                    std::move(token));
    };
    return azure::RequestTokenWithAssertion(context, identity, resource, account_token, std::move(done));
  }
};

}  // namespace

const Credential& WorkloadIdentity() {
  static const WorkloadIdentityCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
