#include "outputs/backends.h"

#include "outputs/files/tree.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

class CsiBackendTest : public PrivilegedTest {
 protected:
  void SetUp() override {
    PrivilegedTest::SetUp();
    fs::create_directories(parent);
  }

  std::string Write(const StringMap& content) const {
    return Said(backend->Write({target}, FilesOf(content)));
  }

  const std::string parent = kubelet + "/pods/uid/volumes/kubernetes.io~csi/secrets";
  const std::string target = parent + "/mount";
  const StringMap texts{{"a", "1"}, {"b/c", "2"}};
  const std::unique_ptr<MountBackend> backend = MakeCsiBackend({.kubelet_dir = kubelet + "/"});
};

TEST_F(CsiBackendTest, MountsOneRestrictedTmpfsThatTheHostSees) {
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_TRUE(backend->IsFilled(target));
  EXPECT_EQ(Visible(OnHost(target)), texts);
  const Names mounts = Volumes();
  ASSERT_EQ(mounts.size(), 1);
  for (const char* part : {"nosuid,nodev,noexec", " - tmpfs ", "size=98304k", "nr_inodes=", "mode=755"}) {
    EXPECT_TRUE(Has(mounts[0], part));
  }

  ASSERT_EQ(Write({{"a", "rotated"}}), "ok");
  EXPECT_EQ(Volumes(), mounts);
  EXPECT_EQ(Visible(OnHost(target)), (StringMap{{"a", "rotated"}}));
}

TEST_F(CsiBackendTest, TheGroupCanReadATightFileBeforeAndAfterRotation) {
  const auto read = [&] { return AsNobody([&] { return Slurp(target + "/sub/key"); }); };
  ASSERT_EQ(Said(backend->Write({target}, {{"sub/key", {SecretBytes("1"), 0400}}})), "ok");
  EXPECT_EQ(read(), "");
  for (const char* text : {"1", "2"}) {
    ASSERT_EQ(Said(backend->Write({target, kNobody}, {{"sub/key", {SecretBytes(text), 0400}}})), "ok");
    EXPECT_EQ(read(), text);
    EXPECT_EQ(StatusOf(target + "/sub/key").st_mode & ALLPERMS, 0440);
  }
}

TEST_F(CsiBackendTest, ExactModesGiveTheGroupNoMoreThanTheyName) {
  for (const char* text : {"1", "2"}) {
    const api::Files files{{"key", {SecretBytes(text), 0600}}, {"shared", {SecretBytes(text), 0440}}};
    ASSERT_EQ(Said(backend->Write({.path = target, .group = kNobody, .exact_modes = true}, files)), "ok");
    EXPECT_EQ(StatusOf(target + "/key").st_mode & ALLPERMS, 0600);
    EXPECT_EQ(StatusOf(target + "/shared").st_mode & ALLPERMS, 0440);
    EXPECT_EQ(AsNobody([&] { return Slurp(target + "/shared"); }), text);
  }
}

TEST_F(CsiBackendTest, TheTmpfsIsKeptOutOfSwapWhereTheKernelCan) {
  fs::create_directory(host + "/probe");
  const bool offered = ::mount("tmpfs", (host + "/probe").c_str(), "tmpfs", 0, "noswap") == 0;
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_EQ(MountsUnder(target).at(0).find(",noswap") != std::string::npos, offered);
}

TEST_F(CsiBackendTest, RefillsAnEmptyOrPartialMountInPlace) {
  MountTmpfs(target);
  const Names mounts = Volumes();
  EXPECT_FALSE(backend->IsFilled(target));
  temp.Write(target + "/a", "half");
  temp.Write(target + "/..data/b", "half");
  fs::create_symlink(temp.Path("outside"), target + "/b");
  EXPECT_FALSE(backend->IsFilled(target));
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_EQ(Visible(target), texts);
  EXPECT_EQ(Volumes(), mounts);
  EXPECT_FALSE(fs::exists(temp.Path("outside")));
}

TEST_F(CsiBackendTest, DeathAtAnyStepNeverLeavesAnIncompleteMount) {
  int step = 0;
  for (; KilledAtStep(step, [&] { Write(texts); }); ++step) {
    SCOPED_TRACE(step);
    const bool mounted = !Volumes().empty();
    ASSERT_EQ(backend->IsFilled(target), mounted);
    ASSERT_EQ(Visible(target), mounted ? texts : StringMap());
    ASSERT_EQ(Write(texts), "ok");
    ASSERT_EQ(Volumes().size(), 1);
    ASSERT_EQ(Said(backend->Remove(target)), "ok");
  }
  EXPECT_GT(step, 20);
}

