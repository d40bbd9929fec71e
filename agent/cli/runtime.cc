#include "cli/runtime.h"

#include "base/file.h"
#include "metrics/endpoint.h"

namespace kvsync::cli {
namespace {

// Few enough that the Lease, which may share the HTTP library's thread, is not kept waiting by their CPU
// time.
constexpr size_t kMaxHandshakes = 16;

Result<std::unique_ptr<http::Transport>> MakeAzureTransport(Loop& loop, const config::Settings& settings) {
  http::TlsOptions tls;
  if (!settings.ca_file.empty())
    tls.roots_pem = KVSYNC_UNWRAP(Within("caFile", ReadFile(settings.ca_file))).Reveal();
  return http::MakeTransport(loop, tls, http::ProxyOptions::FromEnvironment(),
                             {settings.vault_max_connections, kMaxHandshakes});
}

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::Create(const ServerFlags& flags) {
  auto runtime = std::make_unique<Runtime>();

  runtime->environment = azure::Environment::OfProcess();
  runtime->settings = KVSYNC_UNWRAP(LoadSettings(flags, runtime->environment));
  SetLogLevel(runtime->settings.log_level);

  runtime->engine = Engine::Create();
  runtime->engine->StopOnTermination();
  runtime->transport = KVSYNC_UNWRAP(MakeAzureTransport(*runtime->engine, runtime->settings));
  return runtime;
}

plan::Policy Runtime::PolicyIn(const std::string& ns) const {
  return {.clouds = plan::Share(settings.clouds),
          .node_identities = settings.node_identities,
          .own_namespace = settings.ns.empty() ? ns : settings.ns,
          .agent_client_id = environment.client_id,
          .agent_tenant_id = environment.tenant_id,
          .nmi_port = static_cast<uint16_t>(settings.nmi_port)};
}

Result<> Runtime::Serve(std::function<bool()> ready, const std::function<void(Task done)>& wind_down) {
  const Handle build_info = metrics.OnScrape([](const metrics::Report& report) {
    report(metrics::Gauge::kBuildInfo, {{"version", Version()}}, 1);
  });
  const auto endpoint =
      KVSYNC_UNWRAP(metrics::OpenEndpoint(settings.metrics_address, *engine, metrics, std::move(ready)));
  Log(LogLevel::kInfo, "serving metrics", {{"port", endpoint->port()}, {"version", Version()}});
  engine->Run();
  Log(LogLevel::kInfo, "stopping");
  if (wind_down) {
    wind_down([this] { engine->Stop(); });
    engine->Run();
  }
  return {};
}

Vaults::Vaults(Runtime& runtime, azure::Context::AccountTokens account_tokens, size_t poll_budget)
    : context{*runtime.engine, *runtime.transport, runtime.environment, std::move(account_tokens),
              runtime.settings.request_timeout},
      sessions(context, runtime.metrics),
      client(*runtime.engine, *runtime.transport, runtime.metrics, runtime.settings.request_timeout),
      cache(*runtime.engine, sessions, client, runtime.metrics,
            {runtime.settings.vault_max_in_flight, runtime.settings.max_stale, runtime.settings.vault_budget,
             poll_budget}) {}

int ExitCode(const Result<>& served) {
  if (served) return kSuccess;
  Log(LogLevel::kError, "cannot start", {{"cause", served.error().message()}});
  return kFailure;
}

}  // namespace kvsync::cli
