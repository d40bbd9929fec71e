#include "http/warm_up.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "http/trust_store.h"

namespace kvsync::http {

void WarmUpTls() {
  if (const auto trust = TrustStore::Load({})) (*trust)->WarmUp();
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (const std::shared_ptr<SSL> ssl(context ? SSL_new(context.get()) : nullptr, SSL_free); ssl) {
    // It gets as far as writing its greeting to nowhere.
    SSL_set_bio(ssl.get(), BIO_new(BIO_s_null()), BIO_new(BIO_s_null()));
    SSL_connect(ssl.get());
  }
  ERR_clear_error();
}

}  // namespace kvsync::http
