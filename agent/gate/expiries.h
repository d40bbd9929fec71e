#pragma once

#include "api/plan.h"
#include "gate/certificates.h"

namespace kvsync::gate {

// Completes the bundle's expiries with those of the certificates in its data, however they came there. It
// drops those of `previous` versions, which are meant to run out.
void CompleteExpiries(const api::SecretSpec& spec, const api::Fetched& objects,
                      const CertificatesByKey& certificates, api::Bundle& bundle);

}  // namespace kvsync::gate
