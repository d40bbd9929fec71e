#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace kvsync {

// The class of a failure, as status conditions, Events, metrics and the commands name it.
enum class Reason : uint8_t {
  kInvalidSpec,
  kVaultRefNotFound,
  kNotAllowed,
  kCredentialNotFound,
  kCredentialRejected,
  kIdentityNotReady,
  kAccessDenied,
  kFirewallBlocked,
  kThrottled,
  kVaultUnreachable,
  kObjectNotFound,
  kObjectDisabled,
  kInvalidValue,
  kCheckFailed,
  kRolledBack,
  kRolloutFailed,
  kTargetConflict,
  kTargetRejected,
};

std::string_view ReasonName(Reason reason);

// What can end a failure.
enum class Next : uint8_t {
  kRetry,  // trying again, after a back-off
  kWait,   // a change elsewhere: in the vault, in Entra ID or to another Kubernetes object
  kStop,   // only an edit of the input at fault
};

// One particular way to fail. base/causes.h lists them, and `explain` finds its advice by the id.
struct Cause {
  std::string_view id;
  Reason reason;
  Next next;
  // Each {name} stands for a fact, and each {} for other text. "{{" is a plain "{".
  std::string_view sentence;
};

// What a failure is about, by name: "vault", "object", "identity", "code" and so on.
using Facts = std::map<std::string, std::string, std::less<>>;

// Where a fault lies in a document. Each part may be unknown, and is then empty or zero.
struct Place {
  uint32_t line = 0;
  std::string field;  // such as "spec.data[0].key"
  uint32_t column = 0;
};

// A failure as data. Its text and facts are shown to users, so they never hold a value or a token, nor
// anything that differs between retries. Copies are cheap, and safe to pass between threads.
// It may carry further faults that were found with it; see base/faults.h. Only its own decides what is done
// next, and the members below are about that one unless they say otherwise.
class Error {
 public:
  // For a failure that needs no advice beyond that of its reason.
  Error(Reason its_reason, Next its_next, std::string problem, Duration wait = {});
  // `values` fill the placeholders of the cause's sentence, in order. ErrorOf checks their number.
  Error(const Cause& cause, std::initializer_list<std::string_view> values);
  // The first of `faults`, carrying the rest. None may carry any itself. `omitted` more were not kept.
  static Error Joined(std::vector<Error> faults, size_t omitted = 0);

  // The cause's id, or else the reason's name.
  std::string_view cause() const;
  const Facts& facts() const;
  const Place& place() const;
  // What is wrong, without the place and the context.
  const std::string& problem() const;
  // The whole sentence: "context: line 7: field: problem". It is for people, and no code reads it back.
  // Further faults follow for as long as the text fits an Event, and then the number of those left.
  std::string message() const;
  // Its own fault and then the further ones, each as an Error that carries none.
  std::vector<Error> Each() const;
  // How many faults were found beyond those.
  size_t omitted() const;

  // Each gives a changed copy, with the same cause.
  Error Within(std::string_view context) const;                     // says what was being done, for all
  Error At(Place place) const;                                      // replaces the place
  Error Adding(std::string_view remark) const;                      // appends to the problem
  Error With(std::string_view fact, std::string_view value) const;  // keeps a fact that is set already

  bool operator==(const Error& other) const;

  Reason reason;
  Next next;
  Duration retry_after{};  // the least wait that the server asked for

 private:
  struct Details;
  struct Further;
  template <typename Change>
  Error Changed(const Change& change) const;

  std::shared_ptr<const Details> details_;
};

}  // namespace kvsync
