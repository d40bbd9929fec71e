#include "inputs/formats.h"

#include <algorithm>
#include <array>

#include "inputs/flex_volume/options.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/secret_objects.h"

namespace kvsync::inputs {

std::span<const Format> Formats() {
  static constexpr auto kFormats = std::to_array<Format>({
      {kube::kKeyVaultSecret, "keyVaultSecret", ResourceFiles, ResourceSecrets},
      {kube::kClusterKeyVaultSecret, "", ResourceFiles, ResourceSecrets},
      {kube::kProviderClass, "secretProviderClass", FromProviderClass, DecodeSecretObjects},
      {kFlexVolume, "", FromFlexOptions, nullptr},
  });
  return kFormats;
}

const Format* FormatOf(std::string_view kind) {
  const auto found =
      std::ranges::find(Formats(), kind, [](const Format& format) { return format.type.kind; });
  return found == Formats().end() ? nullptr : &*found;
}

}  // namespace kvsync::inputs
