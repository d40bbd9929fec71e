#include "outputs/backends.h"

#include "outputs/flex/host/driver.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

class FlexBackendTest : public PrivilegedTest {
 protected:
  void SetUp() override {
    PrivilegedTest::SetUp();
    fs::create_directories(target);
  }

  std::string Write(const StringMap& content) const {
    return Said(backend->Write({target}, FilesOf(content)));
  }
  static std::string Unmount(const std::string& path) { return flex::RunDriver(Names{"unmount", path}, {}); }

  const std::string target = kubelet + "/pods/uid/volumes/azure~kv/secrets";
  const StringMap texts{{"a", "1"}, {"b", "2"}};
  const std::unique_ptr<MountBackend> backend = MakeFlexBackend({.kubelet_dir = kubelet});
};

TEST_F(FlexBackendTest, WritesPlainFilesOnceWhereTheHostSeesThem) {
  EXPECT_FALSE(backend->IsFilled(target));
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_TRUE(backend->IsFilled(target));
  ASSERT_EQ(Write({{"a", "changed"}}), "ok");
  EXPECT_EQ(Visible(OnHost(target)), texts);
  EXPECT_EQ(NamesIn(target), (Names{"a", "b"}));
  EXPECT_EQ(StatusOf(target + "/a").st_mode, S_IFREG | 0644);
  ASSERT_EQ(Volumes().size(), 1);
  EXPECT_TRUE(Has(Volumes()[0], " - tmpfs "));
}

TEST_F(FlexBackendTest, DeathAtAnyStepLeavesAFullMountOrNone) {
  const size_t others = MountsUnder("/").size();
  int step = 0;
  for (; KilledAtStep(step, [&] { Write(texts); }); ++step) {
    SCOPED_TRACE(step);
    const bool mounted = !Volumes().empty();
    ASSERT_EQ(Visible(OnHost(target)), mounted ? texts : StringMap());
    ASSERT_EQ(Said(backend->Remove(target)), "ok");
    ASSERT_EQ(MountsUnder("/").size(), others);
    fs::create_directory(target);
  }
  EXPECT_GT(step, 20);
}

TEST_F(FlexBackendTest, AnEmptyMountPointIsReplacedOrElseRemoved) {
  MountTmpfs(target);
  EXPECT_FALSE(backend->IsFilled(target));
  EXPECT_TRUE(Has(Write({{"../escaped", "1"}}), "TargetRejected"));
  EXPECT_EQ(Volumes(), Names());

  MountTmpfs(target);
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_EQ(Volumes().size(), 1);
  EXPECT_EQ(Visible(target), texts);
}

TEST_F(FlexBackendTest, RefusesAnotherDriversTarget) {
  const std::string other = kubelet + "/pods/uid/volumes/kubernetes.io~empty-dir/data";
  temp.Write(other + "/keep", "theirs");
  EXPECT_TRUE(Has(Said(backend->Write({other}, FilesOf(texts))), "is not of the form"));
  for (const std::string& path :
       {other, target + "/../../kubernetes.io~empty-dir/data", target + "/..", kubelet}) {
    EXPECT_TRUE(Has(Unmount(path), "is not the directory of a pod's azure/kv volume"));
  }
  EXPECT_EQ(Visible(other), (StringMap{{"keep", "theirs"}}));
}

TEST_F(FlexBackendTest, TheHostProgramUnmountsByItself) {
  temp.Write("outside/keep", "theirs");
  const std::vector<Task> states{
      [&] { Write(texts); },
      [&] { temp.Write(target + "/left/over", "x"), MountTmpfs(target), MountTmpfs(target); },
      [&] { fs::create_symlink(temp.Path("outside"), target); },
      [] {},
  };
  for (const Task& prepare : states) {
    prepare();
    EXPECT_EQ(Unmount(OnHost(target)), R"({"status":"Success"})");
    EXPECT_EQ(Volumes(), Names());
    EXPECT_EQ(NamesIn(fs::path(target).parent_path()), Names());
  }
  EXPECT_EQ(Slurp(temp.Path("outside/keep")), "theirs");
}

}  // namespace
}  // namespace kvsync::outputs
