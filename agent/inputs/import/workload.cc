#include "base/text.h"
#include "inputs/import/formats.h"
#include "inputs/provider_class/ignored_fields.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs::importing {
namespace {

// The spec of a Pod, of any workload with a pod template, or of a CronJob.
Node PodSpec(Document& document) {
  const Value& spec = document.manifest()["spec"];
  const Node root = document.root();
  if (spec["jobTemplate"]["spec"]["template"]["spec"].IsObject()) {
    return root["spec"]["jobTemplate"]["spec"]["template"]["spec"];
  }
  return spec["template"]["spec"].IsObject() ? root["spec"]["template"]["spec"] : root["spec"];
}

void ReplaceFlexVolume(Document& document, const Node& volume, Context& context) {
  const Node flex = volume["flexVolume"];
  const std::string name = ConvertFlexVolume(
      document, flex, fmt::format("{}-{}", document.name(), volume["name"].Text()), context);
  if (name.empty()) return;
  const std::string& secret = flex["secretRef"]["name"].Text();
  flex.Note(fmt::format(
      "replace this with csi: {{driver: {}, readOnly: true, volumeAttributes: {{keyVaultSecret: {}}}{}}}",
      kOwnDriver, name, secret.empty() ? "" : fmt::format(", nodePublishSecretRef: {{name: {}}}", secret)));
}

void RecordClassMount(const Document& document, const Node& pod, const Node& csi, Context& context) {
  const Node attributes = csi["volumeAttributes"];
  const Node name = attributes["secretProviderClass"];
  const Document* provider_class = context.Find("SecretProviderClass", document.ns(), name.Text());
  if (provider_class == nullptr) {
    return name.Note(fmt::format("SecretProviderClass/{} is not in the input; import the two together",
                                 Abbreviate(name.Text(), 253)));
  }
  for (const Node& attribute : attributes.Members()) {
    if (attribute.value().name() == "secretProviderClass") continue;
    if (!IsClassParameter(attribute.value().name())) {
      attribute.Unused(DescribeIgnored(""));
      continue;
    }
    attribute.Problem("a pod cannot override a KeyVaultSecret; move this into a class of its own");
  }
  const Node account = pod["serviceAccountName"] ? pod["serviceAccountName"] : pod["serviceAccount"];
  context.class_mounts[provider_class].insert(
      ClassMount{account ? account.Text() : "default", csi["nodePublishSecretRef"]["name"].Text()});
}

// Returns whether any variable asks for akv2k8s's injection.
bool ReportInjection(const Node& pod) {
  bool found = false;
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod.value()[list].IsArray()) continue;
    for (const Node& container : pod[list].Items()) {
      if (!container.value()["env"].IsArray()) continue;
      for (const Node& variable : container["env"].Items()) {
        if (variable.value()["value"].text().find("@azurekeyvault") == std::string::npos) continue;
        variable["value"].Problem(
            "kvsync injects no variables; take this one from a Secret, with secretKeyRef");
        found = true;
      }
    }
  }
  return found;
}

}  // namespace

bool ConvertWorkload(Document& document, Context& context) {
  const Node pod = PodSpec(document);
  bool relevant = ReportInjection(pod);
  std::vector<Node> volumes;
  if (pod.value()["volumes"].IsArray()) volumes = pod["volumes"].Items();
  for (const Node& volume : volumes) {
    if (volume.value()["flexVolume"]["driver"].text() == "azure/kv") {
      ReplaceFlexVolume(document, volume, context);
      relevant = true;
    } else if (volume.value()["csi"]["volumeAttributes"]["secretProviderClass"].IsString()) {
      RecordClassMount(document, pod, volume["csi"], context);
      relevant = true;
    } else if (volume.value()["csi"]["volumeAttributes"].Find("keyvaultName") != nullptr) {
      volume["csi"]["volumeAttributes"].Problem("names no class; move these into a SecretProviderClass");
      relevant = true;
    } else if (volume.value()["flexVolume"]["options"].Find("keyvaultname") != nullptr) {
      volume["flexVolume"]["driver"].Problem(
          "must be azure/kv; if this is a patch, import what kustomize builds");
      relevant = true;
    }
  }
  if (!relevant && document.kind() == "PersistentVolume" &&
      pod.value()["flexVolume"]["driver"].text() == "azure/kv") {
    pod["flexVolume"].Problem("kvsync's volumes are inline; move this into the pods that claim it");
    return true;
  }
  return relevant;
}

}  // namespace kvsync::inputs::importing
