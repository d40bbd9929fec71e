#include "sync/rotation_status.h"

#include "api/revision.h"

namespace kvsync::sync {
namespace {

api::Undo UndoIn(const Value& object) {
  return {api::VersionsFromValue(object["restored"]), api::VersionsFromValue(object["rejected"])};
}

// Leaves out empty texts.
Value WithUndo(const api::Undo& undo, std::initializer_list<std::pair<std::string_view, std::string>> texts) {
  Value object = Value::Object(
      {{"restored", api::VersionsToValue(undo.restored)}, {"rejected", api::VersionsToValue(undo.rejected)}});
  for (const auto& [name, text] : texts) {
    if (!text.empty()) object.Add(name, text);
  }
  return object;
}

}  // namespace

RotationStatus RotationStatus::Parse(const Value& status) {
  RotationStatus parsed{
      .suspended_since =
          ParseTimestamp(api::ConditionOf(status, "Suspended")["lastTransitionTime"].text()).value_or(0),
      .delivered_spec = status["deliveredSpec"].text(),
      .rollback_error = status["rollbackError"].text()};
  if (const Value* found = status.Find("rollback")) {
    const Value& its = *found;
    parsed.rollback = {UndoIn(its), its["specDigest"].text(), its["why"].text(), its["pending"].IsTrue(),
                       its["automatic"].IsTrue()};
    for (const Value& ids : its["together"].children()) parsed.rollback->together.push_back(ids.AsList());
  }
  if (const Value* found = status.Find("canary")) {
    const Value& its = *found;
    parsed.canary = {
        {its["workload"].text(), ParseTimestamp(its["since"].text()).value_or(0), its["failure"].text()},
        UndoIn(its),
        its["dataRevision"].text()};
  }
  return parsed;
}

void RotationStatus::AddTo(Value& status) const {
  if (!delivered_spec.empty()) status.Add("deliveredSpec", delivered_spec);
  if (!rollback_error.empty()) status.Add("rollbackError", rollback_error);
  if (rollback) {
    Value its = WithUndo(rollback->undo, {{"specDigest", rollback->spec_digest}, {"why", rollback->why}});
    if (rollback->automatic) its.Add("automatic", true);
    Value together = Value::Array();
    for (const std::vector<std::string>& ids : rollback->together) together.Push(Value::FromList(ids));
    if (!rollback->together.empty()) its.Add("together", std::move(together));
    status.Add("rollback", its.Add("pending", rollback->pending));
  }
  if (canary) {
    const canary::Trial& trial = canary->trial;
    status.Add("canary",
               WithUndo(canary->undo, {{"workload", trial.workload},
                                       {"since", trial.since == 0 ? "" : FormatTimestamp(trial.since)},
                                       {"failure", trial.failure},
                                       {"dataRevision", canary->data_revision}}));
  }
}

}  // namespace kvsync::sync
