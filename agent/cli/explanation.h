#pragma once

#include "explain/commands.h"
#include "explain/overview.h"

// What `explain` prints.
namespace kvsync::cli {

std::string ExplanationText(const explain::Explanation& explanation);
// Its length is bounded, however much is failing. `ns` is empty for all namespaces.
std::string OverviewText(const explain::Overview& overview, const std::string& ns,
                         const explain::Invocation& invocation);

Value ExplanationJson(const explain::Explanation& explanation, bool healthy);
Value OverviewJson(const explain::Overview& overview, bool healthy);

}  // namespace kvsync::cli
