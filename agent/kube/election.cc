#include "kube/election.h"

#include <algorithm>

#include "base/log.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;

constexpr std::string_view kManager = "kvsync";
constexpr Duration kLongestResignation = seconds(2);
// Bounds what a mistyped edit of the Lease can cost.
constexpr int64_t kLongestClaimSeconds = 600;
// With no holder, this duration says that the last one has stopped, as it does for client-go. No claim is so
// short.
constexpr int64_t kReleasedSeconds = 1;

// The API server insists on six fractional digits. Others see a renewal only if it changes the Lease, so the
// digits count our claims, of which a short duration needs several a second.
std::string MicroTime(UnixSeconds time, uint32_t count) {
  std::string text = FormatTimestamp(time);
  return text.insert(text.size() - 1, fmt::format(".{:06}", count % 1'000'000));
}

int64_t WholeSeconds(Duration duration) { return std::chrono::ceil<seconds>(duration).count(); }

Request UpdateLease(const Name& lease, const std::string& version, const Value& spec) {
  return Request::MergePatch(
      PathOf(kLease, lease), kManager,
      Value::Object({{"metadata", Value::Object({{"resourceVersion", version}})}, {"spec", spec}}));
}

}  // namespace

Election::Election(Loop& loop, Client& client, Options options)
    : loop_(loop), client_(client), options_(std::move(options)), free_at_(loop.Now()) {
  Read();
}

bool Election::leading() const {
  // The steady clock stands still while a machine is suspended.
  return in_term_ && (alone_ || (loop_.Now() < lead_until_ && loop_.WallNow() <= lead_until_wall_));
}

bool Election::standing_by() const {
  return !in_term_ && reported_.empty() && heard_at_ && loop_.Now() - *heard_at_ < options_.duration;
}

// A request that hangs must leave time for another within the term.
void Election::Send(Request request, std::function<void(const Reply&)> on_reply) {
  timeout_ = loop_.After(term() / 2, [this] {
    if (options_.on_silence) options_.on_silence();
    OnFailure(0, "the API server did not answer in time");
  });
  request.for_election = true;
  step_ =
      client_.Call(std::move(request), [this, on_reply = std::move(on_reply)](const Result<Reply>& reply) {
        timeout_.Cancel();
        reply ? on_reply(*reply) : OnFailure(0, reply.error().message());
      });
}

void Election::Read() {
  Send(Request::Get(PathOf(kLease, options_.lease)), [this](const Reply& reply) {
    const std::optional<Value> lease = ObjectOrNull(reply);
    lease ? OnRead(*lease) : OnFailure(reply.status, reply.Describe());
  });
}

void Election::OnRead(const Value& lease) {
  const TimePoint now = loop_.Now();
  const Value& spec = lease["spec"];
  const LeaseState before = std::exchange(lease_, {VersionOf(lease), spec["holderIdentity"].text(),
                                                   spec["leaseTransitions"].AsInt().value_or(0)});
  may_hold_ = lease_.holder == options_.identity;
  if (on_resigned_) return may_hold_ ? Release() : Finish();

  const bool taken = !may_hold_ && !lease_.holder.empty();
  seen_held_ |= taken;
  const bool went_back = Value(lease_.version).AsInt() < Value(before.version).AsInt();
  if (!may_hold_ && lease_.version != before.version) {
    const int64_t claimed = spec["leaseDurationSeconds"].AsInt().value_or(WholeSeconds(options_.duration));
    const TimePoint runs_out = now + seconds(std::clamp<int64_t>(claimed, 0, kLongestClaimSeconds));
    if (taken) {
      free_at_ = runs_out;
    } else if (claimed == kReleasedSeconds && !went_back) {
      free_at_ = now;
    } else if (!seen_held_ && !lease.IsNull()) {
      // Most likely it has long been vacant. A holder that is still there takes it again at its next renewal.
      free_at_ = now + (runs_out - now) / 5;
    } else if (alone_ || !leading()) {
      // It was cleared, deleted or restored, and its last holder may not have noticed yet.
      free_at_ = std::max({free_at_, runs_out, now + options_.duration});
    }
  }
  if (taken && options_.has_ended && options_.has_ended(lease_.holder)) free_at_ = now;

  if (!may_hold_ && now < free_at_) {
    if (in_term_ || lease_.holder != before.holder) {
      End(taken ? "another controller holds the Lease" : "another controller may hold the Lease");
      Log(LogLevel::kInfo, "standing by", {{"lease", options_.lease.ToString()}, {"leader", lease_.holder}});
    }
  } else if (!alone_ && (!may_hold_ || went_back)) {
    // All that was learnt in this term may have been undone too.
    End("the Lease was changed, deleted or restored from a backup");
  }
  if (now >= free_at_) return Claim();
  heard_at_ = now;
  reported_.clear();
  step_ = loop_.After(std::min(tick(), free_at_ - now), [this] { Read(); });
}

