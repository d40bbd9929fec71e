#include "http/proxy.h"

#include "support/fixture.h"

namespace kvsync::http {
namespace {

std::optional<Proxy> ProxyFor(const ProxyOptions& options, std::string_view url) {
  return ProxyRules(options).For(Url::Parse(url).value_or(Url{})).value();
}

std::string Describe(const std::string& address) {
  const Proxy proxy = ProxyFor({.https_proxy = address}, "https://a.test").value_or(Proxy{});
  return fmt::format("{} {} {}", proxy.server.ToString(), proxy.user.Reveal(), proxy.password.Reveal());
}

TEST(ProxyRulesTest, ReadsAddressesAsPeopleWriteThem) {
  EXPECT_EQ(Describe("proxy.test:3128"), "proxy.test:3128  ");
  EXPECT_EQ(Describe(" HTTP://proxy.test/\n"), "proxy.test:80  ");
  EXPECT_EQ(Describe("HTTPS://proxy.test"), "proxy.test:443  ");
  EXPECT_EQ(Describe("http://me@[::1]:8080"), "[::1]:8080 me ");
  EXPECT_EQ(Describe("http://corp%5Cme:a%3Ab@proxy.test:1"), "proxy.test:1 corp\\me a:b");
  EXPECT_EQ(Describe("me:p@s:s/#%zz%@proxy.test:1"), "proxy.test:1 me p@s:s/#%zz%");
}

TEST(ProxyRulesTest, ABadAddressIsRefusedWithoutBeingQuoted) {
  for (const char* address :
       {"socks5://me:marker@a.test", "ftp://me:marker@a.test", "me:marker", "marker@"}) {
    const auto rules = ProxyRules({.https_proxy = address}).For(Url::Parse("https://b.test").value_or(Url{}));
    ASSERT_FALSE(rules) << address;
    EXPECT_TRUE(Contains(rules.error().message(), "HTTPS_PROXY"));
    EXPECT_FALSE(Contains(rules.error().message(), "marker"));
  }
}

TEST(ProxyRulesTest, EachSchemeHasItsOwnProxy) {
  EXPECT_FALSE(ProxyFor({.http_proxy = "proxy.test"}, "https://a.test"));
  EXPECT_FALSE(ProxyFor({.https_proxy = "proxy.test"}, "http://a.test"));
}

TEST(ProxyRulesTest, NoProxyMatchesSuffixesPortsAddressesAndRanges) {
  struct Case {
    const char* no_proxy;
    const char* host;
    bool exempt;
  };
  for (const auto& [no_proxy, host, exempt] : std::vector<Case>{{"", "localhost", false},
                                                                {",, .", "a.test", false},
                                                                {"*", "a.test", true},
                                                                {"x.test, A.Test\n", "a.test", true},
                                                                {"x.test a.test", "b.a.test.", true},
                                                                {".a.test", "a.test", true},
                                                                {"*.a.test", "b.a.test", true},
                                                                {"a.test", "ba.test", false},
                                                                {"a.test", "a.test.b.test", false},
                                                                {"a.test:443", "a.test", true},
                                                                {"a.test:443", "a.test:8443", false},
                                                                {"10.0.0.1", "10.0.0.1:6443", true},
                                                                {"0.1", "10.0.0.1", false},
                                                                {"10.0.0.1:80", "10.0.0.1", false},
                                                                {"10.96.0.0/12", "10.111.255.255", true},
                                                                {"10.96.0.0/12", "10.112.0.0", false},
                                                                {"10.0.0.0/33", "10.0.0.0", false},
                                                                {"10.0.0.0/", "10.0.0.0", false},
                                                                {"0.0.0.0/0", "a.test", false},
                                                                {"0.0.0.0/0", "[fd00::1]", false},
                                                                {"fd00::/8", "[fd12::1]", true},
                                                                {"fd00:0::1", "[FD00::1]", true},
                                                                {"[fd00::1]:443", "[fd00::1]", true}}) {
    const ProxyOptions options{.https_proxy = "proxy.test", .no_proxy = no_proxy};
    EXPECT_EQ(!ProxyFor(options, fmt::format("https://{}", host)), exempt) << no_proxy << " and " << host;
  }
}

TEST(ProxyRulesTest, VariablesAreReadInEitherCaseUpperFirst) {
  const std::array<ScopedVariable, 6> variables{{{"HTTPS_PROXY", "upper"},
                                                 {"https_proxy", "lower"},
                                                 {"HTTP_PROXY", ""},
                                                 {"http_proxy", "plain"},
                                                 {"NO_PROXY", std::nullopt},
                                                 {"no_proxy", "exempt"}}};
  const ProxyOptions options = ProxyOptions::FromEnvironment();
  EXPECT_EQ(options.https_proxy, "upper");
  EXPECT_EQ(options.http_proxy, "plain");
  EXPECT_EQ(options.no_proxy, "exempt");
}

}  // namespace
}  // namespace kvsync::http
