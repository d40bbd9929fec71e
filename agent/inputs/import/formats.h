#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "inputs/import/output.h"

namespace kvsync::inputs::importing {

// A volume of a workload in the input that mounts a SecretProviderClass.
struct ClassMount {
  std::string service_account;
  std::string credential_secret;

  bool operator<(const ClassMount& other) const {
    return std::tie(service_account, credential_secret) <
           std::tie(other.service_account, other.credential_secret);
  }
};

// What the converters share.
struct Context {
  // An object of the input, or null. One that names no namespace may be in any.
  const Document* Find(std::string_view kind, const std::string& ns, std::string_view name) const;

  const ImportOptions& options;
  std::map<std::string, std::map<std::string, const Document*>> documents;  // by "Kind/name" and namespace
  std::map<const Document*, std::set<ClassMount>> class_mounts;
  std::map<std::string, std::string> flex_resources;  // the resource made for each distinct volume
  Output output;
};

// Each adds drafts to the output, and findings to the document.
void ConvertStore(Document& document, Context& context);
void ConvertExternalSecret(Document& document, Context& context);
void ConvertClusterExternalSecret(Document& document, Context& context);
void ConvertAzureKeyVaultSecret(Document& document, Context& context);
void ConvertProviderClass(Document& document, Context& context);

// For any object that has a pod's spec. Converts its FlexVolumes, and records its mounts of classes, so call
// it before ConvertProviderClass. Returns whether it has to do with a vault.
bool ConvertWorkload(Document& document, Context& context);
// Returns the name of the KeyVaultSecret, or nothing.
std::string ConvertFlexVolume(Document& document, const Node& flex, const std::string& name,
                              Context& context);

// For a KeyVault that signs in as the node or the agent.
inline constexpr const char* kNeedsNodeIdentity =
    "admit this namespace in the setting nodeIdentity.allow, or give the KeyVault a workloadIdentity";

}  // namespace kvsync::inputs::importing
