#include <atomic>
#include <thread>

#include "outputs/backends.h"
#include "outputs/files/atomic_layout.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

// The directory backend is the layout and little else.
class LayoutTest : public testing::Test {
 protected:
  std::string Write(const StringMap& texts) const { return Said(backend->Write({dir}, FilesOf(texts))); }
  std::string Current() const { return fs::read_symlink(dir / "..data"); }

  void Age(const std::string& generation, Duration age) const {
    fs::last_write_time(dir / generation, fs::file_time_type::clock::now() - age);
  }

  const TempDir temp;
  const fs::path dir = temp.Path("volume");
  const std::unique_ptr<MountBackend> backend = MakeDirectoryBackend({});
};

TEST_F(LayoutTest, LinksEachTopNameThroughData) {
  const StringMap texts{
      {"empty", ""}, {"key", std::string("a\0\r\n\xff", 5)}, {"tls/a/crt", "c"}, {".env", "e"}};
  EXPECT_FALSE(backend->IsFilled(dir));
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_TRUE(backend->IsFilled(dir));
  EXPECT_EQ(Visible(dir), texts);
  EXPECT_EQ(NamesIn(dir), (Names{Current(), "..data", ".env", "empty", "key", "tls"}));
  EXPECT_EQ(fs::read_symlink(dir / "tls"), "..data/tls");
}

TEST_F(LayoutTest, ASetWithNoFilesIsComplete) {
  ASSERT_EQ(Write({}), "ok");
  EXPECT_TRUE(backend->IsFilled(dir));
}

TEST_F(LayoutTest, RotationAddsDropsAndReshapesNames) {
  ASSERT_EQ(Write({{"dropped", "1"}, {"shape", "file"}}), "ok");
  const StringMap next{{"added", "2"}, {"shape/inner", "directory"}};
  ASSERT_EQ(Write(next), "ok");
  EXPECT_EQ(Visible(dir), next);
  EXPECT_FALSE(fs::is_symlink(dir / "dropped"));
}

TEST_F(LayoutTest, ModesIgnoreTheUmaskAndLoseSpecialBits) {
  const mode_t previous = umask(077);
  const auto written = backend->Write({dir}, {{"a/plain", {}}, {"program", {.mode = 04755}}});
  umask(previous);
  ASSERT_EQ(Said(written), "ok");
  EXPECT_EQ(StatusOf(dir / "a/plain").st_mode & ALLPERMS, 0644);
  EXPECT_EQ(StatusOf(dir / "program").st_mode & ALLPERMS, 0755);
  EXPECT_EQ(StatusOf(dir / "a").st_mode & ALLPERMS, 0755);
  EXPECT_EQ(StatusOf(dir / "..data").st_mode & ALLPERMS, 0755);
}

TEST_F(LayoutTest, EqualContentIsNotWrittenAgain) {
  ASSERT_EQ(Write({{"a", "1"}, {"b/c", "2"}}), "ok");
  const Names before = NamesIn(dir);
  const auto modified = fs::last_write_time(dir);
  ASSERT_EQ(Write({{"a", "1"}, {"b/c", "2"}}), "ok");
  EXPECT_EQ(NamesIn(dir), before);
  EXPECT_EQ(fs::last_write_time(dir), modified);
}

TEST_F(LayoutTest, ANewModeAloneIsAChange) {
  ASSERT_EQ(Write({{"a", "1"}}), "ok");
  ASSERT_EQ(Said(backend->Write({dir}, {{"a", {SecretBytes("1"), 0600}}})), "ok");
  EXPECT_EQ(StatusOf(dir / "a").st_mode & ALLPERMS, 0600);
}

TEST_F(LayoutTest, RepairsMissingLinksAndFiles) {
  const StringMap texts{{"a", "1"}, {"b", "2"}};
  ASSERT_EQ(Write(texts), "ok");
  fs::remove(dir / "a");
  EXPECT_FALSE(backend->IsFilled(dir));
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_EQ(Visible(dir), texts);

  fs::remove(dir / "..data/b");
  ASSERT_EQ(mkfifo((dir / "..data/b").c_str(), 0644), 0);
  ASSERT_EQ(Write(texts), "ok");
  EXPECT_EQ(Visible(dir), texts);
}

