#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "api/decode.h"
#include "kube/kinds.h"
#include "outputs/secret/namespaces.h"
#include "outputs/secret/secret_writer.h"
#include "plan/policy.h"

namespace kvsync::outputs {

// Which Secrets the resources of other shards target. Each gets a writer that desires nothing, and so only
// stakes its claim: our own resources then yield to them as they do to each other.
class OtherShards {
 public:
  OtherShards(const Services& services, Namespaces& namespaces, SecretWriter::Claims& claims,
              const plan::Policy& policy);

  void Observe(const kube::Type& type, const Value& resource);
  void Remove(const kube::Type& type, const kube::Name& name);

 private:
  struct Resource {
    kube::Subject subject;
    int64_t generation = 0;
    std::vector<std::pair<std::string, api::Policy>> targets;
    std::optional<api::LabelSelector> namespaces;                       // of a cluster resource
    std::multimap<std::string, std::unique_ptr<SecretWriter>> writers;  // by namespace
    Handle indexed;
  };

  void Decode(const Value& manifest, Resource& resource) const;
  void Claim(Resource& resource, const std::string& ns);
  void OnNamespaceChange(const std::string& ns);

  const Services& services_;
  const Namespaces& namespaces_;
  SecretWriter::Claims& claims_;
  const plan::Policy& policy_;
  std::map<std::pair<std::string_view, kube::Name>, std::unique_ptr<Resource>> resources_;
  Handle namespace_listener_;
};

}  // namespace kvsync::outputs
