#include "metrics/endpoint.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <future>
#include <list>
#include <thread>

#include "metrics/http_server.h"

namespace kvsync::metrics {
namespace {

// A connection that has sent `request`, if it could be made.
class Caller {
 public:
  Caller(int port, std::string_view request, const char* host = "127.0.0.1") {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host, std::to_string(port).c_str(), &hints, &found) != 0) return;
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
    socket_ = socket(found->ai_family, SOCK_STREAM, 0);
    if (socket_ >= 0 && connect(socket_, found->ai_addr, found->ai_addrlen) == 0)
      send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    if (socket_ >= 0) close(socket_);
  }

  // Until the server closes the connection, or `limit` is reached.
  std::string Read(size_t limit = SIZE_MAX) const {
    std::string reply;
    std::array<char, 4096> piece{};
    ssize_t size = 0;
    while (reply.size() < limit && (size = read(socket_, piece.data(), piece.size())) > 0)
      reply.append(piece.data(), size);
    return reply;
  }

 private:
  int socket_ = -1;
};

// 0 if there is no reply.
int StatusOf(int port, std::string_view line, const char* host = "127.0.0.1") {
  const std::string reply = Caller(port, fmt::format("{} HTTP/1.1\r\n\r\n", line), host).Read();
  return reply.empty() ? 0 : std::stoi(reply.substr(reply.find(' ')));
}

Result<std::unique_ptr<HttpServer>> Serve(const std::string& address, const std::string& text = "ok") {
  const auto source = [text](const HttpServer::Deliver& deliver) {
    deliver([text] { return Page{200, text}; });
  };
  return HttpServer::Listen(
      {.address = address, .sources = {{"/", source}}, .patience = std::chrono::minutes(1)});
}

// Makes this process's kernel seem to lack IPv6.
bool RefuseIpv6Sockets() {
  std::array<sock_filter, 6> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_socket},
                                    {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, args)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, AF_INET6},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EAFNOSUPPORT},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(Endpoint, LivenessFailsWhileTheEngineIsStuckAndNotBecauseItIsUnready) {
  const std::unique_ptr<Engine> engine = Engine::Create();
  Metrics metrics;
  const auto endpoint = OpenEndpoint(
                            "127.0.0.1:0", *engine, metrics, [] { return false; }, std::chrono::seconds(1))
                            .value();
  std::promise<void> release;
  engine->Post([released = release.get_future().share()] { released.wait(); });
  const std::jthread thread([&] { engine->Run(); });

  EXPECT_EQ(StatusOf(endpoint->port(), "GET /healthz"), 503);
  release.set_value();
  EXPECT_EQ(StatusOf(endpoint->port(), "GET /healthz"), 200);
  EXPECT_EQ(StatusOf(endpoint->port(), "GET /readyz"), 503);
  engine->Stop();
}

TEST(HttpServer, AnswersGetAndHeadOfItsPathsOnly) {
  const auto server = Serve("localhost:0").value();
  const int port = server->port();
  EXPECT_TRUE(Caller(port, "GET /?verbose HTTP/1.0\r\n\r\n").Read().ends_with("\r\n\r\nok"));
  EXPECT_TRUE(Caller(port, "HEAD / HTTP/1.1\r\n\r\n").Read().ends_with("\r\n\r\n"));
  EXPECT_EQ(StatusOf(port, "GET /other"), 404);
  EXPECT_EQ(StatusOf(port, "DELETE /"), 405);
  EXPECT_EQ(StatusOf(port, "not http at all"), 0);
  EXPECT_EQ(StatusOf(port, "GET /?" + std::string(100'000, 'x')), 0);
  EXPECT_EQ(StatusOf(port, "GET /"), 200);
}

TEST(HttpServer, APortThatIsTakenOrImpossibleIsAnError) {
  const auto server = Serve("127.0.0.1:0").value();
  EXPECT_FALSE(Serve(fmt::format(":{}", server->port())));
  EXPECT_FALSE(Serve(":65536"));
}

TEST(HttpServer, WithoutIpv6ItListensOnIpv4) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto serves = [](const char* address) {
    const auto server = Serve(address);
    return server && StatusOf((*server)->port(), "GET /") == 200;
  };
  EXPECT_EXIT(_exit(RefuseIpv6Sockets() && !Serve("[::1]:0") && serves(":0") && serves("[::]:0") ? 7 : 0),
              testing::ExitedWithCode(7), "");
}

TEST(HttpServer, ClientsThatDoNotReadHoldOnlyAFewPages) {
  const std::string text(size_t{8} << 20, 'x');
  const auto server = Serve("127.0.0.1:0", text).value();
  std::list<Caller> stalled;
  for (int i = 0; i < 6; ++i)
    ASSERT_FALSE(stalled.emplace_back(server->port(), "GET / HTTP/1.1\r\n\r\n").Read(1).empty());

  EXPECT_TRUE(Caller(server->port(), "GET / HTTP/1.1\r\n\r\n").Read().ends_with(text));
  EXPECT_LT(stalled.front().Read().size(), text.size() / 2);
}

}  // namespace
}  // namespace kvsync::metrics
