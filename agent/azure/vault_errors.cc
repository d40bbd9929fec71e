#include "azure/vault_errors.h"

#include "api/schema.h"
#include "azure/reply.h"
#include "base/causes.h"
#include "base/text.h"

namespace kvsync::azure {
namespace {

// The tenant that the challenge names, unless it is the identity's. It is only shown: nothing is ever sent
// where a challenge says.
std::string OtherTenant(const api::Source& source, const http::Response& response) {
  if (const auto challenge = response.headers.find("www-authenticate"); challenge != response.headers.end()) {
    for (std::string_view quoted : Split(challenge->second, '"')) {
      const std::string tenant = Lower(Split(quoted, '/').back());
      if (api::MatchesPattern(tenant, "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$") &&
          tenant != Lower(source.identity.tenant_id)) {
        return tenant;
      }
    }
  }
  return "";
}

std::string_view RoleFor(const std::optional<ObjectId>& id) {
  if (!id || id->type == api::ObjectType::kSecret) return "Key Vault Secrets User";
  return id->type == api::ObjectType::kKey ? "Key Vault Reader" : "Key Vault Certificate User";
}

std::string_view OfficerRole(api::ObjectType type) {
  if (type == api::ObjectType::kSecret) return "Key Vault Secrets Officer";
  return type == api::ObjectType::kKey ? "Key Vault Crypto Officer" : "Key Vault Certificates Officer";
}

std::string CodeOf(const Error& error) {
  const auto code = error.facts().find("code");
  return code == error.facts().end() ? "" : code->second;
}

std::string Describe(const ObjectId& id) {
  return fmt::format("{} {}{}{}", api::TypeName(id.type), id.name, id.version.empty() ? "" : " version ",
                     id.version);
}

Error About(const ObjectId& id, const Error& error) {
  return error.With("objectType", api::TypeName(id.type)).With("object", id.name).With("version", id.version);
}

// What a reply calls its error.
struct ReplyCodes {
  static ReplyCodes Of(const http::Response& response) {
    const Value error = BodyOf(response)["error"];
    return {error["code"].text(), error["innererror"]["code"].text()};
  }
  const std::string& finest() const { return inner.empty() ? outer : inner; }