TEST_F(LayoutTest, AGenerationOutlivesItsReplacementForAWhile) {
  ASSERT_EQ(Write({{"a", "1"}}), "ok");
  const std::string first = Current();
  Age(first, std::chrono::hours(1));
  ASSERT_EQ(Write({{"a", "2"}}), "ok");
  EXPECT_EQ(Slurp(dir / first / "a"), "1");

  Age(first, 2 * kRetiredLifetime);
  Age(Current(), 2 * kRetiredLifetime);
  ASSERT_EQ(Write({{"a", "2"}}), "ok");
  EXPECT_EQ(NamesIn(dir), (Names{Current(), "..data", "a"}));
}

StringMap Generation(int number) {
  const std::string text = std::to_string(number);
  return {{"number", text}, {"only-" + text, text}, {"deep/er/long", text + std::string(20000, 'x')}};
}

TEST_F(LayoutTest, AReaderNeverSeesAPartialOrMixedSetThrough200Rotations) {
  ASSERT_EQ(Write(Generation(0)), "ok");
  std::atomic<int> passes = 0;
  std::atomic<int> bad = 0;
  std::jthread reader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++passes) {
      StringMap seen = Visible(dir / Current());
      if (seen["number"].empty() || seen != Generation(std::stoi(seen["number"]))) ++bad;
    }
  });
  for (int number = 1; number <= 200; ++number) {
    ASSERT_EQ(Write(Generation(number)), "ok");
    while (passes < number) std::this_thread::yield();
  }
  reader = {};
  EXPECT_EQ(bad, 0);
  EXPECT_EQ(Visible(dir), Generation(200));
}

TEST_F(LayoutTest, DeathAtAnyStepLeavesOneWholeSetAndTheNextWriteRecovers) {
  const StringMap before{{"dropped", "1"}, {"kept/x", "1"}};
  const StringMap after{{"added", "2"}, {"kept/x", "2"}};
  for (const bool first : {true, false}) {
    int step = 0;
    for (;; ++step) {
      SCOPED_TRACE(step);
      fs::remove_all(dir);
      ASSERT_EQ(first ? "ok" : Write(before), "ok");
      if (!KilledAtStep(step, [&] { Write(after); })) break;

      const StringMap seen = Visible(dir);
      ASSERT_TRUE(seen == after || seen == (first ? StringMap() : before));
      ASSERT_EQ(backend->IsFilled(dir), !seen.empty());
      ASSERT_EQ(Write({{"last", "3"}}), "ok");
      Names names = NamesIn(dir);
      std::erase_if(names, [](const std::string& name) { return name.starts_with("..2"); });
      ASSERT_EQ(names, (Names{"..data", "last"}));
    }
    EXPECT_GT(step, 20);
  }
}

TEST_F(LayoutTest, RefusesPathsThatAreUnfitAndKeepsTheFiles) {
  ASSERT_EQ(Write({{"good", "1"}}), "ok");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {temp.Path("escaped"), "is not relative"},
      {"../escaped", "has the part \"..\""},
      {"a/../../escaped", "has the part \"..\""},
      {"..data", "reserved"},
      {"./..data/x", "reserved"},
      {".", "names a directory"},
      {"a/", "names a directory"},
      {std::string("a\0b", 3), "zero byte"},
      {std::string(256, 'a'), "over 255 bytes"},
      {Join(Names(17, "a"), "/"), "over 16 parts"},
      {Join(Names(5, std::string(250, 'a')), "/"), "over 1024 bytes"},
      {"good/inner", "inside another file"},
      {"./good", "is taken"},
  };
  for (const auto& [path, cause] : cases) EXPECT_TRUE(Has(Write({{"good", "2"}, {path, "2"}}), cause));
  EXPECT_EQ(
      Visible(temp.Path("")),
      (StringMap{{"volume/good", "1"}, {"volume/..data/good", "1"}, {"volume/" + Current() + "/good", "1"}}));
}

