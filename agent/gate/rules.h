#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/bundle.h"
#include "api/plan.h"
#include "base/result.h"
#include "gate/certificates.h"
#include "gate/notice.h"

// The rules that decide whether data may replace the last good data. They are pure, and the same for every
// input and output.
namespace kvsync::gate {

// A vault object that has dates of its own, or that an objectVersion names.
struct DatedObject {
  api::ObjectVersion id;
  Validity validity;
  std::vector<std::string> keys;  // the keys that may have been made from the object
};

// Data that has been delivered or is about to be, with what is known of its origin.
struct Content {
  // Whether the vault gave no key, although the spec needs one.
  bool LacksKeys() const { return (data.empty() || templates_only) && !may_be_empty; }

  std::string type;  // the Secret's
  api::NamedBytes data;
  std::shared_ptr<const api::Versions> versions;  // null if nobody recorded them
  std::vector<DatedObject> dated;                 // an object that is not here counts as valid
  bool may_be_empty = false;
  bool templates_only = false;  // templates made the data, and the vault gave no key
  bool missing_issuer = false;  // a certificate was left out of a chain that stops short of a root
  std::shared_ptr<const CertificatesByKey> certificates;  // those in `data`; null if not parsed yet
};

Content ContentOf(const api::Plan& plan, const api::Fetched& objects, const api::Bundle& bundle);

struct Assessment {
  // What to tell people if the content is delivered because there is nothing better.
  std::vector<Notice> warnings;
  // Whether the content has a fault that makes the last good versions worth reading again.
  bool doubtful = false;
  // When a certificate or an object next becomes valid or expires.
  UnixSeconds changes_at = Validity::kForever;
};

Assessment Assess(const Content& content, UnixSeconds now);

// Refuses content that is worse than `last` in some way. A fault that `last` has too is no reason. Errors are
// InvalidValue, and name the key or object and the rule, never a value.
Result<> MayReplace(const Content& next, const Content& last, UnixSeconds now);

// The part of MayReplace that is about a Secret's type, for data that several writers make together.
Result<> StaysUsable(const Content& next, const Content& last);

// The refusal of content that has no keys.
Failure WouldBeEmpty();

}  // namespace kvsync::gate
