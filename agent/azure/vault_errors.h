#pragma once

#include <optional>

#include "azure/vault_client.h"

namespace kvsync::azure {

// The cause and the fix for a reply other than 200. `id` is empty for the list of secrets. A cause that lies
// with the whole vault does not name the object, since the vault's own status repeats it.
Error VaultError(const api::Source& source, const std::optional<ObjectId>& id,
                 const http::Response& response);

// The same for a change.
Error WriteError(const api::Source& source, const ObjectId& id, const http::Response& response);

// Whether the vault's network rules have refused the request.
bool IsNetworkRefusal(const http::Response& response);

// If a read was refused for want of a role, names the role that its writer needs anyway.
Error ForWriter(const api::Source& source, const ObjectId& id, const Error& error);

// `evidence` is how the vault said so.
Error Disabled(const api::Source& source, const ObjectId& id, std::string_view evidence);

// For a certificate whose issuer has yet to sign it.
Error NotIssuedYet(const api::Source& source, const ObjectId& id);

// For an identity that has been refused every object it asked for.
Error EveryReadRefused(const api::Source& source);

// For a 200 that does not hold what was asked for.
Error Garbled(const api::Source& source);

}  // namespace kvsync::azure
