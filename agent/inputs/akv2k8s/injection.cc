#include <algorithm>

#include "base/text.h"
#include "inputs/akv2k8s/import.h"

// akv2k8s's env injection, whose variables are written NAME@azurekeyvault[?QUERY], becomes a volume with the
// launcher.
namespace kvsync::inputs::importer {
namespace {

constexpr std::string_view kInjectionMark = "@azurekeyvault";

std::string LauncherAdvice(const std::string& resource) {
  return fmt::format(
      "give the pod the volume {{name: secrets, csi: {{driver: csi.kvsync.io, readOnly: true, "
      "volumeAttributes: {{keyVaultSecret: {}, launcher: \"true\"}}}}}}, mount it at /secrets, put "
      "/secrets/.exec before the container's command, and remove its variables with {}. Volumes sign in on "
      "the node, so the node agent needs the identity too",
      resource, kInjectionMark);
}

ResourceDraft LauncherDraft(std::string name) {
  return {.kind = "KeyVaultSecret", .name = std::move(name), .target = Value::Object({{"policy", "None"}})};
}

// Adds the key for one variable. `spec` is the AzureKeyVaultSecret's.
void AddInjectedKey(const Field& origin, const std::string& key, const Field& spec, std::string_view query,
                    Value entry, ResourceDraft& draft) {
  const Field object = spec["vault"]["object"];
  entry.Add("objectName", origin.Traced(object["name"].Text()));
  if (object["version"]) entry.Add("objectVersion", origin.Traced(object["version"].Text()));
  const std::string& type = object["type"].Text();
  const std::string& content = object["contentType"].Text();
  std::string text;
  if (type == "secret" && query.empty()) {
    const std::optional<std::string> pipeline = TemplatePipeline(spec["output"]["transform"]);
    if (!pipeline) return;
    if (!pipeline->empty()) text = fmt::format("{{{{ $value{} }}}}", *pipeline);
  } else if (type == "multi-key-value-secret" && !query.empty() && content == "application/x-json") {
    entry.Add("property", origin.Traced(query));
  } else if (type == "certificate" && query == "tls.key") {
    entry.Add("part", "privateKey").Add("format", "compatible");
  } else if (type == "certificate" && (query.empty() || query == "tls.crt")) {
    entry.Add("objectType", "certificate");
  } else {
    return origin.Problem(
        "only a secret, one member of a JSON secret, and a certificate's tls.crt and tls.key can be "
        "injected; write this entry yourself, or import the pod too if it gives the query");
  }
  draft.AddKey(origin, key, entry, text);
}

void ConvertContainer(Document& document, const Field& container, const std::vector<Field>& variables,
                      Context& context) {
  ResourceDraft draft = LauncherDraft(fmt::format("{}-{}", document.name(), container["name"].Text()));
  draft.successor = false;
  for (const Field& variable : variables) {
    const Field value = variable["value"];
    const size_t mark = value.Text().find(kInjectionMark);
    const std::string name = value.Text().substr(0, mark);
    const Document* found = context.Find("AzureKeyVaultSecret", document.ns(), name);
    if (found == nullptr) {
      value.Problem(fmt::format("AzureKeyVaultSecret/{} is not in the input; import the two together",
                                Abbreviate(name, 253)));
      continue;
    }
    // What is found in this copy has been reported on the original.
    Document source(found->manifest());
    const Field spec = source.root()["spec"];
    const Value vault = AddAgentVault(spec["vault"], value, document, context);
    if (draft.spec.Find("vaultRef") == nullptr) draft.spec.Add("vaultRef", vault);
    const bool same_vault = draft.spec["vaultRef"]["name"].text() == vault["name"].text();
    std::string_view query = std::string_view(value.Text()).substr(mark + kInjectionMark.size());
    if (query.starts_with('?')) query.remove_prefix(1);
    AddInjectedKey(value, variable["name"].Text(), spec, query,
                   same_vault ? Value::Object() : Value::Object({{"vaultRef", vault}}), draft);
    if (source.faulty()) value.Problem(found->Title() + " is faulty");
  }
  if (!draft.data.empty())
    container.Note(LauncherAdvice(context.output.AddUnderFreeName(document, std::move(draft))));
}

}  // namespace

void NoteInjections(const Value& manifest, Context& context) {
  const size_t mark = manifest.name() == "value" ? manifest.text().find(kInjectionMark) : std::string::npos;
  if (mark != std::string::npos) context.injected.insert(manifest.text().substr(0, mark));
  for (const Value& child : manifest.children()) NoteInjections(child, context);
}

void ConvertInjectedSecret(Document& document, Context& context) {
  const Field spec = document.root()["spec"];
  if (context.injected.contains(document.name())) return spec.Skip();

  std::string key = Upper(document.name());
  std::ranges::replace_if(
      key, [](char c) { return c == '-' || c == '.'; }, '_');
  ResourceDraft draft = LauncherDraft(document.name());
  draft.spec.Add("vaultRef", AddAgentVault(spec["vault"], spec["vault"]["name"], document, context));
  AddInjectedKey(spec["vault"]["object"], key, spec, "", Value::Object(), draft);
  if (draft.data.empty()) return;
  spec.Note(fmt::format(
      "this serves env injection. Rename the key {} to the pod's variable, or import the pod too; then {}",
      key, LauncherAdvice(document.name())));
  context.output.Add(document, std::move(draft));
}

bool ConvertInjections(Document& document, const Field& pod, Context& context) {
  bool found = false;
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod.value()[list].IsArray()) continue;
    for (const Field& container : pod[list].Items()) {
      if (!container.value()["env"].IsArray()) continue;
      std::vector<Field> variables = container["env"].Items();
      std::erase_if(variables, [](const Field& each) {
        return each.value()["value"].text().find(kInjectionMark) == std::string::npos;
      });
      if (!variables.empty()) ConvertContainer(document, container, variables, context);
      found |= !variables.empty();
    }
  }
  return found;
}

}  // namespace kvsync::inputs::importer
