#include "outputs/secret/recover.h"

#include "api/receipt.h"
#include "base/encoding.h"
#include "outputs/secret/managed_fields.h"

namespace kvsync::outputs {

std::shared_ptr<const Desired> Recover(Desired sought, const kube::Subject& owner, const Value& live) {
  const Value& annotations = Members(live, Section::kAnnotations);
  const std::string manager = FieldManager(owner);
  const auto applied = [&manager](const std::string& name, const std::string& how) {
    return name == manager && how == "Apply";
  };
  sought.receipt = annotations[api::kReceiptAnnotation].text();
  const std::optional<api::Receipt> receipt = api::Receipt::Parse(sought.receipt);
  if (!receipt || !ManagedKeys(live, Section::kAnnotations, applied).contains(api::kReceiptAnnotation) ||
      annotations[kVersionsAnnotation].text() != sought.Annotations(owner)[kVersionsAnnotation])
    return nullptr;

  // Whoever changes a value takes its key from us.
  const Keys ours = ManagedKeys(live, Section::kData, applied);
  for (const Value& member : live["data"].children()) {
    const std::optional<std::string> bytes = Base64Decode(member.text());
    if (!bytes || !ours.contains(member.name())) return nullptr;
    sought.data.emplace(member.name(), *bytes);
  }
  return sought.data.size() == receipt->keys ? std::make_shared<const Desired>(std::move(sought)) : nullptr;
}

}  // namespace kvsync::outputs
