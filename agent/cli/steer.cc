// The commands that ask something of the controller: suspend, resume, refresh and rollback.

#include <algorithm>

#include "api/history.h"
#include "api/revision.h"
#include "base/digest.h"
#include "base/text.h"
#include "cli/on_resource.h"
#include "cli/print.h"
#include "kube/kinds.h"

namespace kvsync::cli {
namespace {

std::string ExplainCommand(const GivenResource& resource) {
  const kube::Name name = kube::Name::Of(resource.object);
  return explain::AsInvoked(explain::Shell("kvsync explain {}/{}", Lower(resource.type.kind), name.name) +
                                (name.ns.empty() ? "" : explain::Shell(" -n {}", name.ns)),
                            resource.invocation);
}

// Changes the resource, and reads it again until its status has the answer. A failed read is tried again.
Result<> Request(GivenResource& resource, Value patch, Duration timeout,
                 const std::function<bool(const Value& status)>& answers) {
  constexpr Duration kPause = std::chrono::milliseconds(200);
  const kube::Name name = kube::Name::Of(resource.object);
  resource.object = KVSYNC_UNWRAP(resource.cluster.Patch(resource.type, name, std::move(patch)));
  const std::optional<int64_t> generation = resource.object["metadata"]["generation"].AsInt();
  const TimePoint deadline = std::chrono::steady_clock::now() + timeout;
  while (resource.object["status"]["observedGeneration"].AsInt() < generation ||
         !answers(resource.object["status"])) {
    if (std::chrono::steady_clock::now() > deadline) {
      return InvalidValue(
          "{} has been changed, but no controller has answered within {:g}s. The request stands; see why "
          "with `{}`",
          resource.Title(), Seconds(timeout), ExplainCommand(resource));
    }
    resource.cluster.Wait(kPause);
    const Result<Value> read = resource.cluster.Get(resource.type, name);
    if (read && read->IsNull()) return InvalidValue("{} has been deleted", resource.Title());
    if (read) resource.object = *read;
  }
  return {};
}

Result<> SetSuspend(GivenResource& resource, bool suspend, Duration timeout) {
  Value spec = Value::Object({{"suspend", suspend ? Value(true) : Value()}});
  if (kube::IsClusterScoped(resource.type)) spec = Value::Object({{"secret", spec}});
  return Request(resource, Value::Object({{"spec", spec}}), timeout, [](const Value&) { return true; });
}

// Gives the annotation a value that it has never had, and waits for the status to repeat it in `field`.
Result<> Annotate(GivenResource& resource, std::string_view annotation, std::string_view field,
                  Duration timeout) {
  const std::string token = fmt::format("{}-{}", FormatTimestamp(resource.cluster.Now()),
                                        Digest().Add(RandomBytes(16).Reveal()).Sha256().substr(0, 6));
  const Value metadata = Value::Object({{"annotations", Value::Object({{annotation, token}})}});
  return Request(resource, Value::Object({{"metadata", metadata}}), timeout, [&](const Value& status) {
    return status[field].text() == token && !status["rollback"]["pending"].IsTrue();
  });
}

std::string Answered(const GivenResource& resource, std::string_view done) {
  const Value& ready = api::ConditionOf(resource.object["status"], "Ready");
  return Printable(fmt::format("{} is {}. {}: {}", resource.Title(), done, ready["reason"].text(),
                               explain::MessageAsInvoked(ready["message"].text(), resource.invocation)));
}

Result<std::string> IfReady(const GivenResource& resource, std::string_view done) {
  if (api::ConditionOf(resource.object["status"], "Ready")["status"].text() == "True")
    return Answered(resource, done) + "\n";
  return InvalidValue("{}", Answered(resource, fmt::format("{}, but not ready", done)));
}

Result<std::string> RollBack(GivenResource& resource, const ResourceFlags& flags) {
  const Value before = resource.object["status"];
  const std::string context = "cannot roll back " + resource.Title();
  const api::Versions current = api::Newest(api::VersionsFromValue(before["objects"]));
  const api::PastDeliveries history = api::HistoryFromValue(before["history"]);
  const bool just_done = before["rollback"]["pending"].IsTrue() ||
                         (!history.empty() && history[0].trigger == api::PastDelivery::Trigger::kRollback);
  if (just_done && before["rollback"]["automatic"].IsTrue() && !flags.again) {
    return InvalidValue("{} has been rolled back already, as {}. To go back one delivery more, add --again",
                        resource.Title(), before["rollback"]["why"].text());
  }
  const api::Undo undo = KVSYNC_UNWRAP(Within(context, api::UndoLast(history, current)));
  KVSYNC_TRY(Annotate(resource, "kvsync.io/rollback", "lastHandledRollback", flags.timeout));
  const Value& status = resource.object["status"];
  if (const Value* error = status.Find("rollbackError"))
    return InvalidValue("{}: {}", context, error->text());

  std::string text =
      Printable(resource.Title()) + " is rolled back, until a newer version, an edit or a forced refresh.\n";
  const api::Versions after = api::VersionsFromValue(status["objects"]);
  for (const api::ObjectVersion& went : undo.rejected) {
    const api::ObjectVersion* came = api::FindRole(after, went);
    text += Printable(fmt::format("  {}{}: {} -> {}", went.name,
                                  went.track == api::Track::kPrevious ? " (previous)" : "", went.version,
                                  came != nullptr ? came->version : "none"));
    text += '\n';
  }
  // One object may be listed twice, for its active and its previous version.
  if (std::ranges::any_of(undo.rejected, [&undo](const api::ObjectVersion& each) {
        return each.name != undo.rejected.front().name;
      }))
    text +=
        "These were delivered together, so a newer version of any one ends the rollback for all of them.\n";
  return text + "Disable the bad version in the vault, or it can return when the rollback ends.\n";
}

}  // namespace

int RunSuspend(const ResourceFlags& flags) {
  return OnResource(flags, false, [&flags](GivenResource& resource) {
    return SetSuspend(resource, true, flags.timeout).map([&resource] {
      return Answered(resource, "suspended") + "\n";
    });
  });
}

int RunResume(const ResourceFlags& flags) {
  return OnResource(flags, false, [&flags](GivenResource& resource) {
    return SetSuspend(resource, false, flags.timeout).and_then([&resource] {
      return IfReady(resource, "resumed");
    });
  });
}

int RunRefresh(const ResourceFlags& flags) {
  return OnResource(flags, true, [&flags](GivenResource& resource) {
    return Annotate(resource, "kvsync.io/refresh", "lastHandledRefresh", flags.timeout).and_then([&resource] {
      return IfReady(resource, "refreshed");
    });
  });
}

int RunRollback(const ResourceFlags& flags) {
  return OnResource(flags, false, [&flags](GivenResource& resource) { return RollBack(resource, flags); });
}

}  // namespace kvsync::cli
