#include "http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "http/url.h"

namespace kvsync::http {
namespace {

constexpr std::chrono::seconds kLongestResumption = std::chrono::hours(1);

Result<> LoadClientIdentity(const TlsOptions& options, TlsSettings& settings) {
  if (options.client_certificate_pem.empty() && options.client_key_pem.empty()) return {};
  settings.client_chain = ParseCertificates(options.client_certificate_pem);
  if (settings.client_chain.empty())
    return InvalidSpec("the client certificate is missing, damaged or not PEM");
  settings.client_key = PemKey(options.client_key_pem.Reveal());
  if (!settings.client_key) return InvalidSpec("the client key is missing, encrypted or not PEM");
  if (X509_check_private_key(settings.client_chain.front().get(), settings.client_key.get()) != 1) {
    return InvalidSpec("the client key does not belong to the client certificate");
  }
  return {};
}

Fault VerificationFault(X509_STORE_CTX* check, const std::string& name) {
  switch (const int error = X509_STORE_CTX_get_error(check)) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return {Cause::kWrongName, fmt::format("it does not list {}", name)};
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return {Cause::kOutOfDate};
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE: {
      // The issuer's name is what gives away a proxy that inspects TLS. OpenSSL escapes it.
      std::array<char, 160> issuer{};
      X509_NAME_oneline(X509_get_issuer_name(X509_STORE_CTX_get0_cert(check)), issuer.data(), issuer.size());
      return {Cause::kUnknownAuthority, fmt::format("issuer {}", issuer.data())};
    }
    default:
      return {Cause::kHandshake, X509_verify_cert_error_string(error)};
  }
}

Fault AlertFault(int alert) {
  switch (alert) {
    case SSL_AD_CERTIFICATE_REQUIRED:
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_UNKNOWN_CA:
      return {Cause::kClientCertificate};
    default:
      return {Cause::kHandshake, fmt::format("the server says: {}", SSL_alert_desc_string_long(alert))};
  }
}

std::vector<std::string> DnsNames(const X509& certificate) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> listed(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(listed.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(listed.get(), i);
    if (name.type != GEN_DNS) continue;
    names.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(name.d.dNSName)),
                       ASN1_STRING_length(name.d.dNSName));
  }
  return names;
}

// How long the verdict on a chain may stand in for another check: never past a certificate's end.
ResumptionCache::Time VerifiedUntil(const STACK_OF(X509) * chain) {
  const ResumptionCache::Time now = ResumptionCache::Time::clock::now();
  std::chrono::seconds left = kLongestResumption;
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    int days = 0;
    int seconds = 0;
    if (ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(sk_X509_value(chain, i))) != 1)
      return now;
    left = std::min(left, std::chrono::days(days) + std::chrono::seconds(seconds - 1));
  }
  return now + left;
}

// Asio keeps its own data in a context's first slot.
int SessionSlot() {
  static const int kSlot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return kSlot;
}

}  // namespace

Result<TlsSettings> TlsSettings::Load(const TlsOptions& options) {
  TlsSettings settings{.server_name = options.server_name, .on_server_names = options.on_server_names};
  if (!options.skip_verification) {
    settings.trust = KVSYNC_UNWRAP(TrustStore::Load(options));
    // A resumed handshake shows no certificate, and so no names.
    if (!options.on_server_names) settings.resumable = std::make_shared<ResumptionCache>();
  }
  const Result<> identity = LoadClientIdentity(options, settings);
  ERR_clear_error();
  KVSYNC_TRY(identity);
  return settings;
}

