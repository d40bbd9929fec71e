#include "cli/local_secrets.h"

#include <algorithm>
#include <ctime>
#include <mutex>

#include "base/text.h"
#include "cli/local_volumes.h"
#include "cli/manifest_files.h"
#include "cli/print.h"
#include "compat/secret_objects.h"
#include "gate/rules.h"
#include "render/render.h"

namespace kvsync::cli {
namespace {

class MemoryBackend final : public mount::MountBackend {
 public:
  std::string_view name() const override { return "memory"; }
  bool rotates() const override { return false; }
  bool IsFilled(const std::string&) const override { return false; }
  Result<> Remove(const std::string&) const override { return {}; }

  Result<> Write(const mount::Target& target, const api::Files& files) const override {
    const std::lock_guard lock(mutex_);
    written_[target.path] = files;
    return {};
  }

  api::Files FilesAt(const std::string& path) const {
    const std::lock_guard lock(mutex_);
    return written_.at(path);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, api::Files> written_;
};

struct Job {
  std::string Title() const { return manifest["kind"].text() + " " + kube::Name::Of(manifest).ToString(); }

  Value manifest;
  mount::VolumeRequest request;
  Result<> outcome;
  std::vector<gate::Notice> warnings;
};

void Warn(Job& job, const gate::Notice& notice) {
  if (!notice.warning || std::ranges::find(job.warnings, notice) != job.warnings.end()) return;
  job.warnings.push_back(notice);
  Remark(fmt::format("Warning: {}: {}: {}", notice.reason, job.Title(), notice.message));
}

// What a ClusterKeyVaultSecret amounts to in one namespace, which is all that a volume can name.
Value InOneNamespace(const Value& cluster_wide, const std::string& name) {
  return Value::Object({{"apiVersion", api::kApiVersion},
                        {"kind", mount::kKeyVaultSecret.kind},
                        {"metadata", Value::Object({{"name", name}})},
                        {"spec", cluster_wide["spec"]["secret"]}});
}

// Adds to the manifests what the jobs need beside them.
Result<std::vector<Job>> JobsFor(std::vector<Value>& manifests, Duration patience) {
  std::vector<Job> jobs;
  for (const Value* found :
       OfKinds(manifests, {"KeyVaultSecret", "ClusterKeyVaultSecret", "SecretProviderClass"})) {
    if (!IsAzureProviderClass(*found) && (*found)["kind"].text() == mount::kProviderClass.kind) continue;
    Job job{*found};
    // As with kubectl, the last of two with the same name wins.
    std::erase_if(jobs, [title = job.Title()](const Job& earlier) { return earlier.Title() == title; });
    jobs.push_back(std::move(job));
  }
  if (jobs.empty()) {
    return InvalidSpec(
        "the manifests hold no KeyVaultSecret, ClusterKeyVaultSecret or SecretProviderClass of the provider "
        "azure");
  }
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    const std::string id = fmt::format("kvsync.local.{}", i);
    const bool cluster_wide = job.manifest["kind"].text().starts_with("Cluster");
    if (cluster_wide) manifests.push_back(InOneNamespace(job.manifest, id));
    Result<mount::VolumeRequest> request =
        RequestFor(cluster_wide ? manifests.back() : job.manifest, manifests);
    KVSYNC_TRY(request);
    job.request = std::move(*request);
    job.request.target.path = id;
    job.request.patience = patience;
  }
  return jobs;
}

// The volume's errors name the resource as it was mounted. This names it as it was written.
Error Retitled(const Job& job, Error error) {
  const size_t colon = error.message.find(": ");
  const std::string_view kind = Split(error.message, ' ')[0];
  if (colon != std::string::npos &&
      (kind == mount::kKeyVaultSecret.kind || kind == mount::kProviderClass.kind))
    error.message.erase(0, colon + 2);
  return error.Within(job.Title());
}

void Collect(Job& job, const api::Files& files, const plan::Policy& policy,
             std::vector<Result<LocalSecret>>& secrets) {
  const auto add = [&](const api::Target& target, const Result<api::Bundle>& bundle) {
    // With Merge, the type's rules apply to the whole Secret, which is in the cluster.
    const Result<> valid = !bundle ? Failure(bundle.error())
                           : target.policy == api::Policy::kOwn
                               ? render::CheckSecret(target.type, bundle->data)
                               : Result<>();
    if (valid) {
      secrets.emplace_back(LocalSecret{job.Title(), kube::Name::Of(job.manifest).ns, target, bundle->data});
    } else {
      secrets.emplace_back(Failure(valid.error().Within(job.Title())));
    }
  };
  api::Bundle whole;
  for (const auto& [path, file] : files) whole.data.emplace(path, file.content);

  // Both kinds have been decoded once already, to be read.
  const api::Field root(job.manifest, api::Field::Lines::kShown);
  if (!IsAzureProviderClass(job.manifest)) return add(api::DecodeSecret(root).value().spec->target, whole);
  const Result<compat::SecretObjects> objects = compat::DecodeSecretObjects(root, policy);
  if (!objects) return add({}, Failure(objects.error()));
  if (objects->secrets.empty()) return add({.policy = api::Policy::kNone}, whole);
  for (const Result<compat::SecretObject>& object : objects->secrets) {
    const Result<api::Bundle> bundle = object ? object->from_files(files) : Failure(object.error());
    add(object ? object->spec->target : api::Target(), bundle);
    if (!bundle) continue;
    // The gate has seen the class's files, but not the Secrets that are made of them.
    for (const gate::Notice& notice :
         gate::Assess({object->spec->target.type, bundle->data}, std::time(nullptr)).warnings)
      Warn(job, notice);
    for (const api::Bundle::Omission& omission : bundle->omissions)
      Warn(job, {true, gate::kContentLeftOut, omission.message});
  }
}

Result<std::vector<Result<LocalSecret>>> ReadEach(const LocalFlags& flags, const std::string& version) {
  Result<std::vector<Value>> manifests = ReadValidManifests(flags.files);
  KVSYNC_TRY(manifests);
  Result<std::vector<Job>> jobs = JobsFor(*manifests, flags.timeout);
  KVSYNC_TRY(jobs);

  // The engine's workers may be in the middle of a call to it when the engine stops.
  const MemoryBackend backend;
  const auto created = Runtime::Create(flags.server, version);
  KVSYNC_TRY(created);
  Runtime& runtime = **created;
  // Each failure is printed in the end, so the log would only repeat them.
  if (flags.server.log_level.empty() && Env("KVSYNC_LOG_LEVEL").empty() &&
      runtime.settings.log_level == config::Settings().log_level) {
    SetLogLevel(LogLevel::kError);
  }

  LocalVolumes local(runtime, std::move(*manifests));
  local.services.on_notice = [&jobs](const std::string& target, const gate::Notice& notice) {
    for (Job& job : *jobs) {
      if (job.request.target.path == target) Warn(job, notice);
    }
  };
  size_t waiting = jobs->size();
  std::vector<Handle> publishing;
  for (Job& job : *jobs) {
    publishing.push_back(local.volumes.Publish(backend, job.request, [&](const Result<>& published) {
      job.outcome = published;
      if (--waiting == 0) runtime.engine->Stop();
    }));
  }
  runtime.engine->Run();
  if (waiting > 0) return Fail(Reason::kVaultUnreachable, Next::kRetry, "stopped before the vault was read");

  std::vector<Result<LocalSecret>> secrets;
  for (Job& job : *jobs) {
    if (job.outcome) {
      Collect(job, backend.FilesAt(job.request.target.path), local.policy, secrets);
    } else {
      secrets.emplace_back(Failure(Retitled(job, job.outcome.error())));
    }
  }
  return secrets;
}

}  // namespace

std::optional<std::vector<LocalSecret>> ReadLocalSecrets(const LocalFlags& flags,
                                                         const std::string& version) {
  Result<std::vector<Result<LocalSecret>>> each = ReadEach(flags, version);
  if (!each) {
    Complain(each.error());
    return std::nullopt;
  }
  std::vector<LocalSecret> secrets;
  for (Result<LocalSecret>& secret : *each) {
    if (secret) {
      secrets.push_back(std::move(*secret));
    } else {
      Complain(secret.error());
    }
  }
  if (secrets.size() < each->size()) return std::nullopt;
  return secrets;
}

}  // namespace kvsync::cli
