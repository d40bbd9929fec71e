#include "sync/template_loader.h"

#include "base/encoding.h"
#include "kube/config_map.h"
#include "kube/kinds.h"
#include "kube/retry.h"

namespace kvsync::sync {

TemplateLoader::TemplateLoader(const outputs::Services& services, const api::Template& templates,
                               const std::string& ns, Task on_change)
    : services_(services), on_change_(std::move(on_change)) {
  for (const api::Template::Part& part : templates.parts) {
    if (!part.object.empty()) objects_[{ns, part.object}].keys.try_emplace(part.key);
  }
  for (auto& item : objects_) {
    item.second.tracking = services.secrets.Track(item.first, [this, &item](const std::string& version) {
      if (version != item.second.version) Read(item.first, item.second);
    });
    Read(item.first, item.second);
  }
}

void TemplateLoader::Read(const kube::Name& id, Object& object) {
  const kube::DataObject source(id);
  object.reading = kube::WithRetries(
      services_.loop, std::chrono::milliseconds(500), std::chrono::seconds(30),
      [this, source, &object](const Task& retry) {
        return services_.client.Call(
            kube::Request::Get(source.Path()), [=, this, &object](const Result<kube::Reply>& reply) {
              if (const std::optional<Value> found = kube::ObjectOrNull(reply)) {
                const Value secret = kube::AsSecret(*found);
                object.version = kube::VersionOf(secret);
                for (auto& [key, text] : object.keys) {
                  const Value* encoded = secret["data"].Find(key);
                  text = encoded == nullptr
                             ? std::nullopt
                             : std::optional(SecretBytes(Base64Decode(encoded->text()).value_or("")));
                }
                return Publish();
              }
              // Templates that are known stay in use while the API server is away.
              if (!texts_) {
                texts_ = Fail(Reason::kTargetRejected, Next::kRetry, "cannot read the templates in {}: {}",
                              source.Title(), kube::Describe(reply));
                on_change_();
              }
              retry();
            });
      });
}

void TemplateLoader::Publish() {
  api::TemplateTexts texts;
  for (const auto& [id, object] : objects_) {
    if (!object.version) return;
    for (const auto& [key, text] : object.keys) {
      if (text) texts.emplace(api::Template::Part{.key = key, .object = id.name}.Source(), *text);
    }
  }
  if (texts_ && *texts_ && ***texts_ == texts) return;
  texts_ = std::make_shared<const api::TemplateTexts>(std::move(texts));
  on_change_();
}

}  // namespace kvsync::sync
