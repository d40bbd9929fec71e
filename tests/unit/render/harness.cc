#include "harness.h"

namespace kvsync::render::test {

api::ObjectPtr Object(std::string value, std::string name) {
  return std::make_shared<const api::VaultObject>(
      api::VaultObject{.name = std::move(name), .value = SecretBytes(std::move(value))});
}

Outcome RenderSpec(const api::SecretSpec& spec, const api::Fetched& fetched) {
  KVSYNC_TRY(Validate(spec));
  const Result<api::Bundle> bundle = Render(spec, fetched);
  KVSYNC_TRY(bundle);
  StringMap data;
  for (const auto& [key, value] : bundle->data) data.emplace(key, value.Reveal());
  return data;
}

Outcome RenderEntry(api::Entry entry, std::string value) {
  if (entry.key.empty()) entry.key = "out";
  return RenderSpec({.entries = {std::move(entry)}}, {{Object(std::move(value))}});
}

Result<std::string> RenderValue(api::Entry entry, std::string value) {
  return RenderEntry(std::move(entry), std::move(value)).map([](const StringMap& data) {
    return data.at("out");
  });
}

Outcome RenderFound(api::KeyRules rules, const std::vector<std::string>& names) {
  api::Fetched fetched(1);
  for (const std::string& name : names) fetched[0].push_back(Object(name, name));
  const api::Entry entry{.kind = Kind::kFind, .keys = std::make_shared<api::KeyRules>(std::move(rules))};
  return RenderSpec({.entries = {entry}}, fetched);
}

api::Template Templates(const StringMap& data, bool merge, api::Dialect dialect) {
  api::Template templates{.merge = merge, .dialect = dialect};
  for (const auto& [key, text] : data)
    templates.parts.push_back({fmt::format("spec.target.template.data[{}]", key), key, text});
  return templates;
}

Result<std::string> RenderTemplate(std::string source, const StringMap& data) {
  api::SecretSpec spec;
  api::Fetched fetched;
  for (const auto& [key, value] : data) {
    spec.entries.push_back({.key = key});
    fetched.push_back({Object(value)});
  }
  spec.target.templated = std::make_shared<api::Template>(Templates({{"out", std::move(source)}}));
  return RenderSpec(spec, fetched).map([](const StringMap& rendered) { return rendered.at("out"); });
}

testing::AssertionResult IsError(const Error* error, Reason reason,
                                 std::initializer_list<std::string_view> words) {
  if (error == nullptr) return testing::AssertionFailure() << "it succeeded";
  bool right = error->reason == reason && error->message().find("hunter2") == std::string::npos;
  for (std::string_view word : words) right = right && error->message().find(word) != std::string::npos;
  return testing::AssertionResult(right) << ReasonName(error->reason) << ": " << error->message();
}

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string SavedOnWindows(const std::string& text) { return "\xEF\xBB\xBF" + Replaced(text, "\n", "\r\n"); }

}  // namespace kvsync::render::test
