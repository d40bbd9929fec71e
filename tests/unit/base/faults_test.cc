#include "base/faults.h"

#include "tests/support/results.h"

namespace kvsync {
namespace {

using test::Has;
using test::Said;

Error FaultAt(const std::string& field, const std::string& problem = "is wrong") {
  return InvalidSpec("{}", problem).value().At({.field = field});
}

TEST(Faults, TheFirstDecidesAndTheRestFollowInTheMessage) {
  Faults faults;
  EXPECT_EQ(Said(faults.result()), "ok");
  faults.Add(Error(Reason::kObjectDisabled, Next::kWait, "is off").With("object", "db"));
  faults.Add(FaultAt("b", "did you mean c?").With("key", "b"));
  faults.Add(FaultAt("d"));
  faults.Add(FaultAt("d"));

  const Error error = faults.result().error().Within("shop").Adding(" now");
  EXPECT_EQ(error.message(), "shop: is off now. Also: b: did you mean c? Also: d: is wrong");
  EXPECT_EQ(error.reason, Reason::kObjectDisabled);
  EXPECT_EQ(error.next, Next::kWait);
  EXPECT_EQ(error.facts(), (Facts{{"object", "db"}}));
  ASSERT_EQ(error.Each().size(), 3U);
  EXPECT_EQ(error.Each()[0].message(), "shop: is off now");
  EXPECT_EQ(error.Each()[2].message(), "shop: d: is wrong");
  EXPECT_NE(error, error.Each()[0]);
}

TEST(Faults, TheMessageIsBoundedAndCountsWhatItLeavesOut) {
  Faults inner(Faults::kForStatus);
  for (int i = 0; i < 50; ++i) inner.Add(FaultAt(fmt::format("f{}", i), std::string(200, 'x')));
  Faults outer(4);
  outer.Check(inner.result());

  for (const Faults& faults : {inner, outer}) {
    const Error error = faults.result().error();
    EXPECT_EQ(error.Each().size() + error.omitted(), 50U);
    EXPECT_LT(error.message().size(), 920U);
    EXPECT_TRUE(Has(error.message(), "Also: f3: "));
    EXPECT_TRUE(error.message().ends_with("x. Also: 46 more faults"));
  }
}

TEST(Faults, ASecondOpinionOnAFieldIsLeftOut) {
  Faults faults;
  faults.Add(FaultAt("a"));
  faults.CheckOtherFields(Result<>(Failure(Error::Joined({FaultAt("a", "is bad"), FaultAt("b", "is bad")}))));
  EXPECT_EQ(Said(faults.result()), "InvalidSpec: a: is wrong. Also: b: is bad");
}

}  // namespace
}  // namespace kvsync
