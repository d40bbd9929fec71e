// What a comparison with External Secrets cannot show: the limits, the salts, and the refusals.

#include <crypt.h>

#include "harness.h"
#include "render/query.h"

namespace kvsync::render::test {
namespace {

TEST(TemplateFunctions, NoneBuildsAHugeValue) {
  for (const char* action :
       {"until 9223372036854775807", "untilStep -9223372036854775807 9223372036854775807 1",
        "seq 99999999999", "wrapWith 1 $big $big", R"(regexReplaceAll "x" $big "xx")",
        R"(regexSplit "" $big -1)", R"(regexFindAll "x" $big -1)", "b32enc $big",
        R"(html (repeat 999999 "<"))", R"(js (repeat 999999 "<"))", "toYaml (list $big $big)",
        "concat (list $big $big) (list $big $big) (list $big)", "chunk 1 (until 50000)",
        R"(regexQuoteMeta (repeat 999999 "."))", R"(urlJoin (dict "path" (repeat 999999 " ")))",
        "fromYaml $big", R"(snakecase (repeat 500000 "aB"))"}) {
    const std::string source =
        fmt::format(R"({{{{ $big := repeat 1000000 "x" }}}}{{{{ {} | len }}}})", action);
    EXPECT_TRUE(BadValue(RenderTemplate(source), {"line 1"})) << action;
  }
}

TEST(TemplateFunctions, WorkThatNeverEndsIsCutShort) {
  for (
      const char* source : {
          R"({{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }})",
          R"({{ block "a" 60 }}{{ if . }}{{ range 2 }}{{ template "a" sub $ 1 }}{{ end }}{{ end }}{{ end }})",
          "{{ range 9223372036854775807 }}{{ end }}",
          R"({{ range 1000 }}{{ $_ := bcrypt (toString .) }}{{ end }})",
          R"({{ $d := dict }}{{ set $d "self" $d }})",
          R"({{ $a := dict }}{{ $b := dict "a" $a }}{{ set $a "b" $b }})",
          R"({{ $d := dict }}{{ range 9999 }}{{ $e := dict }}{{ $_ := set $d "d" $e }}{{ $d = $e }}{{ end }})",
          R"({{ $t := repeat 999999 "a" }}{{ range 9999 }}{{ regexMatch "(a|aa)*b" $t }}{{ end }})",
          R"({{ fromYaml "a: &a [*a]" }})",
      }) {
    EXPECT_TRUE(BadValue(RenderTemplate(source), {"line 1"})) << source;
  }
}

TEST(TemplateFunctions, FailWithoutQuotingDataWhereSprigWouldWriteNonsense) {
  for (const char* action : {"b32dec .a", "hexdec .a", "add .a 1", "div 1 0", "mul 9223372036854775807 2",
                             "float64 .a", R"(regexMatch (print .a "(") "")", R"(fromYaml (print "[" .a))",
                             R"(htpasswd (print .a ":") "")", R"(urlParse (print "%" .a))", "certSANs .a",
                             "jwkPublicKeyPem .a", "template .a", R"(abbrev 4 (print "é" .a))"}) {
    const Result<std::string> result =
        RenderTemplate(fmt::format("{{{{ {} }}}}", action), {{"a", "hunter2"}});
    EXPECT_TRUE(BadValue(result, {"line 1"}) || BadSpec(result, {"line 1"})) << action;
  }
}

TEST(TemplateFunctions, ABcryptHashVerifiesAndDependsOnlyOnItsInputs) {
  const auto line = [](const char* user, const char* password) {
    return Must(RenderTemplate("{{ htpasswd .user .password }}", {{"user", user}, {"password", password}}));
  };
  const std::string hash = line("me", "hunter2").substr(3);
  crypt_data scratch{};
  EXPECT_EQ(crypt_r("hunter2", hash.c_str(), &scratch), hash);
  EXPECT_EQ(line("me", "hunter2"), "me:" + hash);
  EXPECT_NE(line("us", "hunter2").substr(3), hash);
}

TEST(TemplateFunctions, ATemplateCannotChangeWhatTheNextOneSees) {
  EXPECT_TRUE(BadValue(RenderTemplate(R"({{ set . "a" "b" }})", {{"a", "hunter2"}}), {"copy them first"}));
}

TEST(Queries, ShareOneLimit) {
  std::string items = "[0";
  for (int i = 0; i < 3000; ++i) items += R"(,{"":0})";
  const api::Entry entry{.dialect = api::Dialect::kExternalSecrets, .key = "a", .property = "#.a*"};
  api::SecretSpec spec{.entries = {entry}};
  api::Fetched fetched{{Object(items + "]")}};
  EXPECT_EQ(Must(RenderSpec(spec, fetched)), (StringMap{{"a", "[]"}}));
  spec.entries.resize(100, entry);
  fetched.resize(100, fetched[0]);
  EXPECT_TRUE(BadValue(RenderSpec(spec, fetched), {"too much matching"}));
}

TEST(KeyTemplates, ShareOneLimit) {
  const api::KeyRules rules{.rewrites = {{.templated = R"({{ $_ := repeat 999999 "x" }}{{ .value }})"}}};
  const api::Entry entry{.kind = Kind::kFind, .keys = std::make_shared<api::KeyRules>(rules)};
  EXPECT_TRUE(RenderSpec({.entries = {entry}}, {{Object("1")}}));
  EXPECT_TRUE(
      BadValue(RenderSpec({.entries = std::vector(20, entry)}, api::Fetched(20, {Object("1")})), {"16 MiB"}));
}

TEST(Queries, NameWhatTheyLack) {
  for (const char* path : {"{a,b}", "[a,b]", "a|@pretty", "a.#(b==~true)", "!true"})
    EXPECT_NE(UnsupportedInQuery(path), "") << path;
  for (const char* path : {"a.b", R"(a.#(b=="@pretty").c)", "a|@reverse", R"(a\.b)"})
    EXPECT_EQ(UnsupportedInQuery(path), "") << path;
}

}  // namespace
}  // namespace kvsync::render::test
