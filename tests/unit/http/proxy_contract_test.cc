// Requests through a proxy.

#include "base/encoding.h"
#include "support/fixture.h"

namespace kvsync::http {
namespace {

// Tunnels to the port that CONNECT names, always on 127.0.0.1.
void Relay(const Received& request, Peer& peer) {
  peer.Tunnel(std::stoi(request.line.substr(request.line.rfind(':') + 1)));
}

TEST_F(TransportTest, TunnelsToAPrivateAuthoritysServerAndReusesTheTunnel) {
  const Server server = Https(ReplyOk, {.alternative_names = "DNS:vault.test"});
  const Server proxy({}, Relay);
  proxies.https_proxy = fmt::format("me:p%40ss@localhost:{}", proxy.port());
  lookup = [](const std::string& host) { return host == "localhost" ? Addresses{"127.0.0.1"} : Addresses{}; };
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(Send({.url = server.Url("/", "vault.test"), .bearer_token = SecretBytes("token")}));
  }

  ASSERT_EQ(proxy.requests().size(), 1);
  const Received connect = proxy.requests().at(0);
  EXPECT_EQ(connect.line, fmt::format("CONNECT vault.test:{}", server.port()));
  EXPECT_EQ(connect.headers.at("proxy-authorization"), "Basic " + Base64Encode("me:p@ss"));
  EXPECT_FALSE(connect.headers.contains("authorization"));
  EXPECT_FALSE(server.requests().at(0).headers.contains("proxy-authorization"));
  EXPECT_EQ(server.requests().at(0).server_name, "vault.test");
}

TEST_F(TransportTest, CertificatesAreCheckedInsideATunnel) {
  const Server wrong_name = Https(ReplyOk);
  const Server stranger({.identity = Issue(MakeAuthority("Stranger"))}, ReplyOk);
  const Server proxy({}, Relay);
  proxies.https_proxy = proxy.Url();
  EXPECT_TRUE(Contains(Get(wrong_name.Url("/", "vault.test")), "the certificate is for another name"));
  EXPECT_TRUE(Contains(Get(stranger.Url()), "unknown authority"));
}

TEST_F(TransportTest, AnHttpsProxyCarriesTunnelsAndPlainRequestsInsideItsOwnTls) {
  const std::string large(size_t{300} << 10, 'x');
  const Server server =
      Https([&](const Received&, Peer& peer) { peer.Reply(large); }, {.alternative_names = "DNS:vault.test"});
  const Server proxy = Https(
      [](const Received& request, Peer& peer) {
        request.line.starts_with("CONNECT") ? Relay(request, peer) : ReplyOk(request, peer);
      },
      {.alternative_names = "DNS:proxy.test"});
  proxies.https_proxy = proxies.http_proxy = proxy.Url("", "me:secret@proxy.test");
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Get(server.Url("/", "vault.test")) == large);
  EXPECT_EQ(Get("http://plain.test/a"), "ok");

  ASSERT_EQ(proxy.requests().size(), 2);
  const Received connect = proxy.requests().at(0);
  EXPECT_EQ(connect.line, fmt::format("CONNECT vault.test:{}", server.port()));
  EXPECT_EQ(connect.server_name, "proxy.test");
  EXPECT_EQ(connect.headers.at("proxy-authorization"), "Basic " + Base64Encode("me:secret"));
  EXPECT_EQ(server.requests().at(0).server_name, "vault.test");
  made.reset();
  EXPECT_TRUE(RunUntil([&] { return proxy.open() == 0; }));
}

TEST_F(TransportTest, AnHttpsProxyThatCannotProveItsNameGetsNoPassword) {
  const Server wrong_name = Https(Relay);
  const Server stranger({.identity = Issue(MakeAuthority("Stranger"))}, Relay);
  tls.skip_verification = true;  // of servers, and not of the proxy
  for (const auto& [proxy, host, problem] :
       {std::tuple(&wrong_name, "proxy.test", "is for another name"),
        std::tuple(&stranger, "localhost", "is signed by an unknown authority")}) {
    proxies.https_proxy = proxy->Url("", fmt::format("me:secret@{}", host));
    made.reset();
    EXPECT_TRUE(Contains(FailureOf({.url = "https://vault.test"}),
                         fmt::format("at the proxy itself, the certificate {}", problem)));
    EXPECT_TRUE(proxy->requests().empty());
  }
}

TEST_F(TransportTest, AnHttpsProxyMayHaveAnAuthorityThatServersMayNot) {
  const Identity corporate = MakeAuthority("Corporate");
  const Server proxy({.identity = Issue(corporate)}, Relay);
  const Server server = Https(ReplyOk);
  const Server impostor({.identity = Issue(corporate)}, ReplyOk);
  proxies = {.https_proxy = proxy.Url(), .roots_pem = corporate.certificate};
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_TRUE(Contains(Get(impostor.Url()), "): the certificate is signed by an unknown authority"));
}

TEST_F(TransportTest, AnHttpsProxysAuthorityMayFollowAByteOrderMark) {
  const Identity corporate = MakeAuthority("Corporate");
  const Server proxy({.identity = Issue(corporate)}, Relay);
  const Server server = Https(ReplyOk);
  proxies = {.https_proxy = proxy.Url(), .roots_pem = "\xEF\xBB\xBF" + corporate.certificate};
  EXPECT_EQ(Get(server.Url()), "ok");
}

