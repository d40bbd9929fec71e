#include "api/metadata.h"

#include "api/schema.h"
#include "base/text.h"

namespace kvsync::api {
namespace {

constexpr size_t kMaxAnnotationBytes = size_t{256} << 10;
constexpr std::string_view kLabelText = "^[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?$";

Result<> CheckQualifiedName(const Field& member, std::string_view key) {
  if (const size_t slash = key.find('/'); slash != std::string_view::npos) {
    if (!IsObjectName(key.substr(0, slash))) {
      return member.Invalid(R"(the key's prefix, before "/", must be a DNS name such as example.com)");
    }
    key.remove_prefix(slash + 1);
  }
  if (MatchesPattern(key, kLabelText)) return {};
  return member.Invalid(
      R"(the key must be at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end)");
}

Result<> CheckLabel(const Field& label) {
  KVSYNC_TRY(CheckQualifiedName(label, label.value().name()));
  KVSYNC_TRY(CheckIsText(label));
  if (label.text().empty() || MatchesPattern(label.text(), kLabelText)) return {};
  return label.Invalid(
      R"(must be at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end)");
}

}  // namespace

Result<> CheckIsText(const Field& member) {
  if (!member || member.value().IsString()) return {};
  return member.Invalid("must be of type string; quote it");
}

Result<> CheckLabelsAndAnnotations(const Field& holder) {
  Faults faults;
  const auto members = [&](const char* section) {
    if (holder[section].value().IsObject()) return holder[section].Children();
    if (holder[section]) faults.Add(holder[section].Invalid("must be of type object"));
    return std::vector<Field>();
  };
  for (const Field& label : members("labels")) faults.Check(CheckLabel(label));
  size_t bytes = 0;
  for (const Field& annotation : members("annotations")) {
    if (faults.Check(CheckQualifiedName(annotation, Lower(annotation.value().name()))))
      faults.Check(CheckIsText(annotation));
    bytes += annotation.value().name().size() + annotation.text().size();
  }
  if (bytes > kMaxAnnotationBytes)
    faults.Add(holder["annotations"].Invalid("must be at most 256 KiB in all"));
  return faults.result();
}

Result<> CheckObjectMetadata(const Field& metadata) {
  Faults faults;
  const Field ns = metadata["namespace"];
  if (faults.Check(CheckIsText(ns)) && !ns.text().empty() &&
      !MatchesPattern(ns.text(), "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"))
    faults.Add(ns.Invalid(R"(must be a name of at most 63 lower-case letters, digits and "-")"));
  faults.Check(CheckLabelsAndAnnotations(metadata));
  return faults.result();
}

}  // namespace kvsync::api
