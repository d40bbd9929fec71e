#include "pki/pem.h"

#include <re2/re2.h>

#include "base/encoding.h"

namespace kvsync::pki {
namespace {

// Whether the text between blocks has what is left of a BEGIN or END line. Word processors turn its hyphens
// into dashes that are not ASCII.
bool HasBrokenBoundary(std::string_view text) {
  static const RE2 kBoundary(R"(-----(BEGIN|END)|(BEGIN|END) [A-Z0-9 ]*[A-Z0-9](--|\xE2\x80))", RE2::Latin1);
  return RE2::PartialMatch(text, kBoundary);
}

}  // namespace

bool HasPem(std::string_view text) { return text.find("-----BEGIN ") != std::string_view::npos; }

Result<Blocks> ReadPem(std::string_view text) {
  static const RE2 kBegin("(-----BEGIN ((?:-?[A-Za-z0-9 #._]){1,64})-----)", RE2::Latin1);
  Blocks blocks;
  for (std::string_view rest = text;;) {
    re2::StringPiece begin;
    std::string label;
    const bool found = RE2::PartialMatch(rest, kBegin, &begin, &label);
    const size_t start = found ? begin.data() - rest.data() : rest.size();
    if (HasBrokenBoundary(rest.substr(0, start))) {
      return InvalidValue("PEM block {} has a damaged BEGIN line, or none; store the file again, unchanged",
                          blocks.size() + 1);
    }
    if (!found) return blocks;
    const size_t body_start = start + begin.size();
    const std::string end_line = "-----END " + label + "-----";
    const size_t end = rest.find(end_line, body_start);
    // A block that is cut short must not take the END line of the next.
    if (end == std::string_view::npos || HasPem(rest.substr(start + 1, end - start - 1))) {
      return InvalidValue("PEM block {} has no END line; store the whole file", blocks.size() + 1);
    }
    const std::string_view body = rest.substr(body_start, end - body_start);
    // Where files were joined with no line break, the next block may share this one's last hyphens.
    rest.remove_prefix(end + end_line.size() - std::string_view("-----").size());
    if (body.find("Proc-Type:") != std::string_view::npos) {
      blocks.push_back({.label = label, .has_cipher_headers = true});
      continue;
    }
    std::optional<std::string> der = Base64Decode(body);
    if (!der) {
      return InvalidValue(
          "PEM block {} is not base64; store the file again, unchanged and with real line breaks",
          blocks.size() + 1);
    }
    blocks.push_back({label, SecretBytes(std::move(*der))});
  }
}

SecretBytes WritePem(std::span<const Block> blocks) {
  constexpr size_t kLineLength = 64;
  std::string pem;
  for (const Block& block : blocks) {
    const SecretBytes body(Base64Encode(block.der.Reveal()));
    pem.append("-----BEGIN ").append(block.label).append("-----\n");
    for (size_t at = 0; at < body.size(); at += kLineLength) {
      pem.append(body.Reveal().substr(at, kLineLength)).append("\n");
    }
    pem.append("-----END ").append(block.label).append("-----\n");
  }
  return SecretBytes(std::move(pem));
}

}  // namespace kvsync::pki
