#include "outputs/secret/refusal.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace kvsync::outputs {
namespace {

// A Status has no code for these, so the API server's own words are matched. Each pattern starts where the
// message does, so that neither a Secret's name nor the words of a webhook or a policy can match.
constexpr std::array<std::pair<const char*, const char*>, 3> kApiServerWords{{
    {"quota", R"re(^\S+ "[^"]*" is forbidden: exceeded quota: ([-.a-z0-9]+))re"},
    {"policy", R"re(^(?:\S+ "[^"]*" is forbidden: )?ValidatingAdmissionPolicy '([-.a-z0-9]+)')re"},
    {"webhook", R"re(^(?:Internal error occurred: )?(?:admission|failed calling) webhook "([-.\w]+)")re"},
}};

}  // namespace

Error RefusalOf(const Result<kube::Reply>& reply, Next next) {
  if (!reply) return {Reason::kTargetRejected, next, reply.error().message()};
  // What follows a denial comes from a webhook or a policy, which has seen the data and may quote it.
  const std::string text = reply->Describe();
  const size_t denial = text.find(" denied ");
  Error error(Reason::kTargetRejected, next,
              denial == std::string::npos
                  ? Abbreviate(text, 600)
                  : text.substr(0, denial) +
                        " denied it. Its reason is withheld, as it may quote the data; `kubectl create "
                        "secret --dry-run=server` with the same name, type and labels shows it");
  std::string name;
  for (const auto& [fact, pattern] : kApiServerWords) {
    if (RE2::PartialMatch(reply->body["message"].text(), pattern, &name)) return error.With(fact, name);
  }
  const std::vector<Value>& faults = reply->body["details"]["causes"].children();
  if (denial != std::string::npos || reply->body["reason"].text() != "Invalid" || faults.empty())
    return error;
  const std::string& field = faults[0]["field"].text();
  return error.With("invalidField", field.substr(0, field.find('[')));
}

}  // namespace kvsync::outputs
