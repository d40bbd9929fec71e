#include "cli/local_input.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/manifest_files.h"
#include "identity/credentials.h"
#include "identity/resolve.h"
#include "inputs/kvsync/decode.h"
#include "kube/config_map.h"

namespace kvsync::cli {
namespace {

Result<SecretBytes> ReadAccountToken(const std::string& path) {
  if (path.empty()) {
    return Fail(Reason::kCredentialNotFound, Next::kWait,
                "workload identity needs AZURE_FEDERATED_TOKEN_FILE; label the pod "
                "azure.workload.identity/use: \"true\", or point it at a projected token");
  }
  const Result<SecretBytes> content = ReadFile(path);
  if (content) return SecretBytes(std::string(Trim(content->Reveal())));
  return Fail(Reason::kCredentialNotFound, Next::kWait, "{}; check AZURE_FEDERATED_TOKEN_FILE",
              content.error().message());
}

Result<api::NamedBytes> DataOfSecret(const Value& secret) {
  api::NamedBytes data;
  for (const Value& member : secret["data"].children()) {
    std::optional<std::string> bytes = Base64Decode(member.text());
    if (!bytes) {
      return InvalidSpec("Secret {}: data.{} is not base64; encode it, or move it to stringData",
                         secret["metadata"]["name"].text(), member.name());
    }
    data[member.name()] = SecretBytes(std::move(*bytes));
  }
  for (const Value& member : secret["stringData"].children())
    data[member.name()] = SecretBytes(member.text());
  return data;
}

}  // namespace

LocalInputs::LocalInputs(Runtime& runtime, const std::vector<Value>& manifests)
    : manifests_(manifests),
      policy_(runtime.PolicyIn("default")),
      vaults_(runtime, [&runtime](const api::Reference&, const std::string&, Callback<SecretBytes> done) {
        return runtime.engine->Compute(
            std::bind_front(ReadAccountToken, runtime.environment.federated_token_file), std::move(done));
      }) {
  policy_.node_identities = {{.namespaces = {"*"}}};
}

Result<pipeline::Input> LocalInputs::ForFiles(const Value& described, const std::string& shown_ns) const {
  const std::string& kind = described["kind"].text();
  const kube::Name name = kube::Name::Of(described);
  if (name.name.empty()) return InvalidSpec("the {} needs metadata.name", kind);
  pipeline::Input input{
      .title = kind + " " + kube::Name{name.ns.empty() ? shown_ns : name.ns, name.name}.ToString(),
      .ns = name.ns.empty() ? "default" : name.ns};
  const api::Recipe recipe =
      KVSYNC_UNWRAP(Within(input.title, inputs::FormatOf(kind)->files(api::Field(described), {}, policy_)));
  input.recipe = recipe;
  if (recipe.spec->target.templated)
    input.recipe.templates =
        KVSYNC_UNWRAP(Within(input.title, FindTemplates(*recipe.spec->target.templated, input.ns)));
  // A class does not name its credential, so that is the only Secret.
  if (const size_t secrets = OfKinds(manifests_, {kube::kSecret.kind}).size(); recipe.vault && secrets > 1)
    return InvalidSpec("give a {} one Secret, not {}", kind, secrets);
  for (const api::VaultRef& ref : recipe.spec->VaultRefs()) {
    plan::Vault vault = KVSYNC_UNWRAP(
        Within(input.title, recipe.vault ? plan::Vault{SourceFor(*recipe.vault, input.ns, false)}
                                         : FindVault(ref, input.ns)));
    input.vaults.emplace(ref, std::move(vault));
  }
  return input;
}

const Value* LocalInputs::Find(const kube::Type& type, const kube::Name& name) const {
  const Value* found = nullptr;
  for (const Value* manifest : OfKinds(manifests_, {type.kind})) {
    const kube::Name own = kube::Name::Of(*manifest);
    if (name.name.empty() ||
        (own.name == name.name && (own.ns.empty() || name.ns.empty() || own.ns == name.ns)))
      found = manifest;
  }
  return found;
}

Result<std::shared_ptr<const api::TemplateTexts>> LocalInputs::FindTemplates(const api::Template& templates,
                                                                             const std::string& ns) const {
  api::TemplateTexts texts;
  for (const api::Template::Part& part : templates.parts) {
    if (part.object.empty()) continue;
    const kube::DataObject object({ns, part.object});
    const Value* found = Find(object.type, object.name);
    if (found == nullptr)
      return InvalidSpec("{}: {} is not among the -f files; add it", part.path, object.Title());
    const api::NamedBytes data = KVSYNC_UNWRAP(DataOfSecret(kube::AsSecret(*found)));
    if (const auto text = data.find(part.key); text != data.end()) texts.emplace(part.Source(), text->second);
  }
  return std::make_shared<const api::TemplateTexts>(std::move(texts));
}

Result<plan::Vault> LocalInputs::FindVault(const api::VaultRef& ref, const std::string& ns) const {
  const Value* found = Find(kube::TypeOf(ref), {ref.cluster ? "" : ns, ref.name});
  if (found == nullptr) {
    return Fail(Reason::kVaultRefNotFound, Next::kStop,
                "{} {}{} is not among the -f files; add it, or correct {}", ref.kind(), ref.name,
                ref.cluster ? "" : " of namespace " + ns, ref.store ? "secretStoreRef" : "vaultRef");
  }
  Result<api::VaultSpec> spec = inputs::DecodeVault(api::Field(*found));
  if (!spec) return Failure(plan::InVault(ref, spec.error()));
  return plan::Vault{SourceFor(std::move(*spec), ns, ref.cluster), {{.namespaces = {ns}}}};
}

Result<api::SourcePtr> LocalInputs::SourceFor(api::VaultSpec vault, const std::string& ns,
                                              bool shared) const {
  // There is no pod. Inside one, NMI answers in place of the metadata service.
  api::Auth& stated = vault.auth;
  if (stated.needs_pod_token) stated = {&identity::ManagedIdentity(), stated.tenant_id};
  if (stated.secret_ref && stated.secret_ref->name.empty() && Find(kube::kSecret, {}) == nullptr)
    stated = {&identity::Agent(), stated.tenant_id};

  plan::Policy policy = policy_;
  policy.own_namespace = ns;
  api::VaultSpec admitted =
      KVSYNC_UNWRAP(identity::Admit(identity::ForNamespace(std::move(vault), ns), shared ? "" : ns, policy));
  api::Auth& auth = admitted.auth;
  identity::Referents referents;
  for (const api::Reference& ref : auth.secret_keys()) {
    const Value* secret = Find(kube::kSecret, {ref.ns, ref.name});
    if (secret == nullptr) {
      return Fail(Reason::kCredentialNotFound, Next::kWait,
                  "Secret {} of namespace {} is not among the manifests; add it, or use auth.agent with the "
                  "AZURE_* variables",
                  ref.name, ref.ns);
    }
    referents.secrets[{ref.ns, ref.name}] = KVSYNC_UNWRAP(DataOfSecret(*secret));
  }
  if (const auto& ref = auth.service_account) {
    const Value* account = ref->name.empty() ? nullptr : Find(kube::kServiceAccount, {ref->ns, ref->name});
    referents.service_account = account != nullptr ? *account : Value::Object();
    if (account == nullptr && auth.client_id.empty()) auth.client_id = policy.agent_client_id;
    if (account == nullptr &&
        (auth.client_id.empty() || (auth.tenant_id.empty() && policy.default_tenant_id.empty()))) {
      return Fail(Reason::kCredentialNotFound, Next::kWait,
                  "workload identity needs its ids; set AZURE_CLIENT_ID and AZURE_TENANT_ID, or clientId and "
                  "tenantId in auth.{}",
                  auth.credential->name());
    }
  }
  return identity::ResolveSource(admitted, referents, policy);
}

}  // namespace kvsync::cli