TEST_F(TransportTest, AnHttpsProxyThatIsDownOrSilentIsNamed) {
  const Port closed;
  proxies.https_proxy = fmt::format("https://localhost:{}", closed.number());
  EXPECT_TRUE(
      Contains(FailureOf({.url = "https://vault.test"}),
               fmt::format("proxy localhost:{} at 127.0.0.1): the connection was refused", closed.number())));

  const Server silent = Https(Hang);
  proxies.https_proxy = silent.Url();
  made.reset();
  EXPECT_TRUE(Contains(FailureOf({.url = "https://vault.test", .timeout = std::chrono::milliseconds(500)}),
                       "the request timed out"));
  EXPECT_TRUE(RunUntil([&] { return silent.open() == 0; }));
}

TEST_F(TransportTest, AnUnusableProxyFailsOnlyTheRequestsThatNeedIt) {
  const Server server = Https(ReplyOk);
  proxies = {
      .https_proxy = "socks5://me:marker@proxy.test", .http_proxy = "marker@", .no_proxy = "localhost"};
  EXPECT_EQ(Get(server.Url()), "ok");
  const std::string message = FailureOf({.url = "https://vault.test"});
  EXPECT_TRUE(Contains(message, "vault.test: HTTPS_PROXY has a scheme that"));
  EXPECT_FALSE(Contains(message, "marker"));
}

TEST_F(TransportTest, AnIpv6AddressIsTunnelledInBrackets) {
  const Server server = Https(ReplyOk);
  const Server proxy({}, Relay);
  proxies.https_proxy = proxy.Url();
  EXPECT_EQ(Get(server.Url("/", "[::1]")), "ok");
  EXPECT_EQ(proxy.requests().at(0).line, fmt::format("CONNECT [::1]:{}", server.port()));
}

TEST_F(TransportTest, ExemptRequestsGoDirect) {
  const Server server = Https(ReplyOk);
  const Server proxy({}, Relay);
  proxies = {.https_proxy = proxy.Url(), .no_proxy = "other.test, 127.0.0.0/8"};
  EXPECT_EQ(Get(server.Url("/", "127.0.0.1")), "ok");
  EXPECT_TRUE(Send({.url = server.Url(), .bypass_proxy = true}));
  EXPECT_EQ(proxy.accepted(), 0);
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(proxy.accepted(), 1);
}

TEST_F(TransportTest, PlainRequestsGoToTheHttpProxyWhole) {
  const Server proxy({}, ReplyOk);
  proxies.http_proxy = proxy.Url();
  EXPECT_EQ(Get("http://localhost:81/a?b"), "ok");
  EXPECT_EQ(proxy.requests().at(0).line, "GET http://localhost:81/a?b");
}

TEST_F(TransportTest, APasswordIsDecodedOnceAndReachesTheHttpProxyToo) {
  const Server proxy({}, ReplyOk);
  proxies.http_proxy = fmt::format("me:%2541@localhost:{}", proxy.port());
  EXPECT_EQ(Get("http://vault.test"), "ok");
  EXPECT_EQ(proxy.requests().at(0).headers.at("proxy-authorization"), "Basic " + Base64Encode("me:%41"));
}

TEST_F(TransportTest, TheLibraryReadsNoProxyVariableItself) {
  const Server server = Https(ReplyOk);
  const Server proxy({}, Relay);
  const ScopedVariable all("all_proxy", proxy.Url());
  const ScopedVariable https("https_proxy", proxy.Url());
  {
    const ScopedVariable none("no_proxy", "other.test");
    EXPECT_EQ(Get(server.Url()), "ok");
    EXPECT_EQ(proxy.accepted(), 0);
    made.reset();
  }
  const ScopedVariable everything("no_proxy", "*");
  proxies.https_proxy = proxy.Url();
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(proxy.accepted(), 1);
  made.reset();
}

TEST_F(TransportTest, AProxysRefusalIsExplainedWithoutItsCredentials) {
  const Server proxy({}, [](const Received&, Peer& peer) { peer.Reply("marker", 407); });
  proxies.https_proxy = proxy.Url("", "marker:marker@localhost");
  EXPECT_EQ(FailureOf({.url = "https://vault.test"}),
            fmt::format("vault.test (through proxy localhost:{} at 127.0.0.1): the proxy refused the tunnel "
                        "(status 407); check its credentials and rules, or add the host to NO_PROXY",
                        proxy.port()));
}

TEST_F(TransportTest, AProxyThatIsDownIsNamed) {
  const Port closed;
  proxies.https_proxy = fmt::format("localhost:{}", closed.number());
  EXPECT_TRUE(
      Contains(FailureOf({.url = "https://vault.test"}),
               fmt::format("proxy {} at 127.0.0.1): the connection was refused", proxies.https_proxy)));
}

TEST_F(TransportTest, TheDeadlineClosesATunnelThatTheProxyNeverAnswers) {
  const Server proxy({}, Hang);
  proxies.https_proxy = proxy.Url();
  EXPECT_TRUE(Contains(FailureOf({.url = "https://vault.test", .timeout = std::chrono::milliseconds(500)}),
                       fmt::format("proxy localhost:{} at 127.0.0.1): the request timed out", proxy.port())));
  EXPECT_TRUE(RunUntil([&] { return proxy.accepted() == 2 && proxy.open() == 0; }));
}

TEST_F(TransportTest, ATunnelThatWasResetIsOpenedAgain) {
  const Server server = Https(
      [](const Received& request, Peer& peer) { request.ordinal == 0 ? peer.Reply("ok") : peer.Reset(); });
  const Server proxy({}, Relay);
  proxies.https_proxy = proxy.Url();
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_EQ(proxy.accepted(), 2);
}

}  // namespace
}  // namespace kvsync::http
