#pragma once

#include "kube/client.h"

namespace kvsync::outputs {

// Says why a request about a Secret failed, without anything that may quote its data. The fact `quota`,
// `policy`, `webhook` or `invalidField` names what stood in the way, if the API server tells.
Error RefusalOf(const Result<kube::Reply>& reply, Next next);

}  // namespace kvsync::outputs
