#pragma once

#include <map>
#include <memory>
#include <string>

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "outputs/secret/services.h"

namespace kvsync::sync {

// Follows the templates that a spec takes from the Secrets and ConfigMaps of one namespace. It keeps no other
// key of those.
class TemplateLoader {
 public:
  using Texts = std::shared_ptr<const api::TemplateTexts>;

  // `on_change` must only schedule a look at texts().
  TemplateLoader(const outputs::Services& services, const api::Template& templates, const std::string& ns,
                 Task on_change);

  // Those that exist. The pointer changes only when they do, and nothing is given until all have been read.
  const Awaited<Texts>& texts() const { return texts_; }

 private:
  struct Object {
    std::map<std::string, std::optional<SecretBytes>> keys;
    std::optional<std::string> version;  // as last read; empty if absent
    Handle tracking;
    Handle reading;
  };

  void Read(const kube::Name& id, Object& object);
  void Publish();

  const outputs::Services& services_;
  const Task on_change_;
  std::map<kube::Name, Object> objects_;
  Awaited<Texts> texts_;
};

}  // namespace kvsync::sync
