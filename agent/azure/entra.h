#pragma once

#include "api/source.h"
#include "azure/context.h"
#include "base/result.h"

namespace kvsync::azure {

// Null unless this is a JWT. Its signature is not checked.
Value ClaimsOf(const SecretBytes& jwt);

std::string TokenUrl(const api::Identity& identity);

// The client credentials grant at Microsoft Entra ID, with the identity's secret as a client secret.
Handle RequestTokenWithSecret(const Context& context, const api::Identity& identity,
                              const std::string& resource, Callback<Token> done);

// The same grant with a JWT, which `make_assertion` is asked for first.
Handle RequestTokenWithAssertion(const Context& context, const api::Identity& identity,
                                 const std::string& resource,
                                 const std::function<Handle(Callback<SecretBytes>)>& make_assertion,
                                 Callback<Token> done);

// Makes a client assertion, signed with the certificate and RSA key that `bundle` holds as PEM or PFX. It is
// slow, so call it on a worker.
Result<SecretBytes> SignAssertion(const api::Identity& identity, const SecretBytes& bundle, UnixSeconds now);

}  // namespace kvsync::azure
