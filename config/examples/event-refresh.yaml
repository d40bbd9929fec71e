# A new version arrives within seconds of its event, so polling can be slow. Polls still find what no event
# tells of, such as a disabled secret. docs/how-to/events.md has the steps in Azure.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  annotations:
    azure.workload.identity/client-id: 11111111-1111-1111-1111-111111111111
    azure.workload.identity/tenant-id: 22222222-2222-2222-2222-222222222222
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: shop}
spec:
  url: https://shop-prod.vault.azure.net
  auth:
    workloadIdentity: {serviceAccountName: shop}
  events:
    queueUrl: https://shopevents.queue.core.windows.net/my-cluster
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: shop-db}
spec:
  vaultRef: {name: shop}
  refreshInterval: 15m
  data:
    - {key: DB_PASSWORD, objectName: db-password}
