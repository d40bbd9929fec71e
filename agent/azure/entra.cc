#include "azure/entra.h"

#include <algorithm>
#include <array>

#include "azure/reply.h"
#include "base/causes.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace kvsync::azure {
namespace {

struct EntraCode {
  int64_t code;
  const Cause& cause;
  std::string_view advice;
};

// A federated credential takes minutes to spread, and fails meanwhile as if it did not exist.
constexpr auto kEntraCodes = std::to_array<EntraCode>({
    {7000215, causes::kClientSecretRejected,
     "the client secret is wrong. Store the secret's value, not its id, under secretRef"},
    {7000222, causes::kClientSecretRejected,
     "the client secret has expired. Make a new one with `az ad app credential reset`, and store it"},
    {7000112, causes::kApplicationDisabled, "the application is disabled. Enable it in Entra ID"},
    {7000229, causes::kServicePrincipalMissing,
     "the application has no service principal in this tenant. Create one with `az ad sp create`"},
    {700016, causes::kSignInRefused,
     "the application was not found in this tenant. Check clientId and tenantId"},
    {90002, causes::kSignInRefused, "the tenant was not found. Check tenantId, and the vault's cloud"},
    {900023, causes::kSignInRefused, "the tenant is neither an id nor a domain name. Check tenantId"},
    {500011, causes::kSignInRefused,
     "the vault resource was not found in this tenant. Check that the tenant is in the vault's cloud"},
    {53003, causes::kSignInRefused,
     "a Conditional Access policy blocks this sign-in. Ask the tenant's administrator to exempt the "
     "cluster"},
    {700027, causes::kCertificateRejected,
     "the assertion's signature is not valid. Check that the certificate is registered on the application "
     "and has not expired"},
    {700024, causes::kSignInRefused,
     "the assertion is outside its valid time. Check the node's clock, and that the token file is "
     "renewed"},
    {70021, causes::kFederatedCredentialMissing,
     "no federated credential matches. A new one takes a few minutes; otherwise create one"},
    {70025, causes::kFederatedCredentialMissing,
     "the identity has no federated credential. A new one takes a few minutes; otherwise create one"},
    {700211, causes::kFederatedCredentialMissing,
     "no federated credential has this cluster's issuer. A new one takes a few minutes; otherwise "
     "create one"},
    {700212, causes::kFederatedCredentialMissing,
     "no federated credential has this audience. A new one takes a few minutes; otherwise create one"},
    {700213, causes::kFederatedCredentialMissing,
     "no federated credential has this subject. A new one takes a few minutes; otherwise create one"},
    {90061, causes::kIssuerUnreachable,
     "it cannot reach the cluster's OIDC issuer. Make the issuer's discovery document and keys public"},
});

// Adds what the assertion claims. Its signature, which is what makes it a credential, is not shown.
Error WithClaims(const Error& error, const SecretBytes& assertion) {
  const Value claims = ClaimsOf(assertion);
  if (claims.IsNull()) return error;
  const auto claim = [&claims](std::string_view name) {
    return Abbreviate(claims[name].IsArray() ? Join(claims[name].AsList(), ",") : claims[name].text(), 400);
  };
  return error
      .Adding(fmt::format(" with issuer {}, subject {} and audience {}", claim("iss"), claim("sub"),
                          claim("aud")))
      .With("issuer", claim("iss"))
      .With("subject", claim("sub"))
      .With("audience", claim("aud"));
}

Error Refusal(const api::Identity& identity, const SecretBytes& proof, int status, const Value& body) {
  const auto& codes = body["error_codes"].children();
  const int64_t code = codes.empty() ? 0 : codes[0].AsInt().value_or(0);
  const std::string answer =
      code == 0 ? DescribeStatus(status, {body["error"].text()}) : fmt::format("AADSTS{}", code);
  const auto* known = std::ranges::find(kEntraCodes, code, &EntraCode::code);
  if (known == kEntraCodes.end())
    return ErrorOf<causes::kSignInRefused>(identity.description, answer,
                                           "; the tenant's sign-in log has the details");
  const Error error(known->cause, {identity.description, answer, fmt::format(": {}", known->advice)});
  return &known->cause == &causes::kFederatedCredentialMissing ? WithClaims(error, proof) : error;
}

Result<Token> ReadToken(const api::Identity& identity, const SecretBytes& proof,
                        const Result<http::Response>& response) {
  if (!response) return Failure(response.error().Within("cannot sign in as " + identity.description));
  const Value body = BodyOf(*response);
  const int status = response->status;
  if (status == 200) {
    if (auto token = TokenOf(body["access_token"], body["expires_in"].AsInt())) return *token;
  }
  if (status / 100 == 4 && status != 429 && body["error"].IsString())
    return Failure(Refusal(identity, proof, status, body));
  return Failure(
      Error{status == 429 ? Reason::kThrottled : Reason::kVaultUnreachable, Next::kRetry,
            fmt::format("cannot sign in as {}: {} answered {} with no token; if this lasts, check the "
                        "proxy and the service's health",
                        identity.description, identity.cloud->authority, DescribeStatus(status)),
            response->RetryAfter()});
}

Handle RequestToken(const Context& context, const api::Identity& identity, const std::string& resource,
                    std::string_view field, const SecretBytes& proof, Callback<Token> done) {
  const SecretBytes encoded(PercentEncode(proof.Reveal()));
  http::Request request{
      .method = "POST",
      .url = TokenUrl(identity),
      .content_type = "application/x-www-form-urlencoded",
      .body = SecretBytes(fmt::format("grant_type=client_credentials&client_id={}&scope={}&{}={}",
                                      PercentEncode(identity.client_id),
                                      PercentEncode(resource + "/.default"), field, encoded.Reveal())),
      .timeout = context.request_timeout};
  return context.transport.Send(std::move(request),
                                [identity, proof, done = std::move(done)](const auto& response) {
                                  done(ReadToken(identity, proof, response));
                                });
}

}  // namespace

Value ClaimsOf(const SecretBytes& jwt) {
  const std::vector<std::string_view> parts = Split(jwt.Reveal(), '.');
  return ParseJson(parts.size() == 3 ? Base64Decode(parts[1]).value_or("") : "").value_or(Value());
}

std::string TokenUrl(const api::Identity& identity) {
  return fmt::format("{}/{}/oauth2/v2.0/token", identity.cloud->authority, PercentEncode(identity.tenant_id));
}

Handle RequestTokenWithSecret(const Context& context, const api::Identity& identity,
                              const std::string& resource, Callback<Token> done) {
  return RequestToken(context, identity, resource, "client_secret", identity.secret, std::move(done));
}

Handle RequestTokenWithAssertion(const Context& context, const api::Identity& identity,
                                 const std::string& resource,
                                 const std::function<Handle(Callback<SecretBytes>)>& make_assertion,
                                 Callback<Token> done) {
  static constexpr std::string_view kField =
      "client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer&client_"
      "assertion";
  return InSteps([&](Handle& step) {
    step = make_assertion(
        [&context, &step, identity, resource, done = std::move(done)](const Result<SecretBytes>& jwt) {
          if (!jwt) return done(Failure(jwt.error()));
          step = RequestToken(context, identity, resource, kField, *jwt, done);
        });
  });
}

}  // namespace kvsync::azure
