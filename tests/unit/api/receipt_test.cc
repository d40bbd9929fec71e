#include "api/receipt.h"

#include <gtest/gtest.h>

namespace kvsync::api {
namespace {

constexpr UnixSeconds kUpdated = 1'700'000'000;

Plan PlanOf(const std::string& identity = "client c",
            const SecretSpec& spec = {.entries = {{.object_name = "DB"}}}) {
  return {std::make_shared<SecretSpec>(spec),
          {{std::make_shared<Source>(Source{"a.test", "https://a.test", {.description = identity}})}}};
}

// The receipt for an object that was read this many seconds after its last change.
std::optional<Receipt> ReceiptAfter(UnixSeconds age, const Bundle& bundle = {}, const Plan& plan = PlanOf()) {
  const Fetched objects{{std::make_shared<VaultObject>(
      VaultObject{.name = "Db", .version = "v1", .updated = kUpdated, .read_at = kUpdated + age})}};
  return Receipt::For(plan, objects, VersionsOf(plan, objects), bundle);
}

TEST(Receipt, KeepsItsDatesAsText) {
  const Bundle bundle{.data = {{"DB", SecretBytes("x")}}, .expiries = {{0, "db", kUpdated + 9}}};
  const Receipt read = Receipt::Parse(ReceiptAfter(3600, bundle).value().ToText()).value();
  EXPECT_EQ(read.keys, 1U);
  EXPECT_EQ(read.objects.at(0).updated, kUpdated);
  EXPECT_EQ(read.objects.at(0).expires, kUpdated + 9);
  EXPECT_TRUE(read.HoldsFor(PlanOf(), kUpdated + 3600));
  EXPECT_FALSE(read.HoldsFor(PlanOf("client d"), kUpdated + 3600));
}

TEST(Receipt, AReadSoonAfterAChangeProvesLittle) {
  EXPECT_FALSE(ReceiptAfter(1));
  EXPECT_FALSE(ReceiptAfter(59).value().HoldsFor(PlanOf(), kUpdated + 599));
  EXPECT_TRUE(ReceiptAfter(59).value().HoldsFor(PlanOf(), kUpdated + 600));
  EXPECT_TRUE(ReceiptAfter(60).value().HoldsFor(PlanOf(), kUpdated + 60));
}

TEST(Receipt, IsNotMadeForWhatAListCannotConfirm) {
  for (const Entry& entry :
       {Entry{.object_name = "db", .object_version = "v1"},
        Entry{.track = Track::kActive, .object_name = "db"}, Entry{.history = 2, .object_name = "db"},
        Entry{.selector = std::make_shared<Selector>()}})
    EXPECT_FALSE(ReceiptAfter(3600, {}, PlanOf("c", {.entries = {entry}})));
  const auto labelled = std::make_shared<Bundle::Extras>(Bundle::Extras{.labels = {{"from", "template"}}});
  EXPECT_FALSE(ReceiptAfter(3600, {.extras = labelled}));
}

TEST(Receipt, OtherTextIsNone) {
  for (const char* text :
       {"", "{", "[]", R"({"keys":-1})", R"({"keys":1,"dates":[[]]})", R"({"keys":1,"dates":[7]})"})
    EXPECT_FALSE(Receipt::Parse(text)) << text;
}

}  // namespace
}  // namespace kvsync::api
