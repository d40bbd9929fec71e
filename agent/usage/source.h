#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "api/history.h"
#include "api/label_selector.h"
#include "api/recipe.h"
#include "kube/client.h"

namespace kvsync::usage {

// Something that gives pods vault objects: one of our resources, a class or a FlexVolume.
struct Source {
  // A KeyVaultSecret or a ClusterKeyVaultSecret, as the API server gives it.
  static Source OfResource(const Value& resource);
  static Source OfStatus(std::string_view kind, kube::Name name, std::shared_ptr<const api::SecretSpec> spec,
                         const Value& status);
  // `secret` is the metadata of its Secret, which has the versions. It is null if that cannot be read.
  static Source OfExternalSecret(const Value& resource, const api::SecretSpec& spec, const Value& secret);
  // A class or a FlexVolume, for which nobody records versions.
  static Source OfRecipe(std::string_view kind, kube::Name name, const api::Recipe& recipe);

  // Such as "KeyVaultSecret/env".
  std::string Title() const { return fmt::format("{}/{}", kind, name.name); }

  std::string kind;
  kube::Name name;
  std::shared_ptr<const api::SecretSpec> spec;   // null if it is invalid
  std::optional<api::LabelSelector> namespaces;  // of a cluster resource, if it is valid
  std::set<std::string> secrets;                 // those that it writes
  api::Versions objects;                         // with empty versions, if none are recorded
  api::PastDeliveries history;
  std::string doubt;      // why it may lack the vault's newest versions; empty if it follows the vault
  bool on_trial = false;  // a canary has not passed, so the versions before may be needed again
};

}  // namespace kvsync::usage
