#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/secret_spec.h"
#include "base/clock.h"
#include "base/result.h"
#include "pki/chain.h"
#include "pki/omissions.h"
#include "pki/pem.h"
#include "pki/work_limit.h"

namespace kvsync::pki {

// What a stored certificate holds. Either the certificates or the key may be missing, but not both.
struct Material {
  Chain chain;
  bool key_is_encrypted = false;
  SecretBytes pfx;  // the file as stored, if it is a PFX
  std::optional<UnixSeconds> not_after;
  // What else the file holds, and what the chain or the key is therefore delivered without.
  Omissions omitted_from_chain;
  Omissions omitted_keys;
};

// The most certificates, keys and other blocks that one object may hold.
inline constexpr size_t kMaxBlocks = 64;

// Gives null if the key is encrypted or damaged.
Key ParseKey(const Block& block);

// Finds the leaf, its chain and its key among the blocks that OpenFile gives.
Result<Material> Assemble(const Blocks& blocks, WorkLimit& work_limit);

// Reads the certificates of one render, each distinct value once and all within one WorkLimit.
class MaterialReader {
 public:
  // Accepts the same forms as OpenFile.
  Result<Material> Read(const SecretBytes& stored, const SecretBytes& password = {});

  // Records what is left out when this part is delivered. What the part does not ask for is no omission.
  void NoteOmissions(const Material& material, api::Part part);
  void NoteOmissions(const Omissions& omissions);
  // Gives the omissions that were noted since the last call, each once.
  Omissions TakeOmissions();

  WorkLimit& work_limit() { return work_limit_; }

 private:
  struct Known {
    SecretBytes stored;
    SecretBytes password;
    Material material;
  };

  std::vector<Known> known_;
  std::map<std::string, bool> noted_;  // each message, and whether an issuer is missing
  WorkLimit work_limit_;
};

}  // namespace kvsync::pki
