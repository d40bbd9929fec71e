// Whom the transport trusts, and how it proves who it is.

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "base/subprocess.h"
#include "support/fixture.h"

namespace kvsync::http {
namespace {

constexpr std::string_view kUnknownAuthority = "the certificate is signed by an unknown authority";
constexpr std::string_view kWrongName = "the certificate is for another name";

TEST_F(TransportTest, AnUnknownAuthorityIsNamedAndGetsNoRequest) {
  const Server server({.identity = Issue(MakeAuthority("Stranger"))}, ReplyOk);
  EXPECT_EQ(FailureOf({.url = server.Url()}),
            fmt::format("localhost:{} (127.0.0.1; no proxy): {} (issuer /CN=Stranger); add that CA to the "
                        "trusted roots",
                        server.port(), kUnknownAuthority));
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(TransportTest, AnotherAuthorityOfTheSameNameIsUnknown) {
  const Server server({.identity = Issue(MakeAuthority("Test CA"))}, ReplyOk);
  EXPECT_TRUE(Contains(Get(server.Url()), kUnknownAuthority));
}

TEST_F(TransportTest, AnExpiredCertificateIsRefused) {
  const Server server = Https(ReplyOk, {.days_left = -1});
  EXPECT_TRUE(Contains(FailureOf({.url = server.Url()}), "the certificate has expired"));
}

TEST_F(TransportTest, OnlyAlternativeNamesCount) {
  for (const char* names : {"DNS:other.test", "IP:127.0.0.2", ""}) {
    for (const char* host : {"localhost", "127.0.0.1"}) {
      const Server server = Https(ReplyOk, {.common_name = host, .alternative_names = names});
      EXPECT_TRUE(Contains(FailureOf({.url = server.Url("/", host)}), kWrongName));
      EXPECT_TRUE(server.requests().empty());
    }
  }
}

TEST_F(TransportTest, AWildcardCoversOneLabel) {
  const Server server = Https(ReplyOk, {.alternative_names = "DNS:*.vault.test"});
  EXPECT_EQ(Get(server.Url("/", "Shop.Vault.test.")), "ok");
  EXPECT_TRUE(Contains(Get(server.Url("/", "a.shop.vault.test")), kWrongName));
}

TEST_F(TransportTest, ASessionIsResumedOnlyUnderTheNameAndRootsThatItWasVerifiedFor) {
  for (const bool only_tls_1_2 : {false, true}) {
    const Server server({.identity = Issue(authority), .only_tls_1_2 = only_tls_1_2},
                        [](const Received&, Peer& peer) { peer.Reply("ok", 200, "Connection: close\r\n"); });
    const auto resumes = [&](std::string_view host) {
      EXPECT_EQ(Get(server.Url("/", host)), "ok");
      return server.requests().back().resumed;
    };
    EXPECT_FALSE(resumes("localhost"));
    EXPECT_TRUE(resumes("localhost"));
    EXPECT_TRUE(resumes("localhost"));
    EXPECT_TRUE(Contains(FailureOf({.url = server.Url("/", "other.test")}), kWrongName));
    EXPECT_FALSE(resumes("127.0.0.1"));

    made = MakeTransport(*engine, {.system_roots = false}, {}, {}, lookup).value();
    EXPECT_TRUE(Contains(Get(server.Url()), kUnknownAuthority));
    made = MakeTransport(*engine, {.skip_verification = true}, {}, {}, lookup).value();
    EXPECT_FALSE(resumes("localhost"));
    EXPECT_FALSE(resumes("localhost"));
    made.reset();
  }
}

TEST_F(TransportTest, NamesAreSentInTheHandshakeAndAddressesAreNot) {
  const Server server = Https(ReplyOk);
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(Get(server.Url("/", "127.0.0.1")), "ok");
  EXPECT_EQ(server.requests().at(0).server_name, "localhost");
  EXPECT_EQ(server.requests().at(1).server_name, "");
}

TEST_F(TransportTest, ServerNameReplacesTheHostInTheCertificateCheck) {
  tls.server_name = "kubernetes.test";
  const Server named = Https(ReplyOk, {.alternative_names = "DNS:kubernetes.test"});
  const Server local = Https(ReplyOk);
  EXPECT_EQ(Get(named.Url("/", "127.0.0.1")), "ok");
  EXPECT_EQ(named.requests().at(0).server_name, "kubernetes.test");
  EXPECT_TRUE(Contains(Get(local.Url()), "it does not list kubernetes.test"));
}

TEST_F(TransportTest, VerificationCanBeSkipped) {
  tls.skip_verification = true;
  const Server server({.identity = Issue(MakeAuthority("Stranger"), {.alternative_names = ""})}, ReplyOk);
  EXPECT_EQ(Get(server.Url()), "ok");
}

TEST_F(TransportTest, APrivateAuthorityAddsToTheSystemsOrReplacesThem) {
  const Identity system_authority = MakeAuthority("Public CA");
  const SystemBundle bundle(system_authority.certificate);
  const Server outside({.identity = Issue(system_authority)}, ReplyOk);
  const Server inside = Https(ReplyOk);

  tls.system_roots = true;
  EXPECT_EQ(Get(inside.Url()), "ok");
  EXPECT_EQ(Get(outside.Url()), "ok");

  // These stay alive together, so that roots leaking from one to the next would show.
  const auto both = std::move(made);
  tls.system_roots = false;
  EXPECT_EQ(Get(inside.Url()), "ok");
  EXPECT_TRUE(Contains(Get(outside.Url()), kUnknownAuthority));

  const auto only_private = std::move(made);
  tls = {};
  EXPECT_TRUE(Contains(Get(inside.Url()), kUnknownAuthority));
  EXPECT_EQ(Get(outside.Url()), "ok");
}

TEST_F(TransportTest, AnIntermediateSavedOnWindowsServesAsARoot) {
  const Identity intermediate = Issue(authority, {.common_name = "Issuing CA", .is_authority = true});
  tls.roots_pem = "\xEF\xBB\xBF";
  for (const char c : intermediate.certificate) tls.roots_pem += c == '\n' ? "\r\n" : std::string(1, c);
  const Server server({.identity = Issue(intermediate)}, ReplyOk);
  EXPECT_EQ(Get(server.Url()), "ok");
}

TEST_F(TransportTest, ASystemRootIsFoundByItsNameAndProvenByItsKey) {
  const Identity root = MakeAuthority("Public CA");
  const Identity intermediate = Issue(root, {.common_name = "Issuing CA", .is_authority = true});
  const Identity pinned = Issue(MakeAuthority("Unlisted"));
  const SystemBundle bundle(authority.certificate + root.certificate + pinned.certificate);
  tls = {};
  const auto get_from = [this](Identity identity, const std::string& issuers = {}) {
    identity.certificate += issuers;
    return Get(Server({.identity = identity}, ReplyOk).Url());
  };

  EXPECT_EQ(get_from(Issue(root)), "ok");
  EXPECT_EQ(get_from(Issue(intermediate), intermediate.certificate), "ok");
  EXPECT_EQ(get_from(pinned), "ok");
  EXPECT_TRUE(Contains(get_from(Issue(intermediate)), kUnknownAuthority));
  const Identity impostor = MakeAuthority("Public CA");
  EXPECT_TRUE(Contains(get_from(Issue(impostor)), kUnknownAuthority));
  EXPECT_TRUE(Contains(get_from(Issue(impostor), impostor.certificate), kUnknownAuthority));
}

TEST_F(TransportTest, TheRootsBeforeDamageInTheSystemBundleStillServe) {
  for (const char* body : {"AAAA", "MAA=", "MAIwAA==", "!"}) {
    const SystemBundle bundle(fmt::format("{}-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                                          authority.certificate, body));
    tls = {};
    EXPECT_EQ(Get(Https(ReplyOk).Url()), "ok") << body;
    made.reset();
  }
}

TEST_F(TransportTest, ASystemBundleWithNoPemIsNamedInTheLog) {
  const SystemBundle bundle("0\x82 as in a DER file");
  tls = {};
  testing::internal::CaptureStderr();
  EXPECT_TRUE(Contains(Get(Https(ReplyOk).Url()), kUnknownAuthority));
  EXPECT_TRUE(Contains(testing::internal::GetCapturedStderr(), bundle.path()));
}

TEST_F(TransportTest, TheSystemBundleIsLoadedOnceForAllConnectionsAndTransports) {
  const SystemBundle bundle(authority.certificate);
  const Server server =
      Https([](const Received&, Peer& peer) { peer.Reply("ok", 200, "Connection: close\r\n"); });
  tls = {};
  transport();
  std::unique_ptr<Transport> other = std::move(made);
  transport();

  // Closes are watched too, since equal events in a row are merged.
  const int watch = inotify_init1(IN_NONBLOCK);
  ASSERT_GE(inotify_add_watch(watch, bundle.path().c_str(), IN_OPEN | IN_CLOSE), 0);
  for (int i = 0; i < 4; ++i, made.swap(other)) EXPECT_EQ(Get(server.Url()), "ok");
  std::array<char, 4096> events{};
  EXPECT_EQ(read(watch, events.data(), events.size()), 2 * sizeof(inotify_event));
  EXPECT_EQ(server.accepted(), 4);
  close(watch);

  EXPECT_EQ(RunCommand({{"printenv", "SSL_CERT_FILE"}}).value().Reveal(), bundle.path() + "\n");
}

// In a new process, since libcurl reads the variable once.
TEST_F(TransportTest, SessionKeysAreNeverLogged) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string path = fmt::format("{}kvsync-keys-{}", testing::TempDir(), getpid());
  const ScopedVariable key_log("SSLKEYLOGFILE", path);
  const auto fetch = [this] {
    const Server server = Https(ReplyOk);
    const bool fetched = Get(server.Url()) == "ok";
    made.reset();
    return fetched;
  };
  EXPECT_EXIT(std::exit(fetch() ? 7 : 0), testing::ExitedWithCode(7), "");
  EXPECT_EQ(std::ifstream(path).peek(), EOF);
  std::filesystem::remove(path);
}

TEST_F(TransportTest, PresentsAClientCertificateWithItsChain) {
  const Server server({.identity = Issue(authority), .client_authority = authority.certificate}, ReplyOk);
  EXPECT_TRUE(Contains(FailureOf({.url = server.Url()}), "the server wants a client certificate"));

  const Identity intermediate = Issue(authority, {.common_name = "Issuing CA", .is_authority = true});
  const Identity client = Issue(intermediate, {.common_name = "client"});
  tls.client_certificate_pem = client.certificate + intermediate.certificate;
  tls.client_key_pem = SecretBytes(client.key);
  made.reset();
  EXPECT_EQ(Get(server.Url()), "ok");
}

TEST_F(TransportTest, OldTlsAndPlainHttpFailTheHandshake) {
  const Server old({.identity = Issue(authority), .only_old_tls = true}, ReplyOk);
  const Server plain({}, ReplyOk);
  for (const uint16_t port : {old.port(), plain.port()}) {
    EXPECT_TRUE(
        Contains(FailureOf({.url = fmt::format("https://localhost:{}", port)}), "TLS handshake failed"));
  }
}

TEST_F(TransportTest, UnreadableCertificatesAndKeysAreRefusedAtOnce) {
  const auto problem = [this](const TlsOptions& options) {
    const auto result = MakeTransport(*engine, options, {});
    return result ? "none" : result.error().message();
  };
  const Identity client = Issue(authority);
  EXPECT_TRUE(Contains(problem({.roots_pem = "/etc/ca.pem"}), "not PEM"));
  EXPECT_TRUE(
      Contains(problem({.roots_pem = authority.certificate + client.certificate.substr(0, 200)}), "damaged"));
  EXPECT_TRUE(Contains(problem({.client_certificate_pem = client.certificate}), "client key is missing"));
  EXPECT_TRUE(
      Contains(problem({.client_key_pem = SecretBytes(client.key)}), "client certificate is missing"));
  EXPECT_TRUE(Contains(
      problem({.client_certificate_pem = client.certificate, .client_key_pem = SecretBytes(authority.key)}),
      "does not belong"));
  const ScopedVariable missing("SSL_CERT_FILE", "/nonexistent/roots.pem");
  EXPECT_TRUE(Contains(problem({}), "SSL_CERT_FILE: cannot read /nonexistent/roots.pem"));
}

}  // namespace
}  // namespace kvsync::http
