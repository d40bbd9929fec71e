#pragma once

#include "mount/pod_signer.h"
#include "mount/resolver.h"

namespace kvsync::mount {

// Resolves a pod's volume from the objects that its attributes name, which are always in the pod's namespace.
// Both arguments must outlive the resolvers.
MakeResolver PodResolvers(ClusterObjects& objects, const PodSigning& signing);

}  // namespace kvsync::mount
