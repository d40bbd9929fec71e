#include "azure/entra.h"

#include <algorithm>
#include <array>

#include "azure/reply.h"
#include "azure/token_proxy.h"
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

constexpr std::string_view kPublishIssuer =
    "it cannot reach the cluster's OIDC issuer. Make the issuer's discovery document and keys public";

// A federated credential takes minutes to spread, and fails meanwhile as if it did not exist.
constexpr auto kEntraCodes = std::to_array<EntraCode>({
    {7000215, causes::kClientSecretRejected,
     "the client secret is wrong. Store the secret's value, not its id, under secretRef"},
    {7000222, causes::kClientSecretRejected,
     "the client secret has expired. Add a new one with `az ad app credential reset --append`, and store it"},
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
    {700030, causes::kCertificateRejected,
     "the certificate is not registered on the application, which does not trust its subject name and issuer "
     "either"},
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
    {7002138, causes::kSubjectCaseDiffers,
     "a federated credential has this subject in another letter case. Give it the exact one"},
    {90061, causes::kIssuerUnreachable, kPublishIssuer},
    {50166, causes::kIssuerUnreachable, kPublishIssuer},
    {501661, causes::kIssuerUnreachable, kPublishIssuer},
    {7000272, causes::kIssuerKeyUnknown,
     "the keys that the cluster's OIDC issuer publishes lack the one that signed the token. Publish the "
     "cluster's present keys; Entra ID takes some minutes to fetch them"},
});

// Adds what the assertion claims. Its signature, which is what makes it a credential, is not shown.
Error WithClaims(const Error& error, std::string_view lead, const SecretBytes& assertion) {
  const Value claims = ClaimsOf(assertion);
  if (claims.IsNull()) return error;
  const auto claim = [&claims](std::string_view name) {
    return Abbreviate(claims[name].IsArray() ? Join(claims[name].AsList(), ",") : claims[name].text(), 400);
  };
  return error
      .Adding(fmt::format("{} issuer {}, subject {} and audience {}", lead, claim("iss"), claim("sub"),
                          claim("aud")))
      .With("issuer", claim("iss"))
      .With("subject", claim("sub"))
      .With("audience", claim("aud"));
}

// One request for a token.
struct Grant {
  api::Identity identity;
  Endpoint endpoint;
  SecretBytes proof;
};

constexpr std::string_view kTokenHas = ". The token has";

Error Refusal(const Grant& grant, int status, const Value& body) {
  const std::string& who = grant.identity.description;
  const auto& codes = body["error_codes"].children();
  const int64_t code = codes.empty() ? 0 : codes[0].AsInt().value_or(0);
  const std::string answer =
      code == 0 ? DescribeStatus(status, {body["error"].text()}) : fmt::format("AADSTS{}", code);
  const auto* known = std::ranges::find(kEntraCodes, code, &EntraCode::code);
  const bool unmatched = known != kEntraCodes.end() && &known->cause == &causes::kFederatedCredentialMissing;
  // AKS makes the federated credential along with the binding.
  if (grant.endpoint == Endpoint::kTokenProxy && (code == 0 || unmatched))
    return WithClaims(ErrorOf<causes::kIdentityBindingRefused>(who, answer), kTokenHas, grant.proof);
  if (known == kEntraCodes.end())
    return ErrorOf<causes::kSignInRefused>(who, answer, "; the tenant's sign-in log has the details");
  Error error(known->cause, {who, answer, fmt::format(": {}", known->advice)});
  if (error.reason != Reason::kIdentityNotReady) return error;
  return WithClaims(error, unmatched ? " with" : kTokenHas, grant.proof);
}

Result<Token> ReadToken(const Grant& grant, const Result<http::Response>& response) {
  const std::string& who = grant.identity.description;
  const bool proxied = grant.endpoint == Endpoint::kTokenProxy;
  if (!response && proxied) return Fail<causes::kTokenProxyUnreachable>(who, response.error().message());
  if (!response) return Failure(response.error().Within("cannot sign in as " + who));
  const Value body = BodyOf(*response);
  const int status = response->status;
  if (status == 200) {
    if (auto token = TokenOf(body["access_token"], body["expires_in"].AsInt())) return *token;
  }
  if (status / 100 == 4 && status != 429 && (proxied || body["error"].IsString()))
    return Failure(Refusal(grant, status, body));
  return Failure(
      Error{status == 429 ? Reason::kThrottled : Reason::kVaultUnreachable, Next::kRetry,
            fmt::format("cannot sign in as {}: {} answered {} with no token; if this lasts, check the "
                        "proxy and the service's health",
                        who, proxied ? "the cluster's token proxy" : grant.identity.cloud->authority,
                        DescribeStatus(status)),
            response->RetryAfter()});
}

std::string TokenPath(const api::Identity& identity) {
  return fmt::format("/{}/oauth2/v2.0/token", PercentEncode(identity.tenant_id));
}

Handle RequestToken(const Context& context, const Grant& grant, const std::string& resource,
                    std::string_view field, Callback<Token> done) {
  const SecretBytes encoded(PercentEncode(grant.proof.Reveal()));
  http::Request request{
      .method = "POST",
      .url = TokenUrl(grant.identity),
      .content_type = "application/x-www-form-urlencoded",
      .body = SecretBytes(fmt::format("grant_type=client_credentials&client_id={}&scope={}&{}={}",
                                      PercentEncode(grant.identity.client_id),
                                      PercentEncode(resource + "/.default"), field, encoded.Reveal())),
      .timeout = context.request_timeout};
  const auto read = [grant, done = std::move(done)](const Result<http::Response>& response) {
    done(ReadToken(grant, response));
  };
  if (grant.endpoint == Endpoint::kTokenProxy)
    return context.token_proxy->Send(TokenPath(grant.identity), request, read);
  return context.transport.Send(std::move(request), read);
}

}  // namespace

Value ClaimsOf(const SecretBytes& jwt) {
  const std::vector<std::string_view> parts = Split(jwt.Reveal(), '.');
  return ParseJson(parts.size() == 3 ? Base64Decode(parts[1]).value_or("") : "").value_or(Value());
}

std::string TokenUrl(const api::Identity& identity) {
  return identity.cloud->authority + TokenPath(identity);
}

Handle RequestTokenWithSecret(const Context& context, const api::Identity& identity,
                              const std::string& resource, Callback<Token> done) {
  return RequestToken(context, {identity, Endpoint::kAuthority, identity.secret}, resource, "client_secret",
                      std::move(done));
}

Handle RequestTokenWithAssertion(const Context& context, const api::Identity& identity,
                                 const std::string& resource,
                                 const std::function<Handle(Callback<SecretBytes>)>& make_assertion,
                                 Callback<Token> done, Endpoint endpoint) {
  static constexpr std::string_view kField =
      "client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer&client_"
      "assertion";
  return InSteps([&](Handle& step) {
    step = make_assertion([&context, &step, identity, resource, endpoint,
                           done = std::move(done)](const Result<SecretBytes>& jwt) {
      if (!jwt) return done(Failure(jwt.error()));
      step = RequestToken(context, {identity, endpoint, *jwt}, resource, kField, done);
    });
  });
}

}  // namespace kvsync::azure
