# Manifests that the API server and the decoder must both refuse, each with the field that the decoder names.
---
# fault: spec.url
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: no-url}
spec:
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
# fault: spec.url
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: plain-http}
spec:
  url: http://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
# fault: spec.url
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: url-with-a-path}
spec:
  url: https://shop.vault.azure.net/secrets/a
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
# fault: spec.url
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: url-with-a-user}
spec:
  url: https://shop.vault.azure.net@other.example
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
# fault: spec.url
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: url-with-a-line-break}
spec:
  url: "https://shop.vault.azure.net\n"
  auth: {workloadIdentity: {serviceAccountName: shop}}
---
# fault: spec.auth
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: no-auth-kind}
spec:
  url: https://shop.vault.azure.net
  auth: {}
---
# fault: spec.auth
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: only-a-null-auth-kind}
spec:
  url: https://shop.vault.azure.net
  auth: {agent: null}
---
# fault: spec.auth
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: two-auth-kinds}
spec:
  url: https://shop.vault.azure.net
  auth: {agent: {}, managedIdentity: {}}
---
# fault: spec.auth.workloadIdentity.namespace
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: account-elsewhere}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: a, namespace: other}}
---
# fault: spec.auth.clientSecret.secretRef.namespace
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: secret-elsewhere}
spec:
  url: https://shop.vault.azure.net
  auth: {clientSecret: {tenantId: t, clientId: c, secretRef: {name: sp, key: k, namespace: other}}}
---
# fault: spec.auth.clientSecret
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: two-tenants}
spec:
  url: https://shop.vault.azure.net
  auth: {clientSecret: {clientId: c, tenantId: t, tenantIdRef: {name: sp, key: t}, secretRef: {name: sp, key: secret}}}
---
# fault: spec.auth
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: binding-and-federation}
spec:
  url: https://shop.vault.azure.net
  auth: {identityBinding: {serviceAccountName: a}, workloadIdentity: {serviceAccountName: a}}
---
# fault: spec.auth.clientCertificate
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: two-client-ids}
spec:
  url: https://shop.vault.azure.net
  auth: {clientCertificate: {tenantId: t, clientId: c, clientIdRef: {name: a, key: b}, secretRef: {name: sp, key: secret}}}
---
# fault: spec.auth.clientSecret.tenantId
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: tenant-as-a-path}
spec:
  url: https://shop.vault.azure.net
  auth: {clientSecret: {tenantId: ../other, clientId: c, secretRef: {name: sp, key: secret}}}
---
# fault: spec.allow
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: allow-in-a-namespace}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  allow: [{namespaces: [a]}]
---
# fault: spec.allow[0]
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: rule-without-namespaces}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  allow: [{objectGlobs: [a]}]
---
# fault: spec.allow[0].objectGlobs
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: no-globs}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  allow: [{namespaces: [a], objectGlobs: []}]
---
# fault: spec.allow[0].namespaceSelector.matchExpressions[0]
apiVersion: kvsync.io/v1
kind: ClusterKeyVault
metadata: {name: in-without-values}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  allow: [{namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}]
---
# fault: metadata.name
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: Capital-Name}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
---
# fault: spec.vaultRef
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: no-vault}
spec:
  data: [{key: A, objectName: a}]
---
# fault: spec.vaultRef.kind
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: foreign-vault-kind}
spec:
  vaultRef: {kind: SecretStore, name: a}
  data: [{key: A, objectName: a}]
---
# fault: spec
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: no-entries}
spec:
  vaultRef: {name: shop}
  data: []
---
# fault: spec.data
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: data-as-a-map}
spec:
  vaultRef: {name: shop}
  data: {A: a}
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: null-entry}
spec:
  vaultRef: {name: shop}
  data: [null]
---
# fault: spec.refreshIntervall
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: misspelt-field}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshIntervall: 1m
---
# fault: spec.refreshInterval
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: interval-too-short}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 4s
---
# fault: spec.refreshInterval
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: interval-too-long}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 999999999h
---
# fault: spec.refreshInterval
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: interval-in-days}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 1d
---
# fault: spec.refreshInterval
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: interval-negative}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: -1m
---
# fault: spec.refreshInterval
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: interval-as-a-number}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  refreshInterval: 60
---
# fault: spec.data[1].key
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: repeated-key}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}, {key: A, objectName: b}]
---
# fault: spec.data[0].key
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: key-with-a-slash}
spec:
  vaultRef: {name: shop}
  data: [{key: a/b, objectName: a}]
---
# fault: spec.data[0].key
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: key-of-two-dots}
spec:
  vaultRef: {name: shop}
  data: [{key: ..data, objectName: a}]
---
# fault: spec.data[0].key
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: key-read-as-boolean}
spec:
  vaultRef: {name: shop}
  data: [{key: NO, objectName: a}]
