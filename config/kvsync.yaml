# Every setting, at its default. Pass such a file with --config, or put its content under the chart value
# `config`. Flags beat the environment, which beats this file. An unknown key is an error.

# debug, info, warning or error. Also --log-level and KVSYNC_LOG_LEVEL.
logLevel: info

# Where /metrics, /healthz and /readyz are served. With no host, on every IPv4 and IPv6 address. Also
# --metrics-address and KVSYNC_METRICS_ADDRESS.
metricsAddress: ":8080"

# The controller's own namespace. Empty means the pod's, or that of the kubeconfig's context. Also
# KVSYNC_NAMESPACE. With none, a ClusterKeyVault's references must state theirs, and the key for restart digests
# and the Lease are kept in `kvsync`, which is created if it is missing.
namespace: ""

# A PEM file of roots to trust for Azure traffic, besides the system's. Also KVSYNC_CA_FILE.
caFile: ""

# While a vault is unreachable, a new resource or volume may be given a cached value up to this old.
maxStale: 1h

# Clouds besides AzurePublicCloud, AzureUSGovernmentCloud and AzureChinaCloud. An entry with the name or the
# suffix of one of those replaces it. Tokens go nowhere else.
clouds: []
# - name: Stack
#   vaultSuffix: vault.stack.example
#   authority: https://login.stack.example
#   vaultResource: https://vault.stack.example   # default: https:// and the suffix
#   tokenAudience: api://AzureADTokenExchange    # the default
#   queueSuffix: queue.stack.example             # for spec.events; default: no queues

# Defaults for manifests that name neither.
azure:
  # The cloud of a SecretProviderClass with no cloudName, or a FlexVolume with no cloudname. A vault's URL
  # selects its own.
  cloud: AzurePublicCloud
  # An id or a domain name. Empty means AZURE_TENANT_ID.
  tenantId: ""

nodeIdentity:
  # Which namespaces' KeyVaults and volumes may use a managed identity or auth.agent. ClusterKeyVaults
  # always may.
  allow: []
  # - namespaces: [shop, "batch-*"]
  #   clientIds: [system, agent]   # also client ids of user-assigned identities; without it, all
  #   write: false                 # whether they may also generate and push with those

vault:
  # For each request to a vault, to Entra ID or to the instance metadata service.
  requestTimeout: 10s
  # Requests at a time, for each vault and identity.
  maxInFlight: 20
  # Connections to all vaults, event queues and sign-in services together. Each takes about 130 KiB.
  maxConnections: 128
  # Requests in any 10 seconds, for each vault. Key Vault allows all its clients 4,000 together.
  budget: 3000
  # The same for writes, of which Key Vault allows 300.
  writeBudget: 120

kubernetes:
  # Requests at a time to the API server, watches and the Lease aside.
  maxInFlight: 16
  # The controller lists all that it watches at least this often, to repair what no watch reported.
  relistInterval: 30m

# Controllers that share a Lease elect one leader. It is in the pod's namespace; outside a pod, in `namespace`.
lease:
  # Empty means kvsync, or with a scope a name derived from it. The chart fills in the release's name.
  name: ""
  # How long a silent leader keeps it, from 3s to 10m. It stops writing after two thirds of this.
  duration: 15s

# What this controller looks after.
scope:
  # Up to 100 namespaces, for which Roles are enough. Empty means all, and the cluster-scoped kinds too.
  namespaces: []
  # A label selector, such as "shard=a" or "!shard", for the resources and workloads of this shard.
  selector: ""

restart:
  # Roll the workloads that opt in when a Secret of theirs changes.
  enabled: true
  # Rollouts at a time.
  maxConcurrent: 5
  # Also honour Reloader's annotations, for any Secret or ConfigMap.
  reloaderAnnotations: false

providerClasses:
  # Have the controller write the secretObjects of SecretProviderClasses.
  syncSecrets: true

externalSecrets:
  # Serve ExternalSecrets, ClusterExternalSecrets and the stores for Azure Key Vault. See docs/reference/external-secrets.md.
  enabled: false
  # Stores are served whose `controller` is empty, kvsync or this. If the operator stays, make it kvsync.
  controllerClass: default

# For `kvsync node`. The chart fills these from its own values.
node:
  # Also serve the driver name secrets-store.csi.k8s.io.
  secretsStoreDriver: false
  # The kubelet's FlexVolume plugin directory, to install the driver azure/kv in. Empty means no FlexVolume.
  flexPluginDir: ""
  # Let volumes ask for pod identity, from the NMI at 127.0.0.1:nmiPort. Needs the host's network.
  podIdentity: false
  nmiPort: 2579
  # How much of vault.budget one node may spend on polling. Mounts may use all of it.
  pollBudget: 20
