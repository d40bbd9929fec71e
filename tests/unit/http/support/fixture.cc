#include "fixture.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "http/transport.h"

namespace kvsync::http {
namespace {

void SetVariable(const char* name, const std::optional<std::string>& value) {
  value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  SetVariable(name, value);
}

ScopedVariable::~ScopedVariable() { SetVariable(name_, previous_); }

SystemBundle::SystemBundle(const std::string& pem)
    : path_(fmt::format("{}kvsync-roots-{}.pem", testing::TempDir(), getpid())),
      variable_("SSL_CERT_FILE", path_) {
  std::ofstream(path_) << pem;
}

SystemBundle::~SystemBundle() { unlink(path_.c_str()); }

testing::AssertionResult Contains(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << "in: " << text;
}

void ReplyOk(const Received&, Peer& peer) { peer.Reply("ok"); }

void Hang(const Received&, Peer& peer) { peer.Hang(); }

TransportTest::TransportTest() { InitializeTransports(); }

Server TransportTest::Https(Server::Handler handler, const Subject& subject) const {
  return {{.identity = Issue(authority, subject)}, std::move(handler)};
}

Transport& TransportTest::transport() {
  if (!made) made = MakeTransport(*engine, tls, proxies, {}, lookup).value();
  return *made;
}

Result<Response> TransportTest::Send(Request request) {
  Result<Response> result;
  const Handle sending = transport().Send(std::move(request), [&](Result<Response> outcome) {
    result = std::move(outcome);
    engine->Stop();
  });
  engine->Run();
  return result;
}

std::string TransportTest::Get(const std::string& url) {
  const Result<Response> response = Send({.url = url});
  return response ? std::string(response->body.Reveal()) : response.error().message();
}

std::string TransportTest::FailureOf(const Request& request) {
  const Result<Response> first = Send(request);
  const Result<Response> second = Send(request);
  if (first || second) return "it succeeded";
  EXPECT_EQ(first.error().reason, Reason::kVaultUnreachable);
  EXPECT_EQ(first.error().next, Next::kRetry);
  EXPECT_EQ(first.error().message(), second.error().message());
  return first.error().message();
}

bool TransportTest::RunUntil(const std::function<bool()>& condition) {
  const TimePoint deadline = engine->Now() + std::chrono::seconds(60);
  while (!condition()) {
    if (engine->Now() > deadline) return false;
    const Handle pause = engine->After(std::chrono::milliseconds(1), [this] { engine->Stop(); });
    engine->Run();
  }
  return true;
}

}  // namespace kvsync::http
