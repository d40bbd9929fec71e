#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace kvsync::api {

// Variables such as ${VAULT_URL} or ${ENV:=prod}, which Flux or envsubst fills in before a manifest is
// applied. Readers get a stand-in of the right form for each, and what they make is then restored.
class Variables {
 public:
  // What becomes of a field that picks one of a few words, such as `policy`, and so has no neutral stand-in.
  enum class Choices : uint8_t { kKept, kLeftOut };

  struct Use {
    std::string path;  // such as "spec.data[0].key"
    uint32_t line = 0;
    bool choice = false;
  };

  struct Filled {
    // Whether the path of any use contains this text.
    bool Touches(std::string_view part) const;

    Value manifest;  // with the original's positions
    std::vector<Use> uses;
  };

  static bool MayBeIn(const Value& manifest);

  // The same variable gets the same stand-in in every manifest. Where "${...}" is legal as it is, in an
  // annotation or a template's text, or names a rewrite's capture group, it is left alone.
  Filled Fill(const Value& manifest, Choices choices);

  std::string RestoreText(std::string_view text) const;
  Value Restore(const Value& made) const;

 private:
  class Filler;

  StringMap originals_;  // by stand-in
  StringMap stand_ins_;  // by form and original
};

}  // namespace kvsync::api
