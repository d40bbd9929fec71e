#include <algorithm>

#include "base/encoding.h"
#include "base/json.h"
#include "base/yaml_writer.h"
#include "cli/local_secrets.h"
#include "cli/print.h"
#include "kube/kinds.h"
#include "render/template/unicode.h"

namespace kvsync::cli {
namespace {

// Not base64, so the API server refuses masked output that is applied by mistake.
constexpr std::string_view kMask = "<masked>";

bool IsPlainText(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; });
}

Value AsManifest(const LocalSecret& secret, const RenderFlags& flags) {
  const api::Target& target = secret.target;
  Value metadata = Value::Object({{"name", target.name}});
  if (!secret.ns.empty()) metadata.Add("namespace", secret.ns);
  const api::Bundle::Extras extras = secret.extras ? *secret.extras : api::Bundle::Extras();
  for (auto [section, all, templated] : {std::tuple{"labels", target.labels, extras.labels},
                                         {"annotations", target.annotations, extras.annotations}}) {
    for (const auto& [name, value] : templated) all.emplace(name, flags.show_values ? value : kMask);
    if (!all.empty()) metadata.Add(section, Value::FromMap(all));
  }
  Value manifest = Value::Object(
      {{"apiVersion", "v1"}, {"kind", target.config_map ? "ConfigMap" : "Secret"}, {"metadata", metadata}});
  if (!target.config_map && (!target.type.empty() || target.policy == api::Policy::kOwn))
    manifest.Add("type", target.type.empty() ? "Opaque" : target.type);
  if (target.immutable) manifest.Add("immutable", true);

  Value data = Value::Object();
  Value text = Value::Object();
  for (const auto& [key, value] : secret.data) {
    if (!flags.show_values) {
      data.Add(key, kMask);
    } else if (target.config_map ? render::tmpl::IsUtf8(value.Reveal())
                                 : flags.output != "json" && IsPlainText(value.Reveal())) {
      text.Add(key, value.Reveal());
    } else {
      data.Add(key, Base64Encode(value.Reveal()));
    }
  }
  const bool has_text = !text.children().empty();
  if (!has_text || !data.children().empty())
    manifest.Add(target.config_map ? "binaryData" : "data", std::move(data));
  if (has_text) manifest.Add(target.config_map ? "data" : "stringData", std::move(text));
  return manifest;
}

}  // namespace

int RunRender(const RenderFlags& flags) {
  const auto secrets = ReadLocalSecrets(flags.local);
  if (!secrets) return kFailure;

  Value items = Value::Array();
  for (const LocalSecret& secret : *secrets) {
    if (secret.target.policy == api::Policy::kNone) {
      Remark(fmt::format("{} was read, and gives files but no Secret", secret.source));
      continue;
    }
    if (secret.target.policy == api::Policy::kMerge)
      Remark(fmt::format("{} merges into {}; only its own keys are shown", secret.source,
                         kube::DataObject({.name = secret.target.Id()}).Title()));
    items.Push(AsManifest(secret, flags));
  }

  std::string text;
  if (flags.output == "json") {
    text = ToJson(Value::Object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}})) + "\n";
  } else {
    for (const Value& item : items.children()) text += "---\n" + ToYaml(item);
  }
  const SecretBytes output(std::move(text));
  return Print(output.Reveal()) ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
