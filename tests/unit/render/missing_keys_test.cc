#include "harness.h"

namespace kvsync::render::test {
namespace {

const StringMap kPresent{{"user", "hunter2"}, {"blank", ""}, {"json", R"({"a": {"b": 1}, "none": null})"}};

TEST(AMissingKey, NeverReachesTheOutput) {
  for (const char* source : {R"({{ index . "typo" }})",
                             R"(db://{{ get $ "typo" }}/x)",
                             R"({{ index . "typo" | trim | b64enc }})",
                             R"({{ index . "typo" | quote | default "x" }})",
                             R"({{ index . "typo" | len }})",
                             R"({{ index . "typo" | fromJson }})",
                             R"({{ $x := index . "typo" }}{{ printf "%s:%s" .user $x }})",
                             R"({{ with index . "typo" | squote }}{{ . }}{{ end }})",
                             R"({{ .blank | default (index . "typo") }})",
                             R"({{ or .blank (index . "typo") }})",
                             R"({{ and (index . "typo") "x" }})",
                             R"({{ coalesce .blank (index . "typo") | quote }})",
                             R"({{ ternary (index . "typo") "x" true }})",
                             R"({{ dict "a" (list (index . "typo")) | toJson }})",
                             R"({{ dict (index . "typo") 1 | keys }})",
                             R"({{ (dict "a" (index . "typo")).a }})",
                             R"({{ range list (index . "typo") }}{{ . }}{{ end }})",
                             R"({{ range index . "typo" | splitList "," }}x{{ end }})",
                             R"({{ index . "typo" | splitList "," | first }})",
                             R"({{ (index . "typo" | split ",")._0 }})",
                             R"({{ index (split ":" .user) "typo" }})",
                             R"({{ get (fromJson .json) "typo" }})",
                             R"({{ index (fromJson .json) "typo" | quote }})",
                             R"({{ index (fromJson .json) "typo" | toJson }})",
                             R"({{ cat "a" (index (fromJson .json) "typo") }})",
                             R"({{ range index (fromJson .json) "typo" }}x{{ end }})"}) {
    EXPECT_TRUE(
        BadValue(RenderTemplate(source, kPresent), {"line 1, column", "unknown key \"typo\"", "default"}))
        << source;
  }
}

TEST(AMissingKey, IsNamedOnlyIfTheTemplateSpellsIt) {
  EXPECT_TRUE(BadValue(RenderTemplate(R"({{ index . "usr" }})", kPresent), {"did you mean \"user\""}));
  for (const char* source : {"{{ index . .user }}", R"({{ index (fromJson .json) "a" .user | quote }})",
                             "{{ first list | quote }}"}) {
    EXPECT_TRUE(BadValue(RenderTemplate(source, kPresent), {"finds nothing"})) << source;
  }
}

TEST(AMissingKey, MayGoToADefaultOrACondition) {
  for (const auto& [source, output] : std::vector<std::pair<const char*, const char*>>{
           {R"({{ index . "absent" | default "" }})", ""},
           {R"({{ index . "blank" }})", ""},
           {R"({{ get . "absent" | trim | b64dec | default "x" | upper }})", "X"},
           {R"({{ or (index . "absent") "x" }}{{ coalesce (index . "absent") "y" }})", "xy"},
           {R"({{ $x := index . "absent" }}{{ if $x }}{{ $x }}{{ else }}x{{ end }})", "x"},
           {R"({{ with index . "absent" }}{{ . }}{{ end }})", ""},
           {R"({{ if gt (len (index . "absent")) 0 }}a{{ end }}{{ eq (index . "absent" | lower) "on" }})",
            "false"},
           {R"({{ index . "absent" | empty | ternary "x" (index . "absent") }})", "x"},
           {R"({{ $d := dict "a" (index . "absent") "b" "x" }}{{ $d.b }}{{ get $d "b" }}{{ len $d }})",
            "xx2"},
           {R"({{ range list (index . "absent") "x" }}{{ if . }}{{ . }}{{ end }}{{ end }})", "x"},
           {R"({{ range index (fromJson .json) "absent" }}a{{ else }}x{{ end }})", "x"},
           {R"({{ range index (fromJson .json) "absent" | default list }}a{{ end }})", ""},
           {R"({{ index (fromJson .json) "none" | toJson }})", "null"}}) {
    EXPECT_EQ(Must(RenderTemplate(source, kPresent)), output) << source;
  }
}

TEST(TemplateFail, GivesItsAuthorsMessageAndNeverAValue) {
  EXPECT_TRUE(BadValue(RenderTemplate(R"({{ if not .blank }}{{ fail "fill it in" }}{{ end }})", kPresent),
                       {"line 1, column 23", "fill it in"}));
  for (const char* source : {"{{ fail .user }}", "{{ .user | fail }}", "{{ fail (print .user) }}"}) {
    EXPECT_TRUE(BadSpec(RenderTemplate(source, kPresent), {"a message in quotes"})) << source;
  }
}

}  // namespace
}  // namespace kvsync::render::test
