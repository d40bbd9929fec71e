#pragma once

#include <memory>
#include <string>

#include "sync/status.h"

namespace kvsync::sync {

// Remembers the spec that a resource last delivered, so that a suspension can go on with it.
class DeliveredSpec {
 public:
  // Takes each generation. Gives the resource to deliver in its place, or null if it is to be delivered as it
  // is.
  Result<Value> Observe(const Value& resource, const Status& status);

  // Says that the spec has been delivered which the last Observe stood for.
  void MarkDelivered() { delivered_ = current_; }

  bool suspended() const { return suspended_; }
  // Of the spec that the last Observe stood for.
  const std::string& digest() const { return digest_; }
  // For status.deliveredSpec. It is empty while the resource itself says as much, and is not suspended.
  std::string ToStore() const;

 private:
  std::shared_ptr<const std::string> current_;
  std::shared_ptr<const std::string> delivered_;  // null if nothing has been, or it is not known
  std::string digest_;
  bool suspended_ = false;
};

}  // namespace kvsync::sync
