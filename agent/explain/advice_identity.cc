// The words for advice on federated credentials and identity bindings.

#include <re2/re2.h>

#include "base/digest.h"
#include "base/json.h"
#include "explain/advice.h"

namespace kvsync::explain {
namespace {

// The ClusterRole and its binding that let one service account use one identity.
Value BindingRoles(const std::string& client, const std::string& ns, const std::string& account) {
  constexpr std::string_view kGroup = "rbac.authorization.k8s.io";
  const std::string name = fmt::format("use-identity:{}:{}:{}", client, ns, account);
  const auto object = [&](std::string_view kind) {
    return Value::Object({{"apiVersion", fmt::format("{}/v1", kGroup)},
                          {"kind", kind},
                          {"metadata", Value::Object({{"name", name}})}});
  };
  const Value rule = Value::Object({{"apiGroups", Value::Array({"cid.wi.aks.azure.com"})},
                                    {"resources", Value::Array({client})},
                                    {"verbs", Value::Array({"use-managed-identity"})}});
  const Value subject = Value::Object({{"kind", "ServiceAccount"}, {"namespace", ns}, {"name", account}});
  Value role = object("ClusterRole");
  role.Add("rules", Value::Array({rule}));
  Value binding = object("ClusterRoleBinding");
  binding.Add("roleRef", Value::Object({{"apiGroup", kGroup}, {"kind", "ClusterRole"}, {"name", name}}));
  binding.Add("subjects", Value::Array({subject}));
  return Value::Object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", Value::Array({role, binding})}});
}

}  // namespace

void AddIdentityValues(const Report& report, AdviceValues& values) {
  auto& words = values.words;
  const std::string client = words["client"];
  words["clientQuery"] = fmt::format("[?clientId=='{}'].[name,resourceGroup]", client);
  words["clientIdQuery"] = fmt::format("[?clientId=='{}'].id", client);
  words["bindingName"] = "id-" + client;

  const std::string issuer = report.Fact("issuer");
  const std::string subject = report.Fact("subject");
  const std::string audience = report.Fact("audience");
  words["discoveryUrl"] =
      (issuer.starts_with("https://") ? issuer.substr(0, issuer.find_last_not_of('/') + 1) : "ISSUER") +
      "/.well-known/openid-configuration";
  if (subject.empty()) return;
  std::string ns;
  std::string account;
  if (RE2::FullMatch(subject, "system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)", &ns, &account))
    words["bindingRoles"] = ToJson(BindingRoles(client, ns, account));

  // Azure takes 3 to 120 letters, digits, "-" and "_". It replaces a credential of the same name, so the name
  // must differ from that for the same account in another cluster.
  const std::string readable =
      ns.empty() ? "" : fmt::format("-{}-{}", ns, account.substr(0, account.find('.')));
  words["federationName"] =
      fmt::format("kvsync{:.105}-{:.8}", readable, Digest().Add(issuer).Add(subject).Add(audience).Sha256());
  words["federationJson"] = ToJson(Value::Object({{"name", words["federationName"]},
                                                  {"issuer", issuer},
                                                  {"subject", subject},
                                                  {"audiences", Value::Array({audience})}}));
}

}  // namespace kvsync::explain
