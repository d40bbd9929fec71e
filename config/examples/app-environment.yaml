# A whole application's settings as environment variables: the members of one JSON secret, then every
# secret named shop-env-*, so that shop-env-api-key becomes API_KEY. The Deployment rolls when they change.
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: shop-env}
spec:
  vaultRef: {name: shop}
  dataFrom:
    - extract: {objectName: app-settings}
    - find: {nameRegex: "^shop-env-"}
      keys: {stripPrefix: shop-env-, case: env}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  annotations: {kvsync.io/restart-on-change: "true"}
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: registry.example.com/shop:1
          envFrom:
            - secretRef: {name: shop-env}
