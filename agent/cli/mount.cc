#include "base/log.h"
#include "base/text.h"
#include "base/trigger.h"
#include "cli/local_input.h"
#include "cli/manifest_files.h"
#include "cli/print.h"
#include "mount/volumes.h"
#include "pipeline/single_read.h"

namespace kvsync::cli {
namespace {

// How soon a directory that was emptied is filled again.
constexpr Duration kRepublishInterval = std::chrono::seconds(30);

// The files are read once, at the start, so the input never changes.
class FixedResolver final : public mount::Resolver {
 public:
  explicit FixedResolver(pipeline::Input input) : input_(std::move(input)) {}

  const Awaited<pipeline::Input>& Current() override { return input_; }
  Error Awaiting() const override {
    return {Reason::kVaultUnreachable, Next::kRetry, "the vault has not been asked yet"};
  }

 private:
  const Awaited<pipeline::Input> input_;
};

// Reads the vault whatever the directory holds already. That stays if the run fails.
Result<> WriteOnce(Engine& engine, fetch::Cache& cache, const pipeline::Input& input,
                   const outputs::MountBackend& directory, const MountFlags& flags) {
  const pipeline::SingleRead read(cache, input, directory.Read(flags.dir), flags.local.timeout,
                                  [&engine] { engine.Stop(); });
  engine.Run();
  if (!read.result())
    return Fail(Reason::kTargetRejected, Next::kRetry, "stopped before the files were written");
  KVSYNC_TRY(*read.result());
  KVSYNC_TRY(directory.Write({flags.dir}, api::FilesOf(**read.result())));
  for (const gate::Notice& notice : read.notices()) gate::LogNotice(notice, flags.dir);
  Log(LogLevel::kInfo, "mounted", {{"target", flags.dir}});
  return {};
}

Result<> KeepCurrent(Runtime& runtime, fetch::Cache& cache, const pipeline::Input& input,
                     const outputs::MountBackend& directory, const MountFlags& flags) {
  Engine& engine = *runtime.engine;
  const mount::Services services{engine, runtime.metrics, cache,
                                 [&input](const outputs::VolumeRequest&, const Task&) {
                                   return std::make_unique<FixedResolver>(input);
                                 }};
  mount::Volumes volumes(services);
  Outcome outcome;
  Handle publishing;
  Trigger publish(engine, [&] {
    publishing = volumes.Publish(
        directory, {.target = {flags.dir}, .pod = {.ns = input.ns}, .patience = flags.local.timeout},
        [&](const Result<>& published) {
          // Once it has succeeded a sidecar stays. Later failures are in the log.
          if (!outcome) outcome = published;
          *outcome ? publish.Fire(kRepublishInterval) : engine.Stop();
        });
  });
  publish.Fire();

  // A sidecar shares its pod's ports, so it takes none unasked.
  if (!flags.local.server.metrics_address.empty() || !Env("KVSYNC_METRICS_ADDRESS").empty() ||
      runtime.settings.metrics_address != config::Settings().metrics_address) {
    KVSYNC_TRY(runtime.Serve([&] { return outcome.has_value(); }));
  } else {
    engine.Run();
  }
  return outcome.value_or(Result<>());
}

Result<> Mount(const MountFlags& flags) {
  const std::vector<Value> manifests = KVSYNC_UNWRAP(ReadValidManifests(flags.local.files));
  const std::vector<const Value*> described = OfKinds(manifests, {"KeyVaultSecret", "SecretProviderClass"});
  if (described.size() != 1) {
    return InvalidSpec("the manifests must hold exactly one KeyVaultSecret or SecretProviderClass, not {}",
                       described.size());
  }
  // This outlives the engine, whose workers may be in the middle of a call to it when it stops.
  const auto directory = outputs::kDirectoryBackend.Make({});
  const auto created = KVSYNC_UNWRAP(Runtime::Create(flags.local.server));
  Runtime& runtime = *created;
  LocalInputs local(runtime, manifests);
  const pipeline::Input input = KVSYNC_UNWRAP(local.ForFiles(*described[0], "default"));
  return flags.once ? WriteOnce(*runtime.engine, local.cache(), input, *directory, flags)
                    : KeepCurrent(runtime, local.cache(), input, *directory, flags);
}

}  // namespace

int RunMount(const MountFlags& flags) {
  const Result<> mounted = Mount(flags);
  return mounted ? kSuccess : Complain(mounted.error());
}

}  // namespace kvsync::cli
