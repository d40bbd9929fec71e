#pragma once

namespace kvsync::http {

// Does what the first handshake would otherwise wait for: it indexes the system's roots, for the transports
// that exist, and has OpenSSL load its algorithms and decoders. It blocks for some milliseconds, and sends
// nothing.
void WarmUpTls();

}  // namespace kvsync::http
