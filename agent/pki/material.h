#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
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
  // Whatever else the file holds, by the part that goes without it.
  Omissions omitted_from_chain;
  Omissions omitted_keys;
};

// The most certificates, keys and other blocks that one object may hold.
inline constexpr size_t kMaxBlocks = 64;

// Null if the key is encrypted or damaged.
Key ParseKey(const Block& block);

// From the blocks that OpenFile gives.
Result<Material> Assemble(const std::vector<Block>& blocks, WorkLimit& work_limit);

// Reads the certificates of one render, each distinct value once and all within one work_limit.
class MaterialReader {
 public:
  // Takes whatever OpenFile does.
  Result<Material> Read(const SecretBytes& stored, const SecretBytes& password = {});

  // Records what is left out when this part is delivered. What the part does not ask for is no omission.
  void NoteOmissions(const Material& material, api::Part part);
  void NoteOmissions(const Omissions& omissions);
  // Those that were noted since the last call, each once.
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
