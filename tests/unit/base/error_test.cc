#include "base/causes.h"
#include "tests/support/results.h"

namespace kvsync {
namespace {

constexpr Cause kExample{"Example", Reason::kNotAllowed, Next::kWait,
                         "{who} may not {}; add {{name: {secret}}"};

TEST(Error, ACauseGivesTheSentenceAndTheFacts) {
  const Error error = ErrorOf<kExample>("shop", "read {this}", "sp");
  EXPECT_EQ(error.message(), "shop may not read {this}; add {name: sp}");
  EXPECT_EQ(error.cause(), "Example");
  EXPECT_EQ(error.facts(), (Facts{{"who", "shop"}, {"secret", "sp"}}));
  EXPECT_EQ(error.reason, Reason::kNotAllowed);
}

TEST(Error, WithoutACauseTheReasonStandsForIt) {
  EXPECT_EQ(InvalidSpec("wrong").value().cause(), "InvalidSpec");
}

TEST(Error, ThePartsStayApartUntilTheSentenceIsMade) {
  const Error error =
      InvalidSpec("is empty").value().At({7, "spec.data"}).Within("shop.yaml").Adding("; fill it");
  EXPECT_EQ(error.message(), "shop.yaml: line 7: spec.data: is empty; fill it");
  EXPECT_EQ(error.place().line, 7U);
  EXPECT_EQ(error.place().field, "spec.data");
  EXPECT_EQ(error.problem(), "is empty; fill it");
}

TEST(Error, TheInnermostFactWinsAndTheOriginalIsUnchanged) {
  const Error inner = ErrorOf<kExample>("shop", "read", "sp");
  const Error outer = inner.Within("volume").With("who", "other").With("vault", "kv").With("client", "");
  EXPECT_EQ(outer.cause(), "Example");
  EXPECT_EQ(outer.facts(), (Facts{{"who", "shop"}, {"secret", "sp"}, {"vault", "kv"}}));
  EXPECT_EQ(inner.facts().size(), 2U);
  EXPECT_NE(inner, inner.With("vault", "kv"));
}

}  // namespace
}  // namespace kvsync
