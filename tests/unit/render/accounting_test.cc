// Each assignment of a dotenv, YAML or JSON value is delivered whole, or an error gives its line.
// ctest fixes the seed through RC_PARAMS.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/json.h"
#include "base/text.h"
#include "harness.h"

namespace kvsync::render::test {
namespace {

using api::Format;

Outcome Split(Format format, std::string text) {
  return RenderEntry({.kind = Kind::kExtract, .format = format}, std::move(text));
}

std::string OneOf(const std::vector<std::string>& choices) {
  return *rc::gen::resize(100, rc::gen::elementOf(choices));
}

size_t UpTo(size_t most) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, most + 1)); }

// Whether the outcome has exactly these members, or is an error about one of the lines from `first` to
// `last`.
void AssertAccounted(const Outcome& outcome, const StringMap& members, size_t first, size_t last) {
  if (outcome) {
    RC_ASSERT(*outcome == members);
    return;
  }
  const std::string& message = outcome.error().message();
  RC_LOG() << message;
  RC_ASSERT(message.find("hunter2") == std::string::npos);
  const size_t at = message.find("line ");
  RC_ASSERT(at != std::string::npos);
  const size_t line = std::stoul(message.substr(at + 5));
  // An open quote shows only where the text ends.
  RC_ASSERT(line >= first);
  RC_ASSERT(line <= last || message.find("an earlier quote is never closed") != std::string::npos);
}

// A password as a person types it, with no quotes. `starts` are the symbols that it may begin with.
std::string Password(const std::vector<std::string>& starts) {
  std::string password = OneOf(starts) + "hunter2";
  for (size_t count = UpTo(3); count > 0; --count) {
    password += OneOf({" ", "!", "&", "*", "#", " #", " &", " !", "%",  "@",  "|", ">",
                       ",", "}", "]", "?", "-", ":",  "=",  "'",  "\"", "\\", "$", "é"}) +
                "x";
  }
  return password;
}

// Puts the password on one of four lines. The parser may notice a fault on the line that follows.
void AssertPasswordAccounted(Format format, std::string_view separator, const std::string& password) {
  const size_t line = 1 + UpTo(3);
  StringMap members;
  std::string text;
  for (size_t i = 1; i <= 4; ++i) {
    const std::string name = fmt::format("key{}", i);
    members[name] = i == line ? password : "plain";
    text += fmt::format("{}{}{}{}\n", name, separator, members[name], OneOf({"", "", " # note"}));
  }
  if (UpTo(1) == 0) text.pop_back();
  RC_LOG() << text;
  AssertAccounted(Split(format, UpTo(1) == 0 ? text : SavedOnWindows(text)), members, line, line + 1);
}

RC_GTEST_PROP(AnUnquotedYamlPassword, ArrivesWholeOrItsLineIsNamed, ()) {
  AssertPasswordAccounted(
      Format::kYaml, ": ",
      Password({"",   "!", "!!", "! ", "&", "*", "#", "%", "@",  "`",   "|",      ">",    "-",
                "- ", "?", "? ", ":",  ",", "]", "}", "~", "<<", "'a'", "\"a\"#", "{a} ", "[a]"}));
}

RC_GTEST_PROP(AnUnquotedDotenvPassword, ArrivesWholeOrItsLineIsNamed, ()) {
  AssertPasswordAccounted(Format::kDotenv, "=",
                          Password({"", "#", "=", "$", "`", "\\", "'a'", "\"a\"#", "a b="}));
}

RC_GTEST_PROP(Assignments, AllArriveOrAnErrorNamesALineHoweverTheyAreJoined, ()) {
  const Format format = UpTo(1) == 0 ? Format::kDotenv : Format::kYaml;
  const bool dotenv = format == Format::kDotenv;
  const std::string stem = OneOf({"DB_KEY", "db_key", "dbKey", "db-key", "db.key", "k"});
  const std::string separator = dotenv ? OneOf({"=", " = "}) : ": ";
  const std::string joint =
      OneOf({"\n", "\r\n", "\r", " ", "  ", "\t", " # note ", " #", "\n---\n", "\n...\n"});
  StringMap members;
  std::vector<std::string> assignments;
  for (size_t count = 2 + UpTo(2); count > 0; --count) {
    const std::string name = stem + std::to_string(count);
    const std::string quote = OneOf({"", "", "'", "\""});
    members[name] = OneOf({"hunter2", "1", "two words", "aGk=", "a;b", "https://x/?a=b"});
    assignments.push_back(fmt::format("{0}{1}{2}{3}{2}", name, separator, quote, members[name]));
  }
  const std::string text = Join(assignments, joint) + OneOf({"", "\n"});
  RC_LOG() << text;
  AssertAccounted(Split(format, text), members, 1, 2 * assignments.size());
}

RC_GTEST_PROP(JsonMembers, AllArriveOrAnErrorNamesALine, ()) {
  const std::string first = Password({"", "\"", "{"});
  const std::string second = Password({"", "\\", "}"});
  const std::string name = OneOf({"b", "b", "a"});
  const std::string joint =
      OneOf({",", ",\n", " ", "}{", "}\n{", "},{", std::string("}\0{", 3), ", // note\n"});
  const std::string text = fmt::format(R"({{"a":{}{}"{}":{}}})", ToJson(first), joint, name, ToJson(second));
  RC_LOG() << text;
  const Outcome outcome = Split(Format::kJson, text);
  RC_ASSERT(outcome.has_value() == (name == "b" && (joint == "," || joint == ",\n")));
  AssertAccounted(outcome, {{"a", first}, {"b", second}}, 1, 2);
}

