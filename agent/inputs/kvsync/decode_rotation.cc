#include "api/schema.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"
#include "render/check_keys.h"
#include "render/render.h"

namespace kvsync::inputs {
namespace {

Result<Duration> DecodeWait(const api::Field& field, Duration usual, std::chrono::seconds least) {
  if (!field) return usual;
  const std::optional<Duration> wait = field.text() == "0" ? Duration::zero() : ParseDuration(field.text());
  if (wait && *wait >= least && *wait <= std::chrono::hours(8760)) return *wait;
  return field.Invalid(fmt::format(
      "must be from {}s to 8760h in whole hours, minutes and seconds, such as 1h30m", least.count()));
}

Result<api::Check> DecodeCheck(const api::Field& field, const render::KnownKeys& keys) {
  api::Check check{.key = field["key"].text(),
                   .min_length = field["minLength"].value().AsInt(),
                   .max_length = field["maxLength"].value().AsInt(),
                   .matches = field["matches"].text(),
                   .format = field["format"].text()};
  if (keys.complete && !keys.names.contains(check.key)) {
    const std::vector<std::string> names(keys.names.begin(), keys.names.end());
    return field["key"].Invalid(fmt::format(R"(no entry or template gives the key "{}"{})",
                                            Abbreviate(check.key, 100), DidYouMean(check.key, names)));
  }
  if (!check.min_length && !check.max_length && check.matches.empty() && check.format.empty())
    return field.Invalid("set at least one of minLength, maxLength, matches and format");
  if (check.min_length && check.max_length && *check.max_length < *check.min_length)
    return field["maxLength"].Invalid("must be at least minLength");
  KVSYNC_TRY(api::CheckRegex(field["matches"]));
  return check;
}

}  // namespace

Result<api::Rotation> DecodeRotation(const api::Field& field, const api::SecretSpec& spec) {
  api::Rotation rotation{.roll_back = field["onFailure"].text() == "Rollback"};
  rotation.min_age = KVSYNC_UNWRAP(DecodeWait(field["minAge"], rotation.min_age, std::chrono::seconds(0)));
  rotation.timeout = KVSYNC_UNWRAP(DecodeWait(field["timeout"], rotation.timeout, std::chrono::seconds(1)));
  if (!field["checks"]) return rotation;
  KVSYNC_TRY(render::Validate(spec));
  const render::KnownKeys keys = render::KeysOf(spec);
  for (const api::Field& check : field["checks"].Children())
    rotation.checks.push_back(KVSYNC_UNWRAP(DecodeCheck(check, keys)));
  return rotation;
}

}  // namespace kvsync::inputs
