#include "azure/reply.h"
#include "base/causes.h"
#include "base/encoding.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

Result<azure::Token> ReadMetadataToken(const api::Identity& identity, const Result<http::Response>& response,
                                       UnixSeconds now) {
  if (!response) return Fail<causes::kMetadataUnreachable>(identity.description, response.error().message());
  const Value body = azure::BodyOf(*response);
  const int status = response->status;
  if (status == 200) {
    // expires_in counts from when the service first got the token, which it caches.
    const auto expires_on = body["expires_on"].AsInt();
    if (auto token = azure::TokenOf(body["access_token"], azure::SecondsUntil(expires_on, now)))
      return *token;
  }
  if (status == 400 && body["error_description"].text().find("Identity not found") != std::string::npos) {
    return Fail<causes::kIdentityNotOnNode>(identity.description);
  }
  const std::string answer = azure::DescribeStatus(status, {body["error"].text()});
  if (status / 100 == 4 && status != 404 && status != 410 && status != 429) {
    return Fail(Reason::kCredentialRejected, Next::kWait,
                "the instance metadata service refused {} ({}). If the node has several identities, set "
                "auth.managedIdentity.clientId",
                identity.description, answer);
  }
  return Failure(Error{
      Reason::kIdentityNotReady, Next::kRetry,
      fmt::format("the instance metadata service has no token for {} yet ({})", identity.description, answer),
      response->RetryAfter()});
}

// An identity of the node, from the instance metadata service.
class ManagedIdentityCredential final : public Credential {
 public:
  std::string_view name() const override { return "managedIdentity"; }

  Result<api::Auth> Decode(const api::Field& fields) const override {
    return api::Auth{.client_id = fields["clientId"].text()};
  }

  Result<> Admit(const api::Auth& auth, const std::string& ns, const plan::Policy& policy) const override {
    return AdmitNodeIdentity(auth, ns, policy, "system");
  }

  std::string Describe(const api::Auth& auth, const api::Identity&) const override {
    return auth.client_id.empty() ? "the system-assigned managed identity"
                                  : "managed identity " + auth.client_id;
  }

  // All who are admitted are the same node.
  SecretBytes Proof(const api::Identity&) const override { return {}; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    http::Request request{
        .url = fmt::format("{}/metadata/identity/oauth2/token?api-version=2018-02-01&resource={}",
                           context.environment.metadata_host, PercentEncode(resource)),
        .headers = {{"Metadata", "true"}},
        .timeout = context.request_timeout,
        .bypass_proxy = true};
    if (!identity.client_id.empty()) request.url += "&client_id=" + PercentEncode(identity.client_id);
    return context.transport.Send(std::move(request),
                                  [&context, &identity, done](const Result<http::Response>& response) {
                                    done(ReadMetadataToken(identity, response, context.loop.WallNow()));
                                  });
  }

  // The service takes five requests at a time.
  size_t max_sign_ins() const override { return 4; }
};

}  // namespace

const Credential& ManagedIdentity() {
  static const ManagedIdentityCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
