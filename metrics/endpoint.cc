#include "metrics/endpoint.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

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

// The server owns `work`, so a task that reaches the engine after the server's end is dropped.
HttpServer::Source OnEngine(Loop& loop, std::function<Writer()> work) {
  return [&loop, owned = std::make_shared<decltype(work)>(std::move(work))](HttpServer::Deliver deliver) {
    loop.PostFor(owned, [&run = *owned, deliver = std::move(deliver)] { deliver(run()); });
  };
}

}  // namespace

Result<std::unique_ptr<HttpServer>> OpenEndpoint(const std::string& address, Loop& loop, Metrics& metrics,
                                                 std::function<bool()> ready, Duration patience) {
  return HttpServer::Listen(
      {.address = address,
       .sources = {{"/metrics", OnEngine(loop, [&metrics] { return Scrape(metrics); })},
                   {"/healthz", OnEngine(loop, [] { return Health(true); })},
                   {"/readyz", OnEngine(loop, [ready = std::move(ready)] { return Health(ready()); })}},
       .patience = patience,
       .overdue = {503, "the engine thread does not answer\n"}});
}

}  // namespace kvsync::metrics
