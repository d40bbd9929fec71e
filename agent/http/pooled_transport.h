#pragma once

#include <memory>

#include "http/resolver.h"
#include "http/transport.h"

namespace kvsync::http {

// MakeTransport, with `lookup` in place of the system's name service.
Result<std::unique_ptr<Transport>> MakeTransport(Loop& loop, const TlsOptions& tls, const ProxyOptions& proxy,
                                                 Lookup lookup, ConnectionLimits limits = {});

}  // namespace kvsync::http
