#include "azure/context.h"

#include "base/text.h"

namespace kvsync::azure {
namespace {

std::string Address(const char* variable) {
  std::string url(Trim(Env(variable)));
  while (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace

Environment Environment::OfProcess() {
  Environment environment{
      .tenant_id = std::string(Trim(Env("AZURE_TENANT_ID"))),
      .client_id = std::string(Trim(Env("AZURE_CLIENT_ID"))),
      .client_secret = SecretBytes(std::string(Trim(Env("AZURE_CLIENT_SECRET")))),
      .client_certificate_path = Env("AZURE_CLIENT_CERTIFICATE_PATH"),
      .client_certificate_password = SecretBytes(Env("AZURE_CLIENT_CERTIFICATE_PASSWORD")),
      .federated_token_file = Env("AZURE_FEDERATED_TOKEN_FILE"),
      .authority_host = Address("AZURE_AUTHORITY_HOST"),
      .token_proxy = {.url = Address("AZURE_KUBERNETES_TOKEN_PROXY"),
                      .server_name = std::string(Trim(Env("AZURE_KUBERNETES_SNI_NAME"))),
                      .ca_file = Env("AZURE_KUBERNETES_CA_FILE"),
                      .ca_data = Env("AZURE_KUBERNETES_CA_DATA")}};
  if (std::string host = Address("AZURE_POD_IDENTITY_AUTHORITY_HOST"); !host.empty()) {
    environment.metadata_host = std::move(host);
  }
  return environment;
}

}  // namespace kvsync::azure