  std::string outer;
  std::string inner;
};

// For the code of a 403. Null unless one of the vault's network rules has given it.
const Cause* NetworkCause(const std::string& finest) {
  if (finest == "ForbiddenByFirewall") return &causes::kAddressNotAllowed;
  if (finest == "ForbiddenByConnection") return &causes::kPublicAccessOff;
  return finest == "ForbiddenByNsp" ? &causes::kOutsidePerimeter : nullptr;
}

// A fixed version is not helped by a new one.
constexpr const char* kOtherVersion = "change objectVersion or, with refreshInterval 0s, force a refresh";

Error Classify(const api::Source& source, const std::optional<ObjectId>& id, const http::Response& response,
               const ReplyCodes& codes) {
  const auto& [code, inner] = codes;
  const std::string answer = DescribeStatus(response.status, {code, inner});
  const std::string& host = source.host;
  const std::string& who = source.identity.description;
  const std::string object = id ? Describe(*id) : "secrets";

  if (response.status == 429) {
    return {Reason::kThrottled, Next::kRetry,
            fmt::format("vault {} is throttling requests ({}); kvsync backs off. If this lasts, raise "
                        "refreshInterval or find the vault's other busy clients",
                        host, answer),
            response.RetryAfter()};
  }
  if (response.status == 401) {
    if (const std::string tenant = OtherTenant(source, response); !tenant.empty())
      return ErrorOf<causes::kOtherTenant>(host, who, answer, tenant);
    return {Reason::kCredentialRejected, Next::kWait,
            fmt::format("vault {} refused the token of {} ({}). Check that the identity is in the vault's "
                        "tenant and cloud",
                        host, who, answer)};
  }
  if (const Cause* cause = NetworkCause(codes.finest()); response.status == 403 && cause != nullptr)
    return {*cause, {host, answer}};
  if (response.status == 403 && id && inner.ends_with("Disabled")) return Disabled(source, *id, answer);
  if (response.status == 403 && !code.empty()) {
    const char* verb = !id ? "list" : id->all_versions ? "list the versions of" : "read";
    return ErrorOf<causes::kRoleMissing>(who, fmt::format("{} {}", verb, object), host, answer, RoleFor(id));
  }
  // Absence can remove a key, so only the vault's own word counts, not a gateway's 404.
  if (response.status == 404 && id && Lower(code) == fmt::format("{}notfound", api::TypeName(id->type))) {
    return About(*id,
                 {Reason::kObjectNotFound, Next::kWait,
                  fmt::format("{} does not exist in vault {} ({}); create or recover it, or {}", object, host,
                              answer, id->version.empty() ? "correct objectName" : kOtherVersion)});
  }
  return {Reason::kVaultUnreachable, Next::kRetry,
          fmt::format("vault {} answered {}; if this lasts, check the proxy and the vault's health", host,
                      answer),
          response.RetryAfter()};
}

}  // namespace

Error VaultError(const api::Source& source, const std::optional<ObjectId>& id,
                 const http::Response& response) {
  const ReplyCodes codes = ReplyCodes::Of(response);
  // A reply may hold anything, so only a single word is passed on.
  const std::string& finest = codes.finest();
  return Classify(source, id, response, codes)
      .With("vault", source.host)
      .With("code", api::MatchesPattern(finest, "^[A-Za-z_]{1,48}$") ? finest : "");
}

bool IsNetworkRefusal(const http::Response& response) {
  return response.status == 403 && NetworkCause(ReplyCodes::Of(response).finest()) != nullptr;
}

Error ForWriter(const api::Source& source, const ObjectId& id, const Error& error) {
  if (error.cause() != causes::kRoleMissing.id) return error;
  const std::string code = CodeOf(error);
  return About(id,
               ErrorOf<causes::kRoleMissing>(source.identity.description, "write " + Describe(id),
                                             source.host, DescribeStatus(403, {code}), OfficerRole(id.type)))
      .With("code", code);
}

Error WriteError(const api::Source& source, const ObjectId& id, const http::Response& response) {
  Error plain = VaultError(source, id, response);
  const std::string code = CodeOf(plain);
  const std::string answer = DescribeStatus(response.status, {code});
  const auto particular = [&](const Error& error) {
    return About(id, error).With("vault", source.host).With("code", code);
  };
  if (code == "ObjectIsDeletedButRecoverable" || code == "ObjectIsBeingDeleted") {
    return particular(ErrorOf<causes::kNameSoftDeleted>(api::TypeName(id.type), id.name, source.host,
                                                        api::TypeName(id.type), Split(source.host, '.')[0],
                                                        id.name));
  }
  if (code.ends_with("ManagedByKeyVault") || (response.status == 409 && code == "Conflict"))
    return particular(ErrorOf<causes::kNameTaken>(id.name, source.host));

  if (response.status == 409 && !code.empty()) {
    return particular({Reason::kTargetRejected, Next::kRetry,
                       fmt::format("vault {} is busy with {} ({})", source.host, Describe(id), answer)});
  }
  if (response.status != 400 || code.empty()) return plain;
  return particular(ErrorOf<causes::kValueUnfit>(
      fmt::format("vault {} refused {} ({}); check its size, its tags and the type of its key", source.host,
                  Describe(id), answer)));
}

Error Disabled(const api::Source& source, const ObjectId& id, std::string_view evidence) {
  return About(
      id, {Reason::kObjectDisabled, Next::kWait,
           fmt::format("{} is disabled in vault {} ({}); {}, or enable it if it is good", Describe(id),
                       source.host, evidence, id.version.empty() ? "add a new version" : kOtherVersion)});
}

Error NotIssuedYet(const api::Source& source, const ObjectId& id) {
  return About(id, ErrorOf<causes::kCertificatePending>(id.name, source.host));
}

Error EveryReadRefused(const api::Source& source) {
  return source.identity.Blame(ErrorOf<causes::kRoleMissing>(source.identity.description,
                                                             "read any of the objects that are asked for",
                                                             source.host, "HTTP 403", RoleFor(std::nullopt)));
}

Error Garbled(const api::Source& source) {
  return {
      Reason::kVaultUnreachable, Next::kRetry,
      fmt::format("{} answered with something other than a Key Vault reply; check the proxy, and what the "
                  "name resolves to",
                  source.host)};
}

}  // namespace kvsync::azure
