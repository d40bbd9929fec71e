#include "plan/policy.h"

#include "base/causes.h"
#include "base/text.h"

namespace kvsync::plan {

std::vector<api::Cloud> BuiltInClouds() {
  return {
      {"AzurePublicCloud", "vault.azure.net", "https://login.microsoftonline.com", "https://vault.azure.net",
       "api://AzureADTokenExchange", "queue.core.windows.net"},
      {"AzureUSGovernmentCloud", "vault.usgovcloudapi.net", "https://login.microsoftonline.us",
       "https://vault.usgovcloudapi.net", "api://AzureADTokenExchangeUSGov", "queue.core.usgovcloudapi.net"},
      {"AzureChinaCloud", "vault.azure.cn", "https://login.chinacloudapi.cn", "https://vault.azure.cn",
       "api://AzureADTokenExchangeChina", "queue.core.chinacloudapi.cn"},
  };
}

Result<std::shared_ptr<const api::Cloud>> CloudOf(const std::string& host, const Policy& policy) {
  const size_t dot = host.find('.');
  std::vector<std::string> suffixes;
  for (const auto& cloud : policy.clouds) {
    if (dot != std::string::npos && host.substr(dot + 1) == cloud->vault_suffix) return cloud;
    suffixes.push_back(cloud->vault_suffix);
  }
  return Fail<causes::kUnknownCloud>(host, Join(suffixes, ", "));
}

}  // namespace kvsync::plan
