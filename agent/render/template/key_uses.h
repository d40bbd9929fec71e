#pragma once

#include <string>
#include <vector>

#include "render/template/syntax.h"

namespace kvsync::render::tmpl {

// A place where a template needs a fetched key by name.
struct KeyUse {
  std::string key;
  size_t offset = 0;
  bool always = false;    // whether every run gets there
  bool by_index = false;  // {{ index . "key" }}, printed as it is
};

// In the order of the text. Lookups that allow for the key's absence are left out.
std::vector<KeyUse> FindKeyUses(const Program& program);

}  // namespace kvsync::render::tmpl
