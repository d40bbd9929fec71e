// ctest fixes the seed through RC_PARAMS.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/encoding.h"
#include "base/json.h"
#include "harness.h"
#include "test_pki.h"

namespace kvsync::render::test {
namespace {

using api::Format;

int Below(size_t limit) { return *rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(limit))); }

// Up to `most` of these pieces, joined.
std::string Mix(const std::vector<std::string_view>& pieces, size_t most) {
  std::string text;
  for (int count = Below(most + 1); count > 0; --count) text += pieces[Below(pieces.size())];
  return text;
}

std::string AnyBytes() {
  std::string bytes(Below(40), '\0');
  for (char& byte : bytes) byte = static_cast<char>(Below(256));
  return bytes;
}

bool Leaks(const Error& error) { return error.message().find("hunter2") != std::string::npos; }

RC_GTEST_PROP(Decoding, UndoesEncodingHoweverItIsWrapped, ()) {
  const std::string bytes = AnyBytes();
  const bool hex = Below(2) == 0;
  std::string text = hex ? HexEncode(bytes) : Below(2) == 0 ? Base64Encode(bytes) : Base64UrlEncode(bytes);
  text.insert(Below(text.size() + 1), Mix({"\r\n", "\n", " "}, 2));
  RC_ASSERT(RenderValue({.decode = hex ? api::Decode::kHex : api::Decode::kBase64}, text).value() == bytes);
}

RC_GTEST_PROP(Extraction, ReturnsWhatWasWrittenInEachFormat, ()) {
  StringMap members;
  for (int count = 1 + Below(4); count > 0; --count) {
    members["k" + Mix({"a", "_", "-", "."}, 3)] =
        Mix({"a", " ", "\n", "\"", "'", "\\", "#", "=", ": ", "$", "é"}, 8);
  }
  std::string yaml;
  std::string dotenv;
  for (const auto& [name, value] : members) {
    yaml += fmt::format("{}: {}\n", name, ToJson(value));
    dotenv += fmt::format("{}={}\n", name, ToJson(value));
  }
  for (const auto& [format, text] : {std::pair{Format::kJson, ToJson(Value::FromMap(members))},
                                     {Format::kYaml, yaml},
                                     {Format::kDotenv, dotenv}}) {
    const Outcome outcome =
        RenderEntry({.kind = Kind::kExtract, .format = format}, Below(2) == 0 ? text : SavedOnWindows(text));
    RC_ASSERT(outcome.value() == members);
  }
}

RC_GTEST_PROP(Extraction, NeverQuotesAValueInAnError, ()) {
  const std::string text = Mix({"hunter2", "hunter2", ": ", "=", "\n", " ", "\"", "'", "{", "}", "[", ",",
                                "*", "&", "!", "%", "\\", "- ", "|"},
                               12);
  for (const Format format : {Format::kJson, Format::kYaml, Format::kDotenv}) {
    const Outcome outcome = RenderEntry({.kind = Kind::kExtract, .format = format}, text);
    if (!outcome) RC_ASSERT(!Leaks(outcome.error()));
  }
}

RC_GTEST_PROP(AnyKeyRules, KeepEveryValueUnderALegalKeyOrNameARule, ()) {
  std::set<std::string> names;
  for (int count = Below(5); count > 0; --count) names.insert("a" + Mix({"a", "b", "-", "1"}, 3));
  const api::KeyRules rules{
      .strip_prefix = Mix({"a", "-"}, 2),
      .rewrites = {{"(" + Mix({"a", "b*", "-", ".", "^", "$"}, 2) + ")", Mix({"${1}", "/", ".", "x"}, 2)}},
      .env_case = Below(2) == 0,
      .prefix = Mix({"p", "_"}, 1)};
  const Outcome outcome = RenderFound(rules, {names.begin(), names.end()});
  if (!outcome) {
    RC_ASSERT(static_cast<bool>(BadValue(outcome, {"spec.dataFrom[0]", "after keys."})));
    return;
  }
  std::set<std::string> values;
  for (const auto& [key, value] : *outcome) {
    RC_ASSERT(!key.empty() && key != "." && !key.starts_with("..") && key.starts_with(rules.prefix));
    RC_ASSERT(key.find_first_not_of(rules.env_case ? "ABX1p_" : "abx1p_-.") == std::string::npos);
    values.insert(value);
  }
  RC_ASSERT(values == names);
}

