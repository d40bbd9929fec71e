# KeyVaultPush. The agent embeds this file and checks manifests against the same schema; each CEL rule has a twin in
# agent/inputs/kvsync/decode_push.cc.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: keyvaultpushes.kvsync.io
    annotations:
      helm.sh/resource-policy: keep
  spec:
    group: kvsync.io
    scope: Namespaced
    names: {kind: KeyVaultPush, plural: keyvaultpushes, singular: keyvaultpush, shortNames: [kvp], categories: [kvsync]}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      - {name: Vault, type: string, jsonPath: .spec.vaultRef.name}
      - {name: Secret, type: string, jsonPath: .spec.secretName}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            A KeyVaultPush copies keys of a Secret to Azure Key Vault, and keeps them up to date there. It never deletes
            anything from the vault. Change the annotation `kvsync.io/refresh` to force a comparison with the vault.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The Secret to push, and the vault objects to write it to.
              type: object
              required: [vaultRef, secretName]
              x-kubernetes-validations:
              - rule: (has(self.data) && size(self.data) > 0) || has(self.certificate)
                message: set data, certificate or both
              properties:
                vaultRef:
                  description: The KeyVault or ClusterKeyVault to write to.
                  type: object
                  required: [name]
                  properties:
                    kind:
                      description: >-
                        The kind of the vault resource. A KeyVault must be in the same namespace as the Secret. Defaults
                        to `KeyVault`.
                      type: string
                      enum: [KeyVault, ClusterKeyVault]
                    name: &resourceName
                      description: The name of the resource that this reference points to.
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                secretName:
                  <<: *resourceName
                  description: The name of the Secret to push, in this namespace.
                refreshInterval:
                  description: >-
                    How often kvsync checks the vault for changes that others have made, such as `30s` or `1h30m`. It
                    must be at least 5s, or `0s`. With `0s`, kvsync checks only after a change, a restart or a forced
                    refresh. Defaults to `1m`.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                  - rule: >-
                      self.matches('^(0|([0-9]{1,9}(ms|s|m|h))+)$') && (duration(self) == duration('0s') ||
                      (duration(self) >= duration('5s') && duration(self) <= duration('8760h')))
                    message: must be 0s, or from 5s to 8760h in whole hours, minutes and seconds, such as 1h30m
                adopt:
                  description: >-
                    Takes over vault objects that something else created, and tags them as belonging to this resource.
                  type: boolean
                data:
                  description: The vault secrets to write, each from one key of the Secret or from all its keys.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [objectName]
                  items:
                    type: object
                    required: [objectName]
                    x-kubernetes-validations:
                    - rule: has(self.key) != (has(self.allKeys) && self.allKeys)
                      message: set exactly one of key and allKeys
                    properties:
                      key: &key
                        description: The name of the key in the Secret. Use letters, digits, "-", "_" and ".".
                        type: string
                        maxLength: 253
                        pattern: '^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$'
                      allKeys:
                        description: Writes all keys of the Secret as one JSON object, instead of a single `key`.
                        type: boolean
                      objectName: &objectName
                        description: >-
                          The name of the object in the vault. Use letters, digits and "-". Letter case does not matter.
                        type: string
                        maxLength: 127
                        pattern: '^[-0-9A-Za-z]+$'
                      encode:
                        description: Encodes the value before it is stored. A binary value needs this.
                        type: string
                        enum: [base64]
                      contentType:
                        description: >-
                          The content type to set on the vault secret. Without this field, the secret keeps the content
                          type that it has.
                        type: string
                        maxLength: 255
                      expiresAt:
                        description: The expiry date to set on the vault secret, such as `2030-01-31T00:00:00Z`.
                        type: string
                        format: date-time
                      tags: &tags
                        description: Tags to set on the vault object. Its other tags are kept.
                        type: object
                        maxProperties: 13
                        additionalProperties: {type: string, maxLength: 256}
                certificate:
                  description: Imports the Secret's `tls.crt`, `tls.key` and `ca.crt` into the vault as a certificate.
                  type: object
                  required: [objectName]
                  properties:
                    objectName: *objectName
                    key:
                      <<: *key
                      description: >-
                        One key of the Secret to import instead of tls.crt, tls.key and ca.crt. It must hold PEM, or a
                        PFX with no password.
                    format:
                      description: >-
                        The format in which the vault stores the certificate. Application Gateway and Front Door need
                        `pfx`. Defaults to `pfx`.
                      type: string
                      enum: [pfx, pem]
                    tags: *tags
            status:
              description: The state that the controller last observed. Only the controller writes it.
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: >-
                    The `metadata.generation` that this status describes. It is -1 until the first attempt ends.
                  type: integer
                  format: int64
                lastHandledRefresh:
                  description: >-
                    The last value of the annotation `kvsync.io/refresh` that the controller has finished acting on.
                  type: string
                cause:
                  description: >-
                    A stable id for the exact failure, such as `RoleMissing`. If the failure has no id of its own, this
                    is the reason of the Ready condition. It is absent while the resource is ready.
                  type: string
                facts:
                  description: >-
                    Details of the failure, under names such as `vault`, `object`, `client` and `code`. They are absent
                    while the resource is ready.
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                vault:
                  description: >-
                    The vault resource and the host that the Secret is pushed to. If that resource is edited to name
                    another host, the push stops until you change `vaultRef` or force a refresh.
                  type: string
                objects:
                  description: The versions of the vault objects that last matched the Secret.
                  type: array
                  items:
                    type: object
                    properties:
                      vault:
                        description: The host name of the vault that holds the object.
                        type: string
                      type:
                        description: >-
                          The type of the object: `secret` or `certificate`.
                        type: string
                      name:
                        description: The name of the object in the vault, in lower case.
                        type: string
                      version:
                        description: The id of the version, as the vault gives it.
                        type: string
                      created:
                        description: When the version was created in the vault.
                        type: string
                        format: date-time
                conditions:
                  description: >-
                    The resource's conditions. Ready is true when the vault matches the Secret. Stalled is present when
                    only an edit can fix the failure.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: >-
                          The condition's name: `Ready` or `Stalled`.
                        type: string
                      status:
                        description: >-
                          Whether the condition holds: `True` or `False`.
                        type: string
                      reason:
                        description: >-
                          The reason for the condition, in one word. For Ready it is `Synced`, or the kind of failure,
                          such as `AccessDenied`.
                        type: string
                      message:
                        description: >-
                          An explanation for people. After a failure, it says what went wrong and what to do next.
                        type: string
                      observedGeneration:
                        description: The `metadata.generation` that the condition describes.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When the condition's `status` last changed.
                        type: string
                        format: date-time
