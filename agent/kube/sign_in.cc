#include "kube/sign_in.h"

namespace kvsync::kube {
namespace {

constexpr Duration kLoadSpacing = std::chrono::seconds(1);
constexpr Duration kTokenFileLife = std::chrono::minutes(1);

}  // namespace

SignIn::SignIn(Loop& loop, ClusterConfig config, std::unique_ptr<http::Transport> transport,
               TransportFactory make_transport)
    : loop_(loop),
      config_(std::move(config)),
      make_transport_(std::move(make_transport)),
      next_load_(loop.Now()) {
  transports_.push_back(std::move(transport));
}

Handle SignIn::Get(Callback<RequestAuth> done) {
  if (expires_ && loop_.WallNow() >= *expires_) auth_.reset();
  if (auth_) return loop_.Finish(std::move(done), *auth_);
  Load();
  return InSteps([&](Handle& step) {
    step = waiting_.Add([&step, done = std::move(done)](const Result<RequestAuth>& auth) {
      step.Cancel();
      done(auth);
    });
  });
}

void SignIn::Reject(uint64_t auth_id) {
  if (auth_id == last_id_) auth_.reset();
}

void SignIn::Load() {
  if (loading_) return;
  const auto on_loaded = [this](const Result<Credential>& credential) {
    loading_.Cancel();
    next_load_ = loop_.Now() + kLoadSpacing;
    if (!config_.token_file.empty()) reread_ = loop_.After(kTokenFileLife, [this] { Load(); });
    waiting_.Notify(Adopt(credential));
  };
  loading_ = loop_.After(next_load_ - loop_.Now(), [this, on_loaded] {
    loading_ = loop_.Compute(std::bind_front(LoadCredential, config_), on_loaded);
  });
}

// A failure leaves the present credential alone: its token may outlive a file that is briefly unreadable.
Result<RequestAuth> SignIn::Adopt(const Result<Credential>& credential) {
  KVSYNC_TRY(credential);
  if (credential->certificate_pem != certificate_pem_) {
    http::TlsOptions tls = config_.tls;
    tls.client_certificate_pem = credential->certificate_pem;
    tls.client_key_pem = credential->key_pem;
    std::unique_ptr<http::Transport> transport =
        KVSYNC_UNWRAP(Within("the certificate from the kubeconfig's plugin", make_transport_(tls)));
    std::erase_if(transports_, [](const auto& old) { return old.use_count() == 1; });
    transports_.push_back(std::move(transport));
    certificate_pem_ = credential->certificate_pem;
  }
  expires_ = credential->expires;
  return auth_.emplace(RequestAuth{++last_id_, credential->token, transports_.back()});
}

}  // namespace kvsync::kube
