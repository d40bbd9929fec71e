#include "kube/watcher.h"

#include <algorithm>
#include <map>

#include "base/backoff.h"
#include "base/log.h"
#include "kube/parse.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;

// An object's annotations may take 256 KiB, so a page of metadata always fits in a reply. Whole objects can
// be larger, so a page that gets no reply is asked for again in a size that fits any.
constexpr int kPageSize = 100;
constexpr int kSmallPageSize = 8;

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
  if (!reply) return reply.error().message();
  std::string said = reply->Describe();
  switch (reply->status) {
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
    List({}, kPageSize);
    return Handle([self = shared_from_this()] {
      self->stopped_ = true;
      self->step_.Cancel();
      self->relist_.Cancel();
      self->out_of_touch_.Cancel();
    });
  }

 private:
  Request Collection(StringMap query, std::string_view accept_metadata) const {
    const Name& only = options_.only;
    if (!only.name.empty()) query.emplace("fieldSelector", "metadata.name=" + only.name);
    Request request{
        .path = PathOf(options_.type, {.ns = only.ns}), .query = std::move(query), .urgent = true};
    if (options_.metadata_only) request.accept = accept_metadata;
    return request;
  }

  void List(const std::string& token, int limit) {
    relist_.Cancel();
    StringMap query{{"limit", std::to_string(limit)}};
    if (!token.empty()) query.emplace("continue", token);
    step_ = client_.Call(Collection(std::move(query), kAcceptMetadataList),
                         [this, token](const Result<Reply>& reply) { OnPage(token, reply); });
  }

  void OnPage(const std::string& token, const Result<Reply>& reply) {
    if (!reply || !reply->ok()) NoteFailure(reply);
    if (options_.on_list_failure && (!reply || !reply->ok())) {
      options_.on_list_failure(reply ? reply->status : 0, Diagnose(reply));
    }
    if (!reply) {
      Report(Diagnose(reply));
      return Retry([this, token] { List(token, kSmallPageSize); });
    }
    const Value& metadata = reply->body["metadata"];
    if (!reply->ok() || metadata["resourceVersion"].text().empty()) {
      if (reply->status != 410) Report(reply->ok() ? "the reply is not a list" : Diagnose(reply));
      return Relist();
    }

    const auto self = shared_from_this();
    if (token.empty() && options_.on_list_begin) options_.on_list_begin();
    for (const Value& object : reply->body["items"].children()) {
      if (!stopped_) options_.on_object(object);
    }
    if (stopped_) return;
    if (const std::string& next = metadata["continue"].text(); !next.empty()) return List(next, kPageSize);
    version_ = metadata["resourceVersion"].text();
    relist_ = loop_.After(RandomBetween(options_.relist_interval * 3 / 4, options_.relist_interval),
                          [this] { List({}, kPageSize); });
    Follow();
    if (options_.on_list_end) options_.on_list_end();
  }

  void Follow() {
    const auto timeout = std::chrono::duration_cast<seconds>(RandomBetween(kShortestWatch, kLongestWatch));
    opened_ = loop_.Now();
    Request request = Collection({{"watch", "1"},
                                  {"allowWatchBookmarks", "true"},
                                  {"resourceVersion", version_},
                                  {"timeoutSeconds", std::to_string(timeout.count())}},
                                 kAcceptMetadata);
    request.on_open = [this] { out_of_touch_.Cancel(); };
    step_ = client_.Stream(
        std::move(request), timeout + kDeadlineMargin, [this](std::string_view line) { OnLine(line); },
        [this](const Result<Reply>& reply) { OnEnd(reply); });
  }

  void OnLine(std::string_view line) {
    const Value event = ParseReply(line).value_or(Value());
    const std::string& type = event["type"].text();
    const Value& object = event["object"];
    if (type == "ERROR") return OnEnd(Reply{static_cast<int>(object["code"].AsInt().value_or(500)), object});
    const std::string& version = object["metadata"]["resourceVersion"].text();
    if (version.empty()) {
      Report("the watch sent a line that is not an event");
      return Relist();
    }
    version_ = version;
    ReportRecovery();
    const auto self = shared_from_this();
    if (type == "ADDED" || type == "MODIFIED") options_.on_object(object);
    if (type == "DELETED" && options_.on_delete) options_.on_delete(Name::Of(object));
  }

  void OnEnd(const Result<Reply>& reply) {
    const bool lasted = loop_.Now() - opened_ >= kHealthyWatch;
    if (lasted) failures_ = 0;
    if (!reply || !reply->ok()) NoteFailure(reply);
    if (reply && reply->ok()) {
      if (lasted) return Follow();
    } else if (!reply || reply->status != 410) {
      Report(Diagnose(reply));
    }
    if (reply && NeedsList(*reply)) return Relist();
    // A server that was away may come back from a backup, and then waits silently for our version to arrive.
    // Behind a proxy it is away with a 5xx, and as it starts it forbids everything.
    const bool away = !reply || reply->status >= 500 || reply->status == 403;
    if (away && failures_ > 0) return Relist();
    Retry([this] { Follow(); });
  }

  // A server that forbids a type, or lacks it, has been reached: one namespace or CRD may well be gone.
  void NoteFailure(const Result<Reply>& reply) {
    const bool reached = reply && (reply->status == 403 || reply->status == 404 || reply->status == 410);
    out_of_touch_ = reached ? Handle() : client_.MarkOutOfTouch();
  }

  void Relist() {
    relist_.Cancel();
    Retry([this] { List({}, kPageSize); });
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

  std::string version_;
  std::string reported_;
  TimePoint opened_;
  int failures_ = 0;
  bool stopped_ = false;
  Handle step_;
  Handle relist_;
  Handle out_of_touch_;
};

// The objects that exist.
struct Census {
  // One word, as there is one for each resource.
  struct Seen {
    uint64_t version : 63 = 0;
    bool listed : 1 = false;  // by the present list
  };

  std::map<Name, Seen> objects;
  bool stopped = false;
};

}  // namespace

Handle Watch(Loop& loop, Client& client, WatchOptions options) {
  return std::make_shared<Watcher>(loop, client, std::move(options))->Start();
}

Handle WatchWithDeletions(Loop& loop, Client& client, WatchOptions options) {
  const auto census = std::make_shared<Census>();
  options.on_object = [census, on_rollback = options.on_rollback,
                       next = std::move(options.on_object)](const Value& object) {
    const Name name = Name::Of(object);
    const uint64_t version = object["metadata"]["resourceVersion"].AsInt().value_or(0);
    const Census::Seen before = std::exchange(census->objects[name], Census::Seen{version, true});
    if (version < before.version && on_rollback) on_rollback(name);
    if (!census->stopped) next(object);
  };
  options.on_delete = [census, next = std::move(options.on_delete)](const Name& name) {
    census->objects.erase(name);
    if (next) next(name);
  };
  options.on_list_begin = [census, next = std::move(options.on_list_begin)] {
    for (auto& [name, seen] : census->objects) seen.listed = false;
    if (next) next();
  };
  options.on_list_end = [census, on_delete = options.on_delete, next = std::move(options.on_list_end)] {
    for (auto it = census->objects.begin(); it != census->objects.end() && !census->stopped;) {
      if (const auto& [name, seen] = *it++; !seen.listed) on_delete(Name(name));
    }
    if (next && !census->stopped) next();
  };
  const auto watch = std::make_shared<Handle>(Watch(loop, client, std::move(options)));
  return Handle([census, watch] {
    census->stopped = true;
    watch->Cancel();
  });
}

}  // namespace kvsync::kube