TEST_F(LayoutTest, TidiesHarmlessSpellingsOfAPath) {
  ASSERT_EQ(Write({{"./a//b", "1"}, {"c..d", "2"}}), "ok");
  EXPECT_EQ(Visible(dir), (StringMap{{"a/b", "1"}, {"c..d", "2"}}));
}

TEST_F(LayoutTest, RefusesTooManyBytesOrNames) {
  EXPECT_TRUE(Has(Write({{"a", std::string(kMaxVolumeBytes, 'x')}, {"b", "x"}}), "at most 16 MiB"));
  StringMap many;
  for (size_t i = 0; i <= kMaxVolumeNames; ++i) many[std::to_string(i)] = "";
  EXPECT_TRUE(Has(Write(many), "4096 files"));
  EXPECT_FALSE(fs::exists(dir));
}

TEST_F(LayoutTest, FollowsNoPlantedLink) {
  temp.Write("outside/a", "1");
  for (const std::string name : {"..data", "..data_tmp", "..scratch", "..2020_01_01_00_00_00.1"}) {
    SCOPED_TRACE(name);
    fs::remove_all(dir);
    fs::create_directory(dir);
    fs::create_symlink("../outside", dir / name);
    if (name != "..data") fs::create_symlink(name, dir / "..data");
    EXPECT_FALSE(backend->IsFilled(dir));
    ASSERT_EQ(Write({{"a", "2"}}), "ok");
    EXPECT_EQ(Visible(dir), (StringMap{{"a", "2"}}));
    fs::create_symlink(temp.Path("outside"), dir / "..data/planted");
    ASSERT_EQ(Said(backend->Remove(dir)), "ok");
    EXPECT_EQ(Visible(temp.Path("outside")), (StringMap{{"a", "1"}}));
  }
}

TEST_F(LayoutTest, LeavesForeignFilesAlone) {
  temp.Write("volume/notes", "theirs");
  temp.Write("volume/..2-backup/x", "theirs");
  fs::create_symlink("nowhere", dir / "link");
  ASSERT_EQ(Write({{"a", "1"}}), "ok");
  for (const std::string name : {"notes", "link"}) {
    EXPECT_TRUE(Has(Write({{"a", "2"}, {"b", "2"}, {name, "2"}}), "already has " + name));
    EXPECT_EQ(NamesIn(dir), (Names{"..2-backup", Current(), "..data", "a", "link", "notes"}));
    EXPECT_EQ(Visible(dir), (StringMap{{"a", "1"}, {"notes", "theirs"}}));
  }
  ASSERT_EQ(Said(backend->Remove(dir)), "ok");
  EXPECT_EQ(NamesIn(dir), (Names{"..2-backup", "link", "notes"}));
  EXPECT_EQ(Said(backend->Remove(temp.Path("missing"))), "ok");
}

using UnprivilegedDirectoryTest = PrivilegedTest;

TEST_F(UnprivilegedDirectoryTest, RotatesInAnEmptyDirAndInheritsItsGroup) {
  const std::string dir = kubelet + "/empty-dir";
  fs::create_directory(dir);
  ASSERT_EQ(chown(dir.c_str(), 0, 2000), 0);
  ASSERT_EQ(chmod(dir.c_str(), 02777), 0);
  for (const char* text : {"1", "2"}) {
    ASSERT_EQ(AsNobody([&] {
                return Said(MakeDirectoryBackend({})->Write({dir}, FilesOf({{"a/b", text}})));
              }),
              "ok");
    EXPECT_EQ(Slurp(dir + "/a/b"), text);
    EXPECT_EQ(StatusOf(dir + "/a/b").st_gid, 2000);
  }
  EXPECT_TRUE(Has(AsNobody([&] { return Said(MakeDirectoryBackend({})->Write({kubelet}, {})); }),
                  kubelet + ": cannot write in the directory: Permission denied"));
}

}  // namespace
}  // namespace kvsync::outputs
