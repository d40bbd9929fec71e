# A SecretProviderClass as a file, and through secretObjects as an environment variable.
# The account "shop" is in auth-workload-identity.yaml.
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  name: shop
  annotations:
    # Optional. With it, the Secret is written before any pod mounts the class.
    kvsync.io/service-account: shop
spec:
  provider: azure
  parameters:
    keyvaultName: shop-prod
    clientID: 11111111-1111-1111-1111-111111111111
    tenantID: 22222222-2222-2222-2222-222222222222
    objects: |
      array:
        - |
          objectName: db-password
          objectType: secret
  secretObjects:
    - secretName: shop-password
      type: Opaque
      data:
        - {key: DB_PASSWORD, objectName: db-password}
---
apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  serviceAccountName: shop
  containers:
    - name: shop
      image: registry.example.com/shop:1
      envFrom:
        - secretRef: {name: shop-password}
      volumeMounts:
        - {name: secrets, mountPath: /secrets, readOnly: true}
  volumes:
    - name: secrets
      csi:
        # With the chart value node.secretsStoreDriver, secrets-store.csi.k8s.io works too.
        driver: csi.kvsync.io
        readOnly: true
        volumeAttributes: {secretProviderClass: shop}
