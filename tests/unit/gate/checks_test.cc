#include "gate/checks.h"

#include "tests/support/results.h"

namespace kvsync::gate {
namespace {

api::SecretSpec SpecWith(api::Check check) {
  check.key = "K";
  return {.rotation = std::make_shared<api::Rotation>(api::Rotation{.checks = {std::move(check)}})};
}

std::string Checked(const api::Check& check, const std::string& value) {
  return test::Said(RunChecks(SpecWith(check), {{"K", SecretBytes(value)}}));
}

TEST(Checks, AFailureNamesTheKeyAndTheRuleAndNotTheValue) {
  EXPECT_EQ(Checked({.min_length = 8}, "hunter2"),
            "CheckFailed: spec.rotation.checks[0]: key K fails the check minLength: 8, so nothing new is "
            "delivered");
  EXPECT_EQ(Checked({.min_length = 7, .max_length = 7}, "hunter2"), "ok");
  EXPECT_TRUE(test::Has(Checked({.max_length = 6}, "hunter2"), "maxLength: 6"));
  EXPECT_EQ(Checked({.matches = "^sk_"}, "sk_1"), "ok");
  EXPECT_TRUE(test::Has(Checked({.matches = "^sk_[0-9]$"}, "sk_1\n"), "matches: ^sk_"));
}

TEST(Checks, Formats) {
  struct Case {
    const char* format;
    std::vector<std::string> good;
    std::vector<std::string> bad;
  };
  const std::vector<Case> cases{
      {"json", {"{}", "\xEF\xBB\xBF[1]\r\n"}, {"", "{\"a\": 1,}", "a: 1"}},
      {"yaml", {"a: 1\r\n", "- a\n---\nb: 2"}, {"", "a password", "a: [1"}},
      {"url",
       {"https://a.example", "postgres://u:p%40w@db:5432/shop?sslmode=require", "mongodb://a:1,b:2/x",
        "redis://:pw@[::1]:6379", "jdbc:sqlserver://db:1433;user=u"},
       {"", "a.example", "https://", "postgres://u:p@w@db/shop", "postgres://u:p/w@db/shop",
        "https://a.example\n", "https://a b"}},
      {"pem",
       {"-----BEGIN X-----\r\nYQ==\r\n-----END X-----\r\n"},
       {"", "YQ==", "-----BEGIN X-----\nYQ==\n"}}};
  for (const auto& [format, good, bad] : cases) {
    for (const std::string& value : good) EXPECT_EQ(Checked({.format = format}, value), "ok") << value;
    for (const std::string& value : bad)
      EXPECT_TRUE(test::Has(Checked({.format = format}, value), "format: ")) << value;
  }
}

TEST(Checks, AMissingKeyFailsUnlessItsEntryIsOptional) {
  api::SecretSpec spec = SpecWith({.min_length = 1});
  EXPECT_TRUE(test::Has(test::Said(RunChecks(spec, {})), "key K is missing"));
  spec.entries.push_back({.optional = true, .key = "K"});
  EXPECT_TRUE(RunChecks(spec, {}));
}

}  // namespace
}  // namespace kvsync::gate
