#include "render/template/template.h"

#include "base/text.h"
#include "render/keys.h"
#include "render/template/interpreter.h"

namespace kvsync::render::tmpl {
namespace {

std::string Path(std::string_view key) {
  return fmt::format("spec.target.template.data[{}]", Abbreviate(key, 253));
}

Result<Program> Compile(std::string_view key, std::string_view source) {
  if (const std::string_view fault = KeyFault(key); !fault.empty()) {
    return InvalidSpec("{}: the key {}", Path(key), fault);
  }
  Result<Program> program = Parse(source);
  if (!program) return Failure(program.error().Within(Path(key)));
  return program;
}

}  // namespace

Result<> Validate(const api::Template& templates) {
  for (const auto& [key, source] : templates.data) KVSYNC_TRY(Compile(key, source));
  return {};
}

Result<api::NamedBytes> Execute(const api::Template& templates, const api::NamedBytes& data,
                                const StringMap& origins, pki::MaterialReader& certificates) {
  // External Secrets runs no template over nothing, so the Secret is judged as one with no keys.
  if (data.empty() && templates.dialect == api::Dialect::kExternalSecrets) return {};
  Datum::Map keys;
  for (const auto& [key, value] : data) keys.emplace(key, Datum::Text(value));
  Environment environment{Datum::FromMap(std::move(keys), true), origins, certificates, templates.dialect};
  api::NamedBytes outputs;
  size_t size = 0;
  for (const auto& [key, source] : templates.data) {
    const Result<Program> program = Compile(key, source);
    KVSYNC_TRY(program);
    Result<SecretBytes> output = Run(*program, source, environment);
    if (!output) return Failure(output.error().Within(Path(key)));
    if ((size += output->size()) > kMaxRenderedBytes) {
      return InvalidValue("{}: the templates give more than {} MiB in all", Path(key),
                          kMaxRenderedBytes >> 20);
    }
    outputs.emplace(key, std::move(*output));
  }
  return outputs;
}

}  // namespace kvsync::render::tmpl
