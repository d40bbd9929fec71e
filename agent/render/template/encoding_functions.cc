#include <openssl/sha.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "pki/containers.h"
#include "pki/output.h"
#include "pki/pem.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

Out DecodeBase64(const Call& call) {
  if (pki::HasPem(call.Text(0))) return InvalidValue("the argument is PEM text already; remove this step");
  std::optional<std::string> bytes = Base64Decode(WithoutBom(call.Text(0)));
  if (!bytes) return InvalidValue("the argument is not base64");
  return Datum::Text(std::move(*bytes));
}

Out Sha256Sum(const Call& call) {
  std::string sum(SHA256_DIGEST_LENGTH, '\0');
  SHA256(pki::Bytes(call.Text(0)), call.Text(0).size(), reinterpret_cast<unsigned char*>(sum.data()));
  return Datum::Text(HexEncode(sum));
}

Out UrlQuery(const Call& call) {
  return Print(call).map([](const Datum& text) {
    std::string encoded = PercentEncode(text.text());
    RE2::GlobalReplace(&encoded, "%20", "+");
    return Datum::Text(std::move(encoded));
  });
}

// Writes as Go's encoding/json does: members sorted, and characters that matter to HTML escaped.
struct JsonWriter {
  Result<> WriteText(std::string_view text) {
    if (!IsUtf8(text)) return InvalidValue("JSON cannot hold binary data; pass it through b64enc first");
    const SecretBytes json(ToPlainJson(Value(text)));
    for (std::string_view rest = json.Reveal(); !rest.empty();) {
      const std::string_view rune = TakeRune(rest);
      if (escape_html && (rune == "<" || rune == ">" || rune == "&")) {
        out.append("\\u00").append(HexEncode(rune));
      } else {
        out += rune == "\u2028" ? "\\u2028" : rune == "\u2029" ? "\\u2029" : rune;
      }
    }
    return {};
  }

  void BreakLine(size_t depth) {
    if (pretty) out.append("\n").append(2 * depth, ' ');
  }

  Result<> Write(const Datum& value, size_t depth) {
    if (out.size() > kMaxTextBytes) return TooLarge();
    if (value.kind() == Kind::kString) return WriteText(value.text());
    if (value.kind() < Kind::kString) {
      out += value.IsNil() ? "null" : value.text();
      return {};
    }
    out += value.kind() == Kind::kArray ? '[' : '{';
    std::string_view separator;
    for (const Datum& item : value.items()) {
      out += std::exchange(separator, ",");
      BreakLine(depth + 1);
      KVSYNC_TRY(Write(item, depth + 1));
    }
    for (const auto& [name, member] : value.members()) {
      out += std::exchange(separator, ",");
      BreakLine(depth + 1);
      KVSYNC_TRY(WriteText(name));
      out += pretty ? ": " : ":";
      KVSYNC_TRY(Write(member, depth + 1));
    }
    if (!separator.empty()) BreakLine(depth);
    out += value.kind() == Kind::kArray ? ']' : '}';
    return {};
  }

  bool escape_html;
  bool pretty;
  std::string out;
};

template <bool EscapeHtml, bool Pretty>
Out WriteJson(const Call& call) {
  JsonWriter writer{EscapeHtml, Pretty};
  const Result<> written = writer.Write(call.arguments[0], 0);
  Datum json = Datum::Text(std::move(writer.out));
  KVSYNC_TRY(written);
  return json;
}

Out ReadJson(const Call& call) {
  if (call.Text(0).size() > kMaxJsonBytes)
    return InvalidValue("the JSON is longer than {} KiB", kMaxJsonBytes >> 10);
  const Value value = KVSYNC_UNWRAP(Within("in its argument", ParseJson(call.Text(0))));
  return Datum::FromValue(value, call.dialect == api::Dialect::kExternalSecrets);
}

// The file is the last argument, and a password may come before it.
template <api::Part Wanted>
Out FromPfx(const Call& call) {
  const SecretBytes password = call.arguments.size() > 1 ? call.arguments[0].bytes() : SecretBytes();
  const pki::Material material =
      KVSYNC_UNWRAP(call.certificates.Read(call.arguments.back().bytes(), password));
  call.certificates.NoteOmissions(material, Wanted);
  return pki::WritePart(material, Wanted, api::Format::kPem).map([](const SecretBytes& pem) {
    return Datum::Text(pem);
  });
}

Out FilterPem(const Call& call) {
  if (!call.Text(1).empty() && !pki::HasPem(call.Text(1))) {
    return InvalidValue(
        "the argument is not PEM; pass a PFX through pkcs12cert or pkcs12key, or base64 through b64dec");
  }
  std::vector<pki::Block> blocks = KVSYNC_UNWRAP(pki::ReadPem(call.Text(1)));
  const std::string label = Upper(call.Text(0));
  // Certificates come under other labels too, and a PFX under this one.
  if (label == pki::kCertificateLabel)
    blocks = KVSYNC_UNWRAP(pki::Unwrap(blocks, "", call.certificates.work_limit()));
  std::erase_if(blocks, [&](const pki::Block& block) { return block.label != label; });
  if (std::ranges::any_of(blocks, &pki::Block::has_cipher_headers))
    return InvalidValue("the private key is encrypted; store it without a passphrase");
  return Datum::Text(pki::WritePem(blocks));
}

constexpr auto kEncodingFunctions = std::to_array<Function>({
    {"b64enc", "t", [](const Call& call) -> Out { return Datum::Text(Base64Encode(call.Text(0))); }},
    {"b64dec", "t", DecodeBase64},
    {"sha256sum", "t", Sha256Sum},
    {"urlquery", "", UrlQuery, 'p'},
    {"toJson", "a", WriteJson<true, false>},
    {"mustToJson", "a", WriteJson<true, false>},
    {"toRawJson", "a", WriteJson<false, false>},
    {"toPrettyJson", "a", WriteJson<true, true>},
    {"fromJson", "t", ReadJson},
    {"mustFromJson", "t", ReadJson},
    {"pkcs12key", "t", FromPfx<api::Part::kPrivateKey>},
    {"pkcs12keyPass", "tt", FromPfx<api::Part::kPrivateKey>},
    {"pkcs12cert", "t", FromPfx<api::Part::kChain>},
    {"pkcs12certPass", "tt", FromPfx<api::Part::kChain>},
    {"filterPEM", "tt", FilterPem},
});

}  // namespace

std::span<const Function> EncodingFunctions() { return kEncodingFunctions; }

}  // namespace kvsync::render::tmpl
