#pragma once

#include "kube/client.h"

namespace kvsync::kube {

// Confirms that an object which a watch has not shown does not exist. One watch can trail another by seconds,
// so this asks the API server, and keeps asking while the object exists or there is no answer. It calls back
// once the object is absent, being deleted, or not ours to read. Drop the Handle when the watch shows it.
Handle ConfirmAbsence(Loop& loop, Client& client, const Type& type, const Name& name, const Task& on_absent);

}  // namespace kvsync::kube
