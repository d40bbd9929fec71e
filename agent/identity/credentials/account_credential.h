#pragma once

#include <string>
#include <vector>

#include "azure/entra.h"
#include "identity/credential.h"

namespace kvsync::identity {

// A service account in the user's own namespace, whose token is exchanged for one of Entra ID.
class AccountCredential : public Credential {
 public:
  Result<api::Auth> Decode(const api::Field& fields) const override {
    return api::Auth{
        .tenant_id = fields["tenantId"].text(),
        .client_id = fields["clientId"].text(),
        .service_account = api::Reference{fields["namespace"].text(), fields["serviceAccountName"].text()},
        .client_id_ref = DecodeKeyRef(fields["clientIdRef"]),
        .tenant_id_ref = DecodeKeyRef(fields["tenantIdRef"])};
  }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  Result<> Load(const api::Auth& auth, const Referents& referents, const plan::Policy& policy,
                api::Identity& identity) const override {
    identity.audiences = AudiencesIn(*identity.cloud);
    return Credential::Load(auth, referents, policy, identity);
  }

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
      return context.account_tokens(identity.service_account, identity.audiences.front(), std::move(token));
    };
    return azure::RequestTokenWithAssertion(context, identity, resource, account_token, std::move(done),
                                            endpoint());
  }

 private:
  // At least one.
  virtual std::vector<std::string> AudiencesIn(const api::Cloud& cloud) const = 0;
  virtual azure::Endpoint endpoint() const = 0;
};

}  // namespace kvsync::identity
