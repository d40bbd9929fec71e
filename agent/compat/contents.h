#pragma once

#include <string_view>

#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/budget.h"

namespace kvsync::compat {

// How an object becomes a file.
struct Conversion {
  bool flex = false;  // as the FlexVolume driver writes it, which has no options
  bool pfx = false;
  api::Decode decode = api::Decode::kNone;
};

// Makes the bytes that the other tools write, with all the work of one render within one budget. Errors are
// InvalidValue.
class Converter {
 public:
  Result<SecretBytes> Convert(const api::VaultObject& object, const Conversion& conversion);

 private:
  Result<SecretBytes> ConvertBacking(const api::VaultObject& secret, const Conversion& conversion);

  pki::Budget budget_;
};

}  // namespace kvsync::compat
