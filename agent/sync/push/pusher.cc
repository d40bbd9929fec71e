#include "sync/push/pusher.h"

#include <algorithm>

#include "azure/reply.h"
#include "base/backoff.h"
#include "base/causes.h"
#include "base/text.h"
#include "write/decide.h"

namespace kvsync::sync {
namespace {

using namespace std::chrono_literals;
using Did = write::Decision::Action;

// After this many failed passes, a store that is gone is no longer remembered.
constexpr int kFailuresToForget = 5;
// How long a Secret may be absent while it is being replaced.
constexpr Duration kLongestReplacement = 1min;

std::string LoopName(const std::string& host, const std::string& name) {
  return fmt::format("{}/{}", host, Lower(name));
}

// A role takes minutes to work, so a second one that is missing is named at once.
Error FirstOf(const std::map<size_t, Error>& failures) {
  const auto role = [](const Error& error) {
    return error.cause() == causes::kRoleMissing.id ? error.facts().at("role") : "";
  };
  const Error& first = failures.begin()->second;
  for (const auto& [step, other] : failures) {
    if (!role(first).empty() && !role(other).empty() && role(other) != role(first))
      return first.Adding(". It also needs " + role(other)).With("secondRole", role(other));
  }
  return first;
}

void TellOfWrite(kube::Events& events, const kube::Subject& owner, const std::string& host,
                 const api::PushedObject& object, const write::Reached& reached, bool drifted) {
  const std::string what =
      fmt::format("{} {} in vault {}", api::TypeName(object.version.type), object.version.name, host);
  if (reached.did == Did::kSetTags)
    return events.Normal(owner, "Tagged",
                         fmt::format("{} has the same value, and only its tags were set", what));
  events.Publish(
      owner, drifted, drifted ? "Overwritten" : "Pushed",
      fmt::format(
          "wrote {}, as version {}{}", what, reached.latest->version,
          drifted ? fmt::format(", over version {} by another writer", reached.replaced->version) : ""));
  for (const std::string& omission : object.omissions)
    events.Warning(owner, "LeftOut", fmt::format("{}: {}", what, omission));
}

}  // namespace

Pusher::Pusher(const DeliveryContext& context, PushLoops& loops, const kube::Subject& owner,
               std::shared_ptr<const api::PushSpec> spec, std::function<Terms()> terms,
               std::function<void(const Report&)> on_report)
    : context_(context),
      loops_(loops),
      owner_(owner),
      spec_(std::move(spec)),
      terms_(std::move(terms)),
      on_report_(std::move(on_report)),
      source_(context, spec_, owner.name.ns, [this] { OnSourceChange(); }),
      begin_(context.services.loop, [this] { Begin(); }),
      on_vault_(context.services.loop, [this] { Restart(); }) {
  Refresh();
}

void Pusher::Refresh() {
  refresh_at_ = context_.services.loop.Now();
  Restart();
}

void Pusher::Restart() {
  source_.Cancel();
  pass_.reset();
  routine_ = false;
  begin_.Fire();
}

// A value that is out of date is not worth a version, but a Secret that keeps changing must get one too.
void Pusher::OnSourceChange() {
  outdated_ = pass_ && !pass_->wanted.empty() && std::exchange(restarted_, true);
  if (!outdated_) Restart();
}

void Pusher::Begin() {
  if (pass_) return;
  pass_ = std::make_unique<Pass>(Pass{terms_()});
  began_ = context_.services.loop.Now();
  if (namespace_uid_.empty()) return ReadNamespace();
  if (pass_->terms.leaving) return RemoveFormer();
  for (const api::VaultRef& ref : context_.vaults.Chosen(spec_->vaults, owner_.name.ns)) {
    const Awaited<plan::Vault> vault = FindVault(ref);
    if (!vault) return;
    if (!*vault) return EndStep(0, Failure(vault->error()), &Pusher::End);
    pass_->vaults.emplace(ref, **vault);
  }
  if (pass_->vaults.empty())
    return EndStep(0, Fail(Reason::kVaultRefNotFound, Next::kWait, "no store matches spec.secretStoreRefs"),
                   &Pusher::End);
  const auto& [ref, first] = *pass_->vaults.begin();
  const std::string& host = (*first.source)->host;
  if (const std::string& only = pass_->terms.only_host; !only.empty() && only != host)
    return EndStep(0, Fail<causes::kVaultMoved>(ref.kind(), ref.name, host, only), &Pusher::End);
  pass_->report.host = host;
  source_.Load([this](Result<PushSource::Read> read) { OnSource(std::move(read)); });
}

void Pusher::ReadNamespace() {
  const kube::Request request{.path = kube::PathOf(kube::kNamespace, {.name = owner_.name.ns}),
                              .accept = std::string(kube::kAcceptMetadata)};
  pass_->steps.push_back(context_.services.client.Call(request, [this](const Result<kube::Reply>& reply) {
    if (!kube::IsOk(reply)) {
      return EndStep(0,
                     Fail(Reason::kTargetRejected, Next::kRetry, "cannot read namespace {}: {}",
                          owner_.name.ns, kube::Describe(reply)),
                     &Pusher::End);
    }
    namespace_uid_ = reply->body["metadata"]["uid"].text();
    labels_ = reply->body["metadata"]["labels"].AsMap();
    Restart();
  }));
}

// Gives nothing while the vault is awaited; its listener then begins the pass again.
Awaited<plan::Vault> Pusher::FindVault(const api::VaultRef& ref) {
  const std::string& ns = owner_.name.ns;
  if (const auto live = context_.namespaces.all().find(ns); live != context_.namespaces.all().end())
    labels_ = live->second;
  if (Handle& listener = vault_listeners_[ref]; !listener)
    listener = context_.vaults.OnChange(ref, ns, [this] { on_vault_.Fire(); });
  const Awaited<const plan::Vault*> found = context_.vaults.Find(ref, ns);
  if (!found) return std::nullopt;
  const plan::Vault* vault = KVSYNC_UNWRAP(Result<const plan::Vault*>(*found));
  const Result<api::SourcePtr> source = plan::SourceForWriting(ref, vault, {ns, labels_});
  if (source && spec_->deletes) last_vaults_[ref] = {*vault, context_.cache.sessions().Open(**source)};
  if (source) return *vault;
  const auto last = last_vaults_.find(ref);
  if (pass_->terms.leaving && last != last_vaults_.end() && source.error().reason != Reason::kNotAllowed)
    return last->second.first;
  if (failures_ >= kFailuresToForget) last_vaults_.erase(ref);
  return Failure(source.error());
}

void Pusher::OnSource(Result<PushSource::Read> read) {
  const bool refreshing = began_ >= refresh_at_;
  // A Secret that is replaced is gone for a moment, and a deleted name cannot be used again until it is
  // purged.
  const bool gone = !read && read.error().cause() == causes::kSourceMissing.id && !spec_->generator;
  gone_since_ = gone ? std::min(gone_since_, began_) : TimePoint::max();
  const Duration patience = spec_->refresh_interval > 0s
                                ? std::min(spec_->refresh_interval, kLongestReplacement)
                                : kLongestReplacement;
  if (!refreshing || !(read ? read->has_secrets : gone && began_ >= gone_since_ + patience))
    pass_->terms.former.clear();
  if (!read) return EndStep(0, Failure(read.error()), &Pusher::RemoveFormer);
  pass_->wanted = std::move(read->objects);
  const Result<> begun = WriteAll();
  if (!begun || pass_->waiting == 0) EndStep(0, begun, begun ? &Pusher::RemoveFormer : &Pusher::End);
}

// Nothing is written unless all may be.
Result<> Pusher::WriteAll() {
  std::map<std::pair<std::string, azure::ObjectId>, const api::PushedObject*> first;
  std::vector<std::tuple<const api::VaultRef*, api::SourcePtr, const PushSource::Wanted*>> writes;
  for (const auto& [ref, vault] : pass_->vaults) {
    for (const PushSource::Wanted& wanted : pass_->wanted) {
      const api::PushItem& item = *wanted.object.item;
      const api::NewVersion& version = wanted.object.version;
      const VaultResource* store = context_.vaults.Resource(ref, owner_.name.ns);
      if (store == nullptr) return Fail<causes::kStoreMissing>(ref.kind(), ref.name);
      if (item.only_for && !item.only_for->Takes(ref, store->labels())) continue;
      const api::SourcePtr source = KVSYNC_UNWRAP(
          Within(item.path, plan::SourceForWriting(ref, &vault, {owner_.name.ns, labels_}, version.name)));
      const auto other =
          first.try_emplace({source->origin, {version.type, Lower(version.name)}}, &wanted.object).first;
      const api::PushedObject& earlier = *other->second;
      if (std::tie(earlier.readable, earlier.version.content_type, earlier.version.expires) !=
          std::tie(wanted.object.readable, version.content_type, version.expires))
        return Fail<causes::kValueUnfit>(fmt::format(
            "{}: an earlier entry gives {} another value, content type or expiry; give each its own name",
            item.path, version.name));
      pass_->kept.insert(other->first);
      writes.emplace_back(&ref, source, &wanted);
    }
  }
  for (const auto& [ref, source, wanted] : writes) Write(*ref, source, *wanted);
  return {};
}

void Pusher::Write(const api::VaultRef& ref, const api::SourcePtr& source, const PushSource::Wanted& wanted) {
  const api::PushedObject& object = wanted.object;
  const api::ObjectVersion id{source->host, object.version.type, Lower(object.version.name)};
  const std::string loop_name = LoopName(id.vault, id.name);
  PushLoops::Sources sources;
  for (const api::ObjectVersion& each : wanted.delivered_from)
    sources.insert(each.name.empty() ? loop_name : LoopName(each.vault, each.name));
  const api::ObjectVersion* recorded =
      pass_->terms.recorded ? api::FindRole(*pass_->terms.recorded, id) : nullptr;
  const write::Pushing pushing{
      .host = source->host,
      .mark = spec_->native() ? write::OwnerMark(owner_.name.ns, owner_.name.name, namespace_uid_) : "",
      .adopt = spec_->adopt,
      .takes_back = pass_->terms.takes_back,
      .recorded = recorded != nullptr,
      .only_if_absent = spec_->only_if_absent,
      .sets_expiry = !context_.vaults.Resource(ref, owner_.name.ns)->ignores_expiry()};
  const auto decide = [this, &object, pushing, sources, loop_name](const write::Found& found) {
    write::Pushing now = pushing;
    now.loops = loops_.Reaches(sources, loop_name);
    return write::DecidePush(found, object, now);
  };
  const auto done = [=, this, &ref, &object,
                     step = pass_->steps.size()](const Result<write::Reached>& reached) {
    if (!reached)
      return EndStep(step, Failure(reached.error().Within(object.item->path)), &Pusher::RemoveFormer);
    const api::VaultObject& latest = *reached->latest;
    pass_->report.placed.push_back(
        {ref,
         {id.vault, id.type, id.name, false, api::Track::kLatest, latest.version, latest.created},
         object.remote_key,
         object.item->property,
         object.item->takes == api::PushItem::Takes::kEachKey && object.keys.size() == 1 ? object.keys[0]
                                                                                         : object.item->key});
    // Only a push that works counts, so that nobody can claim a loop through a vault that is not theirs.
    if (!sources.empty() && !spec_->only_if_absent) known_loops_[loop_name] = loops_.Add(loop_name, sources);
    if (sources.empty()) known_loops_.erase(loop_name);
    if (reached->did != Did::kKeep) {
      pass_->report.changed = true;
      const bool drifted =
          recorded != nullptr && reached->replaced && reached->replaced->version != recorded->version;
      TellOfWrite(context_.services.events, owner_, id.vault, object, *reached, drifted);
    }
    EndStep(step, {}, &Pusher::RemoveFormer);
  };
  ++pass_->waiting;
  pass_->steps.push_back(context_.writer.Reach(
      {source, {id.type, object.version.name}, owner_.name.ns, routine_, decide}, done));
}

void Pusher::RemoveFormer() {
  // After a failure nothing goes, unless the failure is that the Secret has gone.
  if (!pass_->report.outcome && !pass_->wanted.empty()) return End();
  std::vector<std::pair<const Placed*, api::SourcePtr>> removals;
  for (const Placed& former : pass_->terms.former) {
    const Awaited<plan::Vault> vault = FindVault(former.ref);
    if (!vault) return;
    const Result<api::SourcePtr> source = vault->and_then([&](const plan::Vault& found) {
      return plan::SourceForWriting(former.ref, &found, {owner_.name.ns, labels_}, former.object.name);
    });
    const bool lost =
        !source && (source.error().reason == Reason::kVaultRefNotFound ||
                    (pass_->terms.leaving && source.error().reason == Reason::kCredentialNotFound));
    if (!source && !lost) return EndStep(0, Failure(source.error()), &Pusher::End);
    removals.emplace_back(&former, source.value_or(nullptr));
  }
  for (const auto& [former, source] : removals) {
    if (source && !pass_->kept.contains({source->origin, {former->object.type, former->object.name}})) {
      Remove(*former, source);
      continue;
    }
    pass_->report.removed.push_back(*former);
    if (!source)
      context_.services.events.Warning(
          owner_, "NotDeleted",
          fmt::format("{} stays in the vault, as {} {} or its credential is gone", former->remote_key,
                      former->ref.kind(), former->ref.name));
  }
  if (pass_->waiting == 0) End();
}

void Pusher::Remove(const Placed& former, const api::SourcePtr& source) {
  const auto done = [this, &former, host = source->host,
                     step = pass_->steps.size()](const Result<write::Reached>& reached) {
    // The vault does not show the tags of a disabled secret.
    const bool disabled = !reached && reached.error().reason == Reason::kObjectDisabled;
    if (!reached && !disabled) {
      const Error error = reached.error().Within("deleting " + former.remote_key);
      return EndStep(step, Failure(error.Adding(". To leave it in the vault, set deletionPolicy: None")),
                     &Pusher::End);
    }
    kube::Events& events = context_.services.events;
    if (disabled || reached->latest) {
      events.Warning(owner_, "NotDeleted",
                     fmt::format("{} stays in vault {}, as it {}", former.remote_key, host,
                                 disabled ? "is disabled" : "lacks the operator's tag"));
    } else if (reached->did == Did::kDelete) {
      events.Normal(
          owner_, "Deleted",
          fmt::format("deleted {} from vault {}, where it can be recovered", former.remote_key, host));
    }
    pass_->report.removed.push_back(former);
    EndStep(step, {}, &Pusher::End);
  };
  ++pass_->waiting;
  pass_->steps.push_back(context_.writer.Reach(
      {source, {former.object.type, former.object.name}, owner_.name.ns, false, write::DecideRemoval}, done));
}

void Pusher::EndStep(size_t step, const Result<>& outcome, void (Pusher::*next)()) {
  if (!outcome) {
    // A failure to delete says more than the absence of the Secret, which came before any step.
    if (pass_->waiting > 0) pass_->failures.emplace(step, outcome.error());
    pass_->report.outcome = pass_->waiting > 0 ? Failure(FirstOf(pass_->failures)) : outcome;
  }
  if (pass_->waiting > 0) --pass_->waiting;
  if (pass_->waiting == 0) (this->*next)();
}

void Pusher::End() {
  const Report report = std::move(std::exchange(pass_, nullptr)->report);
  const TimePoint now = context_.services.loop.Now();
  const Duration interval = spec_->refresh_interval;
  const bool polls = interval > 0s && !spec_->generator;
  if (report.outcome ? !routine_ || report.changed : failures_ == 0)
    context_.services.metrics.ObserveSync(
        report.outcome ? "success" : ReasonName(report.outcome.error().reason), now - began_);
  failures_ = report.outcome ? 0 : failures_ + 1;
  // Jitter spreads passes that began together, and only ever makes them earlier.
  if (began_ >= refresh_at_ && report.outcome)
    refresh_at_ = polls ? began_ + RandomBetween(interval * 9 / 10, interval) : TimePoint::max();
  restarted_ = false;
  routine_ = report.outcome && !outdated_;
  if (std::exchange(outdated_, false)) begin_.Fire();
  if (!report.outcome) {
    const Duration limit =
        azure::LongestBackoff(report.outcome.error(), polls ? std::min<Duration>(interval, 1min) : 1min);
    begin_.Fire(std::max(Backoff(failures_, 2s, limit), report.outcome.error().retry_after));
  } else if (polls) {
    begin_.FireAt(refresh_at_);
  }
  std::function{on_report_}(report);
}

}  // namespace kvsync::sync
