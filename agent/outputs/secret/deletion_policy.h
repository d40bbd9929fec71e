#pragma once

#include <map>
#include <optional>

#include "outputs/secret/declared_target.h"
#include "outputs/secret/services.h"

namespace kvsync::outputs {

// Makes the owner references of a resource's Secrets follow target.onDelete and target.policy. It needs
// neither the vault nor a valid spec, and reads and writes nothing but metadata.
class DeletionPolicy {
 public:
  // `on_change` must only schedule a look at outcome().
  DeletionPolicy(const Services& services, const kube::Subject& owner, const Namespaces& namespaces,
                 DeclaredTarget target, bool write_in_flight, Task on_change);

  // Whether a DeletionPolicy that had finished for `before` would have nothing to do for `after`.
  static bool IsSame(const api::Target& before, const DeclaredTarget& after);

  // The outcome is empty until the first attempt ends. A failure is retried.
  const Outcome& outcome() const { return outcome_; }
  bool writing() const { return !patches_.empty(); }

 private:
  struct Call {
    Handle turn;
    Handle request;
  };

  const kube::Type& type() const { return lists_config_maps_ ? kube::kConfigMap : kube::kSecret; }
  void Start();
  // Lists the Secrets of the target's name, or else all that the resource may have written.
  void List(bool by_name);
  void GetPage(bool by_name, const kube::Request& request);
  void OnPage(bool by_name, const Result<kube::Reply>& reply, const std::optional<kube::Request>& next);
  std::optional<Value> PatchFor(const Value& secret) const;
  void Send(const kube::Name& secret, Value patch);
  void FinishIfIdle();

  const Services& services_;
  const kube::Subject& owner_;
  const Namespaces& namespaces_;
  const DeclaredTarget target_;
  const Task on_change_;

  Outcome outcome_;
  Result<> attempt_;
  bool raced_ = false;  // a Secret changed between the list and its patch
  bool lists_config_maps_ = false;
  int attempts_ = 0;
  std::optional<Call> list_;
  std::map<kube::Name, Call> patches_;
  Handle start_;
};

}  // namespace kvsync::outputs
