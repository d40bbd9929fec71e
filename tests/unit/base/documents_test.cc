#include "base/json.h"
#include "base/yaml.h"
#include "tests/support/results.h"

namespace kvsync {
namespace {

using test::Has;
using test::Said;
using test::Yaml;

TEST(Json, NumbersKeepTheirDigits) {
  const std::string text = R"([1.10,-0,1E5,123456789012345678901234567890,{"a":0.1}])";
  EXPECT_EQ(ToJson(*ParseJson(text)), text);
  EXPECT_EQ(ParseJson(" 12.50\n")->text(), "12.50");
  EXPECT_EQ(ParseJson("7")->text(), "7");
}

TEST(Json, MembersKnowTheirLineAndSource) {
  const std::string text = "\xEF\xBB\xBF{\r\n \"a\": 1,\r\n \"b\": [ true ]\r\n}";
  const Value root = *ParseJson(text);
  const Value::Position at = root["b"].position();
  EXPECT_EQ(at.line, 3U);
  EXPECT_EQ(text.substr(at.begin, at.end - at.begin), "[ true ]");
}

TEST(Json, ErrorsGiveThePlaceButNotTheText) {
  EXPECT_EQ(Said(ParseJson("{\n\"a\": hunter2}")), "InvalidValue: line 2, column 6: not valid JSON");
  EXPECT_TRUE(Has(Said(ParseJson(R"({"a": "hunter2)")), "ends too early"));
  EXPECT_EQ(Said(ParseJson("{\"a\":1,\n\"a\":2}")),
            "InvalidValue: line 2: duplicate key, first given on line 1");
  EXPECT_TRUE(Has(Said(ParseJson(std::string("{}\0x", 4))), "NUL"));
}

TEST(Json, WritesAnyBytesAsValidText) {
  EXPECT_EQ(ToJson(Value::Object({{"a\"", "\n\xFF"}, {"b", true}, {"c", Value()}})),
            "{\"a\\\"\":\"\\n\xEF\xBF\xBD\",\"b\":true,\"c\":null}");
}

TEST(Json, EscapesWhatAYamlReaderWouldChange) {
  const Value text("\x7F\u0085\u009F\u00A0\u2028\u2029\uFEFF\uFFFE\uFFFFé");
  EXPECT_EQ(ToJson(text), "\"\\u007f\\u0085\\u009f\u00A0\\u2028\\u2029\\ufeff\\ufffe\\uffffé\"");
  EXPECT_EQ(ToPlainJson(text), '"' + text.text() + '"');
}

TEST(Yaml, AValueDoesNotVanishAsATagOrAnAnchor) {
  for (const char* text :
       {"a: !x", "a: !", "a: ! x", "a: !x y", "a: &x", "a: &x\nb: 1", "a: [&x , 1]", "a: *x"}) {
    EXPECT_TRUE(Has(Said(ParseYaml(text)), "quote it")) << text;
  }
  EXPECT_EQ(ToJson(Yaml("a: &unused x #note\nb: &none\nc: *none")), R"({"a":"x","b":null,"c":null})");
}

TEST(Yaml, AQuotedValueKeepsItsFinalLineBreaks) {
  EXPECT_EQ(ToJson(Yaml("a: 'x\n\n\n  '\nb: &b \"\n\n  \"\nc: 'x\n\n  '\nd: 'x\n  '")),
            R"({"a":"x\n\n","b":"\n","c":"x\n","d":"x "})");
}

TEST(Yaml, ALastLineThatIsCutShortIsRefused) {
  EXPECT_TRUE(Has(Said(ParseYaml("a: 1\nb:c\n")), "line 2: expected a colon"));
  EXPECT_TRUE(Has(Said(ParseYaml("a: 1\nb: '")), "never closed"));
}

TEST(Documents, DeepNestingIsRefused) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_TRUE(Has(Said(ParseJson(deep)), "nested more than 64"));
  EXPECT_TRUE(Has(Said(ParseYaml(deep)), "nested more than 64"));
}

TEST(Yaml, ScalarsHaveKubectlsTypesAndKeepTheirSpelling) {
  const Value root = Yaml("{a: yes, b: 'yes', c: 0400, d: 1.10, e: 1m, f: ~}");
  EXPECT_TRUE(root["a"].IsTrue());
  EXPECT_TRUE(root["b"].IsString());
  EXPECT_EQ(root["c"].AsInt(), 256);
  EXPECT_EQ(ToJson(root), R"({"a":true,"b":"yes","c":"0400","d":1.10,"e":"1m","f":null})");
}

TEST(Yaml, WindowsFilesReadLikeCleanOnes) {
  EXPECT_EQ(ToJson(Yaml("\xEF\xBB\xBF---\r\na: |\r\n  x\r\n  y\r\nb: z \r\n---\r\n")),
            R"({"a":"x\ny\n","b":"z"})");
}

TEST(Yaml, Utf16ReadsLikeUtf8) {
  // One byte of U+010D is that of a carriage return.
  const std::u16string text = u"\uFEFFa: |\r\n  x\r\n  \u010D\r\nb: 'z'\r\n";
  EXPECT_EQ(ToJson(Yaml(std::string(reinterpret_cast<const char*>(text.data()), 2 * text.size()))),
            "{\"a\":\"x\\n\u010D\\n\",\"b\":\"z\"}");
}

TEST(Documents, ErrorsCarryTheirPlaceAsData) {
  const Error json = ParseJson("{\n\"a\": x}").error();
  EXPECT_EQ(json.place().line, 2U);
  EXPECT_EQ(json.place().column, 6U);
  EXPECT_EQ(json.problem(), "not valid JSON");
  EXPECT_EQ(ParseYaml("a: 1\nb: 2\na: 3").error().place().line, 3U);
  EXPECT_EQ(ParseYaml("a: 1\nb: c: d").error().place().column, 5U);
  EXPECT_EQ(ParseYamlSecret("a: 1\nb: x #y").error().place().line, 2U);
}

TEST(Yaml, ALoneCarriageReturnEndsAComment) { EXPECT_EQ(ToJson(Yaml("# note\ra: 1\r")), R"({"a":1})"); }

TEST(Yaml, InvisibleAndPastedFaultsAreNamed) {
  EXPECT_TRUE(Has(Said(ParseYaml("a:\n\tb: 1\n\tc: 2\n")), "indented with a tab"));
  EXPECT_TRUE(Has(Said(ParseYaml("a:\u00A0x\nb: 1\n")), "line 1 has a no-break space"));
  EXPECT_TRUE(Has(Said(ParseYamlDocument("a:\u00A0x\n# b\nb: 1\n")), "line 1 has a no-break space"));
  EXPECT_TRUE(Has(Said(ParseYaml("```yaml\na: 1\n```\n")), "Markdown fence"));
}

TEST(Yaml, OwnMembersWinOverMergedOnes) {
  EXPECT_EQ(ToJson(Yaml("[&a {p: 1, q: 1}, &b {q: 2, r: 2}, {<<: [*a, *b], p: 3}]").children()[2]),
            R"({"p":3,"q":1,"r":2})");
}

TEST(Yaml, OnlyAPlainKeyMerges) {
  for (const char* text : {R"({"<<": {p: 1}})", "'<<': {p: 1}", "!!str <<: {p: 1}"}) {
    EXPECT_EQ(ToJson(Yaml(text)), R"({"<<":{"p":1}})") << text;
  }
  EXPECT_EQ(ToJson(Yaml("{a: <<, '<<': [1]}")), R"({"a":"<<","<<":[1]})");
  EXPECT_EQ(ToJson(Yaml("!!merge <<: {p: 1}")), R"({"p":1})");
}

TEST(Yaml, AliasBombsAreRefused) {
  std::string wide = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  std::string deep = "a0: &a0 []\n";
  for (int i = 1; i < 100; ++i) {
    wide += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_TRUE(Has(Said(ParseYaml(wide)), "with aliases expanded"));
  EXPECT_TRUE(Has(Said(ParseYaml(deep)), "nested more than"));
  EXPECT_TRUE(Has(Said(ParseYaml("&a [*a]")), "inside its own anchor"));
}

TEST(Yaml, FaultsGiveTheLineButNotTheText) {
  EXPECT_EQ(Said(ParseYaml("a: 1\nb: 2\na: 3")),
            "InvalidValue: line 3: duplicate key, first given on line 1");
  EXPECT_TRUE(Said(ParseYaml("a: 1\nb: \"\\Q\"")).ends_with("(unknown escape character)"));
  EXPECT_TRUE(Has(Said(ParseYaml("a: {{ b }}")), "line 1: a key must be text"));
  EXPECT_TRUE(Has(Said(ParseYaml("[a]\n,")), "line 2"));
  EXPECT_TRUE(Has(Said(ParseYamlDocument("a: 1\n---\nb: 2")), "line 3: a second YAML document"));
}

TEST(Yaml, AnUnclosedQuoteDoesNotSwallowTheRestOfTheFile) {
  EXPECT_TRUE(Has(Said(ParseYaml("a: 1\nb: \"x\nc: 2\n")), "not valid YAML"));
  EXPECT_TRUE(Has(Said(ParseYaml("a: 'x\n")), "not valid YAML"));
}

}  // namespace
}  // namespace kvsync
