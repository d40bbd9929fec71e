#include "metrics/endpoint.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "metrics/http_server.h"
#include "metrics/process.h"

namespace kvsync::metrics {
namespace {

using Writer = std::function<Page()>;

Writer Health(bool good) {
  return [good] {
    return good ? Page{200, "ok\n"}
                : Page{503, "still starting, or out of touch with the API server; the log has any cause\n"};
  };
}

// The engine only collects. The text is written on the server's thread.
Writer Scrape(Metrics& metrics) {
  return [families = metrics.Collect()] {
    const prometheus::TextSerializer text;
    return Page{200, text.Serialize(families) + text.Serialize(ProcessFamilies())};
  };
}

class EngineEndpoint final : public Endpoint {
 public:
  Result<> Listen(const std::string& address, Loop& loop, Metrics& metrics, std::function<bool()> ready,
                  Duration patience) {
    auto server = HttpServer::Listen(
        {.address = address,
         .sources = {{"/metrics", OnEngine(loop, [&metrics] { return Scrape(metrics); })},
                     {"/healthz", OnEngine(loop, [] { return Health(true); })},
                     {"/readyz", OnEngine(loop, [ready = std::move(ready)] { return Health(ready()); })}},
         .patience = patience,
         .overdue = {503, "the engine thread does not answer\n"}});
    KVSYNC_TRY(server);
    server_ = std::move(*server);
    return {};
  }

  int port() const override { return server_->port(); }

 private:
  HttpServer::Source OnEngine(Loop& loop, std::function<Writer()> work) const {
    return [&loop, alive = std::weak_ptr(alive_), work = std::move(work)](HttpServer::Deliver deliver) {
      loop.Post([alive, work, deliver = std::move(deliver)] {
        if (!alive.expired()) deliver(work());
      });
    };
  }

  // What has been posted to the engine may run after the endpoint is gone.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::unique_ptr<HttpServer> server_;
};

}  // namespace

Result<std::unique_ptr<Endpoint>> Endpoint::Open(const std::string& address, Loop& loop, Metrics& metrics,
                                                 std::function<bool()> ready, Duration patience) {
  auto endpoint = std::make_unique<EngineEndpoint>();
  KVSYNC_TRY(endpoint->Listen(address, loop, metrics, std::move(ready), patience));
  return endpoint;
}

}  // namespace kvsync::metrics
