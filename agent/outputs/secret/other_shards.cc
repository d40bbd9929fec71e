#include "outputs/secret/other_shards.h"

#include "inputs/kvsync/decode.h"

namespace kvsync::outputs {

OtherShards::OtherShards(const Services& services, Namespaces& namespaces, SecretWriter::Claims& claims,
                         const plan::Policy& policy)
    : services_(services),
      namespaces_(namespaces),
      claims_(claims),
      policy_(policy),
      namespace_listener_(namespaces.OnChange([this](const std::string& ns) { OnNamespaceChange(ns); })) {}

void OtherShards::Observe(const kube::Type& type, const Value& resource) {
  const auto subject = kube::Subject::Of(type, resource);
  const int64_t generation = resource["metadata"]["generation"].AsInt().value_or(0);
  std::unique_ptr<Resource>& known = resources_[{type.kind, subject.name}];
  if (known && known->subject.uid == subject.uid && known->generation == generation) return;

  known = std::make_unique<Resource>(Resource{subject, generation});
  known->indexed = claims_.targets.Add(subject, DeclaredTarget::Of(resource), namespaces_);
  Decode(resource, *known);
  if (!known->namespaces) return Claim(*known, subject.name.ns);
  for (const auto& [ns, labels] : namespaces_.all()) {
    if (known->namespaces->Matches(labels)) Claim(*known, ns);
  }
}

void OtherShards::Remove(const kube::Type& type, const kube::Name& name) {
  resources_.erase({type.kind, name});
}

void OtherShards::Decode(const Value& manifest, Resource& resource) const {
  const api::Field field(manifest);
  const Result<inputs::SecretRecipes> recipes =
      inputs::FormatOf(resource.subject.type.kind)->secrets(field, policy_);
  if (!recipes) return;
  for (const Result<api::Recipe>& recipe : *recipes) {
    if (recipe && recipe->spec->target.policy != api::Policy::kNone)
      resource.targets.emplace_back(recipe->spec->target.Id(), recipe->spec->target.policy);
  }
  if (kube::IsClusterScoped(resource.subject.type))
    resource.namespaces = inputs::DecodeSecret(field).value().namespaces;
}

void OtherShards::Claim(Resource& resource, const std::string& ns) {
  for (const auto& [name, policy] : resource.targets) {
    resource.writers.emplace(ns, std::make_unique<SecretWriter>(services_, claims_, resource.subject,
                                                                kube::Name{ns, name}, policy, true, [] {}));
  }
}

void OtherShards::OnNamespaceChange(const std::string& ns) {
  const auto labels = namespaces_.all().find(ns);
  for (const auto& [key, resource] : resources_) {
    if (!resource->namespaces) continue;
    if (labels == namespaces_.all().end() || !resource->namespaces->Matches(labels->second)) {
      resource->writers.erase(ns);
    } else if (!resource->writers.contains(ns)) {
      Claim(*resource, ns);
    }
  }
}

}  // namespace kvsync::outputs
