#pragma once

#include <string_view>

#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/work_limit.h"

namespace kvsync::inputs {

// How an object becomes a file.
struct Conversion {
  bool flex = false;  // as the FlexVolume driver writes it, which has no options
  bool pfx = false;
  api::Decode decode = api::Decode::kNone;
};

// Makes the bytes that the other tools write, with all the work of one render within one work_limit. Errors
// are InvalidValue.
class Converter {
 public:
  Result<SecretBytes> Convert(const api::VaultObject& object, const Conversion& conversion);

 private:
  Result<SecretBytes> ConvertBacking(const api::VaultObject& secret, const Conversion& conversion);

  pki::WorkLimit work_limit_;
};

}  // namespace kvsync::inputs
