#pragma once

#include <optional>

#include "kube/client.h"

namespace kvsync::kube {

// The request that begins a list of one namespace, or of the cluster if `ns` is empty. A page holds up to 100
// objects unless `query` has a limit.
Request FirstPage(const Type& type, const std::string& ns, StringMap query = {});

// `next` is the request for the page after this one. It is empty after the last page, and after a failure.
using PageSink = std::function<void(Result<Reply> reply, std::optional<Request> next)>;

// Reads one page. A parsed page takes many times the room of its text, so one that runs past 1 MiB is dropped
// and asked for again with fewer objects, down to one. This is for callers that schedule or retry each page
// themselves; others use List.
Handle ReadPage(Client& client, const Request& request, const PageSink& done);

using ItemSink = std::function<void(const Value& item)>;

// Passes each item of a list to `on_item`, which must not drop the Handle. One page is in memory at a time.
// `done` gets the last page's reply, or the first failure. Nothing is retried: after a 410, which says that
// the continue token has expired, only a new list can be complete.
Handle List(Client& client, const Request& first, const ItemSink& on_item, const Callback<Reply>& done);

}  // namespace kvsync::kube
