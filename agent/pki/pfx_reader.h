#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "pki/pem.h"
#include "pki/work_limit.h"

namespace kvsync::pki {

bool IsPfx(std::string_view der);

// A block for every bag of a PKCS#12 file, however they are laid out. An empty password
// stands for both the empty and the null one.
Result<std::vector<Block>> ReadPfx(std::string_view der, std::string_view password, WorkLimit& work_limit);

}  // namespace kvsync::pki
