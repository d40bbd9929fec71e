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
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: shop-env}
spec:
  vaultRef: {name: shop}
  refreshInterval: 5s
  data:
    - {key: DB_PASSWORD, objectName: db-password}
  rotation:
    checks:
      - {key: DB_PASSWORD, minLength: 10}
