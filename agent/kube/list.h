#pragma once

#include <optional>

#include "kube/client.h"

namespace kvsync::kube {

// The request that begins a list of one namespace, or of the cluster if `ns` is empty. A page holds 100
// objects unless `query` has a limit: an object's annotations may take 256 KiB, so that many objects'
// metadata always fits in a reply.
Request FirstPage(const Type& type, const std::string& ns, StringMap query = {});
// The request that follows `request`, whose reply was `page`. Nothing if that page was the last. This is for
// callers that schedule or retry each page themselves; others use List.
std::optional<Request> NextPage(Request request, const Value& page);

using ItemSink = std::function<void(const Value& item)>;

// Passes each item of a list to `on_item`, which must not drop the Handle. One page is in memory at a time.
// `done` gets the last page's reply, or the first failure. Nothing is retried: after a 410, which says that
// the continue token has expired, only a new list can be complete.
Handle List(Client& client, const Request& first, const ItemSink& on_item, const Callback<Reply>& done);

}  // namespace kvsync::kube
