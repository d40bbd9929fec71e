#include "outputs/secret/recover.h"

#include "api/receipt.h"
#include "base/encoding.h"
#include "outputs/secret/managed_fields.h"

namespace kvsync::outputs {

std::shared_ptr<const Desired> Recover(const Sought& sought, const kube::Subject& owner, const Value& live) {
  const Value& annotations = Members(live, Section::kAnnotations);
  const std::string manager = FieldManager(owner);
  const auto applied = [&manager](const std::string& name, const std::string& how) {
    return name == manager && how == "Apply";
  };
  Desired found{.spec = sought.spec,
                .versions = sought.versions,
                .receipt = annotations[api::kReceiptAnnotation].text()};
  const std::optional<api::Receipt> receipt = api::Receipt::Parse(found.receipt);
  if (!receipt || receipt->spec != api::Receipt::SpecId(owner.uid, sought.generation) ||
      !ManagedKeys(live, Section::kAnnotations, applied).contains(api::kReceiptAnnotation) ||
      annotations[kVersionsAnnotation].text() != found.Annotations(owner)[kVersionsAnnotation])
    return nullptr;

  // Whoever changes a value takes its key from us.
  const Keys ours = ManagedKeys(live, Section::kData, applied);
  for (const Value& member : live["data"].children()) {
    const std::optional<std::string> bytes = Base64Decode(member.text());
    if (!bytes || !ours.contains(member.name())) return nullptr;
    found.data.emplace(member.name(), *bytes);
  }
  return found.data.size() == receipt->keys ? std::make_shared<const Desired>(std::move(found)) : nullptr;
}

}  // namespace kvsync::outputs
