# For AKS Automatic, and any namespace that enforces the Pod Security level `restricted`:
#   helm upgrade --install kvsync helm/kvsync -f helm/kvsync/values-aks-automatic.yaml ...

# The node agent is privileged. Pods take their values from Secrets, or from a sidecar.
node:
  enabled: false

# AKS Automatic raises smaller requests to these, which a GitOps tool would see as drift.
resources:
  requests: {cpu: 100m, memory: 100Mi}
  limits: {cpu: "1", memory: 512Mi}
