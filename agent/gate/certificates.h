#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/bundle.h"
#include "gate/validity.h"

// Reads delivered bytes as the programs in a pod will. That is stricter than agent/pki, which repairs what
// people store.
namespace kvsync::gate {

// What a value says about itself, if it holds certificates as PEM, DER or a PFX with no password.
struct CertificateFacts {
  // The dates of the leaf, or of each certificate in a trust bundle. The value is valid while any holds.
  std::vector<Validity> validities;
  // The names of the leaf's issuers that the data holds under any key, nearest first.
  std::vector<std::string> issuers;
  bool reaches_root = false;   // also for a bundle, which needs no chain
  std::string missing_issuer;  // the name at which the chain stops, unless it reaches a root
};

// Only the keys whose values hold a certificate are in it.
using CertificatesByKey = std::map<std::string, CertificateFacts, std::less<>>;
CertificatesByKey ReadCertificates(const api::NamedBytes& data);

// The labels of the PEM blocks in `text`. It is empty unless every block is whole.
std::vector<std::string> PemLabels(std::string_view text);

// Whether the bytes look like PEM, PEM in base64, or DER, as it is or in base64.
bool MayHoldKeyMaterial(std::string_view bytes);

// Whether the PEM text holds a private key, and a certificate for that key.
bool HoldsKeyPair(std::string_view text);

// Why a server could not start with this tls.crt and tls.key, or an empty string.
std::string_view KeyPairFault(std::string_view certificates, std::string_view key);

// The key that a Secret's type is about, and whether a program could use it.
struct TypedContent {
  std::string_view key;
  std::string fault;      // empty if it is usable; names the key and the rule, never the value
  bool declared = false;  // the keys are there, and the type asks for them
};

// Judges the content that `type` asks for, and any other that the keys' names suggest, since pods read
// tls.crt and tls.key from Opaque Secrets and volumes too.
std::vector<TypedContent> JudgeTyped(std::string_view type, const api::NamedBytes& data);

}  // namespace kvsync::gate
