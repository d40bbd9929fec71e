#include "azure/entra.h"
#include "base/causes.h"
#include "base/text.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

std::string SecretName(const api::Reference& ref) {
  return ref.name.empty() ? "the volume's Secret" : fmt::format("Secret {}/{}", ref.ns, ref.name);
}

// The keys may be in any case.
Result<std::string> ReadPrincipalKey(const api::NamedBytes& secret, std::string_view name) {
  for (const auto& [key, value] : secret) {
    if (Lower(key) != name) continue;
    if (std::string text = AsTyped(value); !text.empty()) return text;
  }
  return Fail<causes::kVolumeCredentialMissing>(
      fmt::format("the volume's Secret has nothing under the key {}; add it", name));
}

Result<> ReadPrincipal(const api::NamedBytes& secret, api::Identity& identity) {
  if (secret.empty()) {
    return Fail<causes::kVolumeCredentialMissing>(
        "the volume has no credential. Name a Secret with the keys clientid and clientsecret in its "
        "nodePublishSecretRef (secretRef for a FlexVolume), or choose an identity, as with a class's "
        "parameter clientID");
  }
  identity.client_id = KVSYNC_UNWRAP(ReadPrincipalKey(secret, "clientid"));
  identity.secret = SecretBytes(KVSYNC_UNWRAP(ReadPrincipalKey(secret, "clientsecret")));
  if (IsId(identity.client_id)) return {};
  return Fail<causes::kVolumeCredentialMissing>(
      "the key clientid of the volume's Secret does not hold an id; correct it");
}

// An application's id and password, under the keys clientid and clientsecret of the Secret that a volume
// brings.
class VolumeSecretCredential final : public Credential {
 public:
  std::string_view name() const override { return "clientSecret"; }

  Result<> Admit(const api::Auth&, const std::string&, const plan::Policy&) const override { return {}; }

  Result<> Load(const api::Auth& auth, const Referents& referents, const plan::Policy& policy,
                api::Identity& identity) const override {
    const api::Reference& ref = *auth.secret_ref;
    const auto secret = referents.secrets.find({ref.ns, ref.name});
    if (secret == referents.secrets.end()) return Credential::Load(auth, referents, policy, identity);
    const Result<> read = ReadPrincipal(secret->second, identity);
    return read || ref.name.empty() ? read : Failure(read.error().Within(SecretName(ref)));
  }

  std::string Describe(const api::Auth& auth, const api::Identity&) const override {
    return "the client in " + SecretName(*auth.secret_ref);
  }

  SecretBytes Proof(const api::Identity& identity) const override { return identity.secret; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    return azure::RequestTokenWithSecret(context, identity, resource, std::move(done));
  }
};

}  // namespace

api::Auth VolumeSecretAuth() {
  static const VolumeSecretCredential kInstance;
  return {.credential = &kInstance, .secret_ref = api::Reference{.key = "clientsecret"}};
}

}  // namespace kvsync::identity
