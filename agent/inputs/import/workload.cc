#include "base/text.h"
#include "inputs/akv2k8s/import.h"
#include "inputs/flex_volume/flex_volume.h"
#include "inputs/provider_class/ignored_fields.h"

namespace kvsync::inputs::importer {
namespace {

// The spec of a Pod, of any workload with a pod template, or of a CronJob.
Field PodSpec(Document& document) {
  const Value& spec = document.manifest()["spec"];
  const Field root = document.root();
  if (spec["jobTemplate"]["spec"]["template"]["spec"].IsObject()) {
    return root["spec"]["jobTemplate"]["spec"]["template"]["spec"];
  }
  return spec["template"]["spec"].IsObject() ? root["spec"]["template"]["spec"] : root["spec"];
}

void RecordClassMount(const Document& document, const Field& pod, const Field& csi, Context& context) {
  const Field attributes = csi["volumeAttributes"];
  const Field name = attributes["secretProviderClass"];
  const Document* provider_class = context.Find("SecretProviderClass", document.ns(), name.Text());
  if (provider_class == nullptr) {
    return name.Note(fmt::format("SecretProviderClass/{} is not in the input; import the two together",
                                 Abbreviate(name.Text(), 253)));
  }
  for (const Field& attribute : attributes.Members()) {
    if (attribute.value().name() == "secretProviderClass") continue;
    if (!IsClassParameter(attribute.value().name())) {
      attribute.Unused(DescribeIgnored("", {}));
      continue;
    }
    attribute.Problem("a pod cannot override a KeyVaultSecret; move this into a class of its own");
  }
  const Field account = pod["serviceAccountName"] ? pod["serviceAccountName"] : pod["serviceAccount"];
  context.class_credentials[provider_class].insert(
      PodCredential{account ? account.Text() : "default", csi["nodePublishSecretRef"]["name"].Text()});
}

}  // namespace

bool ConvertWorkload(Document& document, Context& context) {
  const Field pod = PodSpec(document);
  bool relevant = ConvertInjections(document, pod, context);
  std::vector<Field> volumes;
  if (pod.value()["volumes"].IsArray()) volumes = pod["volumes"].Items();
  for (const Field& volume : volumes) {
    const Value& flex = volume.value()["flexVolume"];
    const Value& attributes = volume.value()["csi"]["volumeAttributes"];
    if (flex["driver"].text() == "azure/kv") {
      ConvertFlexVolume(document, volume, context);
    } else if (attributes["secretProviderClass"].IsString()) {
      RecordClassMount(document, pod, volume["csi"], context);
    } else if (attributes.Find("keyvaultName") != nullptr) {
      volume["csi"]["volumeAttributes"].Problem("names no class; move these into a SecretProviderClass");
    } else if (flex["options"].Find("keyvaultname") != nullptr) {
      volume["flexVolume"]["driver"].Problem(
          "must be azure/kv; if this is a patch, import what kustomize builds");
    } else {
      continue;
    }
    relevant = true;
  }
  if (!relevant && document.kind() == "PersistentVolume" &&
      pod.value()["flexVolume"]["driver"].text() == "azure/kv") {
    pod["flexVolume"].Problem("kvsync's volumes are inline; move this into the pods that claim it");
    return true;
  }
  return relevant;
}

}  // namespace kvsync::inputs::importer
