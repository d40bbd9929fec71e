#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "api/bundle.h"
#include "api/field.h"
#include "azure/context.h"
#include "plan/policy.h"

namespace kvsync::identity {

// What the references of an Auth point to. The controller reads it from the cluster, a node takes it from the
// kubelet, and a command from its files.
struct Referents {
  // The data of each Secret that exists, by its namespace and name.
  std::map<std::pair<std::string, std::string>, api::NamedBytes> secrets;
  Value service_account;  // null if it does not exist
  SecretBytes pod_token;
};

// One way to sign in. Each is a file in credentials/, and has a single instance with no state. The methods
// are listed in the order of their use, and all run on the engine thread.
class Credential {
 public:
  virtual ~Credential() = default;

  // The credential's member of spec.auth, which is also its label in metrics.
  virtual std::string_view name() const = 0;

  // Reads the fields under that member, which have passed the schema.
  virtual Result<api::Auth> Decode(const api::Field& /*fields*/) const { return {}; }

  // Says whether a KeyVault or a volume in namespace `ns` may use the credential. Its references cannot leave
  // that namespace, so a credential that is wholly in them may be used by all. One that belongs to the node
  // or the process must call AdmitNodeIdentity.
  virtual Result<> Admit(const api::Auth& auth, const std::string& ns, const plan::Policy& policy) const = 0;

  // Completes `identity`, which has the ids and options of `auth`. By default it follows each reference, and
  // `secret_ref` gives identity.secret.
  virtual Result<> Load(const api::Auth& auth, const Referents& referents, const plan::Policy& policy,
                        api::Identity& identity) const;

  // The identity's name in messages. It must show nothing that came from a Secret.
  virtual std::string Describe(const api::Auth& auth, const api::Identity& identity) const = 0;

  // What tells two holders apart, beyond the ids and options that anyone can type. All with the same proof
  // share their tokens and the values that they read.
  virtual SecretBytes Proof(const api::Identity& identity) const = 0;

  // Gets one token for `resource`, such as "https://vault.azure.net", without blocking. Session caches,
  // renews and retries it. `context` and `identity` outlive the Handle.
  virtual Handle GetToken(const azure::Context& context, const api::Identity& identity,
                          const std::string& resource, Callback<azure::Token> done) const = 0;

  // How many calls of GetToken may be under way for one tenant.
  virtual size_t max_sign_ins() const { return 8; }
};

// Parts for credentials to use.

std::optional<api::Reference> DecodeKeyRef(const api::Field& ref);

// Decodes an application: secretRef, and each id or the reference to it. The tenant may be left out.
Result<api::Auth> DecodeApplication(const api::Field& fields);
std::string DescribeApplication(const api::Auth& auth);

// Applies the setting nodeIdentity.allow. A rule's clientIds names the identity by auth.client_id or, if that
// is empty, by `word` or `alias`.
Result<> AdmitNodeIdentity(const api::Auth& auth, const std::string& ns, const plan::Policy& policy,
                           const std::string& word, const std::string& alias = "");

// Ids and client secrets hold no white space, but the files that Secrets are made from end in some.
std::string AsTyped(const SecretBytes& bytes);
// A password may end in a space, but not in the line break of its file.
SecretBytes AsPassword(const SecretBytes& bytes);
bool IsId(std::string_view text);

}  // namespace kvsync::identity
