#pragma once

#include "inputs/formats.h"

namespace kvsync::inputs::importer {

void ConvertAzureKeyVaultSecret(Document& document, Context& context);

}  // namespace kvsync::inputs::importer
