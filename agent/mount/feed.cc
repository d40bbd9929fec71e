#include "mount/feed.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"

namespace kvsync::mount {
namespace {

using Mode = fetch::Demand::Mode;

constexpr size_t kMaxNotices = 100;
constexpr Duration kSecondReadDelay = std::chrono::seconds(1);

std::string KeyOf(const VolumeRequest& request, const api::Plan& plan) {
  Digest digest;
  digest.Add(request.pod.ns);
  for (const auto& [name, text] : request.attributes) digest.Add(name).Add(text);
  for (const api::Plan::Access& access : plan.access)
    digest.Add(access.source->origin).Add(access.source->proof);
  return digest.Sha256();
}

size_t BytesOf(const api::Fetched& fetched) {
  size_t bytes = 0;
  for (const auto& objects : fetched) {
    for (const api::ObjectPtr& object : objects) bytes += sizeof(*object) + object->value.size();
  }
  return bytes;
}

}  // namespace

Feed::Feed(const Services& services, Shelf& shelf, VolumeRequest request, bool resumed, api::NamedBytes found,
           Task on_change)
    : services_(services),
      shelf_(shelf),
      on_change_(std::make_shared<Task>(std::move(on_change))),
      resolver_(std::make_unique<Resolver>(services, std::move(request), [task = on_change_] { (*task)(); })),
      resumed_(resumed),
      gate_(services.cache) {
  if (!found.empty()) held_ = std::make_shared<gate::Content>(gate::Content{.data = std::move(found)});
}

Feed::~Feed() {
  *on_change_ = [] {};
  if (!subscription_ || !rendered_ || !*rendered_) return;
  subscription_->Rest();
  resolver_->signer().Rest();
  shelf_.Put(
      {key_, recipe_->refresh, BytesOf(*gate_.submitted()), std::move(resolver_), std::move(subscription_)});
}

void Feed::Retry() {
  resolver_->signer().Retry();
  for (const auto& [source, session] : sessions_) session->Retry();
}

Feed::Offer Feed::Current() {
  const Awaited<Resolved>& resolved = resolver_->Current();
  if (!resolved) return {};
  if (!*resolved) {
    resolved->error().next == Next::kRetry ? DropRendering() : Forget();
    subscription_.reset();
    sessions_.clear();
    return {.error = resolved->error()};
  }
  Offer offer = Read(**resolved);
  if (offer.error) offer.error = offer.error->Within(recipe_->title);
  return offer;
}

Error Feed::Awaiting() const {
  if (!subscription_ || sessions_.empty()) return resolver_->Awaiting();
  if (gate_.submitted() != nullptr && !rendered_) {
    return {Reason::kTargetRejected, Next::kRetry,
            "the node agent is too busy to render the files; check its CPU"};
  }
  std::set<std::string> silent;
  for (const auto& [source, session] : sessions_) {
    if (!session->Current()) {
      return {Reason::kVaultUnreachable, Next::kRetry,
              fmt::format("{}: signing in as {} has had no answer; check the node's route to Entra ID or the "
                          "metadata service, and the proxy",
                          recipe_->title, source->identity.description)};
    }
    silent.insert(source->host);
  }
  return {Reason::kVaultUnreachable, Next::kRetry,
          fmt::format("{}: vault {} has not answered; check the node's route to it, and the proxy",
                      recipe_->title, Join(std::vector(silent.begin(), silent.end()), " or "))};
}

Feed::Offer Feed::Read(const Resolved& resolved) {
  if (resolved.recipe != recipe_) {
    same_spec_ = false;
    fresh_ |= recipe_ && recipe_->refresh != resolved.recipe->refresh;
    // Files that are never refreshed outlast a restart too, unless the manifests came with the process.
    frozen_ = !recipe_ && resumed_ && resolved.recipe->once && resolver_->signer().IsTenant();
    recipe_ = resolved.recipe;
    DropRendering();
  }
  if (frozen_) return {.files = rendered_ ? rendered_->value_or(nullptr) : nullptr};
  if (!subscription_ || subscription_->plan() != resolved.plan || fresh_) Subscribe(resolved);
  subscription_->Follow(resolved.record);

  fetch::Snapshot snapshot = subscription_->Current();
  if (snapshot.error && snapshot.error->next != Next::kRetry) Forget();
  if (snapshot.objects && resumed_) ReadAgain(*snapshot.objects);
  if (!snapshot.objects || resumed_) return {.error = std::move(snapshot.error)};

  if (gate_.submitted() == nullptr || *gate_.submitted() != *snapshot.objects)
    Render(std::move(*snapshot.objects), resolved.record);
  if (!rendered_) return {};
  if (!*rendered_) return {fallback_, rendered_->error()};
  if (recipe_->once && !snapshot.error) {
    frozen_ = true;
    subscription_->Rest();
  }
  return {**rendered_, std::move(snapshot.error)};
}

void Feed::Subscribe(const Resolved& resolved) {
  const api::Plan& plan = resolved.plan;
  key_ = KeyOf(resolver_->request(), plan);
  const bool fresh = std::exchange(fresh_, false) || shelf_.Predates(key_, recipe_->refresh);
  // Files that are read once keep their versions through an edit of anything else.
  const bool replay = recipe_->once && held_recipe_ && held_recipe_->refresh == recipe_->refresh;
  // The new one joins the cache before the old one leaves, so what both want is not read again.
  subscription_ = std::make_unique<fetch::Subscription>(
      services_.cache, plan,
      fetch::Demand{.mode = fresh    ? Mode::kFresh
                            : replay ? Mode::kReplay
                                     : Mode::kCached,
                    .delivered = replay ? held_->versions : versions_,
                    .same_spec = same_spec_,
                    .tenant = resolver_->request().pod.ns,
                    .record = resolved.record,
                    .delivered_spec = held_recipe_ ? held_recipe_->spec : nullptr},
      *on_change_);
  // What the gate holds may have been read as another identity.
  DropRendering();
  sessions_.clear();
  for (const api::Plan::Access& access : plan.access) {
    sessions_.try_emplace(access.source, services_.sessions.Open(*access.source));
  }
  // An earlier failure to sign in may have been for want of the token that this pod has just brought.
  Retry();
}

// After a restart, a lagging replica's answer must not replace newer files. So, as in the cache, a read that
// may have gone back in time counts only once a later one has followed it.
void Feed::ReadAgain(const api::Fetched& objects) {
  if (pause_) return;
  versions_ = std::make_shared<api::Versions>(api::VersionsOf(subscription_->plan(), objects));
  pause_ = services_.loop.After(kSecondReadDelay, [this] {
    resumed_ = false;
    fresh_ = true;
    (*on_change_)();
  });
}

void Feed::Render(api::Fetched objects, const fetch::Record& record) {
  versions_ = std::make_shared<api::Versions>(api::VersionsOf(subscription_->plan(), objects));
  same_spec_ = true;
  rendered_.reset();
  // A new mount has no past of its own, so the last good versions are those that the controller delivered.
  const gate::Past past =
      held_recipe_ ? gate::Past{held_->versions, held_recipe_->spec, held_, held_recipe_ == recipe_}
                   : gate::Past{record.delivered, recipe_->spec, held_};
  gate_.Submit(subscription_->plan(), recipe_->render, std::move(objects), past, resolver_->request().pod.ns,
               [this](gate::Verdict verdict) { OnVerdict(std::move(verdict)); });
}

void Feed::OnVerdict(gate::Verdict verdict) {
  (*on_change_)();
  if (verdict.error || shelf_.Predates(key_, recipe_->refresh)) shelf_.Evict(key_);
  if (verdict.error) {
    rendered_ = Failure(*verdict.error);
    fallback_ = verdict.passed ? verdict.passed->rendering.files : nullptr;
    if (!verdict.passed || held_) return;
  } else {
    rendered_ = verdict.passed->rendering.files;
    fallback_.reset();
  }

  gate::Passed& passed = *verdict.passed;
  api::NamedBytes& data = passed.rendering.bundle.data;
  const bool same =
      held_ && held_->data == data && (!held_->versions || *held_->versions == *passed.versions);
  if (!same) {
    std::ranges::move(passed.warnings, std::back_inserter(notices_));
    if (held_) {
      std::ranges::move(
          gate::Describe({held_->versions.get(), *passed.versions, gate::KeysMissing(held_->data, data),
                          subscription_->TakeAbsences(), held_recipe_ && held_recipe_ != recipe_}),
          std::back_inserter(notices_));
    }
  }
  // They wait for a write, which may keep failing.
  if (notices_.size() > kMaxNotices) notices_.erase(notices_.begin(), notices_.end() - kMaxNotices);
  held_ = std::make_shared<gate::Content>(
      gate::Content{recipe_->spec->target.type, std::move(data), passed.versions});
  held_recipe_ = recipe_;
  gate_.Delivered();
}

void Feed::DropRendering() {
  gate_.Reset();
  rendered_.reset();
  fallback_.reset();
}

void Feed::Forget() {
  DropRendering();
  shelf_.Evict(key_);
}

}  // namespace kvsync::mount
