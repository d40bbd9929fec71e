image:
  # The default names the image that `make image` builds. Push it to your registry and name it here.
  repository: kvsync
  tag: dev
  pullPolicy: IfNotPresent
  # Those that the image was built for. No pod goes to another kind of node, nor to Windows or a virtual node.
  architectures: [amd64, arm64]
imagePullSecrets: []

# One leads, and the others stand by.
replicaCount: 2

podDisruptionBudget:
  # With two replicas or more, let a drain evict one at a time.
  enabled: true

# As in a pod's spec. Empty spreads the replicas over nodes where it can.
topologySpreadConstraints: []

# The settings, which config/kvsync.yaml explains. A change rolls the pods.
config:
  restart:
    # Roll workloads that opt in when a Secret of theirs changes. When false, the controller gets
    # no access to workloads.
    enabled: true
    # Also honour Reloader's annotations, for any Secret or ConfigMap.
    reloaderAnnotations: false
  externalSecrets:
    # Serve the resources of External Secrets Operator. When false, the controller gets no access to them.
    enabled: false

# PEM certificates to trust for Azure traffic, besides the public roots. A change rolls the pods.
caBundle: ""

crds:
  # Install and upgrade the CustomResourceDefinitions. Uninstalling keeps them.
  enabled: true
  # Also SecretProviderClass, where no other installer has. Tools that run `helm template` cannot look,
  # so with those set it to false on a cluster that has the Secrets Store CSI Driver.
  secretProviderClass: true
  # Also minimal definitions of ExternalSecret and the stores, for a cluster that never had the operator.
  externalSecrets: false

admissionPolicies:
  # Narrow what kvsync's accounts may do with tokens, workloads, Secrets and Nodes, and keep users from
  # having kvsync overwrite a Secret that they may not write themselves.
  enabled: true

networkPolicy:
  # Close the metrics port of the controller and the node agent to all but `from`. Probes still pass.
  enabled: false
  # Peers as in a NetworkPolicy's ingress rule, such as Prometheus's namespace. Empty admits no pod.
  from: []

serviceAccount:
  # For the `agent` credential: azure.workload.identity/client-id.
  annotations: {}

# For the `agent` credential: azure.workload.identity/use: "true".
podLabels: {}
podAnnotations: {}

# Entries of the container's `env`, such as HTTPS_PROXY, NO_PROXY or AZURE_TENANT_ID.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}

nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations: []
hostAliases: []
priorityClassName: ""

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  # The alerts of docs/reference/metrics.md. Needs the Prometheus Operator.
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  without: []
  # Where your copy of docs/runbook.md is served. Each alert links to its entry there.
  runbookUrl: ""

dashboard:
  # A ConfigMap for Grafana's dashboard sidecar, which finds it by these labels.
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
  # The default is the release's.
  namespace: ""

# The node agent, which mounts volumes. Its pods are privileged. It shares image, imagePullSecrets, config,
# caBundle, hostAliases, serviceMonitor and the extra* values with the controller.
node:
  enabled: true
  # The kubelet's --root-dir.
  kubeletDir: /var/lib/kubelet
  # Also serve the driver name secrets-store.csi.k8s.io. Uninstall the Secrets Store CSI Driver first.
  secretsStoreDriver: false
  # Let volumes sign in through AAD Pod Identity's NMI. This puts the agent on the host's network.
  podIdentity: false
  metricsPort: 8080
  # In its place with podIdentity. It must be free on every node.
  hostMetricsPort: 19808
  # Make `helm uninstall` refuse while pods mount kvsync's volumes. --no-hooks overrides it once.
  uninstallCheck: true
  maxUnavailable: 10%
  priorityClassName: system-node-critical
  # The mounted files count towards the agent's memory.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 512Mi}
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  tolerations:
    - operator: Exists
  serviceAccount:
    annotations: {}
  podLabels: {}
  podAnnotations: {}

flexVolume:
  # Have the node agent install and serve the driver azure/kv, on nodes that have no other of that name.
  enabled: true
  # Also on nodes that have another. That program is put back when the agent stops.
  replaceExisting: false
  # The kubelet's --volume-plugin-dir. AKS: /etc/kubernetes/volumeplugins. GKE: /home/kubernetes/flexvolume.
  pluginDir: /usr/libexec/kubernetes/kubelet-plugins/volume/exec
