#include "restart/secret_states.h"

#include "base/backoff.h"
#include "base/listeners.h"
#include "base/log.h"
#include "restart/mounted_state.h"
#include "restart/uses.h"

namespace kvsync::restart {

struct SecretStates::Entry {
  kube::Name name;
  bool mounted = false;  // the name is a KeyVaultSecret's
  SecretState state;
  Listeners<> listeners;
  bool outdated = false;  // the Secret may have changed since the last read was sent
  int failures = 0;
  Handle tracking;
  Handle reading;
};

SecretStates::SecretStates(Loop& loop, kube::Client& client, kube::Tracker& tracker, kube::Scope scope,
                           SecretBytes key, bool reloader_annotations)
    : loop_(loop),
      client_(client),
      tracker_(tracker),
      scope_(std::move(scope)),
      key_(std::move(key)),
      reloader_annotations_(reloader_annotations) {}

SecretStates::~SecretStates() = default;

Handle SecretStates::Follow(const kube::Name& name, Task on_read) {
  const auto [it, added] = entries_.try_emplace(name);
  if (added) {
    const bool mounted = name.name.starts_with(kMountedPrefix);
    const kube::Name object{name.ns, name.name.substr(mounted ? kMountedPrefix.size() : 0)};
    if (mounted && !resources_) resources_.emplace(loop_, client_, kMountedType, scope_);
    it->second = std::make_unique<Entry>(Entry{.name = object, .mounted = mounted});
    kube::Tracker& tracker = mounted ? *resources_ : tracker_;
    it->second->tracking = tracker.Track(object, [this, &entry = *it->second](const std::string& version) {
      if (entry.reading || version != entry.state.resource_version) Refresh(entry);
    });
  }
  // The watch may trail, and a newcomer that started from an outdated digest would restart for nothing.
  Refresh(*it->second);
  const auto listening = std::make_shared<Handle>(it->second->listeners.Add(std::move(on_read)));
  return Handle([this, it = it, listening] {
    listening->Cancel();
    if (it->second->listeners.empty()) entries_.erase(it);
  });
}

const SecretState* SecretStates::Find(const kube::Name& name) const {
  const Entry& entry = *entries_.at(name);
  return entry.reading ? nullptr : &entry.state;
}

void SecretStates::Refresh(Entry& entry) {
  entry.outdated = true;
  if (entry.reading) return;
  entry.reading = loop_.After(
      {}, [this, &entry] { Read(entry, entry.mounted || entry.state.kind == SecretState::Kind::kOurs); });
}

void SecretStates::Read(Entry& entry, bool with_data) {
  entry.outdated = false;
  kube::Request request =
      kube::Request::Get(kube::PathOf(entry.mounted ? kMountedType : kube::kSecret, entry.name));
  if (!with_data) request.accept = kube::kAcceptMetadata;
  entry.reading = client_.Call(
      std::move(request),
      [this, &entry, with_data](const Result<kube::Reply>& reply) { OnReply(entry, with_data, reply); });
}

void SecretStates::OnReply(Entry& entry, bool with_data, const Result<kube::Reply>& reply) {
  if (!reply || (!reply->ok() && reply->status != 404)) {
    if (++entry.failures == 1) {
      Log(LogLevel::kWarning, "cannot read a Secret that a workload uses; retrying",
          {{"secret", entry.name.ToString()},
           {"cause", reply ? reply->Describe() : reply.error().message()}});
    }
    entry.reading =
        loop_.After(Backoff(entry.failures, std::chrono::milliseconds(500), std::chrono::seconds(30)),
                    [this, &entry, with_data] { Read(entry, with_data); });
    return;
  }
  entry.failures = 0;
  if (!with_data && IsOurs(reply->body)) return Read(entry, true);
  entry.state = !reply->ok()    ? SecretState()
                : entry.mounted ? ReadMountedState(reply->body, entry.state, loop_.Now())
                                : ReadSecretState(reply->body, key_, reloader_annotations_);
  entry.reading.Cancel();
  if (entry.outdated) return Refresh(entry);
  entry.listeners.Notify();
}

}  // namespace kvsync::restart
