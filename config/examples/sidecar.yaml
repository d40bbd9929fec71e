# Files with no node agent and no privilege: a sidecar writes them before the application starts,
# and rotates them. The chart need not be installed.
# The account "shop" is in auth-workload-identity.yaml.
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-files}
data:
  files.yaml: |
    apiVersion: kvsync.io/v1
    kind: KeyVault
    metadata: {name: shop}
    spec:
      url: https://shop-prod.vault.azure.net
      auth: {agent: {}}
    ---
    apiVersion: kvsync.io/v1
    kind: KeyVaultSecret
    metadata: {name: shop-files}
    spec:
      vaultRef: {name: shop}
      refreshInterval: 30s
      data:
        - {key: db-password, objectName: db-password}
---
apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  serviceAccountName: shop
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: kvsync
      image: registry.example.com/kvsync:0.2.0
      args: [mount, -f, /manifests/files.yaml, --dir, /secrets, "--metrics-address=:9090"]
      # For a plain init container, with no rotation, drop these two fields and pass --once.
      restartPolicy: Always
      startupProbe: {httpGet: {path: /readyz, port: 9090}, periodSeconds: 1, failureThreshold: 120}
      # Azure's workload identity webhook, where it runs, can add these and the token's volume for you.
      env:
        - {name: AZURE_CLIENT_ID, value: 11111111-1111-1111-1111-111111111111}
        - {name: AZURE_TENANT_ID, value: 22222222-2222-2222-2222-222222222222}
        - {name: AZURE_FEDERATED_TOKEN_FILE, value: /identity/token}
      volumeMounts:
        - {name: secrets, mountPath: /secrets}
        - {name: manifests, mountPath: /manifests}
        - {name: identity, mountPath: /identity}
      securityContext: &restricted
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  containers:
    - name: shop
      image: registry.example.com/shop:1
      volumeMounts:
        - {name: secrets, mountPath: /secrets, readOnly: true}
      securityContext: *restricted
  volumes:
    - name: secrets
      emptyDir: {medium: Memory}
    - name: manifests
      configMap: {name: shop-files}
    - name: identity
      projected:
        sources:
          - serviceAccountToken: {path: token, audience: "api://AzureADTokenExchange"}
