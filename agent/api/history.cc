#include "api/history.h"

#include <algorithm>
#include <iterator>

#include "api/revision.h"

namespace kvsync::api {
namespace {

using Trigger = PastDelivery::Trigger;

Versions Without(const Versions& versions, const Versions& others) {
  Versions rest;
  std::ranges::set_difference(versions, others, std::back_inserter(rest));
  return rest;
}

// All of `top`, and the versions of `base` in other roles.
Versions Overlaid(const Versions& base, const Versions& top) {
  Versions all = top;
  std::ranges::copy_if(base, std::back_inserter(all),
                       [&top](const ObjectVersion& each) { return FindRole(top, each) == nullptr; });
  return Normalized(std::move(all));
}

}  // namespace

bool PastDelivery::Spared(const std::string& key) const {
  return keys && (key.empty() ? keys->empty() : std::ranges::find(*keys, key) == keys->end());
}

Value HistoryToValue(const PastDeliveries& history) {
  Value list = Value::Array();
  for (const PastDelivery& delivery : history) {
    Value item =
        Value::Object({{"time", FormatTimestamp(delivery.time)},
                       {"revision", delivery.revision},
                       {"trigger", PastDelivery::kTriggerNames[static_cast<size_t>(delivery.trigger)]}});
    item.Add("versions", VersionsToValue(*delivery.versions));
    if (!delivery.replaced.empty()) item.Add("replaced", VersionsToValue(delivery.replaced));
    if (delivery.truncated) item.Add("truncated", true);
    if (delivery.keys) item.Add("keys", Value::FromList(*delivery.keys));
    list.Push(std::move(item));
  }
  return list;
}

PastDeliveries HistoryFromValue(const Value& history) {
  PastDeliveries deliveries;
  deliveries.reserve(history.children().size());
  for (const Value& item : history.children()) {
    const auto& names = PastDelivery::kTriggerNames;
    const auto* trigger = std::ranges::find(names, item["trigger"].text());
    deliveries.push_back(
        {.time = ParseTimestamp(item["time"].text()).value_or(0),
         .revision = item["revision"].text(),
         .trigger = trigger == names.end() ? Trigger::kEdit : static_cast<Trigger>(trigger - names.begin()),
         .truncated = item["truncated"].IsTrue(),
         .versions = std::make_shared<const Versions>(VersionsFromValue(item["versions"])),
         .replaced = VersionsFromValue(item["replaced"]),
         .keys = item["keys"].IsArray() ? std::optional(item["keys"].AsList()) : std::nullopt});
  }
  return deliveries;
}

void ListChanges(const Versions* before, const std::shared_ptr<const Versions>& after,
                 PastDelivery& delivery) {
  const Versions earlier = before != nullptr ? Newest(*before) : Versions();
  const Versions later = Newest(*after);
  Versions came = Without(later, earlier);
  delivery.replaced = Without(earlier, later);
  for (Versions* list : {&came, &delivery.replaced}) {
    delivery.truncated |= list->size() > PastDelivery::kMaxListed;
    list->resize(std::min(list->size(), PastDelivery::kMaxListed));
  }
  delivery.versions = after;
  if (came != *after) delivery.versions = std::make_shared<const Versions>(came);
}

Undo UndoOf(const PastDelivery& delivery) {
  Undo undo;
  if (delivery.truncated) return undo;
  for (const ObjectVersion& came : *delivery.versions) {
    const ObjectVersion* went = FindRole(delivery.replaced, came);
    // What an edit has added or pinned, only an edit takes away.
    if (came.pinned || (went == nullptr && delivery.trigger != Trigger::kVault)) continue;
    undo.restored.push_back(
        went != nullptr ? *went : ObjectVersion{came.vault, came.type, came.name, false, came.track});
    undo.rejected.push_back(came);
  }
  return undo;
}

Undo Combined(const Undo& winner, const Undo& other) {
  Undo both{Overlaid(other.restored, winner.restored), winner.rejected};
  both.rejected.insert(both.rejected.end(), other.rejected.begin(), other.rejected.end());
  both.rejected = Without(Normalized(std::move(both.rejected)), both.restored);
  return both;
}

Result<Undo> UndoLast(const PastDeliveries& history, const Versions& current) {
  for (const PastDelivery& delivery : history) {
    if (delivery.trigger == Trigger::kFirst || delivery.trigger == Trigger::kRollback) continue;
    if (delivery.truncated) {
      return InvalidValue(
          "the delivery of {} changed over {} objects, which is more than the history records",
          FormatTimestamp(delivery.time), PastDelivery::kMaxListed);
    }
    Undo undo = UndoOf(delivery);
    if (HasAnyOf(current, undo.rejected)) return undo;
    if (delivery.trigger == Trigger::kEdit && undo.rejected.empty()) {
      return InvalidValue("the delivery of {} came from an edit of the spec, so undo that edit instead",
                          FormatTimestamp(delivery.time));
    }
  }
  return InvalidValue("the history has no earlier delivery; name a version in objectVersion instead");
}

Versions Newest(const Versions& versions) {
  Versions newest;
  for (const ObjectVersion& object : versions) {
    if (object.pinned || newest.empty() || newest.back().role() != object.role()) {
      newest.push_back(object);
    } else if (object.created > newest.back().created) {
      newest.back() = object;
    }
  }
  return newest;
}

Versions Restoring(const Versions& versions, const Versions& restored) {
  Versions result = Overlaid(Newest(versions), restored);
  std::erase_if(result, [](const ObjectVersion& each) { return each.version.empty(); });
  return result;
}

bool HasAnyOf(const Versions& versions, const Versions& wanted) {
  return std::ranges::any_of(
      wanted, [&versions](const ObjectVersion& each) { return std::ranges::binary_search(versions, each); });
}

}  // namespace kvsync::api
