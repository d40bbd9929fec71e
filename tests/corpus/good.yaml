# Manifests that the API server and the decoder must both accept.
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: workload-identity}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: url-in-capitals-with-port-and-slash}
spec:
  url: https://Shop.Vault.Azure.Net:443/
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: tenant-as-domain}
spec:
  url: https://shop.vault.azure.net
  auth: {clientSecret: {tenantId: contoso.example, clientId: app, secretRef: {name: sp, key: secret}}}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: ids-from-a-secret}
spec:
  url: https://shop.vault.azure.net
  auth:
    clientCertificate:
      tenantIdRef: {name: sp, key: tenant}
      clientIdRef: {name: sp, key: id}
      secretRef: {name: sp, key: secret}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: system-identity}
spec:
  url: https://shop.vault.azure.net
  auth: {managedIdentity: {}}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: agent-beside-a-null}
spec:
  url: https://shop.vault.azure.net
  auth: {agent: {}, clientSecret: null}
---
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: shared-vault}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: reader, namespace: platform}}
  allow:
  - {namespaces: [shop], objectGlobs: ["Shop-*"]}
  - namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
  - namespaceSelector: {}
---
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: shared-with-nobody}
spec:
  url: https://shop.vault.azure.net
  auth: {clientSecret: {tenantId: t, clientId: c, secretRef: {name: sp, key: k, namespace: platform}}}
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: one-key}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: never-polled}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 0s
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: quoted-zero}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: "0"
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: shortest-interval}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 5000ms
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: compound-interval}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 1h30m
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: empty-version}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectVersion: ""}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: pinned-version}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectVersion: 0123456789abcdef0123456789ABCDEF}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: dotted-key-and-octal-mode}
spec:
  vaultRef: {name: shop}
  data: [{key: .dockerconfigjson, objectName: a, mode: 0400}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: yes-is-true}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, optional: yes, property: db.host, decode: base64}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: key-as-jwk}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: key, format: jwk}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: private-key-as-der}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: certificate, part: privateKey, format: der}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: bundle-in-a-secret}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, part: bundle, format: pfx}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: secret-as-a-class-gives-it}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, format: compatible}, {key: B, objectName: a, part: chain, format: compatible}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: entry-from-another-vault}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, vaultRef: {kind: ClusterKeyVault, name: shared}}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: anchors-and-merge-keys}
spec:
  vaultRef: {name: shop}
  data:
  - &first {key: A, objectName: a}
  - {<<: *first, key: B}
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: whole-vault}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {}}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: find-with-rules}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {nameRegex: "^shop-", tags: {env: prod}}, keys: {case: env, rewrite: [{regex: "(.*)", replacement: "${1}_X"}]}}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: extract-dotenv}
spec:
  vaultRef: {name: shop}
  dataFrom: [{extract: {objectName: a, format: dotenv, optional: true}}]
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: tls}
spec:
  vaultRef: {name: shop}
  dataFrom: [{tls: {objectName: a, keyFormat: traditional}}]
  target: {type: kubernetes.io/tls}
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: empty-target}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target:
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: full-target}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {name: a.b, labels: {example.com/team: shop, empty: ""}, annotations: {note: any text}, immutable: true, adopt: true, onDelete: Retain}
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: template}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {policy: Merge, template: {mode: Merge, data: {B: "{{ .A }}"}}}
---
apiVersion: kvsync.io/v1
kind: ClusterKeyVaultSecret
metadata: {name: everywhere}
spec:
  namespaceSelector: {}
  secret: {vaultRef: {name: shop}, data: [{key: A, objectName: a}]}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: queue-with-port-and-slash}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  events: {queueUrl: "https://Shop.Queue.Core.Windows.Net:443/my-cluster/"}
---
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generators}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, objectVersion: active, generate: {password: {length: 8, characters: "abc_-"}}}
  - {key: B, objectName: b, generate: {bytes: {length: 64, encoding: base64url}}}
  - {key: C, objectName: c, generate: {uuid: {}}}
  - {key: D, objectName: d, part: publicKey, generate: {sshKey: {type: rsa, bits: 4096, comment: shop}}}
---
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push}
spec:
  vaultRef: {name: shop}
  secretName: app
  adopt: true
  refreshInterval: 0s
  data:
  - {key: a, objectName: a, encode: base64, contentType: a/b, expiresAt: "2040-01-01T00:00:00Z", tags: {a: b}}
  - {allKeys: true, objectName: b}
  certificate: {objectName: c, key: store.p12, format: pem}
---
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: identity-binding}
spec:
  url: https://shop.vault.azure.net
  auth: {identityBinding: {serviceAccountName: shop, namespace: "*", clientId: c, tenantId: t}}
---
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: protected-pfx}
spec:
  url: https://shop.vault.azure.net
  auth:
    clientCertificate:
      {clientId: c, tenantId: t, secretRef: {name: sp, key: pfx}, passwordRef: {name: sp, key: pw, namespace: shop}}
