#pragma once

#include <memory>
#include <string>

#include "mount/resolver.h"
#include "mount/retained_content.h"
#include "pipeline/pipeline.h"

namespace kvsync::mount {

// The files that one volume should hold now. It joins a resolver to a pipeline.
class VolumeContent final : private pipeline::Output {
 public:
  // The two members mean what those of pipeline::Progress do.
  struct Offer {
    std::shared_ptr<const api::Files> files;  // the same pointer while nothing changes
    std::optional<Error> error;
  };

  // `found` is what the target holds already, and `resumed` says that an earlier process filled it.
  // `on_change` must only schedule a call to Current.
  VolumeContent(const Services& services, RetainedContent& retained, const outputs::VolumeRequest& request,
                bool resumed, api::NamedBytes found, Task on_change);

  // Ends the content's use. What it has read is retained for the next pod.
  static void Release(std::unique_ptr<VolumeContent> content);

  Offer Current();
  // What Current is waiting for, when it offers nothing.
  Error Awaiting() const;
  // Says that offered files have been written, and gives what people should be told of them.
  std::vector<gate::Notice> Written(const std::shared_ptr<const api::Files>& files);

  // Takes the newer credentials of a republish.
  void Renew(const outputs::VolumeRequest& request) { resolver_->Renew(request); }
  // Asks again for the tokens that are missing, ahead of their back-off.
  void Retry();

 private:
  void Wake() override { on_change_(); }
  void Take(gate::Passed passed) override;
  void Forget() override { files_.reset(); }
  void Follow(const pipeline::Input& input);

  RetainedContent& retained_;
  const std::string ns_;
  const StringMap attributes_;
  const bool resumed_;
  Task on_change_;
  const std::unique_ptr<Resolver> resolver_;
  pipeline::Pipeline pipeline_;
  std::shared_ptr<const api::Files> files_;

  // These four are of the last input.
  std::shared_ptr<const api::SecretSpec> spec_;
  std::string title_;
  std::string refresh_;
  std::string key_;  // as in RetainedContent::Item
};

}  // namespace kvsync::mount
