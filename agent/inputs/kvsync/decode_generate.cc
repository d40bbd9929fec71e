#include <map>
#include <set>

#include "api/schema.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::inputs {
namespace {

using api::Generator;

size_t LengthOf(const api::Field& field) { return field["length"].value().AsInt().value_or(32); }

Result<Generator> DecodePassword(const api::Field& password) {
  const api::Field given = password["characters"];
  const std::string characters =
      given ? given.text() : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  // Taken as they stand, "a-z0-9" or "alphanumeric" would give a weak password.
  if (api::MatchesPattern(characters, "[a-y]-[b-z]|[A-Y]-[B-Z]|[0-8]-[1-9]"))
    return given.Invalid(R"(takes no ranges; list each character, with "-" last)");
  if (std::set(characters.begin(), characters.end()).size() != characters.size())
    return given.Invalid("must list the characters themselves, each once");
  return Generator{.groups = {{characters, LengthOf(password)}}};
}

Result<Generator> DecodeSshKey(const api::Field& key) {
  const std::string type = key["type"] ? key["type"].text() : "ed25519";
  const int64_t bits = key["bits"].value().AsInt().value_or(type == "rsa" ? 3072 : 256);
  const bool fits = type == "rsa"     ? bits == 2048 || bits == 3072 || bits == 4096
                    : type == "ecdsa" ? bits == 256 || bits == 384 || bits == 521
                                      : !key["bits"];
  if (!fits)
    return key.Invalid(
        "bits is 2048, 3072 or 4096 for rsa, and 256, 384 or 521 for ecdsa; ed25519 takes none");
  return Generator{.kind = Generator::Kind::kSshKey,
                   .size = static_cast<size_t>(bits),
                   .key_type = type,
                   .comment = key["comment"].text()};
}

}  // namespace

Result<Generator> DecodeGenerate(const api::Field& field) {
  if (std::ranges::count_if(field.Children(), &api::Field::operator bool) != 1)
    return field.Invalid("set exactly one of password, bytes, uuid and sshKey, such as password: {}");
  if (field["password"]) return DecodePassword(field["password"]);
  if (field["sshKey"]) return DecodeSshKey(field["sshKey"]);
  if (field["uuid"]) return Generator{.kind = Generator::Kind::kUuid};
  const std::string& encoding = field["bytes"]["encoding"].text();
  return Generator{.kind = Generator::Kind::kBytes,
                   .encoding = encoding == "hex"         ? Generator::Encoding::kHex
                               : encoding == "base64url" ? Generator::Encoding::kBase64Url
                                                         : Generator::Encoding::kBase64,
                   .size = LengthOf(field["bytes"])};
}

Result<> CheckGeneratorsAgree(const api::SecretSpec& spec, const api::Field& data) {
  std::map<std::pair<api::VaultRef, std::string>, const Generator*> first;
  std::vector<api::Field> items;
  Faults faults;
  for (const api::Entry& entry : spec.entries) {
    if (!entry.generator) continue;
    const Generator* other =
        first
            .try_emplace({entry.vault_ref.value_or(spec.vault_ref), Lower(entry.object_name)},
                         entry.generator.get())
            .first->second;
    if (*other == *entry.generator) continue;
    if (items.empty()) items = data.Children();
    faults.Add(
        items[entry.index]["generate"].Invalid("an earlier entry generates the same object in another way"));
  }
  return faults.result();
}

}  // namespace kvsync::inputs
