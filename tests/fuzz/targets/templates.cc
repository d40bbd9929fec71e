// The template language: its lexer, parser, interpreter and functions.

#include "render/template/caps.h"
#include "render/template/template.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {

bool Templates(std::string_view input) {
  static const api::NamedBytes kData{
      {"text", SecretBytes(fmt::format(" {} é,\"b\"\n", kCanary))},
      {"json", SecretBytes(fmt::format(R"({{"{0}":[1,-2.50,1e30,null,true],"a":{{"b":"{0}"}}}})", kCanary))},
      {"number", SecretBytes("-9223372036854775808")},
      {"pem", SecretBytes("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")},
      {"bytes", SecretBytes(std::string("\0\xFF\xE2\x80", 4))},
      {"empty", SecretBytes()}};

  pki::MaterialReader certificates;
  const StringMap origins;
  const auto runner = render::tmpl::Runner::Create(certificates, api::Dialect::kNative, origins);
  runner->SetData(kData);
  const Result<SecretBytes> made = runner->Run(input, "out");
  FUZZ_CHECK(!Leaks(made) || input.find(kCanary) != std::string_view::npos);
  if (!made) return false;
  FUZZ_CHECK(render::tmpl::CheckSyntax(input));
  const std::string_view output = made->Reveal();
  FUZZ_CHECK(output.size() <= render::tmpl::kMaxTextBytes);
  FUZZ_CHECK(output == input || input.find("{{") != std::string_view::npos);
  return true;
}

}  // namespace kvsync::fuzz