TEST(YamlValue, ThatWouldLoseAPartToSyntaxMustBeQuoted) {
  for (const char* password :
       {"!hunter2", "!hunter2 x", "!!hunter2", "!", "! hunter2", "!hunter2 [x]", "!!binary aGk=", "&hunter2",
        "&hunter2 x", "&hunter2 [x]", "*hunter2", "#hunter2", "x #hunter2", "'x'#hunter2", "|#hunter2",
        "{hunter2}", "@hunter2", "%hunter2", ">hunter2"}) {
    for (const char* after : {"", "\nhost: db\n"}) {
      EXPECT_TRUE(BadValue(Split(Format::kYaml, fmt::format("user: a\npass: {}{}", password, after)),
                           {"line 2", "quote"}))
          << password;
    }
    EXPECT_EQ(Must(Split(Format::kYaml, "pass: " + ToJson(password))), (StringMap{{"pass", password}}));
  }
}

TEST(YamlValue, LosesNoLine) {
  for (const char* rest : {"%pass: hunter2\n", "pass:hunter2", "hunter2", "---\npass: hunter2",
                           "--- &hunter2", "b: x\4hunter2"}) {
    EXPECT_TRUE(BadValue(Split(Format::kYaml, std::string("user: a\n") + rest), {"cannot be read as YAML"}))
        << rest;
  }
  EXPECT_TRUE(BadValue(Split(Format::kYaml, "user: a # db pass: hunter2"), {"flattened"}));
}

TEST(YamlValue, KeepsOrdinaryCommentsAnchorsAndTags) {
  const std::string yaml = R"(%YAML 1.1
--- #start
#tight
base: &unused #tight
  a: 1
host: &host db # note: this
alias: *host
port: 5432  #aligned
quoted: 'it''s' #tight
pin: !!str 007
blank: # nothing
text: | # note
  # kept
folded: one
  two
? long
: key
...
)";
  EXPECT_EQ(Must(Split(Format::kYaml, yaml)), (StringMap{{"base", R"({"a":1})"},
                                                         {"host", "db"},
                                                         {"alias", "db"},
                                                         {"port", "5432"},
                                                         {"quoted", "it's"},
                                                         {"pin", "007"},
                                                         {"blank", ""},
                                                         {"text", "# kept\n"},
                                                         {"folded", "one two"},
                                                         {"long", "key"}}));
}

TEST(YamlValue, NestedTextKeepsItsCharacters) {
  EXPECT_EQ(Must(Split(Format::kYaml, R"({a: ["\x7f\N\_"], b: "\N\_à"})")),
            (StringMap{{"a", "[\"\x7F\u0085\u00A0\"]"}, {"b", "\u0085\u00A0à"}}));
}

TEST(OneDotenvLine, WithSeveralAssignmentsWasFlattened) {
  for (const char* line : {"db_user=app db_pass=hunter2",
                           "db_user=app db_pass = hunter2",
                           "DSN=host=db user=a api_key=hunter2",
                           "A=1 # db B=2 C=3",
                           "A='1' # db b=hunter2",
                           "A=1 #B=2",
                           "a= b=hunter2",
                           "a = 1 b = hunter2",
                           "A=1 b=hunter2",
                           "a=1 export b=hunter2",
                           "a=1\u00A0b=hunter2",
                           R"(a=1\nb=hunter2)",
                           "key=aGk= pass=hunter2",
                           "url=https://x?a=b pass=hunter2",
                           "pass=a;b user=hunter2",
                           "dsn=host=db user=a api_key=hunter2",
                           "DSN=host=db PASS=hunter2",
                           "DB=Server=x;User ID=a PASS=hunter2",
                           "DB=Server=x;User ID=a; PASS=hunter2",
                           "db=Server=x; api_key=hunter2",
                           "user=app db=Server=x;Pwd=hunter2"}) {
    EXPECT_TRUE(BadValue(Split(Format::kDotenv, line), {"line 1", "several assignments", "flattened"}))
        << line;
  }
}

TEST(OneDotenvLine, WithOneValueReadsAsInALongerFile) {
  for (const char* value :
       {"Server=x;User ID=a;Password=p", "Data Source=x;Initial Catalog=y;User Id=a;", "User ID=a;Password=p",
        "Server=x; Database=y; UID=a; PWD=p; Trusted_Connection=no", "DRIVER={ODBC Driver 18}; SERVER=x",
        "jdbc:sqlserver://h;database=d;User ID=a", "host=db user=shop sslmode=require",
        "CN=shop, O=Example, C=NL", "-Xmx1g -Dmode=prod --level=2",
        "Basic dXNlcg==", "select 1 where a = 2"}) {
    for (const char* name : {"DB", "db"}) {
      EXPECT_EQ(Must(Split(Format::kDotenv, fmt::format("{}={} # note\n", name, value))),
                (StringMap{{name, value}}));
    }
  }
}

TEST(DotenvValue, ThatACommentWouldCutMustBeQuoted) {
  for (const char* line : {"B=x #hunter2", "B= #hunter2", "B='x'#hunter2"}) {
    EXPECT_TRUE(BadValue(Split(Format::kDotenv, std::string("A=1\n") + line), {"line 2", "quote"})) << line;
  }
  EXPECT_EQ(Must(Split(Format::kDotenv, "#tight\rA=1  #aligned\nB='2' #tight")),
            (StringMap{{"A", "1"}, {"B", "2"}}));
}

}  // namespace
}  // namespace kvsync::render::test
