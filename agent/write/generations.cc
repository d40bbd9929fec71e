#include "write/generations.h"

#include "azure/reply.h"
#include "base/backoff.h"
#include "base/shared.h"
#include "base/text.h"
#include "write/decide.h"

namespace kvsync::write {

using namespace std::chrono_literals;

Generation::Generation(Writer& writer, Need need) : writer_(writer), need_(std::move(need)) { Run(); }

void Generation::Run() {
  if (need_.seen.empty() && made_.value.empty()) {
    constexpr const char* kOnlyKey = "value";
    step_ = writer_.Generate({*need_.generator, {kOnlyKey}}, [this](const Result<api::NamedBytes>& made) {
      if (!made) return OnReached(Failure(made.error()));
      made_ = {.name = need_.name,
               .value = made->at(kOnlyKey),
               .tags = {{api::kGeneratedTag, GeneratedMark(need_.access.source->host, need_.name)}}};
      Run();
    });
    return;
  }
  step_ = writer_.Reach({.source = need_.access.source,
                         .id = {api::ObjectType::kSecret, need_.name},
                         .tenant = need_.tenant,
                         .decide = [this](const Found& found) { return Decide(found); }},
                        [this](const Result<Reached>& reached) { OnReached(reached); });
}

Result<Decision> Generation::Decide(const Found& found) const {
  if (need_.seen.empty() && found.latest) return Decision{};
  Result<Decision> decision = need_.seen.empty()
                                  ? Decision{Decision::Action::kAdd, made_}
                                  : UndoLateGeneration(found, need_.access.source->host, need_.delivered);
  if (decision && decision->action == Decision::Action::kAdd && need_.access.write_refusal)
    return Failure(*need_.access.write_refusal);
  return decision;
}

void Generation::OnReached(const Result<Reached>& reached) {
  Loop& loop = writer_.cache().loop();
  if (!reached) {
    version_ = Failure(reached.error());
    const Duration wait = Backoff(++failures_, 2s, azure::LongestBackoff(reached.error(), 1min));
    step_ = loop.After(std::max(wait, reached.error().retry_after), [this] { Run(); });
    return listeners_.Notify();
  }
  failures_ = 0;
  const std::string latest = reached->latest ? reached->latest->version : "";
  version_ = latest;
  if (reached->did == Decision::Action::kAdd && reached->latest &&
      (made_.value.empty() || reached->latest->value == made_.value))
    written_ = latest;
  step_.Cancel();
  if (latest != need_.seen) {
    writer_.cache().OnGenerated(*need_.access.source, need_.name, latest);
    // Its holders let go once they have read that version. If they never do, the vault has moved on.
    step_ = loop.After(10s, [this] { Run(); });
  }
  listeners_.Notify();
}

std::shared_ptr<Generation> Generations::Open(Generation::Need need) {
  const api::Source& source = *need.access.source;
  const std::string key = fmt::format("{} {} {} {} {} {}", source.origin, source.proof, Lower(need.name),
                                      need.seen, need.delivered, !need.access.write_refusal);
  return Share(open_, key, [&] { return std::make_unique<Generation>(writer_, std::move(need)); });
}

}  // namespace kvsync::write
