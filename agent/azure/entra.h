#pragma once

#include <string_view>

#include "azure/context.h"

namespace kvsync::azure {

std::string TokenUrl(const api::Identity& identity);

// The client credentials grant at Microsoft Entra ID, with the identity's secret as a client secret.
Handle RequestTokenWithSecret(const Context& context, const api::Identity& identity,
                              const std::string& resource, Callback<Token> done);

// The same grant with a JWT, which `make_assertion` is asked for first.
Handle RequestTokenWithAssertion(const Context& context, const api::Identity& identity,
                                 const std::string& resource,
                                 const std::function<Handle(Callback<SecretBytes>)>& make_assertion,
                                 Callback<Token> done);

}  // namespace kvsync::azure
