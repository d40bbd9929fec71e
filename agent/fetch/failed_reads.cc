#include "fetch/failed_reads.h"

#include <set>
#include <tuple>

#include "base/faults.h"

namespace kvsync::fetch {
namespace {

// Equal for the failures at one source that have one remedy.
std::string RemedyOf(const Error& error) {
  if (error.next == Next::kRetry) return "";
  if (const auto role = error.facts().find("role"); role != error.facts().end()) return role->second;
  return error.problem();
}

}  // namespace

Error FailedRead::InEntry(const api::Plan& plan) const {
  const std::string path = plan.spec->entries[entry].Path();
  return error.Within(name.empty() ? path : fmt::format("{} ({})", path, name));
}

Error FailedReads::Join(const api::Plan& plan, std::vector<FailedRead> reads, size_t first, bool complete) {
  decltype(listed_) listed;
  for (size_t i = 0; i < reads.size(); ++i) {
    FailedRead& read = reads[i];
    const auto before = listed_.find({read.entry, read.name});
    if (i != first && read.error.next == Next::kRetry && before != listed_.end()) read.error = before->second;
    if (complete) listed.try_emplace({read.entry, read.name}, read.error);
  }
  if (complete) listed_ = std::move(listed);

  std::set<std::string_view> problems;  // two vaults share a failure to sign in
  std::set<std::tuple<std::string_view, std::string_view, std::string>> remedies;
  std::vector<Error> faults;
  size_t omitted = 0;
  const auto add = [&](const FailedRead& read) {
    const api::Source& source = *plan.access[read.entry].source;
    if (!remedies.emplace(source.origin, source.proof, RemedyOf(read.error)).second ||
        !problems.insert(read.error.problem()).second)
      return;
    if (faults.size() < Faults::kForStatus) {
      faults.push_back(read.InEntry(plan));
    } else {
      ++omitted;
    }
  };
  add(reads[first]);
  for (const FailedRead& read : reads) add(read);
  return Error::Joined(std::move(faults), omitted);
}

}  // namespace kvsync::fetch
