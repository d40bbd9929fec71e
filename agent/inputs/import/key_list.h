#pragma once

#include <map>
#include <string>
#include <string_view>

#include "inputs/import/output.h"

namespace kvsync::inputs::importing {

// The keys of a KeyVaultSecret. It uses a template only for those that an entry alone cannot give.
class KeyList {
 public:
  // `object` has an entry's fields other than its key. `text`, if any, is a template that makes the key from
  // the fetched value, which it calls $value. A key that is added again is replaced.
  void Add(const Node& origin, const std::string& key, const Value& object, std::string_view text = "");
  // A further key, from the value that was added as `fetched`.
  void Derive(const std::string& key, const std::string& fetched, std::string_view text);
  // tls.crt with every stored certificate, and tls.key in its traditional form, from an object's name and
  // version.
  void AddTls(const Node& origin, const Value& object);

  bool empty() const { return entries_.empty(); }
  void WriteTo(Draft& draft) const;

 private:
  std::map<std::string, Value> entries_;
  StringMap templates_;
};

// A template for the modulus of a JWK, in base64url.
inline constexpr std::string_view kModulus = "{{ (fromJson $value).n }}";

inline constexpr const char* kChainOrder =
    "tls.crt starts with the leaf, which differs if the vault stores another certificate first";

}  // namespace kvsync::inputs::importing
