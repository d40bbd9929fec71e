#include "pipeline/single_read.h"

#include "tests/unit/pipeline/fixture.h"

namespace kvsync::pipeline {
namespace {

class SingleReads : public PipelineFixture {
 protected:
  SingleRead Read() {
    return {cache, input, {}, 30s, [this] { ++ends; }};
  }

  int ends = 0;
};

TEST_F(SingleReads, EndOnceWithTheData) {
  const SingleRead read = Read();
  loop.Advance(1s);
  azure.secrets["db"] = {"v2", 200};
  loop.Advance(5min);
  EXPECT_EQ(Spell(read.result().value().value().data), "DB=db@v1");
  EXPECT_EQ(ends, 1);
}

TEST_F(SingleReads, DoNotWaitForWhatWillNotPass) {
  azure.secrets.clear();
  const SingleRead read = Read();
  loop.Advance(1s);
  EXPECT_TRUE(
      Has(Said(read.result().value()), "ObjectNotFound: env: spec.data[0] (db): secret db does not exist"));
}

TEST_F(SingleReads, WaitForAnOutageToEnd) {
  azure.Inject("a.test", Respond(503, ""));
  const SingleRead read = Read();
  loop.Advance(3s);
  EXPECT_EQ(ends, 0);
  azure.fault = nullptr;
  loop.Advance(26s);
  EXPECT_EQ(Said(read.result().value()), "ok");
}

TEST_F(SingleReads, SayAtTheDeadlineWhoHasNotAnswered) {
  azure.Inject("login.test", std::nullopt);
  const SingleRead read(cache, input, {}, 5s, [this] { ++ends; });
  loop.Advance(5s - 1ms);
  EXPECT_EQ(ends, 0);
  loop.Advance(1ms);
  EXPECT_EQ(read.result().value().error().cause(), "SignInSilent");
}

}  // namespace
}  // namespace kvsync::pipeline
