#include "outputs/flex/host/driver.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "base/json.h"
#include "outputs/backends.h"
#include "outputs/files/entries.h"
#include "outputs/files/listener.h"
#include "outputs/flex/installer.h"
#include "outputs/flex/server.h"
#include "tests/unit/outputs/files/fake_publisher.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr const char* kOptions = R"({"keyvaultname":"shop","kubernetes.io/pod.name":"web",
  "kubernetes.io/pod.namespace":"shop","kubernetes.io/pod.uid":"uid","kubernetes.io/serviceAccount.name":"app",
  "kubernetes.io/readwrite":"ro","kubernetes.io/secret/clientsecret":"aHVudGVyMg=="})";

// "STATUS message", from what must be exactly one JSON object.
std::string ExitStatusOf(const std::string& output) {
  const Result<Value> reply = ParseJson(output);
  if (!reply) return "malformed: " + output;
  return std::string(Trim((*reply)["status"].text() + " " + (*reply)["message"].text()));
}

// Runs the installed program as the kubelet does.
class FlexDriverTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins)), "ok"); }

  void StartAgent() { server = ServeFlex(*publisher.engine, publisher, *backend, plugins).value(); }

  pid_t Spawn(Names arguments) const {
    arguments.insert(arguments.begin(), program);
    std::vector<char*> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, temp.Path("output").c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child = 0;
    EXPECT_EQ(posix_spawn(&child, program.c_str(), &actions, nullptr, words.data(), &words.back()), 0);
    posix_spawn_file_actions_destroy(&actions);
    return child;
  }

  std::string Output(pid_t child) const {
    int status = -1;
    EXPECT_TRUE(publisher.RunUntil([&] { return waitpid(child, &status, WNOHANG) != 0; }));
    EXPECT_EQ(status, 0) << "the kubelet would log the arguments";
    return Slurp(temp.Path("output"));
  }

  std::string Run(const Names& arguments) const { return ExitStatusOf(Output(Spawn(arguments))); }

  // In this process, with limits of the test's choosing.
  std::string Mount(const std::string& json, const flex::DriverOptions& options) const {
    return ExitStatusOf(publisher.Await(std::async(std::launch::async, [&] {
      return flex::RunDriver(Names{"mount", target, json}, options);
    })));
  }

  const TempDir temp;
  // Longer than a socket's address.
  const std::string plugins = temp.Path(std::string(120, 'p') + "/exec");
  const std::string driver = plugins + "/azure~kv";
  const std::string program = driver + "/kv";
  const std::string target = temp.Path("pods/uid/volumes/azure~kv/secrets");
  const std::unique_ptr<MountBackend> backend = MakeFlexBackend({.kubelet_dir = temp.Path("")});
  FakePublisher publisher;
  Handle server;
};

TEST_F(FlexDriverTest, TheProgramNeedsNoLoader) {
  const std::string image = Slurp(program);
  Elf64_Ehdr header{};
  std::memcpy(&header, image.data(), sizeof header);
  ASSERT_GT(header.e_phnum, 0);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    std::memcpy(&segment, &image.at(header.e_phoff + i * sizeof segment), sizeof segment);
    EXPECT_NE(segment.p_type, PT_INTERP);
  }
}

TEST_F(FlexDriverTest, InstallingReplacesAnotherReleaseButNotItself) {
  const ino_t installed = StatusOf(program).st_ino;
  SetUp();
  EXPECT_EQ(StatusOf(program).st_ino, installed);

  temp.Write(program, "# the kvsync node agent does not answer on a socket");
  temp.Write(plugins + "/.kvsync-draft/kv", "left by a crash");
  std::ifstream running(program);
  SetUp();
  EXPECT_EQ(running.get(), '#');
  EXPECT_TRUE(Slurp(program) == Slurp(KVSYNC_FLEX_PROGRAM));
  EXPECT_EQ(StatusOf(program).st_mode, S_IFREG | 0755);
  EXPECT_EQ(NamesIn(plugins), Names{"azure~kv"});
  EXPECT_EQ(NamesIn(driver), Names{"kv"});
  EXPECT_TRUE(Has(Said(InstallFlexDriver(program, program + "/exec")), "Not a directory"));
}

