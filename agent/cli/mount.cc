#include "base/text.h"
#include "cli/local_volumes.h"
#include "cli/manifest_files.h"
#include "cli/print.h"
#include "mount/directory/backend.h"

namespace kvsync::cli {
namespace {

// How soon a directory that was emptied is filled again.
constexpr Duration kRepublishInterval = std::chrono::seconds(30);

// With --once, the vault is read whatever the directory holds already. That stays if the run fails.
class WriteOnce final : public mount::MountBackend {
 public:
  explicit WriteOnce(const mount::MountBackend& directory) : directory_(directory) {}

  std::string_view name() const override { return directory_.name(); }
  bool rotates() const override { return false; }
  bool IsFilled(const std::string&) const override { return false; }
  api::NamedBytes Read(const std::string& path) const override { return directory_.Read(path); }
  Result<> Write(const mount::Target& target, const api::Files& files) const override {
    return directory_.Write(target, files);
  }
  Result<> Remove(const std::string&) const override { return {}; }

 private:
  const mount::MountBackend& directory_;
};

Result<> Mount(const MountFlags& flags, const std::string& version) {
  Result<std::vector<Value>> manifests = ReadValidManifests(flags.local.files);
  KVSYNC_TRY(manifests);
  const std::vector<const Value*> described = OfKinds(*manifests, {"KeyVaultSecret", "SecretProviderClass"});
  if (described.size() != 1) {
    return InvalidSpec("the manifests must hold exactly one KeyVaultSecret or SecretProviderClass, not {}",
                       described.size());
  }
  Result<mount::VolumeRequest> request = RequestFor(*described[0], *manifests);
  KVSYNC_TRY(request);
  request->target.path = flags.dir;
  request->patience = flags.local.timeout;

  // The engine's workers may be in the middle of a call to these when it stops.
  const auto directory = mount::MakeDirectoryBackend();
  const WriteOnce write_once(*directory);
  const mount::MountBackend* backend = flags.once ? &write_once : directory.get();

  const auto created = Runtime::Create(flags.local.server, version);
  KVSYNC_TRY(created);
  Runtime& runtime = **created;
  Engine& engine = *runtime.engine;
  LocalVolumes local(runtime, std::move(*manifests));

  std::optional<Result<>> outcome;
  Handle publishing;
  Trigger publish(engine, [&] {
    publishing = local.volumes.Publish(*backend, *request, [&](const Result<>& published) {
      // Once it has succeeded a sidecar stays. Later failures are in the log.
      if (!outcome) outcome = published;
      flags.once || !*outcome ? engine.Stop() : publish.Fire(kRepublishInterval);
    });
  });
  publish.Fire();

  // A sidecar shares its pod's ports, so it takes none unasked.
  const bool asked = !flags.local.server.metrics_address.empty() || !Env("KVSYNC_METRICS_ADDRESS").empty() ||
                     runtime.settings.metrics_address != config::Settings().metrics_address;
  if (asked && !flags.once) {
    KVSYNC_TRY(runtime.Serve([&] { return outcome.has_value(); }));
  } else {
    engine.Run();
  }
  if (!outcome && flags.once)
    return Fail(Reason::kTargetRejected, Next::kRetry, "stopped before the files were written");
  return outcome.value_or(Result<>());
}

}  // namespace

int RunMount(const MountFlags& flags, const std::string& version) {
  const Result<> mounted = Mount(flags, version);
  return mounted ? kSuccess : Complain(mounted.error());
}

}  // namespace kvsync::cli
