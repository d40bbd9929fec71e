#include "render/templates.h"

#include <algorithm>

#include "api/metadata.h"
#include "api/schema.h"
#include "base/causes.h"
#include "base/faults.h"
#include "base/text.h"
#include "base/yaml.h"
#include "render/keys.h"
#include "render/template/template.h"
#include "render/template/unicode.h"

namespace kvsync::render {
namespace {

using Part = api::Template::Part;
using Into = api::Template::Into;

bool IsInSecret(const Part& part) {
  return !part.object.empty() && !part.object.starts_with(api::kConfigMapPrefix);
}

Result<std::string_view> TextOfPart(const Part& part, const api::TemplateTexts* texts) {
  if (part.object.empty()) return part.text;
  if (texts != nullptr && texts->contains(part.Source())) return texts->at(part.Source()).Reveal();
  const bool secret = IsInSecret(part);
  return Fail<causes::kTemplateMissing>(secret ? "Secret" : "ConfigMap",
                                        part.object.substr(secret ? 0 : api::kConfigMapPrefix.size()),
                                        part.key);
}

// Other readers turn 010 into 8, 1.10 into 1.1 and yes into true, so only a spelling that all keep is taken.
bool KeepsItsSpelling(const Value& scalar) {
  return scalar.IsString() ||
         api::MatchesPattern(scalar.text(),
                             R"(^(true|false|0|-?[1-9]\d{0,17}|-?(0|[1-9]\d{0,2})\.[1-9](\d?[1-9])?)$)");
}

Result<api::NamedBytes> SplitOutput(const SecretBytes& output) {
  const Value mapping = KVSYNC_UNWRAP(Within("the output is not YAML", ParseYamlSecret(output.Reveal())));
  if (!mapping.IsNull() && !mapping.IsObject())
    return InvalidValue("the output must be a YAML mapping of keys to values");
  api::NamedBytes keys;
  for (const Value& member : mapping.children()) {
    if (!KeepsItsSpelling(member)) {
      return InvalidValue("the value on line {} of the output is not plain text; put it through `quote`",
                          member.position().line);
    }
    keys.emplace(member.name(), member.text());
  }
  return keys;
}

// Messages name neither the key nor the value, as either may have come from the vault.
Result<> PutOutput(Into into, const std::string& key, const SecretBytes& value, TemplateOutput& output) {
  if (into == Into::kData) {
    if (const std::string_view fault = KeyFault(key); !fault.empty()) return InvalidValue("a key {}", fault);
    output.data[key] = value;
    return {};
  }
  const char* section = into == Into::kLabels ? "labels" : "annotations";
  const Value holder = Value::Object({{section, Value::Object({{key, value.Reveal()}})}});
  if (key.starts_with("kvsync.io/") || !tmpl::IsUtf8(value.Reveal()) ||
      !api::CheckLabelsAndAnnotations(api::Field(holder)))
    return InvalidValue("it gives a name or a value that {} cannot have", section);
  (into == Into::kLabels ? output.extras.labels : output.extras.annotations)[key] = value.Reveal();
  return {};
}

// Gives the number of bytes made.
Result<size_t> RunPart(const Part& part, const TemplateInput& input, tmpl::Runner& runner,
                       TemplateOutput& output) {
  const std::string_view text = KVSYNC_UNWRAP(TextOfPart(part, input.texts));
  const Result<SecretBytes> made = runner.Run(text, fmt::format("{}/{}", input.place, part.key));
  if (!made && IsInSecret(part)) {
    return InvalidValue(
        "the template in Secret {} fails, and the cause would quote it. To see why, put it in a ConfigMap "
        "for `kvsync render`",
        part.object);
  }
  // The edit that would help is not to the resource.
  if (!made && !part.object.empty()) return InvalidValue("{}: {}", part.Source(), made.error().message());
  KVSYNC_TRY(made);

  const api::NamedBytes keys =
      KVSYNC_UNWRAP(part.gives_keys ? SplitOutput(*made) : api::NamedBytes{{part.key, *made}});
  for (const auto& [key, value] : keys) {
    KVSYNC_TRY(PutOutput(part.into, key, KVSYNC_UNWRAP(Decode(part.decode, value)), output));
    if (part.into != Into::kData) continue;
    output.extras.salted.erase(key);
    // Nothing records when a template outside the spec was last edited.
    if (runner.salted() && part.object.empty()) output.extras.salted.insert(key);
  }
  return made->size();
}

}  // namespace

Result<> ValidateTemplates(const api::Template& templates) {
  Faults faults;
  for (const Part& part : templates.parts) {
    const std::string_view fault = part.gives_keys || part.into != Into::kData ? "" : KeyFault(part.key);
    const Result<> valid = fault.empty() ? tmpl::CheckSyntax(part.text) : InvalidSpec("the key {}", fault);
    if (!valid) faults.Add(valid.error().At({.field = part.path}));
  }
  return faults.result();
}

bool GivesData(const api::Template& templates) {
  return std::ranges::count(templates.parts, Into::kData, &Part::into) > 0;
}

Result<TemplateOutput> RunTemplates(const api::Template& templates, const TemplateInput& input,
                                    pki::MaterialReader& certificates) {
  TemplateOutput output;
  // External Secrets runs no template over nothing, so the Secret is judged as one with no keys.
  if (input.data.empty() && templates.dialect == api::Dialect::kExternalSecrets) return output;

  const auto runner = tmpl::Runner::Create(certificates, templates.dialect, input.origins);
  Faults faults(Faults::kForStatus);
  size_t size = 0;
  for (const Part& part : templates.parts) {
    runner->SetData(input.data);
    const Result<size_t> made = Within(part.path, RunPart(part, input, *runner, output));
    if (!faults.Check(made) && runner->exhausted()) break;
    size += made.value_or(0);
    if (size > kMaxRenderedBytes) {
      faults.Add(
          InvalidValue("{}: the templates give more than {} MiB in all", part.path, kMaxRenderedBytes >> 20));
      break;
    }
  }
  return faults.Or(std::move(output));
}

}  // namespace kvsync::render