TEST_F(FlexDriverTest, ALaterReleaseCanTellThatTheProgramIsOurs) {
  std::ofstream(program, std::ios::app) << "another build";
  SetUp();
  EXPECT_TRUE(Slurp(program) == Slurp(KVSYNC_FLEX_PROGRAM));
  EXPECT_EQ(NamesIn(driver), Names{"kv"});
}

TEST_F(FlexDriverTest, AnotherProgramStaysUnlessAskedAndThenComesBack) {
  const std::vector<Task> others{[&] { temp.Write(program, "#!/bin/sh"); },
                                 [&] { temp.Write(program, std::string(5 << 20, 'x')); },
                                 [&] { fs::create_symlink("elsewhere", program); }};
  const auto inode = [&] {
    struct stat status {};
    EXPECT_EQ(lstat(program.c_str(), &status), 0);
    return status.st_ino;
  };
  for (const Task& install_other : others) {
    fs::remove(program);
    install_other();
    const ino_t theirs = inode();
    EXPECT_TRUE(Has(Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins)), "TargetConflict"));
    EXPECT_EQ(inode(), theirs);

    // The second time is a start after a crash.
    for (int start = 0; start < 2; ++start) {
      ASSERT_EQ(Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins, OtherDriver::kReplace)), "ok");
      EXPECT_EQ(Run({"init"}), "Success");
    }
    ASSERT_EQ(Said(RestoreFlexDriver(plugins)), "ok");
    EXPECT_EQ(inode(), theirs);
    EXPECT_EQ(NamesIn(driver), Names{"kv"});
  }
}

TEST_F(FlexDriverTest, DeathAtAnyStepOfAReplacementNeverLosesTheOtherProgram) {
  temp.Write(program, "#!/bin/sh");
  const auto replace = [&] {
    return Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins, OtherDriver::kReplace));
  };
  int step = 0;
  for (; KilledAtStep(step, [&] { replace(); }); ++step) {
    SCOPED_TRACE(step);
    ASSERT_TRUE(fs::exists(program));
    ASSERT_TRUE(Has(Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins)), "TargetConflict"));
    ASSERT_TRUE(Slurp(program) == "#!/bin/sh");
  }
  EXPECT_GT(step, 10);
}

TEST_F(FlexDriverTest, RestoringKeepsOursIfItReplacedNothingAndANewerOtherProgram) {
  ASSERT_EQ(Said(RestoreFlexDriver(plugins)), "ok");
  EXPECT_EQ(Run({"init"}), "Success");

  temp.Write(program, "older");
  ASSERT_EQ(Said(InstallFlexDriver(KVSYNC_FLEX_PROGRAM, plugins, OtherDriver::kReplace)), "ok");
  temp.Write(program, "newer");
  ASSERT_EQ(Said(RestoreFlexDriver(plugins)), "ok");
  EXPECT_EQ(Slurp(program), "newer");
  EXPECT_EQ(NamesIn(driver), Names{"kv"});
}

TEST_F(FlexDriverTest, AnswersAllButMountWithNoAgent) {
  EXPECT_EQ(Output(Spawn({"init"})), "{\"status\":\"Success\",\"capabilities\":{\"attach\":false}}\n");
  EXPECT_EQ(Run({"unmount", target}), "Success");
  EXPECT_EQ(Run({"getvolumename", kOptions}), "Not supported");
  EXPECT_EQ(Run({}), "Not supported");
  EXPECT_EQ(Run({"mount", target}), "Failure TargetRejected: mount takes a directory and JSON options");
  EXPECT_TRUE(Has(Run({"unmount", "a\"\\\r\n\xff"}), "Failure TargetRejected: a\"\\\r\n"));
}

TEST_F(FlexDriverTest, HandsAMountToTheAgent) {
  StartAgent();
  ASSERT_EQ(Run({"mount", target, kOptions}), "Success");
  const VolumeRequest& request = publisher.published.at(0);
  EXPECT_EQ(request.format, VolumeRequest::Format::kFlex);
  EXPECT_EQ(request.target.path, target);
  EXPECT_EQ((Names{request.pod.ns, request.pod.name, request.pod.uid, request.pod.service_account}),
            (Names{"shop", "web", "uid", "app"}));
  EXPECT_EQ(request.attributes, (StringMap{{"keyvaultname", "shop"}}));
  EXPECT_EQ(request.secret.at("clientsecret").Reveal(), "hunter2");
  EXPECT_GT(request.patience, seconds(30));
  EXPECT_LT(request.patience, seconds(110));
}

