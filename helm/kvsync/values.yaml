## Image

image:
  # The repository of the image that the controller and the node agent run. A published chart names the image
  # that was published with it.
  repository: kvsync
  # The image's tag, which may end in `@sha256:DIGEST`. It must be a string, so quote a tag such as `"1.10"`.
  tag: dev
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
  # The architectures that the image was built for. kvsync's pods run only on Linux nodes of these architectures,
  # and never on virtual nodes. See [Mixed node pools](docs/how-to/install.md#mixed-node-pools).
  architectures: [amd64, arm64]
# The Secrets to pull the image with, as a list of `{name: NAME}`.
imagePullSecrets: []

## Settings for the controller and the node agent

# kvsync's own settings. Any setting can go here, not only those below. A change restarts kvsync's pods.
# The probes use the port of `config.metricsAddress`, so that address must have a fixed port and must not be on
# loopback. `0.0.0.0:8080` fails the probes where a pod's first address is IPv6.
# See [Settings](docs/reference/settings.md).
config:
  restart:
    # Restarts a workload that has opted in when a Secret that it uses changes. If this is `false`, the
    # controller gets no access to workloads.
    enabled: true
    # Also honours Reloader's annotations, for any Secret or ConfigMap.
    # See [Replacing Reloader](docs/how-to/restarts.md#replacing-reloader).
    reloaderAnnotations: false
  externalSecrets:
    # Serves the resources of External Secrets Operator, and grants the controller access to them.
    # See [External Secrets](docs/reference/external-secrets.md).
    enabled: false

# Root certificates in PEM to trust for traffic to Azure, in addition to the public roots. Set it with
# `--set-file caBundle=roots.pem`. A change restarts kvsync's pods.
caBundle: ""

# Extra entries for the containers' `env`, such as `HTTPS_PROXY`, `NO_PROXY` or `AZURE_TENANT_ID`.
extraEnv: []
# Extra entries for the pods' `volumes`.
extraVolumes: []
# Extra entries for the containers' `volumeMounts`.
extraVolumeMounts: []
# Entries for the pods' `hostAliases`.
hostAliases: []

## Controller

# The number of controller pods. One is the leader, and the others stand by.
# See [Availability](docs/explanation/availability.md).
replicaCount: 2

podDisruptionBudget:
  # With two or more replicas, lets a drain evict only one at a time. Turn this off to drain a cluster's only node.
  enabled: true

# The `topologySpreadConstraints` of the controller's pods. If the list is empty, the replicas are spread over
# nodes where possible.
topologySpreadConstraints: []

serviceAccount:
  # Annotations for the controller's service account, such as `azure.workload.identity/client-id`.
  # See [Give kvsync its own identity](docs/how-to/configure.md#give-kvsync-its-own-identity).
  annotations: {}

# Labels for the controller's pods, such as `azure.workload.identity/use: "true"`.
podLabels: {}
# Annotations for the controller's pods.
podAnnotations: {}

resources:
  # The controller's resource requests.
  requests: {cpu: 10m, memory: 64Mi}
  # The controller's resource limits. See [Sizing](docs/explanation/performance.md#sizing).
  limits: {memory: 512Mi}

# The `nodeSelector` of the controller's pods.
nodeSelector:
  kubernetes.io/os: linux
# The `affinity` of the controller's pods. The chart adds its own requirements, such as `image.architectures`, to
# each required node affinity term.
affinity: {}
# The `tolerations` of the controller's pods.
tolerations: []
# The priority class of the controller's pods.
priorityClassName: ""

## Resource definitions

crds:
  # Installs and upgrades the CustomResourceDefinitions. Uninstalling the chart keeps them.
  # See [Manage the definitions yourself](docs/how-to/configure.md#manage-the-definitions-yourself).
  enabled: true
  # Also installs the definition of SecretProviderClass, unless another installer already has. If another
  # installer comes later, the chart leaves the definition to it. Argo CD and `helm template` cannot check the
  # cluster, so with those tools set this to `false` if the cluster has the Secrets Store CSI Driver.
  secretProviderClass: true
  # Also installs minimal definitions of ExternalSecret and its stores, unless another installer already has. Use
  # this in a cluster that never had External Secrets Operator.
  externalSecrets: false

## Security

admissionPolicies:
  # Installs admission policies that limit what kvsync's service accounts may do with tokens, workloads, Secrets
  # and Nodes. They also stop users from having kvsync read or overwrite a Secret that they may not access
  # themselves. See [Admission policies](docs/reference/chart.md#admission-policies).
  enabled: true