struct TlsSession::Callbacks {
  static int Verify(X509_STORE_CTX* check, void* argument) {
    TlsSession& session = *static_cast<TlsSession*>(argument);
    const std::string& name = session.name_;
    // Displaces the library's callback, which would judge the name by its own, looser rules.
    X509_STORE_CTX_set_verify_cb(check, [](int verdict, X509_STORE_CTX*) { return verdict; });
    X509_VERIFY_PARAM* rules = X509_STORE_CTX_get0_param(check);
    X509_VERIFY_PARAM_set_hostflags(
        rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const int named = AddressBytes(name) ? X509_VERIFY_PARAM_set1_ip_asc(rules, name.c_str())
                                         : X509_VERIFY_PARAM_set1_host(rules, name.data(), name.size());
    // To OpenSSL, an empty name means that any will do.
    const TlsSettings& settings = session.settings_;
    if (name.empty() || named != 1 || !settings.trust->Verify(check)) {
      session.fault_ = VerificationFault(check, name);
      return 0;
    }
    if (settings.on_server_names) settings.on_server_names(DnsNames(*X509_STORE_CTX_get0_cert(check)));
    session.verified_until_ = VerifiedUntil(X509_STORE_CTX_get0_chain(check));
    return 1;
  }

  static TlsSession& Of(const SSL* ssl) {
    return *static_cast<TlsSession*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), SessionSlot()));
  }

  // Those from a resumed handshake are not kept, or one check of a certificate could last for ever.
  static int OnResumable(SSL* ssl, SSL_SESSION* resumable) {
    const TlsSession& session = Of(ssl);
    if (session.verified_until_)
      session.settings_.resumable->Store(session.resumption_key_, *resumable, *session.verified_until_);
    return 0;  // OpenSSL still owns it
  }

  // Inside a proxy's tunnel, this is the first sight of the connection.
  static void OnStart(TlsSession& session, SSL* ssl) {
    if (!AddressBytes(session.name_))
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, session.name_.data());
    if (!session.settings_.resumable || SSL_get_session(ssl) != nullptr) return;
    if (const auto earlier = session.settings_.resumable->Find(session.resumption_key_))
      session.resuming_ = SSL_set_session(ssl, earlier.get()) == 1;
  }

  static void OnEvent(const SSL* ssl, int event, int value) {
    TlsSession& session = Of(ssl);
    if (event == SSL_CB_HANDSHAKE_START) {
      OnStart(session, const_cast<SSL*>(ssl));
    } else if (event == SSL_CB_HANDSHAKE_DONE) {
      session.resuming_ = false;
    } else if (event == SSL_CB_READ_ALERT && value >> 8 == SSL3_AL_FATAL) {
      session.fault_ = AlertFault(value & 0xFF);
    }
  }

  static void OnMessage(int sent, int, int type, const void* data, size_t size, SSL*, void* argument) {
    if (sent != 0 || type != SSL3_RT_HEADER || size != SSL3_RT_HEADER_LENGTH) return;
    const auto* header = static_cast<const unsigned char*>(data);
    static_cast<TlsSession*>(argument)->on_record_(size_t{header[3]} << 8 | header[4]);
  }
};

TlsSession::TlsSession(TlsSettings settings, const HostPort& server, std::function<void(size_t)> on_record)
    : settings_(std::move(settings)),
      name_(WithoutRootDot(settings_.server_name.empty() ? server.host : settings_.server_name)),
      resumption_key_(HostPort{name_, server.port}.ToString()),
      on_record_(std::move(on_record)) {}

TlsSession::~TlsSession() {
  // The offer may be what the server could not bear.
  if (resuming_) settings_.resumable->Forget(resumption_key_);
}

bool TlsSession::Configure(SSL_CTX* context) {
  if (SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) return false;
  if (SSL_CTX_set_ex_data(context, SessionSlot(), this) != 1) return false;
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CLEANSE_PLAINTEXT);
  SSL_CTX_set_info_callback(context, Callbacks::OnEvent);
  SSL_CTX_set_msg_callback(context, Callbacks::OnMessage);
  SSL_CTX_set_msg_callback_arg(context, this);
  if (verifies()) SSL_CTX_set_cert_verify_callback(context, Callbacks::Verify, this);
  if (settings_.resumable) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, Callbacks::OnResumable);
    SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);  // libcurl sets it
  }
  if (!settings_.client_key) return true;
  const Certificates& chain = settings_.client_chain;
  bool usable = SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, settings_.client_key.get()) == 1;
  for (size_t i = 1; usable && i < chain.size(); ++i) {
    usable = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  if (!usable) fault_ = Fault{Cause::kClientCertificate, "OpenSSL finds the configured one too weak"};
  return usable;
}

}  // namespace kvsync::http
