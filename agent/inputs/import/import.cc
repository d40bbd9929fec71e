#include "inputs/import/import.h"

#include <algorithm>
#include <array>
#include <deque>

#include "api/schema.h"
#include "inputs/import/formats.h"

namespace kvsync::inputs {
namespace {

using importing::Context;
using importing::Document;
using importing::Node;

struct Importer {
  std::string_view kind;
  std::string_view group;
  std::string_view versions;  // a pattern
  void (*convert)(Document&, Context&);
};

constexpr std::string_view kExternalSecrets = "external-secrets.io";

// Those that keep their names come first, so that the names that we choose give way.
constexpr auto kFormats = std::to_array<Importer>({
    {"SecretStore", kExternalSecrets, "v1|v1beta1", importing::ConvertStore},
    {"ClusterSecretStore", kExternalSecrets, "v1|v1beta1", importing::ConvertStore},
    {"ExternalSecret", kExternalSecrets, "v1|v1beta1", importing::ConvertExternalSecret},
    {"ClusterExternalSecret", kExternalSecrets, "v1|v1beta1", importing::ConvertClusterExternalSecret},
    {"AzureKeyVaultSecret", "spv.no", "v1|v1alpha1|v2alpha1|v2beta1", importing::ConvertAzureKeyVaultSecret},
    {"SecretProviderClass", "secrets-store.csi.x-k8s.io", "v1|v1alpha1", importing::ConvertProviderClass},
});

bool HasFormat(const Document& document) {
  return std::any_of(kFormats.begin(), kFormats.end(),
                     [&](const Importer& format) { return format.kind == document.kind(); });
}

// Such as a PushSecret or a generator.
bool IsOtherKindOfPeer(const Document& document) {
  return api::MatchesPattern(document.manifest()["apiVersion"].text(),
                             R"(^(([a-z]+\.)?external-secrets\.io|spv\.no|secret-sync\.x-k8s\.io)/.*$)");
}

void Convert(const Importer& format, Document& document, Context& context) {
  const Node root = document.root();
  const Node version = root["apiVersion"];
  if (!version.Text().starts_with(fmt::format("{}/", format.group)) ||
      !api::MatchesPattern(version.Text().substr(format.group.size()),
                           fmt::format("^/({})$", format.versions))) {
    return version.Problem(fmt::format("must be {}/ with one of {}", format.group, format.versions));
  }
  for (const char* name : {"kind", "metadata", "status"}) root[name].Skip();
  format.convert(document, context);
  root.ReportUnread();
}

bool IsOwned(const Document& document) {
  return !document.manifest()["metadata"]["ownerReferences"].IsNull();
}

// These formats make other bytes for some types of Secret, and a stand-in would pass for none of those.
void RefuseVariableTypes(Document& document, const api::Variables& variables) {
  const auto check = [&](const Node& type) {
    if (variables.RestoreText(type.Text()) != type.Text())
      type.Problem("decides what the Secret's keys hold");
  };
  if (document.kind() == "AzureKeyVaultSecret") check(document.root()["spec"]["output"]["secret"]["type"]);
  if (document.kind() != "SecretProviderClass") return;
  for (const Node& secret : document.root()["spec"]["secretObjects"].Items()) check(secret["type"]);
}

Finding Restored(Finding finding, const api::Variables& variables,
                 const std::vector<api::Variables::Use>& uses) {
  for (std::string* text : {&finding.resource, &finding.field, &finding.message})
    *text = variables.RestoreText(*text);
  if (finding.problem && std::ranges::count(uses, finding.field, &api::Variables::Use::path) > 0)
    finding.message += ". It holds a variable; if its value decides the conversion, fill it in first";
  return finding;
}

}  // namespace

const Document* importing::Context::Find(std::string_view kind, const std::string& ns,
                                         std::string_view name) const {
  const auto named = documents.find(fmt::format("{}/{}", kind, name));
  if (named == documents.end()) return nullptr;
  if (const auto exact = named->second.find(ns); exact != named->second.end()) return exact->second;
  const auto& [first_ns, first] = *named->second.begin();
  return ns.empty() || first_ns.empty() ? first : nullptr;
}

Imported Import(const std::vector<ImportFile>& files, const ImportOptions& options) {
  api::Variables variables;
  std::map<const Document*, std::vector<api::Variables::Use>> uses;
  std::deque<Value> filled_manifests;
  std::deque<Document> documents;
  Context context{options};
  for (const ImportFile& file : files) {
    for (const Value& manifest : file.manifests) {
      api::Variables::Filled filled;
      if (api::Variables::MayBeIn(manifest))
        filled = variables.Fill(manifest, api::Variables::Choices::kKept);
      if (!filled.uses.empty()) filled_manifests.push_back(std::move(filled.manifest));
      const Document& document =
          documents.emplace_back(file.name, filled.uses.empty() ? manifest : filled_manifests.back());
      uses[&document] = std::move(filled.uses);
      context.documents[document.Title()].emplace(document.ns(), &document);
    }
  }

  Imported imported;
  const auto convert_all = [&](const Importer& format) {
    for (Document& document : documents) {
      if (document.kind() == format.kind) Convert(format, document, context);
    }
  };
  std::for_each(kFormats.begin(), kFormats.end() - 1, convert_all);
  // A Deployment goes before its ReplicaSets and pods, so that it names the volume that they all have.
  for (const bool owned : {false, true}) {
    for (Document& document : documents) {
      if (HasFormat(document) || IsOwned(document) != owned) continue;
      if (IsOtherKindOfPeer(document)) {
        document.root()["kind"].Problem("kvsync has nothing like this kind; keep its own controller for it");
      } else if (!importing::ConvertWorkload(document, context)) {
        imported.skipped.push_back(variables.RestoreText(document.Title()));
      }
    }
  }
  // Classes come last, as they sign in as the workloads that mount them.
  convert_all(kFormats.back());

  for (Document& document : documents) {
    if (!uses[&document].empty()) RefuseVariableTypes(document, variables);
  }
  imported.resources = context.output.Finish(variables);
  for (const Document& document : documents) {
    std::multimap<uint32_t, const Finding*> by_line;
    for (const Finding& finding : document.findings()) by_line.emplace(finding.line, &finding);
    for (const auto& [line, finding] : by_line)
      imported.findings.push_back(Restored(*finding, variables, uses[&document]));
  }
  return imported;
}

}  // namespace kvsync::inputs
