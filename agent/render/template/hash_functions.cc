#include <crypt.h>
#include <zlib.h>

#include <array>

#include "base/digest.h"
#include "base/encoding.h"
#include "render/template/functions.h"
#include "render/template/template.h"

namespace kvsync::render::tmpl {
namespace {

Out HexHash(const char* algorithm, const Call& call) {
  return Datum::Text(HexEncode(HashOf(algorithm, call.Text(0))));
}

Out Adler32(const Call& call) {
  const std::string_view text = call.Text(0);
  return Datum::Text(std::to_string(adler32_z(1, pki::Bytes(text.empty() ? "" : text), text.size())));
}

// The salt comes from the template's place, so that the hash changes only with the password. It cannot come
// from the password: it is part of the result, and would then confirm a guess cheaply.
Result<std::string> Bcrypt(const Call& call, std::string_view user, std::string_view password) {
  constexpr unsigned long kCost = 10;
  constexpr int64_t kWork = 100'000;
  if (password.size() > 72 || password.find('\0') != std::string_view::npos)
    return InvalidValue("bcrypt takes at most 72 bytes, and no NUL");
  if (!call.certificates.work_limit().Spend(kWork))
    return InvalidValue("too many passwords for one resource; divide them between several");
  call.allowance.salted = true;
  const std::string salt = HashOf("SHA256", Digest().Add(call.place).Add(user).Sha256());
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  const auto state = std::make_unique<crypt_data>();
  std::string phrase(password);
  const char* hash = crypt_gensalt_rn("$2a$", kCost, salt.data(), static_cast<int>(salt.size()),
                                      setting.data(), setting.size()) == nullptr
                         ? nullptr
                         : crypt_rn(phrase.c_str(), setting.data(), state.get(), sizeof(crypt_data));
  Wipe(phrase);
  if (hash == nullptr) return InvalidValue("the system's library has no bcrypt");
  return hash;
}

// External Secrets adds a third argument to Sprig's two.
Out Htpasswd(const Call& call) {
  const std::string_view user = call.Text(0);
  if (user.find_first_of(":\n") != std::string_view::npos)
    return InvalidValue("the user name has a colon or a line break");
  const bool sha = call.arguments.size() > 2 && call.Text(2) == "sha";
  const std::string hash = sha ? "{SHA}" + Base64Encode(HashOf("SHA1", call.Text(1)))
                               : KVSYNC_UNWRAP(Bcrypt(call, user, call.Text(1)));
  return Datum::Text(fmt::format("{}:{}", user, hash));
}

constexpr auto kHashFunctions = std::to_array<Function>({
    {"sha1sum", "t", [](const Call& call) { return HexHash("SHA1", call); }},
    {"sha256sum", "t", [](const Call& call) { return HexHash("SHA256", call); }},
    {"sha512sum", "t", [](const Call& call) { return HexHash("SHA512", call); }},
    {"adler32sum", "t", Adler32},
    {"bcrypt", "t",
     [](const Call& call) -> Out { return Datum::Text(KVSYNC_UNWRAP(Bcrypt(call, "", call.Text(0)))); }},
    {"htpasswd", "tt", Htpasswd, 't'},
});

}  // namespace

std::span<const Function> HashFunctions() { return kHashFunctions; }

bool MayUsePlace(std::string_view text) {
  return text.find("htpasswd") != std::string_view::npos || text.find("bcrypt") != std::string_view::npos;
}

}  // namespace kvsync::render::tmpl
