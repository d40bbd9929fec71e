#include "cli/runtime.h"

#include "base/file.h"
#include "http/warm_up.h"
#include "kube/connect.h"
#include "metrics/endpoint.h"

namespace kvsync::cli {
namespace {

// Few enough that the Lease, which may share the HTTP library's thread, is not kept waiting by their CPU
// time.
constexpr size_t kMaxHandshakes = 16;

// Its credentials are left behind, and so is any leave to skip verification.
Result<azure::TokenProxy::Cluster> FindCluster(const kube::ConfigSources& sources) {
  const kube::ClusterConfig config = KVSYNC_UNWRAP(kube::LoadClusterConfig(sources));
  const http::TlsOptions tls{.system_roots = config.tls.system_roots,
                             .roots_pem = config.tls.roots_pem,
                             .server_name = config.tls.server_name};
  return azure::TokenProxy::Cluster{{config.server, tls, kube::ProxyFor(config, sources)}, config.in_pod};
}

Result<> MakeTransports(Runtime& runtime) {
  const config::Settings& settings = runtime.settings;
  http::ProxyOptions proxy = http::ProxyOptions::FromEnvironment();
  if (!settings.ca_file.empty())
    proxy.roots_pem = KVSYNC_UNWRAP(Within("caFile", ReadFile(settings.ca_file))).Reveal();
  runtime.cluster_sources.proxy_roots_pem = proxy.roots_pem;
  runtime.token_proxy =
      std::make_unique<azure::TokenProxy>(*runtime.engine, runtime.environment.token_proxy, proxy,
                                          std::bind_front(FindCluster, runtime.cluster_sources));
  runtime.transport = KVSYNC_UNWRAP(http::MakeTransport(*runtime.engine, {.roots_pem = proxy.roots_pem},
                                                        http::ProxyOptions::FromEnvironment(),
                                                        {settings.vault_max_connections, kMaxHandshakes}));
  return {};
}

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::Create(const ServerFlags& flags) {
  auto runtime = std::make_unique<Runtime>();

  runtime->cluster_sources = kube::ConfigSources::FromEnvironment(flags.cluster);
  runtime->environment = azure::Environment::OfProcess();
  runtime->settings = KVSYNC_UNWRAP(LoadSettings(flags, runtime->environment));
  SetLogLevel(runtime->settings.log_level);
  if (runtime->environment.tenant_id.empty())
    runtime->environment.tenant_id = runtime->settings.azure_tenant_id;

  runtime->engine = Engine::Create();
  runtime->engine->StopOnTermination();
  KVSYNC_TRY(MakeTransports(*runtime));
  return runtime;
}

plan::Policy Runtime::PolicyIn(const std::string& ns) const {
  plan::Policy policy = PolicyOf(settings, environment);
  if (policy.own_namespace.empty()) policy.own_namespace = ns;
  return policy;
}

Result<> Runtime::Serve(std::function<bool()> ready, const std::function<void(Task done)>& wind_down) {
  const Handle build_info = metrics.OnScrape([](const metrics::Report& report) {
    report(metrics::Gauge::kBuildInfo, {{"version", Version()}}, 1);
  });
  const auto endpoint =
      KVSYNC_UNWRAP(metrics::OpenEndpoint(settings.metrics_address, *engine, metrics, std::move(ready)));
  Log(LogLevel::kInfo, "serving metrics", {{"port", endpoint->port()}, {"version", Version()}});
  const Handle warm_up = engine->Offload(http::WarmUpTls, [] {});
  engine->Run();
  Log(LogLevel::kInfo, "stopping");
  if (wind_down) {
    wind_down([this] { engine->Stop(); });
    engine->Run();
  }
  return {};
}

Vaults::Vaults(Runtime& runtime, azure::Context::AccountTokens account_tokens, size_t poll_budget)
    : context{*runtime.engine,
              *runtime.transport,
              runtime.environment,
              std::move(account_tokens),
              runtime.settings.request_timeout,
              runtime.token_proxy.get()},
      sessions(context, runtime.metrics),
      client(*runtime.engine, *runtime.transport, runtime.metrics, runtime.settings.request_timeout),
      cache(*runtime.engine, sessions, client, runtime.metrics,
            {runtime.settings.vault_max_in_flight, runtime.settings.max_stale, runtime.settings.vault_budget,
             poll_budget, poll_budget == SIZE_MAX}) {}

int ExitCode(const Result<>& served) {
  if (served) return kSuccess;
  Log(LogLevel::kError, "cannot start", {{"cause", served.error().message()}});
  return kFailure;
}

}  // namespace kvsync::cli
