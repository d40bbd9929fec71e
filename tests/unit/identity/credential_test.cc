#include <set>
#include <type_traits>

#include "identity/credentials.h"
#include "identity/resolve.h"
#include "tests/support/results.h"

namespace kvsync::identity {
namespace {

// Has all that a credential needs, but for who may use it and its proof.
struct Unfinished : Credential {
  std::string_view name() const override { return "example"; }
  std::string Describe(const api::Auth&, const api::Identity&) const override { return "an example"; }
  Handle GetToken(const azure::Context&, const api::Identity&, const std::string&,
                  Callback<azure::Token>) const override {
    return {};
  }
};

template <typename Base>
struct WithUsers : Base {
  Result<> Admit(const api::Auth& auth, const std::string& ns, const plan::Policy& policy) const override {
    return AdmitNodeIdentity(auth, ns, policy, "example");
  }
};

template <typename Base>
struct WithProof : Base {
  SecretBytes Proof(const api::Identity&) const override { return {}; }
};

TEST(Credential, CannotBeMadeWithoutSayingWhoMayUseItAndWhatItsProofIs) {
  EXPECT_TRUE(std::is_abstract_v<WithUsers<Unfinished>>);
  EXPECT_TRUE(std::is_abstract_v<WithProof<Unfinished>>);
  EXPECT_FALSE(std::is_abstract_v<WithUsers<WithProof<Unfinished>>>);
}

TEST(Credential, ANewOneIsAdmittedAndCachedByWhatItStates) {
  const WithUsers<WithProof<Unfinished>> example;
  plan::Policy policy{.clouds = {std::make_shared<api::Cloud>(plan::BuiltInClouds().front())},
                      .node_identities = {{{"ops"}, {"example"}}}};
  const auto vault = [&example](const std::string& file) {
    return api::VaultSpec{.host = "a.vault.azure.net",
                          .auth = {.credential = &example, .options = {{"file", file}}}};
  };
  EXPECT_EQ(test::Said(Admit(vault("a"), "ops", policy)), "ok");
  EXPECT_EQ(Admit(vault("a"), "shop", policy).error().cause(), "NodeIdentityNotAllowed");
  const auto proof = [&](const std::string& file) {
    return ResolveSource(vault(file), {}, policy).value()->proof;
  };
  EXPECT_EQ(proof("a"), proof("a"));
  EXPECT_NE(proof("a"), proof("b"));
}

TEST(Credential, NoTwoInTheTableShareANameOrACache) {
  const auto cloud = std::make_shared<api::Cloud>();
  std::set<std::string> proofs;
  for (const auto credential : kCredentials) proofs.insert(ProofOf({&credential(), cloud}));
  EXPECT_EQ(proofs.size(), kCredentials.size());
}

}  // namespace
}  // namespace kvsync::identity
