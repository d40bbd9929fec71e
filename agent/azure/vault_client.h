#pragma once

#include <string>
#include <vector>

#include "api/push_spec.h"
#include "api/source.h"
#include "api/vault_object.h"
#include "http/transport.h"
#include "metrics/metrics.h"

namespace kvsync::azure {

struct ObjectId {
  auto operator<=>(const ObjectId&) const = default;

  api::ObjectType type = api::ObjectType::kSecret;
  std::string name;
  std::string version;        // empty for the latest
  bool all_versions = false;  // stands for the list of the object's versions
};

// Stands for all that both a read and a list say of an object's latest version. It has no order, and two
// writes within a second may share one.
using Stamp = size_t;

struct Read {
  api::ObjectPtr object;
  Stamp stamp = 0;
  std::optional<UnixSeconds> answered;  // by the vault's clock, which `created` is also by
  std::string stored_as;                // the content type of a certificate's secret
};

struct ListItem {
  bool operator==(const ListItem&) const = default;

  std::string name;  // lower case; in a list of versions, the version
  bool enabled = true;
  StringMap tags;
  UnixSeconds created = 0;
  Stamp stamp = 0;       // in a list of objects only
  std::string spelling;  // likewise: the name in the vault's own letter case
  // These two are in a list of versions only, and 0 if not set.
  UnixSeconds not_before = 0;
  UnixSeconds expires = 0;
  UnixSeconds updated = 0;  // in a list of objects only
};

using Listing = std::vector<ListItem>;

struct Page {
  Listing items;     // may be empty even if there is a next page
  std::string next;  // empty on the last
};

// Key Vault's data plane. It makes each request once: retries belong to the caller, which knows who else
// is waiting. A 401 is CredentialRejected. `source` must outlive each Handle.
class VaultClient {
 public:
  static constexpr size_t kPageSize = 25;
  static constexpr size_t kMaxListPages = 2000;

  VaultClient(Loop& loop, http::Transport& transport, metrics::Metrics& metrics, Duration request_timeout)
      : loop_(loop), transport_(transport), metrics_(metrics), request_timeout_(request_timeout) {}

  // An object that is disabled is an error, whichever way the vault says so.
  Handle Get(const api::Source& source, const SecretBytes& token, const ObjectId& id, Callback<Read> done);

  // One page of an object's versions or, if `id` has no name, of the objects of its type. `link` is empty for
  // the first.
  Handle ListPage(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                  const std::string& link, Callback<Page> done);

  // vault_writes.cc has these three. After a failure that is VaultUnreachable, the change may have been made.
  Handle Add(const api::Source& source, const SecretBytes& token, const api::NewVersion& version,
             Callback<Read> done);
  // Replaces all tags of one version.
  Handle SetTags(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                 const StringMap& tags, Callback<> done);
  // The object can be recovered.
  Handle Delete(const api::Source& source, const SecretBytes& token, const ObjectId& id, Callback<> done);

  Duration request_timeout() const { return request_timeout_; }

 private:
  using OnReply = std::function<void(const Result<http::Response>&)>;

  // Any status but 200 is an error.
  Handle Send(const api::Source& source, const SecretBytes& token, const std::string& url, const ObjectId& id,
              OnReply done);

  Handle Change(const api::Source& source, const SecretBytes& token, const ObjectId& id, const char* method,
                const Value& body, OnReply done);
  static std::string UrlOf(const api::Source& source, const ObjectId& id, std::string_view action = "");
  static Result<Read> ReadObject(const api::Source& source, const ObjectId& id,
                                 const Result<http::Response>& reply);

  Loop& loop_;
  http::Transport& transport_;
  metrics::Metrics& metrics_;
  Duration request_timeout_;
};

}  // namespace kvsync::azure