networkPolicy:
  # Closes the metrics port of the controller and the node agent to everything except `networkPolicy.from`. The
  # kubelet's probes still pass. See [Close the metrics port](docs/how-to/configure.md#close-the-metrics-port).
  enabled: false
  # The peers that may reach the metrics port, written as in a NetworkPolicy's ingress rule. An empty list admits
  # no pod.
  from: []

## Monitoring

serviceMonitor:
  # Creates ServiceMonitors for the controller and the node agent. This needs the Prometheus Operator.
  # See [Monitor kvsync](docs/how-to/monitoring.md).
  enabled: false
  # How often Prometheus scrapes each pod.
  interval: 30s
  # Labels for the ServiceMonitors, such as those that your Prometheus selects.
  labels: {}

prometheusRule:
  # Creates a PrometheusRule with kvsync's alerts. This needs the Prometheus Operator.
  # See [Alerts](docs/reference/metrics.md#alerts).
  enabled: false
  # Labels for the PrometheusRule, such as those that your Prometheus selects.
  labels: {}
  # The names of alerts to leave out.
  without: []
  # The URL of your copy of the runbook. Each alert's `runbook_url` then links to its entry
  # there. If this is empty, `runbook_url` is only the path `docs/runbook.md`.
  runbookUrl: ""

dashboard:
  # Creates a ConfigMap with the Grafana dashboard, for Grafana's dashboard sidecar to load.
  enabled: false
  # Labels for the ConfigMap. The sidecar finds dashboards by these labels.
  labels:
    grafana_dashboard: "1"
  # Annotations for the ConfigMap.
  annotations: {}
  # The namespace of the ConfigMap. If this is empty, it is the release's namespace.
  namespace: ""

## Node agent

node:
  # Runs the node agent, which mounts volumes. Its pods are privileged. Before you turn it off, remove the pods
  # that mount its volumes. See [The node agent](docs/reference/chart.md#the-node-agent).
  enabled: true
  # The kubelet's `--root-dir`.
  kubeletDir: /var/lib/kubelet
  # Also serves the CSI driver name `secrets-store.csi.k8s.io`. Uninstall the Secrets Store CSI Driver first.
  secretsStoreDriver: false
  # Lets volumes sign in through AAD Pod Identity's Node Managed Identity (NMI) server. This puts the agent on
  # the host's network.
  podIdentity: false
  # The port of the agent's metrics and health endpoints.
  metricsPort: 8080
  # The port that replaces `node.metricsPort` when `node.podIdentity` is on. It must be free on every node, and no
  # NetworkPolicy covers it.
  hostMetricsPort: 19808
  # Makes `helm uninstall` refuse while any pod mounts a kvsync volume. `--no-hooks` skips the check once.
  # See [Uninstall](docs/how-to/upgrade.md#uninstall).
  uninstallCheck: true
  # How many agents an upgrade replaces at once, as a number or a percentage. While a node's agent is being
  # replaced, mounted files stay in place and new mounts wait.
  maxUnavailable: 10%
  # The priority class of the agent's pods. For a class whose name starts with `system-`, the chart also creates
  # the ResourceQuota that GKE requires.
  priorityClassName: system-node-critical
  resources:
    # The agent's resource requests.
    requests: {cpu: 10m, memory: 48Mi}
    # The agent's resource limits. The files that the agent has mounted count towards its memory.
    limits: {memory: 512Mi}
  # The `nodeSelector` of the agent's pods.
  nodeSelector:
    kubernetes.io/os: linux
  # The `affinity` of the agent's pods. The chart adds its own requirements, as it does for the controller.
  affinity: {}
  # The `tolerations` of the agent's pods. The default tolerates every taint.
  tolerations:
    - operator: Exists
  serviceAccount:
    # Annotations for the agent's service account, such as `azure.workload.identity/client-id`.
    annotations: {}
  # Labels for the agent's pods, such as `azure.workload.identity/use: "true"`.
  podLabels: {}
  # Annotations for the agent's pods.
  podAnnotations: {}

## FlexVolume

flexVolume:
  # Makes the node agent install and serve the FlexVolume driver `azure/kv`, on nodes that have no other driver of
  # that name. See [FlexVolume](docs/reference/chart.md#flexvolume).
  enabled: true
  # Also replaces another `azure/kv` driver that a node already has. The agent puts that driver back whenever it
  # stops.
  replaceExisting: false
  # The kubelet's `--volume-plugin-dir`. AKS uses `/etc/kubernetes/volumeplugins`, and GKE uses
  # `/home/kubernetes/flexvolume`.
  pluginDir: /usr/libexec/kubernetes/kubelet-plugins/volume/exec
