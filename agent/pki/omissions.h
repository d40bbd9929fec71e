#pragma once

#include <vector>

#include "api/bundle.h"
#include "pki/chain.h"
#include "pki/pem.h"

// Words for what a stored file holds and is not delivered. They name certificates by subject, and never quote
// a key.
namespace kvsync::pki {

using Omissions = std::vector<api::Bundle::Omission>;

// The stored certificates that are not in the chain.
Omissions OmittedCertificates(const Chain& chain);

// For an output that keeps unrelated certificates: those that stand where a missing issuer should.
Omissions MisplacedCertificates(const Chain& chain);

// The blocks that are neither certificates nor private keys.
Omissions OmittedBlocks(const Blocks& blocks);

// The private keys other than `delivered`.
Omissions OmittedKeys(const Blocks& blocks, const Key& delivered);

}  // namespace kvsync::pki
