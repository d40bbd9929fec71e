#pragma once

#include <array>

#include "identity/credential.h"

namespace kvsync::identity {

// Each is defined by its file in credentials/.
const Credential& WorkloadIdentity();
const Credential& ClientSecret();
const Credential& ClientCertificate();
const Credential& ManagedIdentity();
const Credential& Agent();
const Credential& IdentityBinding();

// The credentials that spec.auth can name.
inline constexpr std::array kCredentials{WorkloadIdentity, ClientSecret, ClientCertificate,
                                         ManagedIdentity,  Agent,        IdentityBinding};

// Only other tools' volumes can ask for these two, so each gives a whole Auth.
api::Auth VolumeSecretAuth();
api::Auth PodIdentityAuth();

}  // namespace kvsync::identity
