#include "kube/config_map.h"

#include "base/encoding.h"
#include "kube/client.h"

namespace kvsync::kube {
namespace {

// A copy in which each member of `changes` stands in for that of its name, and a null one removes it.
Value Replacing(const Value& object, const Value& changes) {
  Value copy = Value::Object();
  for (const Value& member : object.children()) {
    if (changes.Find(member.name()) == nullptr) copy.Add(member.name(), member);
  }
  for (const Value& member : changes.children()) {
    if (!member.IsNull()) copy.Add(member.name(), member);
  }
  return copy;
}

}  // namespace

Value AsSecret(const Value& object) {
  if (object["kind"].text() != kConfigMap.kind) return object;
  Value data = Replacing(object["binaryData"], {});
  for (const Value& member : object["data"].children()) data.Add(member.name(), Base64Encode(member.text()));

  Value managers = Value::Array();
  for (const Value& entry : object["metadata"]["managedFields"].children()) {
    const Value& fields = entry["fieldsV1"];
    const Value keys = Replacing(fields["f:data"], fields["f:binaryData"]);
    managers.Push(
        keys.children().empty()
            ? entry
            : Replacing(entry,
                        Value::Object({{"fieldsV1", Replacing(fields, Value::Object({{"f:data", keys}}))}})));
  }
  const Value metadata = Replacing(object["metadata"], Value::Object({{"managedFields", managers}}));
  return Replacing(
      object,
      Value::Object({{"metadata", metadata}, {"data", data}, {"binaryData", Value()}, {"type", "Opaque"}}));
}

Value AsConfigMap(const Value& body, bool merge_patch, bool (*is_text)(std::string_view)) {
  Value text = Value::Object();
  Value binary = Value::Object();
  for (const Value& member : body["data"].children()) {
    const Value bytes = Base64Decode(member.text()).value_or("");
    const bool as_text = is_text(bytes.text());
    (as_text ? text : binary).Add(member.name(), as_text && !member.IsNull() ? bytes : member);
    // The key may be on the other side now.
    if (merge_patch) (as_text ? binary : text).Add(member.name(), Value());
  }
  const auto or_null = [](const Value& members) { return members.children().empty() ? Value() : members; };
  return Replacing(body, Value::Object({{"kind", merge_patch ? Value() : kConfigMap.kind},
                                        {"data", or_null(text)},
                                        {"binaryData", or_null(binary)}}));
}

}  // namespace kvsync::kube
