#include "azure/nmi.h"

#include "azure/reply.h"
#include "base/causes.h"
#include "base/encoding.h"

namespace kvsync::azure {
namespace {

Result<Token> ReadToken(const NmiRequest& asked, const Result<http::Response>& response, UnixSeconds now) {
  if (!response) {
    return Fail<causes::kNmiUnreachable>(asked.pod_namespace, asked.pod_name, response.error().message());
  }
  const Value body = BodyOf(*response);
  const Value& token = body["token"];
  if (response->status == 200) {
    if (auto good = TokenOf(token["access_token"], SecondsUntil(token["expires_on"].AsInt(), now)))
      return *good;
  }
  const bool not_found = response->body.Reveal().find("Identity not found") != std::string_view::npos;
  return Fail<causes::kNmiRefused>(asked.pod_namespace, asked.pod_name, DescribeStatus(response->status),
                                   not_found ? ", Identity not found" : "");
}

}  // namespace

Handle RequestPodToken(const Context& context, const NmiRequest& request, Callback<Token> done) {
  return context.transport.Send(
      {.url = fmt::format("http://127.0.0.1:{}/host/token/?resource={}", request.port,
                          PercentEncode(request.resource)),
       .headers = {{"podns", request.pod_namespace}, {"podname", request.pod_name}},
       .timeout = context.request_timeout,
       .bypass_proxy = true},
      [&loop = context.loop, request, done = std::move(done)](const Result<http::Response>& response) {
        done(ReadToken(request, response, loop.WallNow()));
      });
}

}  // namespace kvsync::azure
