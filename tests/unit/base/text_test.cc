#include "base/text.h"

#include <random>

#include "base/backoff.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/file.h"
#include "tests/support/results.h"

namespace kvsync {
namespace {

using namespace std::chrono_literals;

static_assert(!fmt::is_formattable<SecretBytes>::value);
static_assert(!std::is_convertible_v<SecretBytes, std::string_view>);
static_assert(!std::is_convertible_v<SecretBytes, Value>);

TEST(SecretBytes, WipeClearsTheWholeBuffer) {
  std::string text(100, 's');
  text.resize(10);
  const std::string_view buffer(text.data(), 100);
  Wipe(text);
  EXPECT_EQ(buffer, std::string(100, '\0'));
}

TEST(Encoding, AnyBytesSurviveARoundTrip) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (size_t size = 0; size < 200; ++size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(Base64Decode(Base64Encode(bytes)), bytes);
    EXPECT_EQ(Base64Decode(Base64UrlEncode(bytes)), bytes);
    EXPECT_EQ(HexDecode(Upper(HexEncode(bytes))), bytes);
  }
}

TEST(Encoding, WrappedTextDecodesAndBrokenTextDoesNot) {
  EXPECT_EQ(Base64Decode("aGVs\r\nbG8=\n"), "hello");
  for (const char* text : {"a", "aG=s", "aGVsbG8==", "aGV!", "====", "aGVsbG8."})
    EXPECT_FALSE(Base64Decode(text)) << text;
  EXPECT_FALSE(Base64Decode(std::string("aGVs\0", 5)));
  for (const char* text : {"a", "0g"}) EXPECT_FALSE(HexDecode(text)) << text;
}

TEST(Encoding, PercentEncodingLeavesNoSyntax) {
  EXPECT_EQ(PercentEncode("a~-._/?&=+ \xC3\xA9"), "a~-._%2F%3F%26%3D%2B%20%C3%A9");
}

TEST(Digest, FieldBoundariesAndKeysCount) {
  EXPECT_NE(Digest().Add("ab").Add("c").Sha256(), Digest().Add("a").Add("bc").Sha256());
  // printf 1:a | sha256sum
  EXPECT_EQ(Digest().Add("a").Sha256(), "4162fddd39a3e4225e8e2392eced237fbeb34e6e218b5647d27bd4d2b9c0da24");
  EXPECT_NE(Digest().Add("a").Hmac(SecretBytes("k")), Digest().Add("a").Hmac(SecretBytes("l")));
}

TEST(Clock, ReadsDurations) {
  EXPECT_EQ(ParseDuration("1h30m5s10ms"), 1h + 30min + 5s + 10ms);
  for (const char* text : {"", "0", "inf", "1us", "5", "m", "1d", "-1s", "1.5h", "4294967295h"})
    EXPECT_FALSE(ParseDuration(text)) << text;
}

TEST(Clock, ReadsAndWritesTimestamps) {
  EXPECT_EQ(FormatTimestamp(1'000'000'000), "2001-09-09T01:46:40Z");
  EXPECT_EQ(ParseTimestamp("2001-09-09T03:46:40.123456+02:00"), 1'000'000'000);
  for (const char* text : {"2001-09-09", "infinite-future", "99999-01-01T00:00:00Z"})
    EXPECT_FALSE(ParseTimestamp(text)) << text;
  EXPECT_EQ(FormatTimestamp(1'000'000'000, kHttpDate), "Sun, 09 Sep 2001 01:46:40 GMT");
  EXPECT_EQ(ParseTimestamp("Sun, 09 Sep 2001 01:46:40 GMT", kHttpDate), 1'000'000'000);
}

TEST(Backoff, DoublesWithJitterUpToItsLimit) {
  for (const auto& [failures, most] : {std::pair{1, 2s}, {3, 8s}, {1000, 30s}}) {
    std::set<Duration> waits;
    for (int i = 0; i < 50; ++i) waits.insert(Backoff(failures, 2s, 30s));
    EXPECT_GE(*waits.begin(), most / 2);
    EXPECT_LE(*waits.rbegin(), most);
    EXPECT_GT(waits.size(), 1U);
  }
}

TEST(Text, AbbreviatesBetweenCharacters) { EXPECT_EQ(Abbreviate("a\xC3\xA9\xC3\xA9\xC3\xA9", 5), "a..."); }

TEST(Text, SuggestsOnlyCloseNames) {
  const std::vector<std::string> names{"objectName", "objectType"};
  EXPECT_EQ(NearestName("objectname", names), "objectName");
  EXPECT_EQ(NearestName("colour", names), "");
}

TEST(File, NamesTheCause) {
  EXPECT_TRUE(test::Has(test::Said(ReadFile("absent")), "cannot read absent: No such file"));
  EXPECT_TRUE(test::Has(test::Said(ReadFile(".")), "Is a directory"));
  EXPECT_TRUE(test::Has(test::Said(ReadFile("/dev/zero")), "larger than 4 MiB"));
}

}  // namespace
}  // namespace kvsync
