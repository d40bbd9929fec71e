#pragma once

#include "api/source.h"
#include "base/result.h"

namespace kvsync::azure {

// Makes a client assertion, signed with the certificate and RSA key that `bundle` holds as PEM or PFX. It is
// slow, so call it on a worker.
Result<SecretBytes> SignAssertion(const api::Identity& identity, const SecretBytes& bundle, UnixSeconds now);

}  // namespace kvsync::azure
