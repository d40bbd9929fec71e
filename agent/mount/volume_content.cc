#include "mount/volume_content.h"

#include "base/digest.h"

namespace kvsync::mount {
namespace {

// Pods that start together share one read, even of a resource that is never refreshed.
constexpr Duration kSharingWindow = std::chrono::seconds(5);

std::string KeyOf(const StringMap& attributes, const pipeline::Input& input) {
  Digest digest;
  digest.Add(input.ns);
  for (const auto& [name, text] : attributes) digest.Add(name).Add(text);
  for (const auto& [ref, vault] : input.vaults) {
    if (!vault.source) return "";
    digest.Add((*vault.source)->origin).Add((*vault.source)->proof);
  }
  return input.vaults.size() < input.recipe.spec->VaultRefs().size() ? "" : digest.Sha256();
}

}  // namespace

VolumeContent::VolumeContent(const Services& services, RetainedContent& retained,
                             const outputs::VolumeRequest& request, bool resumed, api::NamedBytes found,
                             Task on_change)
    : retained_(retained),
      ns_(request.pod.ns),
      attributes_(request.attributes),
      resumed_(resumed),
      on_change_(std::move(on_change)),
      resolver_(services.make_resolver(request, [this] { Wake(); })),
      pipeline_(services.cache, ns_, *this) {
  pipeline_.SetExisting(std::move(found), resumed);
}

void VolumeContent::Release(std::unique_ptr<VolumeContent> content) {
  const std::optional<size_t> bytes = content ? content->pipeline_.Retire() : std::nullopt;
  if (!bytes) return;
  content->on_change_ = [] {};
  content->resolver_->Rest();
  RetainedContent& retained = content->retained_;
  retained.Put({content->key_, content->refresh_, *bytes, std::move(content)});
}

VolumeContent::Offer VolumeContent::Current() {
  const Awaited<pipeline::Input>& resolved = resolver_->Current();
  if (!resolved) return {};
  Offer offer;
  if (*resolved) {
    const pipeline::Input& input = **resolved;
    Follow(input);
    const bool once = spec_->refresh_interval == Duration::zero();
    fetch::Record record = input.record;
    if (once) record.versions.reset();
    const pipeline::Progress progress = pipeline_.Advance(input.labels, input.find_vault(), record);
    if (progress.deliverable) offer.files = files_;
    if (progress.error) offer.error = progress.error->Within(title_);
    if (once && offer.files && !offer.error) pipeline_.Freeze();
  } else {
    offer.error = resolved->error();
    pipeline_.Halt(offer.error);
  }
  // Only an outage leaves what is retained as good as it was. The next pod must ask the vault about all else.
  if (offer.error && offer.error->next != Next::kRetry) retained_.Evict(key_);
  return offer;
}

void VolumeContent::Follow(const pipeline::Input& input) {
  bool refresh = spec_ && refresh_ != input.refresh;
  if (std::string key = KeyOf(attributes_, input); !key.empty() && key != key_) {
    key_ = std::move(key);
    refresh |= retained_.Predates(key_, input.refresh);
  }
  title_ = input.title;
  refresh_ = input.refresh;
  if (spec_ != input.recipe.spec) {
    api::Recipe recipe = input.recipe;
    const bool once = recipe.spec->refresh_interval == Duration::zero();
    if (once) {
      auto shared = std::make_shared<api::SecretSpec>(*recipe.spec);
      shared->refresh_interval = kSharingWindow;
      recipe.spec = std::move(shared);
    }
    pipeline_.SetRecipe(std::move(recipe), Kind::kFiles, once);
    // Files that are never refreshed outlast a restart too.
    if (once && !spec_ && resumed_ && resolver_->outlasts_restart()) pipeline_.Freeze();
    // So do suspended ones, if nobody has recorded their versions.
    if (input.recipe.spec->suspend && resumed_ && !pipeline_.history().versions && !input.record.delivered)
      pipeline_.Freeze();
    spec_ = input.recipe.spec;
  }
  if (refresh) pipeline_.Refresh();
}

void VolumeContent::Take(gate::Passed passed) {
  files_ = std::make_shared<const api::Files>(api::FilesOf(passed.bundle));
  if (retained_.Predates(key_, refresh_)) retained_.Evict(key_);
}

std::vector<gate::Notice> VolumeContent::Written(const std::shared_ptr<const api::Files>& files) {
  return files == files_ ? pipeline_.Delivered() : std::vector<gate::Notice>();
}

Error VolumeContent::Awaiting() const {
  const std::optional<Error> reading = pipeline_.Awaiting();
  return reading ? reading->Within(title_) : resolver_->Awaiting();
}

void VolumeContent::Retry() {
  resolver_->Retry();
  pipeline_.RetrySignIns();
}

}  // namespace kvsync::mount
