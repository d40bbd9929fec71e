#include "cli/local_secrets.h"

#include <algorithm>
#include <list>

#include "base/log.h"
#include "base/text.h"
#include "cli/local_input.h"
#include "cli/manifest_files.h"
#include "cli/print.h"
#include "pipeline/single_read.h"

namespace kvsync::cli {
namespace {

// The reads for one manifest. A class is read as its volume is, and then as each of its Secrets.
struct Job {
  const Value& manifest;
  std::vector<Error> faults;  // found before any read
  std::optional<pipeline::SingleRead> files;
  std::list<pipeline::SingleRead> secrets;
};

// As with kubectl, the last of two with the same name wins.
std::list<Job> JobsFor(const std::vector<Value>& manifests) {
  std::list<Job> jobs;
  const std::vector<const Value*> stores =
      OfKinds(manifests, {kube::kSecretStore.kind, kube::kClusterSecretStore.kind});
  for (const Value& manifest : manifests) {
    const std::string& kind = manifest["kind"].text();
    const inputs::Format* format = inputs::FormatOf(kind);
    if (format == nullptr || format->secrets == nullptr) continue;
    if (kind == kube::kProviderClass.kind && !IsAzureProviderClass(manifest)) continue;
    if (NamesOtherProvider(manifest, stores)) continue;
    jobs.remove_if([&](const Job& earlier) {
      return earlier.manifest["kind"].text() == kind &&
             kube::Name::Of(earlier.manifest) == kube::Name::Of(manifest);
    });
    jobs.emplace_back(manifest);
  }
  return jobs;
}

void Start(Job& job, LocalInputs& local, Duration timeout, const Task& on_end) {
  Result<pipeline::Input> input = local.ForFiles(job.manifest);
  if (!input) return job.faults.push_back(input.error());
  if (input->recipe.vault) job.files.emplace(local.cache(), *input, api::NamedBytes(), timeout, on_end);
  const auto recipes = inputs::FormatOf(job.manifest["kind"].text())
                           ->secrets(api::Field(job.manifest, api::Field::Lines::kShown), local.policy());
  if (!recipes) return job.faults.push_back(recipes.error().Within(input->title));
  for (const Result<api::Recipe>& recipe : *recipes) {
    if (recipe) {
      const auto templates = input->recipe.templates;
      input->recipe = *recipe;
      input->recipe.templates = templates;
      job.secrets.emplace_back(local.cache(), *input, api::NamedBytes(), timeout, on_end);
    } else {
      job.faults.push_back(recipe.error().Within(input->title));
    }
  }
}

// Prints the job's warnings, and adds what it gave.
void Collect(const Job& job, std::vector<Result<LocalSecret>>& secrets) {
  std::vector<gate::Notice> warned;
  const auto take = [&](const pipeline::SingleRead& read, const api::Target& target) {
    for (const gate::Notice& notice : read.notices()) {
      if (!notice.warning || std::ranges::count(warned, notice) > 0) continue;
      Remark(fmt::format("Warning: {}: {}: {}", notice.reason, read.input().title,
                         warned.emplace_back(notice).message));
    }
    return read.result()->map([&](const api::Bundle& bundle) {
      return LocalSecret{read.input().title, kube::Name::Of(job.manifest).ns, target, bundle.data,
                         bundle.extras};
    });
  };
  if (job.files) {
    Result<LocalSecret> files = take(*job.files, {.policy = api::Policy::kNone});
    // If the files fail, the Secrets that are made of them would only repeat why.
    if (!files || (job.secrets.empty() && job.faults.empty())) return secrets.push_back(std::move(files));
  }
  for (const Error& fault : job.faults) secrets.emplace_back(Failure(fault));
  for (const pipeline::SingleRead& read : job.secrets)
    secrets.push_back(take(read, read.input().recipe.spec->target));
}

Result<std::vector<Result<LocalSecret>>> ReadEach(const LocalFlags& flags) {
  const std::vector<Value> manifests = KVSYNC_UNWRAP(ReadValidManifests(flags.files));
  const auto created = KVSYNC_UNWRAP(Runtime::Create(flags.server));
  Runtime& runtime = *created;
  // Each failure is printed in the end, so the log would only repeat them.
  if (flags.server.log_level.empty() && Env("KVSYNC_LOG_LEVEL").empty() &&
      runtime.settings.log_level == config::Settings().log_level) {
    SetLogLevel(LogLevel::kError);
  }
  LocalInputs local(runtime, manifests);
  std::list<Job> jobs = JobsFor(manifests);
  if (jobs.empty()) {
    return InvalidSpec(
        "the manifests hold no KeyVaultSecret, ClusterKeyVaultSecret, ExternalSecret or SecretProviderClass "
        "for Azure");
  }

  size_t waiting = 0;
  for (Job& job : jobs) {
    Start(job, local, flags.timeout, [&] {
      if (--waiting == 0) runtime.engine->Stop();
    });
    waiting += job.secrets.size() + (job.files ? 1 : 0);
  }
  if (waiting > 0) runtime.engine->Run();
  if (waiting > 0) return Fail(Reason::kVaultUnreachable, Next::kRetry, "stopped before the vault was read");

  std::vector<Result<LocalSecret>> secrets;
  for (const Job& job : jobs) Collect(job, secrets);
  return secrets;
}

}  // namespace

std::optional<std::vector<LocalSecret>> ReadLocalSecrets(const LocalFlags& flags) {
  Result<std::vector<Result<LocalSecret>>> each = ReadEach(flags);
  if (!each) {
    Complain(each.error());
    return std::nullopt;
  }
  std::vector<LocalSecret> secrets;
  for (Result<LocalSecret>& secret : *each) {
    if (secret) secrets.push_back(std::move(*secret));
    if (!secret) Complain(secret.error());
  }
  return secrets.size() == each->size() ? std::optional(std::move(secrets)) : std::nullopt;
}

}  // namespace kvsync::cli
