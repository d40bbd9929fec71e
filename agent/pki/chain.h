#pragma once

#include <vector>

#include "base/result.h"
#include "pki/openssl.h"
#include "pki/work_limit.h"

namespace kvsync::pki {

struct Chain {
  // The leaf, then every issuer on any path from it, each after a certificate that it signed. The self-signed
  // ones come last, since a client stops at the first of those that it meets.
  std::vector<Certificate> certificates;
  size_t roots = 0;       // how many are self-signed
  bool branches = false;  // some certificate has several issuers, as under a cross-signed root
  Key key;                // the leaf's; may be null

  // The stored certificates that are left out, each once.
  std::vector<Certificate> superseded;  // another one for the same key serves in its place
  std::vector<Certificate> unrelated;
  // With no root, the certificate at which the first path stops.
  Certificate dead_end;
};

bool HoldsKey(const Certificate& certificate, const EVP_PKEY* key);

// The leaf is the certificate that matches a key or, with no keys, the one that issued no other. The order of
// the input has no effect.
Result<Chain> BuildChain(std::vector<Certificate> certificates, const std::vector<Key>& keys,
                         WorkLimit& work_limit);

}  // namespace kvsync::pki
