#pragma once

#include <map>
#include <set>
#include <string>

#include "inputs/formats.h"
#include "inputs/import/output.h"

namespace kvsync::inputs::importer {

// What a pod offers its volume to sign in with.
struct PodCredential {
  auto operator<=>(const PodCredential&) const = default;

  std::string service_account;
  std::string credential_secret;
};

// What the converters share.
struct Context {
  // An object of the input, or null. One that names no namespace may be in any.
  const Document* Find(std::string_view kind, const std::string& ns, std::string_view name) const;

  const ImportOptions& options;
  bool served = false;  // the one document is to be served as it is, and not printed
  std::map<std::string, std::map<std::string, const Document*>> documents;  // by "Kind/name" and namespace
  std::map<const Document*, std::set<PodCredential>> class_credentials;  // of the pods that mount each class
  std::map<std::string, std::string> flex_resources;  // the resource made for each distinct volume
  std::set<std::string> injected;  // the AzureKeyVaultSecrets that the pods in the input ask for
  Output output;
};

// For any object that has a pod's spec. Converts its FlexVolumes, and records its mounts of classes, so call
// it before ConvertProviderClass. Returns whether the object has to do with a vault.
bool ConvertWorkload(Document& document, Context& context);

// For a KeyVault that signs in as the node or the agent.
inline constexpr const char* kNeedsNodeIdentity =
    "admit this namespace in the setting nodeIdentity.allow, or give the KeyVault a workloadIdentity";

}  // namespace kvsync::inputs::importer
