#pragma once

#include <utility>
#include <vector>

#include "base/result.h"

namespace kvsync {

// Gathers failures that do not depend on each other into one Error, so that a user can correct them all at
// once. The first one gives that Error its reason, its cause and its facts.
class Faults {
 public:
  static constexpr size_t kForValidate = 100;
  // About as many as fit a message. A resource holds its Error for as long as it fails.
  static constexpr size_t kForStatus = 10;

  // Faults beyond the limit are only counted.
  explicit Faults(size_t limit = kForValidate) : limit_(limit) {}

  // Adds each of the error's faults, unless it is here already.
  void Add(const Error& error);
  void Add(const Failure& failure) { Add(failure.value()); }
  // Counts a fault without its words, once the limit is reached.
  void Omit() { ++omitted_; }
  // Adds the result's error, if it has one. Returns whether it succeeded.
  template <typename T>
  bool Check(const Result<T>& result) {
    if (!result) Add(result.error());
    return result.has_value();
  }
  // The same, for a check that may repeat an earlier one in other words: a field that has a fault gets no
  // more.
  template <typename T>
  bool CheckOtherFields(const Result<T>& result) {
    if (!result) AddAtOtherFields(result.error());
    return result.has_value();
  }

  bool empty() const { return kept_.empty(); }
  bool full() const { return kept_.size() >= limit_; }

  // Succeeds if there is no fault.
  Result<> result() const;
  template <typename T>
  Result<T> Or(T value) const {
    KVSYNC_TRY(result());
    return value;
  }

 private:
  void AddOne(const Error& fault);
  void AddAtOtherFields(const Error& error);

  size_t limit_;
  std::vector<Error> kept_;
  size_t omitted_ = 0;
};

// The error, with `change` applied to each of its faults.
template <typename Change>
Error ChangeEach(const Error& error, Change change) {
  std::vector<Error> faults = error.Each();
  for (Error& fault : faults) fault = change(fault);
  return Error::Joined(std::move(faults), error.omitted());
}

}  // namespace kvsync
