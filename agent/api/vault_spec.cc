#include "api/vault_spec.h"

namespace kvsync::api {

std::vector<Reference> Auth::secret_keys() const {
  std::vector<Reference> keys;
  for (const auto* ref : {&secret_ref, &client_id_ref, &tenant_id_ref}) {
    if (*ref) keys.push_back(**ref);
  }
  return keys;
}

}  // namespace kvsync::api
