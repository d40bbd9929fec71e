# Every setting, at its default. Pass such a file with --config, or put its content under the chart value
# `config`. Flags override the environment, which overrides this file. An unknown key is an error.

## General

# The least severe level that is logged. `--log-level` and `KVSYNC_LOG_LEVEL` override it.
logLevel: info

# The `HOST:PORT` that serves `/metrics`, `/healthz` and `/readyz`. With no host, kvsync listens on every IPv4
# and IPv6 address. `--metrics-address` and `KVSYNC_METRICS_ADDRESS` override it.
metricsAddress: ":8080"

# The controller's own namespace. `KVSYNC_NAMESPACE` overrides it. If it is empty, kvsync uses the namespace of
# its pod or of the kubeconfig's context. If there is none, every reference in a ClusterKeyVault must name a
# namespace. The Lease and the key for restart digests are then kept in `kvsync`, which is created if needed.
namespace: ""

## Clouds and identities

# The path of a PEM file with root certificates to trust for traffic to Azure, in addition to the system's.
# `KVSYNC_CA_FILE` overrides it.
caFile: ""

# Azure clouds in addition to AzurePublicCloud, AzureUSGovernmentCloud and AzureChinaCloud. An entry replaces a
# built-in cloud that has the same name or vault suffix. kvsync sends tokens only to the clouds that it knows.
clouds: []
# - name: Stack  # The cloud's name, as `azure.cloud` and a SecretProviderClass's `cloudName` give it.
#   vaultSuffix: vault.stack.example  # The DNS suffix of the cloud's vaults.
#   authority: https://login.stack.example  # The URL of the cloud's sign-in service.
#   vaultResource: https://vault.stack.example  # The resource to request tokens for. Defaults to `https://SUFFIX`.
#   tokenAudience: api://Stack  # The audience of service account tokens. Defaults to `api://AzureADTokenExchange`.
#   queueSuffix: queue.stack.example  # The DNS suffix of the cloud's Storage Queues. `spec.events` needs it.

azure:
  # The cloud of a SecretProviderClass that has no `cloudName`, or a FlexVolume that has no `cloudname`. A
  # KeyVault does not use this setting, because its URL selects the cloud.
  cloud: AzurePublicCloud
  # The id or domain name of the tenant, for manifests that name none. If it is empty, kvsync uses
  # `AZURE_TENANT_ID`.
  tenantId: ""

nodeIdentity:
  # Rules that let a namespace's KeyVaults and volumes sign in with a node's managed identity, or with kvsync's
  # own identity (`auth.agent`). ClusterKeyVaults need no rule. See [Identities](docs/how-to/identities.md).
  allow: []
  # - namespaces: [shop, "batch-*"]   # The namespaces that the rule applies to. `*` matches any text.
  #   clientIds: [system, agent]      # The identities allowed: client ids, `system` or `agent`. Defaults to all.
  #   write: false                    # Also allows generating and pushing secrets. Defaults to `false`.

## Requests to Azure

# While a vault is unreachable, kvsync may give a cached value to a new resource or volume. This is the greatest
# age that such a value may have.
maxStale: 1h

vault:
  # The timeout of each request to a vault, to Entra ID or to the instance metadata service. It must be at least
  # 100ms.
  requestTimeout: 10s
  # The most requests in progress at once, for each combination of vault and identity.
  maxInFlight: 20
  # The most open connections to all vaults, event queues and sign-in services together. Each connection takes
  # memory. See [Connections to Azure](docs/how-to/network.md#connections-to-azure).
  maxConnections: 128
  # The most requests that this process sends to one vault in any 10 seconds. Key Vault allows 4,000 from all
  # its clients together.
  budget: 3000
  # The most writes that this process sends to one vault in any 10 seconds. Key Vault allows 300 from all its
  # clients together.
  writeBudget: 120

## The controller

kubernetes:
  # The most requests to the API server in progress at once, not counting watches and the Lease.
  maxInFlight: 16
  # The controller lists everything that it watches at least this often, to catch changes that a watch missed.
  # It must be at least 1s.
  relistInterval: 30m

lease:
  # The name of the Lease. Controllers that share a Lease elect one leader. The Lease is in the pod's namespace
  # or, outside a pod, in `namespace`. If the name is empty, it is `kvsync`, or is derived from `scope` when
  # that is set. The chart fills in the release's name.
  name: ""
  # How long a leader keeps the Lease without renewing it, from 3s to 10m. A leader that cannot renew the Lease
  # stops writing after two thirds of this time.
  duration: 15s

scope:
  # Limits the controller to these namespaces, so that it needs only Roles. If the list is empty, the controller
  # serves all namespaces and the cluster-scoped kinds.
  # See [Named namespaces](docs/explanation/availability.md#named-namespaces).
  namespaces: []
  # Limits the controller to the resources and workloads that match this label selector, such as `shard=a` or
  # `!shard`. See [Shards](docs/explanation/availability.md#shards).
  selector: ""

restart:
  # Restarts a workload that has opted in when a Secret that it uses changes.
  # See [Restart on change](docs/how-to/restarts.md).
  enabled: true
  # The most rollouts that kvsync has in progress at once.
  maxConcurrent: 5
  # Also honours Reloader's annotations, for any Secret or ConfigMap.
  # See [Replacing Reloader](docs/how-to/restarts.md#replacing-reloader).
  reloaderAnnotations: false

providerClasses:
  # Makes the controller write the Secrets that SecretProviderClasses list in `secretObjects`.
  syncSecrets: true

externalSecrets:
  # Serves ExternalSecrets, ClusterExternalSecrets and their stores for Azure Key Vault.
  # See [External Secrets](docs/reference/external-secrets.md).
  enabled: false
  # kvsync serves a store whose `controller` is empty, `kvsync` or this value. If External Secrets Operator keeps
  # running in the cluster, set this to `kvsync`.
  controllerClass: default

## The node agent

node:
  # Also serves the CSI driver name `secrets-store.csi.k8s.io`. With the chart, set the value
  # `node.secretsStoreDriver` instead.
  secretsStoreDriver: false
  # The absolute path of the kubelet's FlexVolume plugin directory, where the agent installs the driver
  # `azure/kv`. If it is empty, FlexVolume is off. With the chart, set the value `flexVolume.pluginDir` instead.
  flexPluginDir: ""
  # Lets volumes sign in through AAD Pod Identity's Node Managed Identity (NMI) server. The agent must be on the
  # host's network. With the chart, set the value `node.podIdentity` instead.
  podIdentity: false
  # The port of the NMI server on 127.0.0.1.
  nmiPort: 2579
  # How many of the requests in `vault.budget` one node may spend on polling. New mounts may use the whole budget.
  pollBudget: 20