RC_GTEST_PROP(AnyChain, ComesOutLeafFirstWhateverItsOrderAndCompany, ()) {
  std::vector<Identity> line{Issue("Root CA", NewKey("P-256"), nullptr)};
  for (int count = Below(4); count > 0; --count) {
    line.push_back(Issue(fmt::format("Level {} CA", count), NewKey("P-256"), &line.back()));
  }
  const Identity leaf = line.emplace_back(Issue("shop.example", NewKey("P-256"), &line.back()));
  std::string expected;
  for (const Identity& each : line) expected.insert(0, each.Pem());

  std::vector<Identity> stored = line;
  if (Below(2) == 0) stored.push_back(line[Below(line.size())]);
  if (Below(2) == 0) stored.push_back(FamilyOf("P-256").root);
  std::shuffle(stored.begin(), stored.end(), std::mt19937(Below(1'000'000)));
  const bool with_key = Below(2) == 0;
  std::string pem = with_key ? leaf.KeyPem() : "";
  for (const Identity& each : stored) pem += each.Pem();
  const std::string value =
      Below(2) == 0 ? pem : Base64Encode(MakePfx(with_key ? leaf.key : nullptr, stored));
  RC_ASSERT(RenderValue({.part = api::Part::kChain}, value).value() == expected);
}

RC_GTEST_PROP(ADamagedPfx, GivesPemOrAnErrorAboutTheValue, ()) {
  const Family& family = FamilyOf("P-256");
  std::string pfx =
      MakePfx(family.leaf.key, {family.leaf}, {.cipher = static_cast<Cipher>(Below(4)), .mac = false});
  pfx[Below(pfx.size())] = static_cast<char>(Below(256));
  const Result<std::string> bundle = RenderValue({.part = api::Part::kBundle}, pfx);
  RC_ASSERT((bundle ? bundle->starts_with("-----BEGIN PRIVATE KEY")
                    : bundle.error().reason == Reason::kInvalidValue));
}

RC_GTEST_PROP(AnyBytesInATemplate, SurviveEachPairOfInverseFunctions, ()) {
  const std::string bytes = AnyBytes();
  const StringMap data{{"v", bytes}};
  for (const char* source : {"{{ .v | b64enc | b64dec }}", R"({{ splitList "" .v | join "" }})",
                             R"({{ printf "<%s" .v | trimPrefix "<" }})"}) {
    RC_ASSERT(RenderTemplate(source, data).value() == bytes);
  }
  const std::string literal = RenderTemplate("{{ quote .v }}", data).value();
  RC_ASSERT(RenderTemplate("{{ " + literal + " }}").value() == bytes);
}

RC_GTEST_PROP(AnyTemplate, RunsOrSaysWhereItFailsWithoutQuotingData, ()) {
  std::string source;
  for (int count = 1 + Below(3); count > 0; --count) {
    source += "{{ " + Mix({"if ", "range ", "with ", "else ", "end ", "$x := "}, 1);
    source += Mix(
        {"printf ", "index ", "eq ", "repeat ", "fromJson ", "b64dec ", "substr ", "list ", "toJson "}, 1);
    source += Mix(
        {".v ", ".j ", ". ", "$x ", "-1 ", "2 ", "\"%d\" ", "(fromJson .j) ", "| len ", "nil ", "(", "\""},
        3);
    source += Mix({"-"}, 1) + "}}" + Mix({"{{ end }}", "\n"}, 1);
  }
  const Result<std::string> result =
      RenderTemplate(source, {{"v", "hunter2!"}, {"j", R"({"hunter2": [1]})"}});
  if (result) return;
  RC_ASSERT(!Leaks(result.error()));
  RC_ASSERT(result.error().message().find(", column ") != std::string::npos);
}

}  // namespace
}  // namespace kvsync::render::test
