#pragma once

#include <cstdint>

#include "api/bundle.h"
#include "base/descriptor.h"
#include "base/result.h"
#include "outputs/files/tree.h"

// The kubelet's layout. Each generation of the files is a directory `..TIMESTAMP`, the link `..data` names
// the current one, and each top-level name is a link through `..data`. Replacing `..data` is the one step
// that changes what a reader gets, by whichever path.
namespace kvsync::outputs {

// How long a replaced generation stays, for readers that resolved `..data` just before. The first write after
// that removes it, even one of equal content. It goes sooner only if a new generation needs the room.
inline constexpr Duration kRetiredLifetime = std::chrono::seconds(10);

// What to do when something that is no part of the layout holds a name that is wanted.
enum class Foreign : uint8_t { kRefuse, kReplace };

// Also repairs what an interrupted write has left.
Result<> WriteLayout(const Fd& dir, const Tree& tree, Foreign foreign);

// Whether there is a current generation, with a link for each of its names.
bool HasLayout(const Fd& dir);

// The content of the current generation; empty if there is none.
api::NamedBytes ReadLayout(const Fd& dir);

// Leaves foreign entries.
Result<> RemoveLayout(const Fd& dir);

}  // namespace kvsync::outputs
