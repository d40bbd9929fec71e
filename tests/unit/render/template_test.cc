#include "harness.h"

namespace kvsync::render::test {
namespace {

std::string Times(int count, std::string_view text) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

api::SecretSpec WithTemplate(api::Template templates, api::Entry entry = {.key = "a"}) {
  return {.entries = {std::move(entry)},
          .target = {.templated = std::make_shared<api::Template>(std::move(templates))}};
}

TEST(Templates, ReplaceTheFetchedKeysUnlessMerging) {
  const api::Fetched fetched{{Object("1")}};
  EXPECT_EQ(Must(RenderSpec(WithTemplate(Templates({{"b", "{{ .a }}2"}})), fetched)),
            (StringMap{{"b", "12"}}));
  EXPECT_EQ(Must(RenderSpec(WithTemplate(Templates({{"b", "{{ .a }}2"}}, true)), fetched)),
            (StringMap{{"a", "1"}, {"b", "12"}}));
  EXPECT_EQ(Must(RenderSpec(WithTemplate({}), fetched)), (StringMap{{"a", "1"}}));
}

TEST(Templates, SeeTheFetchedValuesAndNotEachOther) {
  const api::SecretSpec spec = WithTemplate(Templates({{"a", "new"}, {"b", "{{ .a }}"}}, true));
  EXPECT_EQ(Must(RenderSpec(spec, {{Object("old")}})), (StringMap{{"a", "new"}, {"b", "old"}}));
}

TEST(Templates, PassValuesThroughAsBytes) {
  const std::string value("{{ .a }}\0\xFF<&\r\n", 14);
  EXPECT_EQ(Must(RenderTemplate("{{ .a }}", {{"a", value}})), value);
  EXPECT_EQ(Must(RenderTemplate("{{ upper .a }}", {{"a", "a\xE9"}})), "A\xE9");
}

TEST(Templates, KeepTheDigitsOfJsonNumbers) {
  const StringMap data{{"j", R"({"id": 12345678901234567890, "n": 1000000, "p": 1.10})"}};
  EXPECT_EQ(Must(RenderTemplate(
                R"({{ $j := fromJson .j }}{{ $j.id }} {{ printf "%d" $j.n }} {{ toJson $j.p }})", data)),
            "12345678901234567890 1000000 1.10");
}

TEST(Templates, MapFunctionsAlsoTakeTheFetchedKeys) {
  EXPECT_EQ(
      Must(RenderTemplate(R"({{ keys . }} {{ hasKey . "a" }} {{ get . "b" }})", {{"b", "2"}, {"a", "1"}})),
      "[a b] true 2");
}

TEST(Templates, AnUnknownFunctionIsCaughtBeforeAnyReadEvenInABranchNotTaken) {
  EXPECT_TRUE(
      BadSpec(Validate(WithTemplate(Templates({{"DSN", "é\né {{ if 0 }}{{ .a | urlqeury }}{{ end }}"}}))),
              {"data[DSN]", "line 2, column 21", "\"urlqeury\"", "did you mean \"urlquery\""}));
}

TEST(Templates, FunctionsOfTheClockChanceTheNetworkOrTheEnvironmentAreRefusedWithTheAlternative) {
  for (const auto& [name, alternative] : StringMap{{"now", "`metadata`"},
                                                   {"randAlphaNum", "store it in the vault"},
                                                   {"uuidv4", "store it in the vault"},
                                                   {"getHostByName", "write the address"},
                                                   {"env", "fetch it from the vault"},
                                                   {"expandenv", "fetch it from the vault"}}) {
    EXPECT_TRUE(BadSpec(RenderTemplate(fmt::format("{{{{ {} }}}}", name)), {name, alternative}));
  }
}

TEST(Templates, AnUnknownKeySuggestsTheNearest) {
  const StringMap data{{"DB_PASSWORD", "hunter2"}, {"api-key", "hunter2"}};
  EXPECT_TRUE(BadValue(RenderTemplate("x\n  {{ .DB_PASWORD }}", data),
                       {"data[out]", "line 2, column 6", "\"DB_PASWORD\"", "did you mean \"DB_PASSWORD\""}));
  EXPECT_TRUE(BadValue(RenderTemplate("{{ .api_key }}", data), {R"((index . "api-key"))"}));
  EXPECT_TRUE(BadSpec(RenderTemplate("{{ .api-key }}", data), {R"((index . "api-key"))"}));
  EXPECT_TRUE(BadValue(RenderTemplate("{{ .other }}", data), {R"(index . "other" | default)"}));
}

TEST(Templates, ANameFromAValueIsSuggestedByItsLine) {
  const api::SecretSpec spec = WithTemplate(Templates({{"b", "{{ .hunter3 }}"}}), {.kind = Kind::kExtract});
  EXPECT_TRUE(BadValue(RenderSpec(spec, {{Object("{\n\"hunter2\": 1}")}}), {"(line 2) of secret \"app\""}));
}

TEST(Templates, KeysMustBeLegal) {
  EXPECT_TRUE(BadSpec(Validate(WithTemplate(Templates({{"a/b", ""}}))), {"data[a/b]", "character"}));
}

// Go would write its complaint, a placeholder or a zero into the Secret.
TEST(Templates, FailWithoutQuotingDataWhereGoWouldWriteNonsense) {
  const StringMap data{{"a", "hunter2!"}, {"j", R"({"hunter2": null})"}};
  for (const char* action :
       {"b64dec .a", "fromJson .a", "int .a", R"(printf "%d" .a)", R"(printf "%s %s" .a)", R"(printf "" .a)",
        R"(printf (print .a "%!"))", "index (fromJson .j) .a", "print (index (fromJson .j) .a)",
        "(fromJson .j).hunter", R"(toJson (print .a "\xff"))", "dict .a", "pkcs12key .a",
        R"(filterPEM "CERTIFICATE" .a)"}) {
    EXPECT_TRUE(BadValue(RenderTemplate(fmt::format("{{{{ {} }}}}", action), data), {"line 1, column"}))
        << action;
  }
}

TEST(TemplateLimits, OutputMayReachOneMebibyte) {
  EXPECT_EQ(Must(RenderTemplate(R"({{ repeat 1048576 "x" }})")).size(), 1 << 20);
  EXPECT_TRUE(BadValue(RenderTemplate(R"({{ repeat 1048576 "x" }}y)"), {"output", "1 MiB"}));
}

TEST(TemplateLimits, NoFunctionBuildsAHugeValue) {
  for (const char* action :
       {R"(repeat 9223372036854775807 "ab")", R"(printf "%999999999999999999999s" "")",
        R"(printf "%.99999999d" 1)", R"(printf (repeat 9999 "%999999[1]s") "")", R"(indent 9999999999 "")",
        R"(indent 99999 (repeat 99999 "\n"))", R"(nindent 99999 (repeat 99999 "\n"))",
        R"(replace "x" $big $big)", R"(replace "" $big $big)", R"(splitList "" $big)",
        R"(join $big (splitList "" (trunc 9999 $big)))", "b64enc $big", "print $big $big",
        "toJson (list $big $big $big)"}) {
    const std::string source =
        fmt::format(R"({{{{ $big := repeat 1000000 "x" }}}}{{{{ {} | len }}}})", action);
    EXPECT_TRUE(BadValue(RenderTemplate(source), {"too large"})) << action;
  }
  EXPECT_TRUE(BadValue(RenderTemplate(R"({{ fromJson (repeat 200000 " ") }})"), {"128 KiB"}));
}

TEST(TemplateLimits, ValuesCannotGrowThroughALoop) {
  const auto looped = [](std::string_view step) {
    return RenderTemplate(fmt::format(
        R"({{{{ $a := "x" }}}}{{{{ range splitList "" (repeat 999 "x") }}}}{{{{ $a = {} }}}}{{{{ end }}}})",
        step));
  };
  EXPECT_TRUE(BadValue(looped("print $a $a"), {"too large"}));
  EXPECT_TRUE(BadValue(looped("list $a $a"), {"MiB"}));
  EXPECT_TRUE(BadValue(looped("list $a"), {"64 levels"}));
  EXPECT_TRUE(BadValue(looped(R"(repeat 999999 "x")"), {"16 MiB"}));
}

TEST(TemplateLimits, LoopsThatPrintNothingStillEnd) {
  const std::string source = Times(20, "{{ range $ }}") + Times(20, "{{ end }}");
  EXPECT_TRUE(BadValue(RenderTemplate(source, {{"a", ""}, {"b", ""}, {"c", ""}}), {"steps"}));
}

TEST(TemplateLimits, AreSharedByAResourcesTemplates) {
  StringMap texts;
  for (const char* key : {"a", "b", "c", "d", "e"}) texts[key] = R"({{ repeat 1000000 "x" }})";
  EXPECT_TRUE(BadValue(RenderSpec(WithTemplate(Templates(texts)), {{}}), {"data[e]", "4 MiB"}));
}

TEST(TemplateLimits, NestingAndLengthAreCappedButLongChainsAreNot) {
  EXPECT_EQ(Must(RenderTemplate("{{ " + Times(32, "(") + "1" + Times(32, ")") + " }}")), "1");
  EXPECT_TRUE(BadSpec(RenderTemplate("{{ " + Times(9999, "(") + " }}"), {"32 levels"}));
  EXPECT_TRUE(BadSpec(RenderTemplate(Times(9999, "{{ if 1 }}")), {"32 levels"}));
  EXPECT_TRUE(BadSpec(RenderTemplate(std::string(300'000, 'x')), {"256 KiB"}));
  EXPECT_EQ(Must(RenderTemplate("{{ if 0 }}" + Times(999, "{{ else if 0 }}") + "{{ else }}x{{ end }}")), "x");
  EXPECT_EQ(Must(RenderTemplate(R"({{ "x")" + Times(999, " | trim") + " }}")), "x");
}

TEST(TemplateLimits, LeaveRoomToLoopOverAWholeVault) {
  StringMap data;
  for (int i = 1000; i < 3000; ++i) data[fmt::format("k{}", i)] = std::string(200, 'v');
  const std::string source =
      "{{ range $k, $_ := . }}{{ upper $k }}={{ index $ $k | trim | quote }}\n{{ end }}";
  EXPECT_EQ(Must(RenderTemplate(source, data)).size(), 2000 * 209);
}

}  // namespace
}  // namespace kvsync::render::test
