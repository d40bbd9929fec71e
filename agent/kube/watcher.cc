#include "kube/watcher.h"

#include <malloc.h>

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "kube/client.h"
#include "kube/list.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;

// A page may have been too slow to make or to send, so one that gets no reply is asked for again in this
// size.
constexpr const char* kSmallPageSize = "8";

// HTTP/1.1 has no ping, and a relay may acknowledge TCP for a server that is gone. So the server is asked to
// end each watch this soon, and a connection on which that end does not arrive is dead.
constexpr Duration kShortestWatch = seconds(28);
constexpr Duration kLongestWatch = seconds(34);
constexpr Duration kDeadlineMargin = seconds(6);
// A watch that ends sooner is a failure, even with status 200.
constexpr Duration kHealthyWatch = seconds(5);

constexpr Duration kFirstBackoff = std::chrono::milliseconds(200);
constexpr Duration kMaxBackoff = seconds(3);

std::string Diagnose(const Result<Reply>& reply) {
  std::string said = Describe(reply);
  switch (StatusOf(reply)) {
    case 401:
      return said + "; the API server does not accept the agent's credential";
    case 403:
      return said + "; the agent's RBAC role needs list and watch on this resource";
    case 404:
      return said + "; the CRD is not installed, so install or upgrade the chart";
    default:
      return said;
  }
}

// Whether a watch can never go on from its version: it has expired, the type is gone, or etcd was restored
// to an earlier state.
bool NeedsList(const Reply& reply) {
  const auto too_large = [](const Value& cause) {
    return cause["reason"].text() == "ResourceVersionTooLarge";
  };
  return reply.status == 410 || reply.status == 404 ||
         std::ranges::any_of(reply.body["details"]["causes"].children(), too_large);
}