TEST_F(CsiBackendTest, AFailedFirstWriteLeavesNothing) {
  EXPECT_TRUE(Has(Write({{"a", "1"}, {"z/../../x", "2"}}), "TargetRejected"));
  EXPECT_EQ(NamesIn(parent), Names());
  EXPECT_EQ(Volumes(), Names());
}

TEST_F(CsiBackendTest, AFullVolumeKeepsItsLastGoodFiles) {
  MountTmpfs(target, "size=256k");
  ASSERT_EQ(Write(texts), "ok");
  const Names before = NamesIn(target);
  EXPECT_TRUE(Has(Write({{"big", std::string(1 << 20, 'x')}}), "No space left"));
  EXPECT_EQ(NamesIn(target), before);
  EXPECT_EQ(Visible(target), texts);
}

TEST_F(CsiBackendTest, QuickRotationsOfTheLargestSetFit) {
  StringMap largest;
  for (char round = 'a'; round <= 'g'; ++round) {
    // Most files spill one byte into a second page.
    for (size_t i = 0; i < kMaxVolumeNames; ++i) largest[std::to_string(i)].assign(i == 0 ? 1 : 4097, round);
    ASSERT_EQ(Write(largest), "ok");
  }
  EXPECT_EQ(Slurp(target + "/0"), "g");
}

TEST_F(CsiBackendTest, RemovesMountedUnmountedNonEmptyAndMissingTargets) {
  const std::vector<Task> states{
      [&] { Write(texts); },
      [&] { fs::create_directory(target); },
      [&] { temp.Write(target + "/left/over", "x"); },
      [&] { temp.Write(target + "/hidden", "x"), MountTmpfs(target), MountTmpfs(target); },
      [] {},
  };
  for (const Task& prepare : states) {
    prepare();
    const std::ifstream held_open(target + "/a");
    EXPECT_EQ(Said(MakeCsiBackend({.kubelet_dir = kubelet})->Remove(target)), "ok");
    EXPECT_EQ(NamesIn(parent), Names());
    EXPECT_EQ(MountsUnder(host + "/"), Names());
  }
  fs::remove_all(kubelet + "/pods/uid");
  EXPECT_EQ(Said(backend->Remove(target)), "ok");
  EXPECT_TRUE(Has(Write(texts), "No such file"));
}

TEST_F(CsiBackendTest, RemovalDoesNotEnterAnotherMount) {
  MountTmpfs(target + "/other");
  temp.Write(target + "/other/data", "theirs");
  EXPECT_TRUE(Has(Said(backend->Remove(target)), "busy"));
  EXPECT_EQ(Slurp(target + "/other/data"), "theirs");
}

TEST_F(CsiBackendTest, TouchesOnlyTargetsOfTheKubeletsShape) {
  const std::string pods = kubelet + "/pods";
  for (const std::string& path :
       Names{temp.Path("elsewhere"), pods + "/uid", pods + "/uid/volumes/kubernetes.io~secret/s/mount",
             pods + "/../volumes/kubernetes.io~csi/s/mount", parent + "/mount/deeper",
             pods + "x/uid/volumes/kubernetes.io~csi/s/mount"}) {
    temp.Write(path + "/keep", "theirs");
    EXPECT_TRUE(Has(Said(backend->Write({path}, FilesOf(texts))), "is not of the form"));
    EXPECT_TRUE(Has(Said(backend->Remove(path)), "is not of the form"));
    EXPECT_EQ(Slurp(path + "/keep"), "theirs");
  }
  EXPECT_EQ(Volumes(), Names());
}

TEST_F(CsiBackendTest, FollowsNoLinkBelowThePodsDirectory) {
  const std::string outside = temp.Path("outside");
  temp.Write("outside/mount/keep", "theirs");
  fs::create_symlink(outside + "/mount", target);
  EXPECT_TRUE(Has(Write(texts), "Not a directory"));
  EXPECT_EQ(Said(backend->Remove(target)), "ok");

  fs::remove(parent);
  fs::create_symlink(outside, parent);
  EXPECT_TRUE(Has(Write(texts), "Not a directory"));
  EXPECT_TRUE(Has(Said(backend->Remove(target)), "Not a directory"));
  EXPECT_EQ(Visible(outside), (StringMap{{"mount/keep", "theirs"}}));
}

TEST_F(CsiBackendTest, SaysPlainlyThatItMayNotMount) {
  ASSERT_EQ(chmod(parent.c_str(), 0777), 0);
  EXPECT_TRUE(Has(AsNobody([&] { return Write(texts); }), "not allowed to mount " + target));
  EXPECT_EQ(NamesIn(parent), Names());
}

}  // namespace
}  // namespace kvsync::outputs
