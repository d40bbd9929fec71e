#pragma once

#include <functional>
#include <memory>

#include "fetch/cache.h"
#include "kube/events.h"
#include "outputs/publisher.h"
#include "pipeline/input.h"

namespace kvsync::mount {

// Says what one volume holds and whom it is read as, and follows changes to either.
class Resolver {
 public:
  virtual ~Resolver() = default;

  virtual const Awaited<pipeline::Input>& Current() = 0;
  // Why Current gives nothing yet.
  virtual Error Awaiting() const = 0;
  // Whether the input is the one that an earlier process had, unless it has been edited since.
  virtual bool outlasts_restart() const { return false; }

  // Takes the newer credentials of a republish.
  virtual void Renew(const outputs::VolumeRequest& /*request*/) {}
  // Asks again for a token that is missing, ahead of its back-off.
  virtual void Retry() {}
  // Asks for no more tokens.
  virtual void Rest() {}
};

// `on_change` says that Current has a new answer. It only schedules work.
using MakeResolver = std::function<std::unique_ptr<Resolver>(const outputs::VolumeRequest&, Task on_change)>;

// What volumes have to work with. All of it outlives them.
struct Services {
  Loop& loop;
  metrics::Metrics& metrics;
  fetch::Cache& cache;
  MakeResolver make_resolver;
  kube::Events* events = nullptr;  // null where there is no cluster
};

}  // namespace kvsync::mount
