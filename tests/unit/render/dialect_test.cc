// The expectations are those of Go's text/template, encoding/json and strconv, and of GJSON.

#include "harness.h"

namespace kvsync::render::test {
namespace {

constexpr api::Dialect kOperator = api::Dialect::kExternalSecrets;

Outcome OperatorTemplate(std::string source, const api::Fetched& fetched) {
  const api::Template templates = Templates({{"out", std::move(source)}}, false, kOperator);
  return RenderSpec({.entries = {{.kind = Kind::kFind}},
                     .target = {.templated = std::make_shared<api::Template>(templates)}},
                    fetched);
}

TEST(ExternalSecretsDialect, ReadsPropertiesAsTheOperatorDoes) {
  const std::string json =
      R"({"none": null, "a.b": "member", "a": {"b": "path"}, "c.d": "only", "price": 1.10,
                               "e": -1E+3, "tiny": 25e-9, "huge": 1e23, "id": 12345678901234567890})";
  for (const auto& [property, value] : StringMap{{"none", ""},
                                                 {"a.b", "path"},
                                                 {"a\\.b", "member"},
                                                 {"c.d", "only"},
                                                 {"price", "1.1"},
                                                 {"e", "-1000"},
                                                 {"tiny", "0.000000025"},
                                                 {"huge", "100000000000000000000000"},
                                                 {"id", "12345678901234567890"}}) {
    EXPECT_EQ(Must(RenderValue({.dialect = kOperator, .property = property}, json)), value) << property;
  }
}

TEST(ExternalSecretsDialect, ExtractsNullAsEmptyAndTheRestAsWritten) {
  EXPECT_EQ(Must(RenderEntry({.kind = Kind::kExtract, .dialect = kOperator},
                             "{\"a\": null, \"b\": \"null\", \"c\": 1.10, \"d\": [\r\nnull]}")),
            (StringMap{{"a", ""}, {"b", "null"}, {"c", "1.10"}, {"d", "[\r\nnull]"}}));
  EXPECT_EQ(Must(RenderEntry({.kind = Kind::kExtract, .format = api::Format::kYaml, .dialect = kOperator},
                             "a: ~\nb: null\nc: 'null'")),
            (StringMap{{"a", ""}, {"b", ""}, {"c", "null"}}));
}

TEST(ExternalSecretsDialect, OptionalDoesNotCoverAMissingProperty) {
  for (const Kind kind : {Kind::kValue, Kind::kExtract}) {
    EXPECT_TRUE(
        BadValue(RenderEntry({.kind = kind, .optional = true, .dialect = kOperator, .property = "a"}, "{}"),
                 {"no property \"a\""}));
  }
}

TEST(ExternalSecretsDialect, TemplatesTakeAMissingKeyForEmptyAndNumbersForFloats) {
  const api::Fetched fetched{{Object("[1.10, 5432, 1000000, 0.00001, 1e-7, 12345678901234567890, 0]", "j")}};
  for (const auto& [source, output] :
       StringMap{{R"([{{ index . "absent" }}{{ index (split "," "a") "_5" }}{{ get (dict) "a" }}])", "[]"},
                 {"{{ fromJson .j }}", "[1.1 5432 1e+06 1e-05 1e-07 1.2345678901234567e+19 0]"},
                 {"{{ fromJson .j | toJson }}", "[1.1,5432,1000000,0.00001,1e-7,12345678901234567000,0]"},
                 {R"({{ $n := index (fromJson .j) 2 }}{{ int $n }} {{ printf "%v %.0f" $n $n }})",
                  "1000000 1e+06 1000000"}}) {
    EXPECT_EQ(Must(OperatorTemplate(source, fetched)), (StringMap{{"out", output}}));
  }
}

TEST(ExternalSecretsDialect, NothingFetchedGivesNoKeysEvenWithATemplate) {
  EXPECT_EQ(Must(OperatorTemplate("{{ toJson . }}", {{}})), StringMap());
}

}  // namespace
}  // namespace kvsync::render::test
