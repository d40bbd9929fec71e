#include "mount/recipe.h"

#include "api/schema.h"
#include "base/text.h"
#include "compat/volume.h"
#include "render/render.h"

namespace kvsync::mount {
namespace {

constexpr std::string_view kResourceAttribute = "keyVaultSecret";
constexpr std::string_view kClassAttribute = "secretProviderClass";
// Pods that start together share one read, even of a resource that is never refreshed.
constexpr Duration kSharingWindow = std::chrono::seconds(5);

bool IsName(std::string_view text) {
  return text.size() <= 253 && api::MatchesPattern(text, "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$");
}

Result<gate::Rendering> RenderFiles(const api::SecretSpec& spec, const api::Fetched& fetched) {
  Result<api::Bundle> bundle = render::Render(spec, fetched);
  KVSYNC_TRY(bundle);
  api::Files files;
  for (const auto& [key, content] : bundle->data) files[key].content = content;
  for (const api::Entry& entry : spec.entries) {
    const auto file = files.find(entry.key);
    if (file != files.end()) file->second.mode = entry.mode.value_or(api::kDefaultFileMode);
  }
  return gate::Rendering{std::move(*bundle), std::make_shared<const api::Files>(std::move(files))};
}

gate::Rendering WithData(api::Files files) {
  api::Bundle bundle;
  for (const auto& [path, file] : files) bundle.data.emplace(path, file.content);
  return {std::move(bundle), std::make_shared<const api::Files>(std::move(files))};
}

Result<Recipe> FromResource(const api::Field& resource) {
  const Result<api::SecretResource> decoded = api::DecodeSecret(resource);
  KVSYNC_TRY(decoded);
  KVSYNC_TRY(render::Validate(*decoded->spec));
  return Recipe{.spec = decoded->spec, .render = [spec = decoded->spec](const api::Fetched& fetched) {
                  return RenderFiles(*spec, fetched);
                }};
}

Result<Recipe> FromOtherTool(Result<compat::Volume> volume) {
  KVSYNC_TRY(volume);
  return Recipe{.spec = volume->spec,
                .vault = std::move(volume->vault),
                .render = [render = std::move(volume->render)](const api::Fetched& fetched) {
                  return render(fetched).map(WithData);
                }};
}

}  // namespace

Result<std::optional<Named>> NamedBy(const VolumeRequest& request) {
  // With no namespace, every lookup and every rule would be the cluster's.
  if (!IsName(request.pod.ns)) {
    return InvalidSpec(
        "the request does not say which namespace the pod is in; the CSIDriver needs podInfoOnMount");
  }
  if (request.format == VolumeRequest::Format::kFlex) return std::nullopt;

  const StringMap& attributes = request.attributes;
  const bool ours = attributes.contains(kResourceAttribute);
  if (ours == attributes.contains(kClassAttribute)) {
    return InvalidSpec("volumeAttributes: set exactly one of {} and {}", kResourceAttribute, kClassAttribute);
  }
  for (const auto& [other, value] : attributes) {
    if (ours && other != kResourceAttribute) {
      return InvalidSpec("volumeAttributes.{}: a volume cannot override its KeyVaultSecret; remove it",
                         Abbreviate(other, 64));
    }
  }
  const auto& [attribute, typed] = *attributes.find(ours ? kResourceAttribute : kClassAttribute);
  const std::string name(Trim(typed));
  if (!IsName(name)) {
    return InvalidSpec("volumeAttributes.{}: must be the name of an object in the pod's own namespace, {}",
                       attribute, request.pod.ns);
  }
  return Named{ours ? kKeyVaultSecret : kProviderClass, {request.pod.ns, name}};
}

Result<Recipe> MakeRecipe(const VolumeRequest& request, const std::optional<Named>& named,
                          const Value& manifest, const plan::Policy& policy) {
  if (named && manifest.IsNull()) {
    return Fail(Reason::kVaultRefNotFound, Next::kWait,
                "{} {} does not exist in namespace {}, and a pod can mount only those of its own namespace; "
                "create it there, or correct volumeAttributes",
                named->type.kind, named->name.name, named->name.ns);
  }
  const api::Field field(manifest, api::Field::Lines::kHidden);
  const bool ours = named && named->type.kind == kKeyVaultSecret.kind;
  Result<Recipe> recipe = ours ? FromResource(field)
                          : named
                              ? FromOtherTool(compat::FromProviderClass(field, request.attributes, policy))
                              : FromOtherTool(compat::FromFlexOptions(request.attributes, policy));
  const std::string title =
      named ? fmt::format("{} {}", named->type.kind, named->name.ToString()) : "FlexVolume";
  if (!recipe) return Failure(recipe.error().Within(title));
  recipe->title = title;
  recipe->refresh = manifest["metadata"]["annotations"]["kvsync.io/refresh"].text();
  recipe->once = recipe->spec->refresh_interval == Duration::zero();
  if (recipe->once) {
    auto shared = std::make_shared<api::SecretSpec>(*recipe->spec);
    shared->refresh_interval = kSharingWindow;
    recipe->spec = std::move(shared);
  }
  return recipe;
}

}  // namespace kvsync::mount
