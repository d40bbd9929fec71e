#pragma once

#include <memory>

#include "http/connection.h"

namespace kvsync::http {

// A Dialer whose connections are streams on shared HTTP/2 sessions, for routes with TLS and no proxy. It has
// a thread of its own. If the server does not agree to HTTP/2, a request fails unsent with Cause::kNoHttp2.
std::unique_ptr<Dialer> MakeHttp2Dialer();

}  // namespace kvsync::http