// Its callbacks may drop its Handle, so it holds on to itself while they run.
class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(Loop& loop, Client& client, WatchOptions options)
      : loop_(loop), client_(client), options_(std::move(options)) {}

  Handle Start() {
    List();
    return Handle([self = shared_from_this()] {
      self->stopped_ = true;
      self->step_.Cancel();
      self->relist_.Cancel();
      self->out_of_touch_.Cancel();
    });
  }

 private:
  // This takes one word, as there is one for each resource.
  struct Seen {
    uint64_t version : 63 = 0;
    bool listed : 1 = true;
  };

  Store& store() { return options_.store != nullptr ? *options_.store : seen_; }

  Request Narrowed(Request request, std::string_view accept_metadata) const {
    if (!options_.only.name.empty()) request.query["fieldSelector"] = "metadata.name=" + options_.only.name;
    if (options_.metadata_only) request.accept = accept_metadata;
    request.urgent = true;
    return request;
  }

  void List() {
    relist_.Cancel();
    GetPage(Narrowed(FirstPage(options_.type, options_.only.ns), kAcceptMetadataList));
  }

  void GetPage(const Request& request, bool small = false) {
    Request sent = request;
    if (small) sent.query["limit"] = kSmallPageSize;
    step_ = ReadPage(client_, sent,
                     [this, request](const Result<Reply>& reply, const std::optional<Request>& next) {
                       IsOk(reply) ? OnPage(request, reply->body, next) : OnPageFailure(request, reply);
                     });
  }

  void OnPageFailure(const Request& request, const Result<Reply>& reply) {
    NoteFailure(reply);
    if (options_.on_list_failure) options_.on_list_failure(StatusOf(reply), Diagnose(reply));
    reply ? Relist() : Retry([this, request] { GetPage(request, true); });
  }

  void OnPage(const Request& request, const Value& page, const std::optional<Request>& next) {
    if (VersionOf(page).empty()) {
      Report("the reply is not a list");
      return Relist();
    }
    const auto self = shared_from_this();
    if (!request.query.contains("continue")) {
      store().BeginList(options_.only.ns);
      if (options_.on_list_begin) options_.on_list_begin();
    }
    for (const Value& object : page["items"].children()) {
      if (!stopped_) OnObject(object);
    }
    if (stopped_) return;
    if (next) return GetPage(*next);

    // The heap would keep the room that whole pages took, though nothing else needs as much.
    if (request.query.contains("continue")) trim_ = loop_.After({}, [] { malloc_trim(0); });
    version_ = VersionOf(page);
    relist_ = loop_.After(RandomBetween(options_.relist_interval * 3 / 4, options_.relist_interval),
                          [this] { List(); });
    Follow();
    for (const Name& name : store().Unlisted(options_.only.ns)) {
      if (!stopped_) OnDelete(name);
    }
    if (!stopped_ && options_.on_list_end) options_.on_list_end();
  }

  void OnObject(const Value& object) {
    const Name name = Name::Of(object);
    if (options_.store != nullptr) {
      options_.store->MarkListed(name);
    } else {
      const uint64_t version = object["metadata"]["resourceVersion"].AsInt().value_or(0);
      const Seen before = std::exchange(seen_[name], Seen{version});
      if (version < before.version && options_.on_rollback) options_.on_rollback(name);
    }
    if (!stopped_) options_.on_object(object);
  }

  void OnDelete(const Name& name) {
    seen_.erase(name);
    if (options_.on_delete) options_.on_delete(name);
  }

  void Follow() {
    const auto timeout = std::chrono::duration_cast<seconds>(RandomBetween(kShortestWatch, kLongestWatch));
    opened_ = loop_.Now();
    Request request{.path = PathOf(options_.type, {.ns = options_.only.ns}),
                    .query = {{"watch", "1"},
                              {"allowWatchBookmarks", "true"},
                              {"resourceVersion", version_},
                              {"timeoutSeconds", std::to_string(timeout.count())}},
                    .on_open = [this] { out_of_touch_.Cancel(); }};
    step_ = client_.Stream(
        Narrowed(std::move(request), kAcceptMetadata), timeout + kDeadlineMargin,
        [this](std::string_view line) { OnLine(line); },
        [this](const Result<Reply>& reply) { OnEnd(reply); });
  }

  void OnLine(std::string_view line) {
    const Value event = ParseReply(line).value_or(Value());
    const std::string& type = event["type"].text();
    const Value& object = event["object"];
    if (type == "ERROR") return OnEnd(Reply{static_cast<int>(object["code"].AsInt().value_or(500)), object});
    if (VersionOf(object).empty()) {
      Report("the watch sent a line that is not an event");
      return Relist();
    }
    version_ = VersionOf(object);
    ReportRecovery();
    const auto self = shared_from_this();
    if (type == "ADDED" || type == "MODIFIED") OnObject(object);
    if (type == "DELETED") OnDelete(Name::Of(object));
  }

  void OnEnd(const Result<Reply>& reply) {
    const bool lasted = loop_.Now() - opened_ >= kHealthyWatch;
    if (lasted) failures_ = 0;
    if (lasted && IsOk(reply)) return Follow();
    if (!IsOk(reply)) NoteFailure(reply);
    if (reply && NeedsList(*reply)) return Relist();
    // A server that was away may come back from a backup, and then waits silently for our version to arrive.
    // Behind a proxy it is away with a 5xx, and as it starts it forbids everything.
    const bool away = !reply || reply->status >= 500 || reply->status == 403;
    if (away && failures_ > 0) return Relist();
    Retry([this] { Follow(); });
  }

  // Logs a failure, unless a version has merely expired. A server that forbids a type, or lacks it, has been
  // reached: one namespace or CRD may well be gone.
  void NoteFailure(const Result<Reply>& reply) {
    const int status = StatusOf(reply);
    out_of_touch_ = status == 403 || status == 404 || status == 410 ? Handle() : client_.MarkOutOfTouch();
    if (status != 410) Report(Diagnose(reply));
  }

  void Relist() {
    relist_.Cancel();
    Retry([this] { List(); });
  }

  void Retry(Task task) {
    step_ = loop_.After(Backoff(++failures_, kFirstBackoff, kMaxBackoff), std::move(task));
  }

  void Report(std::string cause) {
    if (cause == reported_) return;
    reported_ = std::move(cause);
    Log(LogLevel::kWarning, "cannot watch; retrying",
        {{"resource", options_.type.plural}, {"namespace", options_.only.ns}, {"cause", reported_}});
  }

  void ReportRecovery() {
    if (reported_.empty()) return;
    reported_.clear();
    Log(LogLevel::kInfo, "watching again", {{"resource", options_.type.plural}});
  }

  Loop& loop_;
  Client& client_;
  const WatchOptions options_;

  MapStore<Seen> seen_;  // empty if the caller has a store
  std::string version_;
  std::string reported_;
  TimePoint opened_;
  int failures_ = 0;
  bool stopped_ = false;
  Handle step_;
  Handle relist_;
  Handle trim_;
  Handle out_of_touch_;
};

}  // namespace

Handle Watch(Loop& loop, Client& client, WatchOptions options) {
  return std::make_shared<Watcher>(loop, client, std::move(options))->Start();
}

}  // namespace kvsync::kube
