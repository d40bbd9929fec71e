#include "http/resumption_cache.h"

#include <gtest/gtest.h>

namespace kvsync::http {
namespace {

TEST(ResumptionCacheTest, KeepsCopiesOfTheLatestFewUntilTheyExpire) {
  const std::shared_ptr<SSL_SESSION> session(SSL_SESSION_new(), SSL_SESSION_free);
  const ResumptionCache::Time now = ResumptionCache::Time::clock::now();
  ResumptionCache cache;
  cache.Store("expired", *session, now);
  EXPECT_EQ(cache.Find("expired"), nullptr);

  for (int i = 0; i < 100; ++i) cache.Store(std::to_string(i), *session, now + std::chrono::minutes(10 + i));
  EXPECT_EQ(cache.Find("0"), nullptr);
  const std::shared_ptr<SSL_SESSION> found = cache.Find("99");
  EXPECT_NE(found, nullptr);
  EXPECT_NE(found, session);
  EXPECT_NE(found, cache.Find("99"));
  cache.Forget("99");
  EXPECT_EQ(cache.Find("99"), nullptr);
}

}  // namespace
}  // namespace kvsync::http
