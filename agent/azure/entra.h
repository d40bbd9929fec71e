#pragma once

#include "api/source.h"
#include "azure/context.h"
#include "base/result.h"

namespace kvsync::azure {

// Where a grant is sent: to the cloud's Entra ID, or to the cluster's TokenProxy.
enum class Endpoint : uint8_t { kAuthority, kTokenProxy };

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
                                 Callback<Token> done, Endpoint endpoint = Endpoint::kAuthority);

// Makes a client assertion, signed with the certificate and RSA key that identity.secret holds as PEM or PFX.
// `password_source` is where users give identity.password. It is slow, so call it on a worker.
Result<SecretBytes> SignAssertion(const api::Identity& identity, std::string_view password_source,
                                  UnixSeconds now);

}  // namespace kvsync::azure
