#include "config/settings.h"

#include "base/text.h"
#include "tests/support/results.h"

namespace kvsync::config {
namespace {

// Which of four objects the selector takes: with no label, and with shard "", a and b.
std::string Takes(std::string_view text) {
  const api::LabelSelector selector = ParseSelector(text).value();
  std::string taken = selector.Matches({}) ? "-" : "";
  for (const std::string value : {"", "a", "b"}) {
    if (selector.Matches({{"kvsync.io/shard", value}})) taken += value.empty() ? "_" : value;
  }
  return taken;
}

TEST(Selector, EachFormSelectsAsKubectlDoes) {
  EXPECT_EQ(Takes(" "), "-_ab");
  EXPECT_EQ(Takes("kvsync.io/shard"), "_ab");
  EXPECT_EQ(Takes("! kvsync.io/shard"), "-");
  EXPECT_EQ(Takes("kvsync.io/shard="), "_");
  EXPECT_EQ(Takes("kvsync.io/shard=a"), "a");
  EXPECT_EQ(Takes("kvsync.io/shard == a"), "a");
  EXPECT_EQ(Takes("kvsync.io/shard!=a"), "-_b");
  EXPECT_EQ(Takes("kvsync.io/shard in (b, a)"), "ab");
  EXPECT_EQ(Takes("kvsync.io/shard notin(a,b)"), "-_");
  EXPECT_EQ(Takes("kvsync.io/shard in (a,b), kvsync.io/shard!=b,!other"), "a");
}

TEST(Selector, SpellingsOfOneSelectorAreEqual) {
  const auto spell = [](std::string_view text) {
    const api::LabelSelector selector = ParseSelector(text).value();
    std::string spelt;
    for (const auto& each : selector.requirements) spelt += each.key + Join(each.values, "|");
    return spelt;
  };
  EXPECT_EQ(spell("y in (2,1), x==3"), "x3y1|2");
  EXPECT_EQ(spell("x=3,y in(1, 2)"), "x3y1|2");
}

TEST(Selector, WhatKubectlRefusesIsRefused) {
  for (const char* text : {",", "a,", "=b", "!", "!a=b", "a=b=c", "a b", "a: b", "a=b c", "a in", "a in ()",
                           "a in (b", "a in (b))", "a in b", "a innotin (b)", "a=(b)", "a=*", "-a", "A/b"}) {
    EXPECT_TRUE(test::Has(test::Said(ParseSelector(text)), "write a label selector")) << text;
  }
}

}  // namespace
}  // namespace kvsync::config
