#include "restart/secret_states.h"

#include "base/log.h"
#include "kube/kinds.h"
#include "kube/retry.h"
#include "restart/secret_state.h"
#include "restart/uses.h"

namespace kvsync::restart {

Handle SecretStates::Follow(const kube::Name& name, bool any_writer, Task on_read) {
  const auto it = entries_.try_emplace(name).first;
  Entry& entry = it->second;
  if (!entry.tracking) {
    entry.mounted = name.name.starts_with(kMountedPrefix);
    entry.name = {name.ns, name.name.substr(entry.mounted ? kMountedPrefix.size() : 0)};
    if (entry.mounted && !resources_)
      resources_.emplace(context_.loop, context_.client, kube::kKeyVaultSecret, context_.options.scope);
    kube::Tracker& tracker = entry.mounted ? *resources_ : context_.secret_tracker;
    entry.tracking = tracker.Track(entry.name, [this, &entry](const std::string& version) {
      if (entry.reading || version != entry.state.resource_version) Refresh(entry);
    });
  }
  entry.any_writer += any_writer ? 1 : 0;
  // The watch may trail, and a newcomer that started from an outdated digest would restart for nothing.
  Refresh(entry);
  const auto listening = std::make_shared<Handle>(entry.listeners.Add(std::move(on_read)));
  return Handle([this, it, listening, any_writer] {
    it->second.any_writer -= any_writer ? 1 : 0;
    listening->Cancel();
    if (it->second.listeners.empty()) entries_.erase(it);
  });
}

const SecretState* SecretStates::Find(const kube::Name& name) const {
  const Entry& entry = entries_.at(name);
  return entry.reading ? nullptr : &entry.state;
}

void SecretStates::Refresh(Entry& entry) {
  entry.outdated = true;
  if (entry.reading) return;
  entry.reading = context_.loop.After({}, [this, &entry] {
    Read(entry, entry.mounted || entry.any_writer > 0 || entry.state.kind == SecretState::Kind::kOurs);
  });
}

void SecretStates::Read(Entry& entry, bool with_data) {
  const auto attempt = [this, &entry, with_data](const Task& retry) {
    entry.outdated = false;
    const kube::DataObject object(entry.name);
    kube::Request request{.path = entry.mounted ? kube::PathOf(kube::kKeyVaultSecret, entry.name)
                                                : object.Path()};
    if (!with_data) request.accept = kube::kAcceptMetadata;
    return context_.client.Call(request, [=, this, &entry](const Result<kube::Reply>& reply) {
      if (kube::IsOk(reply) || kube::StatusOf(reply) == 404) return OnRead(entry, with_data, *reply);
      if (!std::exchange(entry.failing, true)) {
        Log(LogLevel::kWarning, "cannot read a Secret that a workload uses; retrying",
            {{"secret", entry.name.ToString()}, {"cause", kube::Describe(reply)}});
      }
      retry();
    });
  };
  entry.reading = kube::WithRetries(context_.loop, kFirstRetry, kLongestRetry, attempt);
}

void SecretStates::OnRead(Entry& entry, bool with_data, const kube::Reply& reply) {
  entry.failing = false;
  if (!with_data && IsOurs(reply.body)) return Read(entry, true);
  entry.state = !reply.ok() ? SecretState()
                : entry.mounted
                    ? ReadMountedState(reply.body, entry.state, context_.loop.Now())
                    : ReadSecretState(reply.body, context_.key, context_.options.reloader_annotations,
                                      with_data && entry.any_writer > 0);
  entry.reading.Cancel();
  if (entry.outdated) return Refresh(entry);
  entry.listeners.Notify();
}

}  // namespace kvsync::restart
