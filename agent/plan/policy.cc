#include "plan/policy.h"

#include "base/causes.h"
#include "base/text.h"

namespace kvsync::plan {
namespace {

bool IsOneLabelBefore(std::string_view host, std::string_view suffix) {
  const size_t dot = host.find('.');
  return dot != std::string_view::npos && host.substr(dot + 1) == suffix;
}

}  // namespace

std::vector<api::Cloud> BuiltInClouds() {
  // Other tools ask for the public cloud's audience everywhere, so federated credentials may have either.
  const std::string plain = "api://AzureADTokenExchange";
  return {
      {"AzurePublicCloud",
       "vault.azure.net",
       "https://login.microsoftonline.com",
       "https://vault.azure.net",
       {plain},
       "queue.core.windows.net"},
      {"AzureUSGovernmentCloud",
       "vault.usgovcloudapi.net",
       "https://login.microsoftonline.us",
       "https://vault.usgovcloudapi.net",
       {plain + "USGov", plain},
       "queue.core.usgovcloudapi.net"},
      {"AzureChinaCloud",
       "vault.azure.cn",
       "https://login.chinacloudapi.cn",
       "https://vault.azure.cn",
       {plain + "China", plain},
       "queue.core.chinacloudapi.cn"},
  };
}

std::vector<std::shared_ptr<const api::Cloud>> Share(std::vector<api::Cloud> clouds) {
  std::vector<std::shared_ptr<const api::Cloud>> shared;
  shared.reserve(clouds.size());
  for (api::Cloud& cloud : clouds) shared.push_back(std::make_shared<api::Cloud>(std::move(cloud)));
  return shared;
}

Result<std::shared_ptr<const api::Cloud>> CloudOf(const std::string& host, const Policy& policy) {
  std::vector<std::string> suffixes;
  for (const auto& cloud : policy.clouds) {
    if (IsOneLabelBefore(host, cloud->vault_suffix)) return cloud;
    suffixes.push_back(cloud->vault_suffix);
  }
  return Fail<causes::kUnknownCloud>(host, Join(suffixes, ", "));
}

Result<std::shared_ptr<const api::Cloud>> CloudNamed(const std::string& name, const Policy& policy) {
  const std::string typed = Lower(name);
  const std::string wanted = typed == "azurecloud"          ? "azurepubliccloud"
                             : typed == "azureusgovernment" ? "azureusgovernmentcloud"
                                                            : typed;
  // An administrator may have replaced a built-in cloud with one of another name.
  std::string usual_suffix;
  for (const api::Cloud& cloud : BuiltInClouds()) {
    if (wanted == Lower(cloud.name)) usual_suffix = cloud.vault_suffix;
  }
  std::vector<std::string> names;
  for (const auto& cloud : policy.clouds) {
    if (wanted == Lower(cloud->name) || usual_suffix == cloud->vault_suffix) return cloud;
    names.push_back(cloud->name);
  }
  return InvalidSpec("{} is not a configured cloud ({})", Abbreviate(name, 100), Join(names, ", "));
}

Result<> AdmitQueue(const api::EventQueue& queue, const api::Cloud& cloud) {
  if (cloud.queue_suffix.empty()) {
    return Fail(Reason::kNotAllowed, Next::kWait,
                "the vault's cloud {} has no queue suffix, so {} gets no token. Have an administrator add "
                "queueSuffix to that entry of the setting clouds",
                cloud.name, queue.host);
  }
  if (IsOneLabelBefore(queue.host, cloud.queue_suffix)) return {};
  return Fail(Reason::kNotAllowed, Next::kWait,
              "{} is not a queue in the vault's cloud, so it gets no token. Set events.queueUrl to "
              "https://ACCOUNT.{}/QUEUE, also behind a private endpoint",
              queue.host, cloud.queue_suffix);
}

}  // namespace kvsync::plan
