// What reaches a node: the kubelet's CSI and FlexVolume requests, their options, and SecretProviderClasses.

#include <sys/socket.h>

#include <algorithm>

#include "api/files.h"
#include "api/schema.h"
#include "base/text.h"
#include "base/yaml.h"
#include "identity/resolve.h"
#include "inputs/flex_volume/flex_volume.h"
#include "inputs/provider_class/provider_class.h"
#include "mount/account_tokens.h"
#include "outputs/csi/request.h"
#include "outputs/flex/request.h"
#include "outputs/flex/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/manual_loop.h"

namespace kvsync::fuzz {
namespace {

const plan::Policy& PublicCloud() {
  static const plan::Policy kPolicy{.clouds = {std::make_shared<api::Cloud>(plan::BuiltInClouds().front())}};
  return kPolicy;
}

bool StaysInside(std::string_view relative_path) {
  return std::ranges::none_of(Split(relative_path, '/'), [](std::string_view name) {
    return name.empty() || name == "." || name == ".." || name.find('\0') != std::string_view::npos;
  });
}

api::Fetched FetchAll(const api::SecretSpec& spec) {
  const auto object =
      std::make_shared<const api::VaultObject>(api::VaultObject{.value = SecretBytes("abcd")});
  return api::Fetched(spec.entries.size(), std::vector<api::ObjectPtr>(2, object));
}

bool CheckVolume(const Result<api::Recipe>& volume) {
  FUZZ_CHECK(volume || volume.error().reason == Reason::kInvalidSpec);
  if (!volume) return false;
  FUZZ_CHECK(volume->vault->host.substr(volume->vault->host.find('.')) == ".vault.azure.net");
  for (const auto& [path, file] :
       volume->render(FetchAll(*volume->spec)).map(api::FilesOf).value_or(api::Files())) {
    FUZZ_CHECK(StaysInside(path) && file.mode <= 0777);
  }
  return true;
}

bool ReadProviderClass(std::string_view text) {
  const Result<Value> document = ParseYamlDocument(text);
  if (!document) return false;
  const api::Field provider_class(*document, api::Field::Lines::kShown);
  if (const Result<inputs::SecretRecipes> objects =
          inputs::DecodeSecretObjects(provider_class, PublicCloud())) {
    for (const Result<api::Recipe>& secret : *objects) {
      if (!secret) continue;
      FUZZ_CHECK(api::IsObjectName(secret->spec->target.name));
      const Result<api::Bundle> bundle = secret->render(FetchAll(*secret->spec));
      FUZZ_CHECK(!bundle || !bundle->data.empty());
    }
  }
  return CheckVolume(inputs::FromProviderClass(provider_class, {}, PublicCloud()));
}

bool ReadFlexRequest(std::string_view bytes) {
  std::array<int, 2> ends{};
  FUZZ_CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const Fd host(ends[0]);
  const Fd agent(ends[1]);
  if (send(host.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) != std::ssize(bytes)) return false;
  shutdown(host.get(), SHUT_WR);
  const std::optional<std::string> fields = outputs::flex::ReceiveFields(agent, 3, {});
  FUZZ_CHECK(fields.has_value() == (std::ranges::count(bytes, '\0') >= 3));
  if (!fields) return false;
  FUZZ_CHECK(bytes.starts_with(*fields + '\0') && std::ranges::count(*fields, '\0') == 2);

  const Result<outputs::VolumeRequest> request = outputs::flex::DecodeRequest(SecretBytes(*fields));
  if (!request) return false;
  FUZZ_CHECK(request->patience >= Duration::zero() && request->patience <= outputs::flex::kMaxPatience);
  const Result<api::Recipe> volume = inputs::FromFlexOptions(api::Field(Value(), api::Field::Lines::kHidden),
                                                             request->attributes, PublicCloud());
  return CheckVolume(volume) &&
         identity::ResolveSource(*volume->vault, {.secrets = {{{"", ""}, request->secret}}}, PublicCloud());
}

bool ReadCsiRequest(std::string_view bytes) {
  constexpr std::string_view kPods = "/kubelet/pods/";
  const auto is_below_pods = [&](std::string_view path) {
    return path.starts_with(kPods) && StaysInside(path.substr(kPods.size()));
  };
  const outputs::csi::RpcRequest call{.message = SecretBytes(std::string(bytes))};
  if (const Result<std::string> path = outputs::csi::DecodeUnpublish(call, "/kubelet")) {
    FUZZ_CHECK(is_below_pods(*path));
    return true;
  }
  const Result<outputs::VolumeRequest> request = outputs::csi::DecodePublish(call, "/kubelet");
  if (!request) return false;
  FUZZ_CHECK(is_below_pods(request->target.path));
  test::ManualLoop loop;
  mount::AccountTokens tokens(loop);
  return std::ranges::any_of(request->account_tokens, [&](const auto& token) {
    return tokens.Present({request->pod.ns, request->pod.service_account}, token.first, token.second)
        .has_value();
  });
}

}  // namespace

bool Volumes(std::string_view input) {
  return ReadFlexRequest(input) || ReadCsiRequest(input) || ReadProviderClass(input);
}

}  // namespace kvsync::fuzz