TEST_F(FlexDriverTest, TheCauseArrivesWhateverCharactersItHolds) {
  StartAgent();
  const std::string cause = std::string("AADSTS7000215:\r\n\"quoted\" \\ é\t") + '\0' + "$(x)";
  publisher.answer = Fail(Reason::kCredentialRejected, Next::kWait, "{}\xff", cause);
  EXPECT_EQ(Run({"mount", target, kOptions}), "Failure CredentialRejected: " + cause + "\uFFFD");
  publisher.answer = InvalidSpec("long{}", std::string(1 << 20, '\1'));
  EXPECT_TRUE(Has(Run({"mount", target, kOptions}), "Failure InvalidSpec: long"));
}

TEST_F(FlexDriverTest, RefusesBadOptionsWithoutQuotingThem) {
  StartAgent();
  const std::string pod = R"({"kubernetes.io/pod.name":"a","kubernetes.io/pod.namespace":"b",)";
  for (const auto& [json, cause] : StringMap{{pod + R"("kubernetes.io/secret/key":"hunter2)", "not JSON"},
                                             {pod + R"("kubernetes.io/secret/key":"hunter2!"})", "base64"},
                                             {R"(["hunter2"])", "not a JSON object"},
                                             {R"({"a":"hunter2"})", "pod.namespace"},
                                             {std::string(4 * flex::kMaxMessageBytes, ' '), "256 KiB"}}) {
    const std::string outcome = Mount(json, {.directory = driver});
    EXPECT_TRUE(Has(outcome, "Failure InvalidSpec"));
    EXPECT_TRUE(Has(outcome, cause));
    EXPECT_FALSE(Has(outcome, "hunter2"));
  }
  EXPECT_TRUE(publisher.published.empty());
}

TEST_F(FlexDriverTest, AMountWaitsForTheAgentAndOutlastsItsRestart) {
  publisher.answer.reset();
  const pid_t child = Spawn({"mount", target, kOptions});
  StartAgent();
  ASSERT_TRUE(publisher.RunUntil([&] { return !publisher.published.empty(); }));
  server.Cancel();
  EXPECT_EQ(publisher.withdrawn, 1);
  publisher.answer = Result<>();
  StartAgent();
  EXPECT_EQ(ExitStatusOf(Output(child)), "Success");
  EXPECT_LT(publisher.published.at(1).patience, publisher.published.at(0).patience);
}

TEST_F(FlexDriverTest, GivesUpOnAnAbsentAgent) {
  const std::string outcome = Mount(kOptions, {.directory = driver, .agent_wait = milliseconds(150)});
  EXPECT_TRUE(Has(outcome, "Failure TargetRejected: the kvsync node agent does not answer on " + driver));
  EXPECT_TRUE(Has(outcome, "No such file"));
}

TEST_F(FlexDriverTest, GivesUpOnASilentAgentWhichThenDropsTheRequest) {
  publisher.answer.reset();
  StartAgent();
  EXPECT_TRUE(Has(Mount(kOptions, {.directory = driver, .patience = milliseconds(200), .margin = {}}),
                  "gave no answer"));
  EXPECT_TRUE(publisher.RunUntil([&] { return publisher.withdrawn == 1; }));
}

TEST_F(FlexDriverTest, AStalledRequestIsRefusedWhileOthersAreServed) {
  StartAgent();
  const Fd dir = OpenPath(driver);
  const Fd stalled(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  dir.PathTo(flex::kSocketName).copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(connect(stalled.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  EXPECT_EQ(Run({"mount", target, kOptions}), "Success");
  ASSERT_TRUE(publisher.RunUntil([&] { return flex::Await(stalled, POLLIN, {}); }));
  EXPECT_TRUE(Has(flex::ReceiveFields(stalled, 1, {}).value_or(""), "within 5 seconds"));
}

TEST_F(FlexDriverTest, NeverPassesOnHalfAnAnswer) {
  const auto agent = Listener::Start(driver + "/" + flex::kSocketName,
                                     [](const Fd& peer) { flex::SendField(peer, R"({"status":"Succ)", {}); });
  EXPECT_TRUE(
      Has(Mount(kOptions, {.directory = driver, .patience = milliseconds(200)}), "Failure TargetRejected"));
}

}  // namespace
}  // namespace kvsync::outputs
