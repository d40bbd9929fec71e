#include "outputs/files/listener.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "outputs/flex/wire.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

// What the server says on a new connection.
std::string Greeting(const std::string& path) {
  const Fd client(socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (connect(client.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return "no connection";
  return flex::ReceiveFields(client, 1, flex::Deadline::max()).value_or("hung up");
}

Result<std::unique_ptr<Listener>> Greeter(const std::string& path) {
  return Listener::Start(path, [](const Fd& peer) { flex::SendField(peer, "hello", flex::Deadline::max()); });
}

TEST(ListenerTest, IsPrivateWhateverTheUmaskAndRemovesItsFile) {
  const TempDir temp;
  const std::string path = temp.Path("new/s.sock");
  const mode_t previous = umask(0);
  auto listener = Greeter(path);
  umask(previous);
  ASSERT_EQ(Said(listener), "ok");
  EXPECT_EQ(StatusOf(path).st_mode, S_IFSOCK | 0600);
  EXPECT_EQ(Greeting(path), "hello");
  listener->reset();
  EXPECT_FALSE(fs::exists(path));
}

TEST(ListenerTest, ReplacesOnlyASocketThatIsStale) {
  const TempDir temp;
  const std::string path = temp.Path("s.sock");
  ASSERT_EQ(mknod(path.c_str(), S_IFSOCK | 0600, 0), 0);
  const auto first = Greeter(path);
  ASSERT_EQ(Said(first), "ok");
  EXPECT_TRUE(Has(Said(Greeter(path)), "another process listens"));
  EXPECT_EQ(Greeting(path), "hello");

  const std::string file = temp.Write("notes", "mine");
  EXPECT_TRUE(Has(Said(Greeter(file)), "is not a socket"));
  EXPECT_EQ(Slurp(file), "mine");
}

using ListenerPeerTest = PrivilegedTest;

TEST_F(ListenerPeerTest, HangsUpOnAnotherUserEvenIfTheFileIsOpenedUp) {
  const std::string path = temp.Path("s.sock");
  const auto listener = Greeter(path);
  EXPECT_EQ(AsNobody([&] { return Greeting(path); }), "no connection");
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  EXPECT_EQ(AsNobody([&] { return Greeting(path); }), "hung up");
  EXPECT_EQ(Greeting(path), "hello");
}

}  // namespace
}  // namespace kvsync::outputs
