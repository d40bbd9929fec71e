#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/bundle.h"
#include "api/plan.h"

namespace kvsync::api {

inline constexpr const char* kReceiptAnnotation = "kvsync.io/receipt";

// What a Secret records so that, after a restart, a list of the vault can show that it is still current. It
// holds dates and counts, and nothing that depends on a value.
struct Receipt {
  struct Dates {
    UnixSeconds updated = 0;
    UnixSeconds expires = 0;  // as in Bundle::expiries; 0 for never
  };

  // Whether the spec takes only the latest versions of named objects, of which a list tells all that matters,
  // and makes a whole Secret of nothing else.
  static bool Suits(const SecretSpec& spec);
  // Nothing if a list could not confirm this bundle. `versions` are those of `objects`.
  static std::optional<Receipt> For(const Plan& plan, const Fetched& objects, const Versions& versions,
                                    const Bundle& bundle);
  // Nothing unless the text is a receipt.
  static std::optional<Receipt> Parse(const std::string& text);
  std::string ToText() const;
  // Names one generation of one resource.
  static std::string SpecId(const std::string& uid, int64_t generation);

  // Whether it was made by the plan's identities, and is old enough to go by.
  bool HoldsFor(const Plan& plan, UnixSeconds now) const;

  std::string readers;  // a digest of the vaults' addresses and the identities' names
  size_t keys = 0;
  UnixSeconds holds_from = 0;
  std::vector<Dates> objects;  // one for each delivered version, in their order
  std::string spec;            // see SpecId; sync::Delivery sets it
};

}  // namespace kvsync::api