---
# fault: spec.data[0].objectName
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: object-with-underscore}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: db_password}]
---
# fault: spec.data[0].objectVersion
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: version-latest}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectVersion: latest}]
---
# fault: spec.data[0].objectType
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: type-cert}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: cert}]
---
# fault: spec.data[0].optional
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: optional-as-text}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, optional: "true"}]
---
# fault: spec.data[0].mode
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: mode-too-wide}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, mode: 644}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: property-of-a-certificate}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: certificate, property: x}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: part-of-a-key}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: key, part: leaf}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: key-as-compatible}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: key, format: compatible}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: certificate-as-jwk}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: certificate, format: jwk}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: chain-as-der}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: certificate, part: chain, format: der}]
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: leaf-as-pfx}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a, objectType: certificate, part: leaf, format: pfx}]
---
# fault: spec.dataFrom[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: only-key-rules}
spec:
  vaultRef: {name: shop}
  dataFrom: [{keys: {case: env}}]
---
# fault: spec.dataFrom[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: two-sources}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {}, tls: {objectName: a}}]
---
# fault: spec.dataFrom[0].find.nameRegex
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: unbalanced-regex}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {nameRegex: "(a"}}]
---
# fault: spec.dataFrom[0].keys.rewrite[0].regex
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: lookahead-in-rewrite}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {}, keys: {rewrite: [{regex: "(?=a)", replacement: b}]}}]
---
# fault: spec.dataFrom[0].find.tags.tier
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: tag-as-a-number}
spec:
  vaultRef: {name: shop}
  dataFrom: [{find: {tags: {tier: 1}}}]
---
# fault: spec.target.format
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: format-on-the-target}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {format: json}
---
# fault: spec.target.name
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: capital-target}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {name: Shop}
---
# fault: spec.target.type
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: account-token}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {type: kubernetes.io/service-account-token}
---
# fault: spec.target.type
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: bootstrap-token}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {type: bootstrap.kubernetes.io/token}
---
# fault: spec.target.annotations.kvsync.io/owner
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: forged-owner}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {annotations: {kvsync.io/owner: other}}
---
# fault: spec.target.labels.a b
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: label-key-with-a-space}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {labels: {a b: c}}
---
# fault: spec.target.labels.a
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: label-value-with-a-space}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {labels: {a: b c}}
---
# fault: spec.target
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: immutable-merge}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {policy: Merge, immutable: true}
---
# fault: spec.target.template.data
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: empty-template}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {template: {data: {}}}
---
# fault: spec.target.template.data.a/b
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: template-key-with-a-slash}
spec:
  vaultRef: {name: shop}
  data: [{key: A, objectName: a}]
  target: {template: {data: {a/b: c}}}
---
# fault: spec.namespaceSelector
apiVersion: kvsync.io/v1
kind: ClusterKeyVaultSecret
metadata: {name: no-selector}
spec:
  secret: {vaultRef: {name: shop}, data: [{key: A, objectName: a}]}
---
# fault: spec.secret
apiVersion: kvsync.io/v1
kind: ClusterKeyVaultSecret
metadata: {name: nested-spec-without-entries}
spec:
  namespaceSelector: {}
  secret: {vaultRef: {name: shop}}
---
# fault: spec.events.queueUrl
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: queue-with-a-sas-token}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  events: {queueUrl: "https://shop.queue.core.windows.net/my-cluster?sig=x"}
---
# fault: spec.events.queueUrl
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: account-with-no-queue}
spec:
  url: https://shop.vault.azure.net
  auth: {workloadIdentity: {serviceAccountName: shop}}
  events: {queueUrl: "https://shop.queue.core.windows.net/"}
---
# fault: spec.data[0].generate
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-nothing}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, generate: {}}
---
# fault: spec.data[0].generate
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-two}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, generate: {uuid: {}, bytes: {}}}
---
# fault: spec.data[0].generate.uuid.version
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-uuid-field}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, generate: {uuid: {version: 7}}}
---
# fault: spec.data[0].generate.password.length
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-short}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, generate: {password: {length: 3}}}
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-optional}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, optional: true, generate: {uuid: {}}}
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: generate-previous}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, objectVersion: previous, generate: {uuid: {}}}
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata: {name: public-key-of-a-certificate}
spec:
  vaultRef: {name: shop}
  data:
  - {key: A, objectName: a, objectType: certificate, part: publicKey}
---
# fault: spec
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push-nothing}
spec:
  vaultRef: {name: shop}
  secretName: app
---
# fault: spec.secretName
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push-no-secret}
spec:
  vaultRef: {name: shop}
  certificate: {objectName: a}
---
# fault: spec.data[0]
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push-no-key}
spec:
  vaultRef: {name: shop}
  secretName: app
  data: [{objectName: a}]
---
# fault: spec.data[1].objectName
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push-twice}
spec:
  vaultRef: {name: shop}
  secretName: app
  data: [{key: a, objectName: a}, {key: b, objectName: a}]
---
# fault: spec.data[0].expiresAt
apiVersion: kvsync.io/v1
kind: KeyVaultPush
metadata: {name: push-bad-date}
spec:
  vaultRef: {name: shop}
  secretName: app
  data: [{key: a, objectName: a, expiresAt: soon}]
