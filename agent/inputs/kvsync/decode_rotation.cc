#include "api/schema.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"
#include "render/check_keys.h"

namespace kvsync::inputs {
namespace {

Result<Duration> DecodeWait(const api::Field& field, Duration usual, std::chrono::seconds least) {
  if (!field) return usual;
  const std::optional<Duration> wait = field.text() == "0" ? Duration::zero() : ParseDuration(field.text());
  if (wait && *wait >= least && *wait <= std::chrono::hours(8760)) return *wait;
  return field.Invalid(fmt::format(
      "must be from {}s to 8760h in whole hours, minutes and seconds, such as 1h30m", least.count()));
}

Result<api::Check> DecodeCheck(const api::Field& field, const render::KnownKeys& keys,
                               api::RegexLimit& regexes) {
  api::Check check{.key = field["key"].text(),
                   .min_length = field["minLength"].value().AsInt(),
                   .max_length = field["maxLength"].value().AsInt(),
                   .matches = field["matches"].text(),
                   .format = field["format"].text()};
  Faults faults;
  if (keys.complete && !keys.names.contains(check.key)) {
    const std::vector<std::string> names(keys.names.begin(), keys.names.end());
    faults.Add(field["key"].Invalid(fmt::format(R"(no entry or template gives the key "{}"{})",
                                                Abbreviate(check.key, 100), DidYouMean(check.key, names))));
  }
  if (!check.min_length && !check.max_length && check.matches.empty() && check.format.empty())
    faults.Add(field.Invalid("set at least one of minLength, maxLength, matches and format"));
  if (check.min_length && check.max_length && *check.max_length < *check.min_length)
    faults.Add(field["maxLength"].Invalid("must be at least minLength"));
  faults.Check(regexes.Check(field["matches"]));
  return faults.Or(std::move(check));
}

}  // namespace

api::Rotation DecodeRotation(const api::Field& field, const api::SecretSpec& spec, api::Review& review) {
  api::Rotation rotation{.roll_back = field["onFailure"].text() == "Rollback"};
  const Result<Duration> min_age = DecodeWait(field["minAge"], rotation.min_age, std::chrono::seconds(0));
  if (review.Check(min_age)) rotation.min_age = *min_age;
  const Result<Duration> timeout = DecodeWait(field["timeout"], rotation.timeout, std::chrono::seconds(1));
  if (review.Check(timeout)) rotation.timeout = *timeout;
  if (!field["checks"]) return rotation;
  const render::KnownKeys keys = render::KeysOf(spec);
  for (const api::Field& item : review.Children(field["checks"])) {
    // A faulty check keeps its place, and names no key.
    api::Check& check = rotation.checks.emplace_back();
    if (!review.IsSound(item)) continue;
    if (Result<api::Check> decoded = DecodeCheck(item, keys, review.regexes); review.Check(decoded))
      check = std::move(*decoded);
  }
  return rotation;
}

}  // namespace kvsync::inputs
