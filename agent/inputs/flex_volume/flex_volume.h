#pragma once

#include "inputs/import/context.h"

namespace kvsync::inputs {

// The files that the `azure/kv` FlexVolume driver would write, given these options.
Result<api::Recipe> FromFlexOptions(const api::Field& /*manifest*/, const StringMap& options,
                                    const plan::Policy& policy);

namespace importer {
// Converts the `flexVolume` of a workload's volume, and notes what to replace it with.
void ConvertFlexVolume(Document& document, const Field& volume, Context& context);
}  // namespace importer

}  // namespace kvsync::inputs