void Election::Claim() {
  const TimePoint sent = loop_.Now();
  const UnixSeconds sent_wall = loop_.WallNow();
  const bool exists = !lease_.version.empty();
  const std::string time = MicroTime(sent_wall, ++claims_);
  Value spec = Value::Object({{"holderIdentity", options_.identity},
                              {"leaseDurationSeconds", WholeSeconds(options_.duration)},
                              {"renewTime", time}});
  if (lease_.holder != options_.identity) {
    spec.Add("acquireTime", time);
    spec.Add("leaseTransitions", exists ? lease_.transitions + 1 : 0);
  }
  may_hold_ = true;
  Send(exists ? UpdateLease(options_.lease, lease_.version, spec)
              : Request::CreateObject(kLease, options_.lease, Value::Object({{"spec", spec}})),
       [this, sent, sent_wall, exists](const Reply& reply) {
         if (reply.ok()) return OnClaimed(reply.body, sent, sent_wall);
         if (reply.status == 409 || (reply.status == 404 && exists)) return Read();
         if (reply.status == 404 && options_.may_create_namespace && !namespace_tried_)
           return CreateNamespace();
         OnFailure(reply.status, reply.Describe());
       });
}

void Election::CreateNamespace() {
  Send(Request::CreateObject(kNamespace, {.name = options_.lease.ns}), [this](const Reply&) {
    // If it was refused, the next claim reports that the namespace is missing.
    namespace_tried_ = true;
    Read();
  });
}

void Election::OnClaimed(const Value& lease, TimePoint sent, UnixSeconds sent_wall) {
  lease_ = {VersionOf(lease), options_.identity, lease["spec"]["leaseTransitions"].AsInt().value_or(0)};
  seen_held_ = true;
  alone_ = false;
  reported_.clear();
  step_ = loop_.After(renewal(), [this] { Claim(); });

  lead_until_ = sent + term();
  lead_until_wall_ = sent_wall + WholeSeconds(term());
  expiry_ = loop_.After(lead_until_ - loop_.Now(), [this] { End("the Lease could not be renewed in time"); });
  if (loop_.Now() < lead_until_) Begin();
}

void Election::OnFailure(int status, const std::string& cause) {
  if (on_resigned_) return Finish();
  const bool refused = status == 403 || status == 404;
  // An API server that has just started refuses everyone, until it has read its roles.
  const bool goes_alone = refused && options_.may_lead_alone && !seen_held_;
  if (std::exchange(reported_, cause) != cause) {
    Log(LogLevel::kWarning,
        goes_alone ? "running without a Lease, so start no second controller"
                   : "cannot use the Lease; retrying",
        {{"lease", options_.lease.ToString()},
         {"cause", refused ? cause + "; the namespace must exist, and the controller needs get, create and "
                                     "patch on Leases in it"
                           : cause}});
  }
  if (goes_alone) {
    if (!std::exchange(alone_, true)) alone_since_ = loop_.Now();
    may_hold_ = false;
    Begin();
  }
  const bool refusal_has_lasted = alone_ && loop_.Now() - alone_since_ >= options_.duration;
  step_ = loop_.After(refusal_has_lasted ? options_.duration : tick(), [this] { Read(); });
}

void Election::Begin() {
  if (std::exchange(in_term_, true)) return;
  Log(LogLevel::kInfo, "leading", {{"lease", options_.lease.ToString()}, {"identity", options_.identity}});
  options_.on_begin();
}

void Election::End(std::string_view cause) {
  expiry_.Cancel();
  alone_ = false;
  if (!std::exchange(in_term_, false)) return;
  Log(on_resigned_ ? LogLevel::kInfo : LogLevel::kWarning, "no longer leading",
      {{"lease", options_.lease.ToString()}, {"cause", cause}});
  options_.on_end();
}

void Election::Resign(Task done) {
  on_resigned_ = std::move(done);
  End("the controller is stopping");
  step_.Cancel();
  timeout_.Cancel();
  expiry_ = loop_.After(may_hold_ ? kLongestResignation : Duration::zero(), [this] { Finish(); });
  // Read first, since a claim may have been under way.
  if (may_hold_) Read();
}

void Election::Release() {
  Send(UpdateLease(options_.lease, lease_.version,
                   Value::Object({{"holderIdentity", Value()}, {"leaseDurationSeconds", kReleasedSeconds}})),
       [this](const Reply& reply) { reply.status == 409 ? Read() : Finish(); });
}

void Election::Finish() {
  step_.Cancel();
  timeout_.Cancel();
  expiry_.Cancel();
  std::exchange(on_resigned_, nullptr)();
}

}  // namespace kvsync::kube
