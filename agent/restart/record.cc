#include "restart/record.h"

#include "base/digest.h"
#include "base/json.h"
#include "restart/decision.h"

namespace kvsync::restart {
namespace {

constexpr size_t kKeyIdLength = 20;

}  // namespace

StringMap StorableDigests(StringMap digests) {
  std::erase_if(
      digests, [](const auto& entry) { return entry.second == kUndecided || entry.second == kHoldsForeign; });
  return digests;
}

std::string FormatRecord(const DigestRecord& record, const SecretBytes& key, std::string_view uid) {
  Value content = Value::Object({{"serial", record.serial},
                                 {"rolledAt", record.rolled_at},
                                 {"digests", Value::FromMap(StorableDigests(record.digests))}});
  const std::string key_id = Digest().Add("record").Add(uid).Add(ToJson(content)).Hmac(key);
  return ToJson(content.Add("keyId", key_id.substr(0, kKeyIdLength)));
}

std::optional<DigestRecord> ParseRecord(std::string_view text, const SecretBytes& key, std::string_view uid) {
  const Result<Value> content = ParseJson(text);
  if (!content) return std::nullopt;
  DigestRecord record{(*content)["serial"].AsInt().value_or(0), (*content)["rolledAt"].AsInt().value_or(0),
                      (*content)["digests"].AsMap()};
  if (FormatRecord(record, key, uid) != text) return std::nullopt;
  return record;
}

}  // namespace kvsync::restart
