#pragma once

#include <vector>

#include "cli/runtime.h"
#include "inputs/formats.h"
#include "pipeline/input.h"

namespace kvsync::cli {

// What the commands that need no cluster read from: manifests in files, and the identity of whoever runs the
// process. That user may use any credential that they can reach, so no rule on namespaces applies.
class LocalInputs {
 public:
  // The manifests must outlive this object.
  LocalInputs(Runtime& runtime, const std::vector<Value>& manifests);

  // The input for a volume of `described`, which is one of the manifests and has a Format. Messages show
  // `shown_ns` if it states no namespace.
  Result<pipeline::Input> ForFiles(const Value& described, const std::string& shown_ns = "") const;

  fetch::Cache& cache() { return vaults_.cache; }
  const plan::Policy& policy() const { return policy_; }

 private:
  // Null if there is none. A manifest that states no namespace is in every namespace, as it would go wherever
  // it was applied. As with kubectl, the last of two with the same name wins.
  const Value* Find(const kube::Type& type, const kube::Name& name) const;
  Result<std::shared_ptr<const api::TemplateTexts>> FindTemplates(const api::Template& templates,
                                                                  const std::string& ns) const;
  Result<plan::Vault> FindVault(const api::VaultRef& ref, const std::string& ns) const;
  Result<api::SourcePtr> SourceFor(api::VaultSpec vault, const std::string& ns, bool shared) const;

  const std::vector<Value>& manifests_;
  plan::Policy policy_;
  Vaults vaults_;
};

}  // namespace kvsync::cli
