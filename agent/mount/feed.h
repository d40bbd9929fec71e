#pragma once

#include <map>
#include <memory>
#include <optional>

#include "mount/shelf.h"

namespace kvsync::mount {

// The files of one volume as they should be now: resolve, fetch, render. It is level-triggered, and holds no
// thread while it waits. What it has read goes to the shelf when it ends.
class Feed {
 public:
  // With neither, work is under way. With both, the files are the last good ones, since the vault is
  // unreachable or its latest versions were refused.
  struct Offer {
    std::shared_ptr<const api::Files> files;  // the same pointer while nothing changes
    std::optional<Error> error;
  };

  // `resumed` says that the target has files from an earlier process, of versions that nobody recorded.
  // `found` is what the target holds already. `on_change` must only schedule a call to Current.
  Feed(const Services& services, Shelf& shelf, VolumeRequest request, bool resumed, api::NamedBytes found,
       Task on_change);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  Offer Current();
  // What Current is waiting for, when it offers nothing.
  Error Awaiting() const;

  // What to tell people once the offered files have been written.
  std::vector<gate::Notice> TakeNotices() { return std::exchange(notices_, {}); }

  // Takes the newer credentials of a republish.
  void Renew(const VolumeRequest& request) { resolver_->Renew(request); }
  // Asks again for the tokens that are missing, ahead of their back-off.
  void Retry();

 private:
  Offer Read(const Resolved& resolved);
  void Subscribe(const Resolved& resolved);
  void ReadAgain(const api::Fetched& objects);
  void Render(api::Fetched objects, const fetch::Record& record);
  void OnVerdict(gate::Verdict verdict);
  void DropRendering();
  // Lets go of all that was read, as after a refusal.
  void Forget();

  const Services& services_;
  Shelf& shelf_;
  const std::shared_ptr<Task> on_change_;  // shared with parts that outlive the feed on the shelf
  std::unique_ptr<Resolver> resolver_;

  std::shared_ptr<const Recipe> recipe_;
  std::string key_;
  std::map<SourcePtr, std::shared_ptr<azure::Session>> sessions_;
  std::unique_ptr<fetch::Subscription> subscription_;
  std::shared_ptr<const api::Versions> versions_;
  bool same_spec_ = false;  // the versions are of this recipe
  bool frozen_ = false;     // the recipe is read once, and has been
  bool fresh_ = false;      // the next subscription takes nothing from the cache
  bool resumed_;
  Handle pause_;

  gate::Gate gate_;
  Awaited<std::shared_ptr<const api::Files>> rendered_;
  std::shared_ptr<const api::Files> fallback_;  // the last good files, while the latest are refused
  // What the target holds or is about to, and the recipe that made it. Either may be null.
  std::shared_ptr<const gate::Content> held_;
  std::shared_ptr<const Recipe> held_recipe_;
  std::vector<gate::Notice> notices_;
};

}  // namespace kvsync::mount
