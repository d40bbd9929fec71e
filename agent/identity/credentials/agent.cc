#include "azure/entra.h"
#include "azure/reply.h"
#include "base/file.h"
#include "base/json.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "identity/credentials.h"

namespace kvsync::identity {
namespace {

Result<azure::Token> ReadCliToken(const Result<SecretBytes>& output, UnixSeconds now) {
  // Before version 2.54 the CLI gives only a local time; its tokens last five minutes at least.
  constexpr int64_t kAssumedSeconds = 300;
  if (output) {
    const Value body = ParseJson(output->Reveal()).value_or(Value());
    const auto seconds = azure::SecondsUntil(body["expires_on"].AsInt(), now);
    if (auto token = azure::TokenOf(body["accessToken"], seconds.value_or(kAssumedSeconds))) return *token;
  }
  return Fail(Reason::kCredentialNotFound, Next::kWait,
              "the agent has no identity of its own. Set AZURE_CLIENT_ID, AZURE_TENANT_ID and one of "
              "AZURE_FEDERATED_TOKEN_FILE, AZURE_CLIENT_SECRET and AZURE_CLIENT_CERTIFICATE_PATH, or run "
              "`az login` ({})",
              output ? "az printed no token" : output.error().message());
}

Handle AskAzureCli(Loop& loop, const std::string& tenant_id, const std::string& resource,
                   Callback<azure::Token> done) {
  Command command{{"az", "account", "get-access-token", "--output", "json", "--resource", resource}};
  if (!tenant_id.empty()) command.arguments.insert(command.arguments.end(), {"--tenant", tenant_id});
  return loop.Compute([command] { return RunCommand(command); },
                      [&loop, done = std::move(done)](const Result<SecretBytes>& output) {
                        done(ReadCliToken(output, loop.WallNow()));
                      });
}

Result<> CheckVariables(const azure::Environment& env, const api::Identity& own) {
  if (own.client_id.empty() || own.tenant_id.empty()) {
    return Fail(Reason::kCredentialNotFound, Next::kWait, "the agent has a credential but no {}; set it",
                own.client_id.empty() ? "AZURE_CLIENT_ID" : "AZURE_TENANT_ID");
  }
  // A vault URL must not be able to send the agent's credential to another cloud.
  if (env.authority_host.empty() || Lower(env.authority_host) == Lower(own.cloud->authority)) return {};
  return Fail(Reason::kNotAllowed, Next::kWait,
              "the agent's identity belongs to {} (AZURE_AUTHORITY_HOST), but this vault is in {}; give the "
              "vault a credential of its own",
              env.authority_host, own.cloud->name);
}

// The file rotates, so it is read for each exchange.
Result<SecretBytes> ReadAssertion(const azure::Environment& env, api::Identity own, UnixSeconds now) {
  const bool certificate = !env.client_certificate_path.empty();
  const Result<SecretBytes> content =
      ReadFile(certificate ? env.client_certificate_path : env.federated_token_file);
  if (!content)
    return Fail(Reason::kCredentialNotFound, Next::kWait, "{}; check the agent's AZURE_* variables",
                content.error().message());
  if (!certificate) return SecretBytes(AsTyped(*content));
  own.secret = *content;
  own.password = AsPassword(env.client_certificate_password);
  return azure::SignAssertion(own, "AZURE_CLIENT_CERTIFICATE_PASSWORD", now);
}

// The process's own identity: the AZURE_* variables or, without them, the Azure CLI.
class AgentCredential final : public Credential {
 public:
  std::string_view name() const override { return "agent"; }

  Result<api::Auth> Decode(const api::Field& fields) const override {
    return api::Auth{.tenant_id = fields["tenantId"].text()};
  }

  Result<> Admit(const api::Auth& auth, const std::string& ns, const plan::Policy& policy) const override {
    return AdmitNodeIdentity(auth, ns, policy, "agent", policy.agent_client_id);
  }

  std::string Describe(const api::Auth&, const api::Identity&) const override {
    return "the agent's own identity";
  }

  // All who are admitted are the same process.
  SecretBytes Proof(const api::Identity&) const override { return {}; }

  Handle GetToken(const azure::Context& context, const api::Identity& identity, const std::string& resource,
                  Callback<azure::Token> done) const override {
    const azure::Environment& env = context.environment;
    api::Identity own = identity;
    own.client_id = env.client_id;
    own.secret = env.client_secret;
    if (own.tenant_id.empty()) own.tenant_id = env.tenant_id;
    if (env.federated_token_file.empty() && env.client_secret.empty() && env.client_certificate_path.empty())
      return AskAzureCli(context.loop, own.tenant_id, resource, std::move(done));
    if (const Result<> usable = CheckVariables(env, own); !usable)
      return context.loop.Finish(std::move(done), Failure(usable.error()));
    if (!env.client_secret.empty())
      return azure::RequestTokenWithSecret(context, own, resource, std::move(done));
    const auto from_file = [&](Callback<SecretBytes> assertion) {
      return context.loop.Compute(
          [env, own, now = context.loop.WallNow()] { return ReadAssertion(env, own, now); },
          std::move(assertion));
    };
    const bool bound = env.client_certificate_path.empty() && !env.token_proxy.url.empty();
    return azure::RequestTokenWithAssertion(
        context, own, resource, from_file, std::move(done),
        bound ? azure::Endpoint::kTokenProxy : azure::Endpoint::kAuthority);
  }

  // A sign-in may need one of the two workers.
  size_t max_sign_ins() const override { return 1; }
};

}  // namespace

const Credential& Agent() {
  static const AgentCredential kInstance;
  return kInstance;
}

}  // namespace kvsync::identity
