#include "base/faults.h"

#include <algorithm>

namespace kvsync {

void Faults::AddOne(const Error& fault) {
  const auto repeats = [&fault](const Error& kept) {
    return kept.problem() == fault.problem() && kept.place().field == fault.place().field && kept == fault;
  };
  if (std::ranges::any_of(kept_, repeats)) return;
  if (full()) {
    ++omitted_;
  } else {
    kept_.push_back(fault);
  }
}

void Faults::Add(const Error& error) {
  for (const Error& fault : error.Each()) AddOne(fault);
  omitted_ += error.omitted();
}

void Faults::AddAtOtherFields(const Error& error) {
  // With faults that were only counted, no field is known to be free of them.
  if (omitted_ > 0) return;
  for (const Error& fault : error.Each()) {
    const auto same_field = [&fault](const Error& kept) { return kept.place().field == fault.place().field; };
    if (std::ranges::none_of(kept_, same_field)) AddOne(fault);
  }
  omitted_ += error.omitted();
}

Result<> Faults::result() const { return empty() ? Result<>() : Failure(Error::Joined(kept_, omitted_)); }

}  // namespace kvsync
