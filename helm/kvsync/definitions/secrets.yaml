# KeyVaultSecret and ClusterKeyVaultSecret. The agent embeds this file and checks manifests against the same
# schemas; each CEL rule has a twin in agent/inputs/kvsync/decode_secret.cc. Specs have no defaults, so that the
# stored object stays equal to the one in Git.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: keyvaultsecrets.kvsync.io
    annotations: &keep
      helm.sh/resource-policy: keep
  spec:
    group: kvsync.io
    scope: Namespaced
    names: {kind: KeyVaultSecret, plural: keyvaultsecrets, singular: keyvaultsecret, shortNames: [kvs], categories: [kvsync]}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
      - &readyColumn {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - &reasonColumn {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      - {name: Vault, type: string, jsonPath: .spec.vaultRef.name}
      - &secretColumn {name: Secret, type: string, jsonPath: .status.secretName}
      - &suspendedColumn {name: Suspended, type: string, jsonPath: '.status.conditions[?(@.type=="Suspended")].status'}
      - &expiresColumn {name: Expires, type: string, jsonPath: .status.expiresAt}
      - &ageColumn {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - &messageColumn {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            A KeyVaultSecret reads objects from Azure Key Vault, and keeps them in a Secret in its own namespace. Change
            the annotation `kvsync.io/refresh` to force a read. Change `kvsync.io/rollback` to undo the last delivery.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec: &secretSpec
              description: Which vault objects to read, and how to build the Secret from them.
              type: object
              required: [vaultRef]
              x-kubernetes-validations:
              - rule: (has(self.data) && size(self.data) > 0) || (has(self.dataFrom) && size(self.dataFrom) > 0)
                message: set at least one entry in data or dataFrom
              properties:
                vaultRef: &vaultRef
                  description: The KeyVault or ClusterKeyVault to read from.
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
                refreshInterval:
                  description: >-
                    How often kvsync checks the vault for new versions, such as `30s` or `1h30m`. It must be at least
                    5s, or `0s`. With `0s`, the delivered versions stay until a refresh is forced, and only a new or
                    changed entry reads the latest version. Defaults to `1m`.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                  - rule: >-
                      self.matches('^(0|([0-9]{1,9}(ms|s|m|h))+)$') && (duration(self) == duration('0s') ||
                      (duration(self) >= duration('5s') && duration(self) <= duration('8760h')))
                    message: must be 0s, or from 5s to 8760h in whole hours, minutes and seconds, such as 1h30m
                suspend:
                  description: >-
                    Freezes the resource at the versions and the spec that it last delivered. kvsync still repairs the
                    Secret if someone edits or deletes it.
                  type: boolean
                rotation:
                  description: Safeguards that apply when the vault has a new version.
                  type: object
                  properties:
                    minAge:
                      description: >-
                        How old a new version must be before it is delivered, such as `30m`, up to `8760h`. The first
                        delivery of an object does not wait.
                      type: string
                      maxLength: 32
                    checks:
                      description: >-
                        Checks that the Secret's keys must pass, after templates have run. If any check fails, nothing
                        new is delivered.
                      type: array
                      maxItems: 256
                      items:
                        type: object
                        required: [key]
                        properties:
                          key:
                            description: >-
                              The key of the Secret to check. If the key is missing, the check fails, unless the key's
                              entry is optional.
                            type: string
                            maxLength: 253
                          minLength:
                            description: The smallest length that the value may have, in bytes.
                            type: integer
                            minimum: 0
                          maxLength:
                            description: The greatest length that the value may have, in bytes.
                            type: integer
                            minimum: 0
                          matches:
                            description: >-
                              An RE2 regular expression that must match somewhere in the value. Use `^` and `$` to match
                              the whole value.
                            type: string
                            maxLength: 512
                          format:
                            description: The format that the value must parse as. `yaml` requires a mapping or a list.
                            type: string
                            enum: [json, yaml, url, pem]
                    onFailure:
                      description: >-
                        What to do about new data that breaks a workload. With `Rollback`, one of the workloads that
                        restart on this data rolls out first, as a canary. If the canary is not available within
                        `timeout`, kvsync restores the previous versions. With `Keep`, all the workloads roll out, and
                        the new versions stay. Defaults to `Keep`.
                      type: string
                      enum: [Keep, Rollback]
                    timeout:
                      description: >-
                        How long the canary of `onFailure: Rollback` may take to become available, up to `8760h`.
                        Defaults to `10m`.
                      type: string
                      maxLength: 32
                dialect:
                  description: >-
                    Which rules apply to nulls, numbers, property paths and missing keys. `ExternalSecrets` follows
                    External Secrets Operator. `kvsync import` sets it so that a migrated Secret keeps the same bytes.
                    Defaults to `Native`.
                  type: string
                  enum: [Native, ExternalSecrets]
                data:
                  description: >-
                    Keys of the Secret, each read from one vault object. A key listed here overrides the same key from
                    `dataFrom`.
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [key]
                  items:
                    type: object
                    required: [key, objectName]
                    x-kubernetes-validations:
                    - rule: >-
                        !(has(self.property) || has(self.decode)) || !has(self.objectType) || self.objectType == 'secret' ||
                        (has(self.metadata) && self.metadata) || (has(self.format) && self.format == 'jwk')
                      message: property and decode apply only to objectType secret, format jwk and metadata
                    - rule: "!(has(self.metadata) && self.metadata && (has(self.part) || has(self.format)))"
                      message: metadata has no part or format
                    - rule: >-
                        !has(self.passwordObjectName) || ((!has(self.objectType) || self.objectType == 'secret') &&
                        (has(self.format) ? self.format != 'compatible' : has(self.part)))
                      message: passwordObjectName is for a secret that holds a PFX, so set part or format
                    - rule: >-
                        has(self.objectType) && self.objectType == 'key'
                        ? !has(self.part) && (!has(self.format) || self.format == 'pem' || self.format == 'jwk')
                        : !has(self.format) || self.format != 'jwk'
                      message: a key has no part, and its format is pem or jwk; a certificate's format is pem, der or pfx
                    - rule: >-
                        !has(self.format) || !has(self.part) || (self.format == 'pfx' ? self.part == 'bundle'
                        : self.format != 'der' || self.part == 'leaf' || self.part == 'privateKey')
                      message: format der holds only a leaf or a privateKey, and pfx only a bundle
                    - rule: >-
                        !has(self.part) || self.part != 'publicKey' ||
                        ((!has(self.objectType) || self.objectType == 'secret') && !has(self.format) && !has(self.passwordObjectName))
                      message: part publicKey is for a secret that holds an SSH key, and has no format or password
                    - rule: >-
                        !has(self.generate) || ((!has(self.objectType) || self.objectType == 'secret') &&
                        !(has(self.optional) && self.optional) &&
                        (!has(self.objectVersion) || self.objectVersion == '' || self.objectVersion == 'active'))
                      message: generate makes a secret, which is not optional, and has no objectVersion but active
                    properties:
                      key: &key
                        description: The name of the key in the Secret. Use letters, digits, "-", "_" and ".".
                        type: string
                        maxLength: 253
                        pattern: '^\.?[-_A-Za-z0-9][-._A-Za-z0-9]*$'
                      objectName: &objectName
                        description: >-
                          The name of the object in the vault. Use letters, digits and "-". Letter case does not matter.
                        type: string
                        maxLength: 127
                        pattern: '^[-0-9A-Za-z]+$'
                      objectType:
                        description: >-
                          The type of the object in the vault. For a `key`, kvsync delivers the public half. Defaults to
                          `secret`.
                        type: string
                        enum: [secret, certificate, key]
                      objectVersion: &objectVersion
                        description: >-
                          The version to read. Give a version's 32-character id to pin it, "active" for the newest
                          version that is enabled and within its dates, or "previous" for the last such version before
                          the active one. Defaults to the latest version.
                        type: string
                        pattern: '^([0-9A-Za-z]{32}|active|previous)?$'
                      property: &property
                        description: >-
                          Selects one member of a JSON value. kvsync looks for a member with exactly this name, and then
                          tries it as a path, such as `db.hosts.0`.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      decode: &decode
                        description: >-
                          Decodes the stored text before it is delivered. `auto` decodes padded base64, and leaves
                          anything else unchanged. Without this field, the bytes are copied exactly.
                        type: string
                        enum: [base64, hex, auto]
                      metadata: &metadata
                        description: Delivers the object's tags and dates instead of its value.
                        type: boolean
                      refuseNul: &refuseNul
                        description: Makes the resource fail if a value contains a NUL byte.
                        type: boolean
                      passwordObjectName: &pfxPassword
                        <<: *objectName
                        description: The name of the vault secret that holds the password of the stored PFX.
                      part:
                        description: >-
                          The part to take from a certificate, or from a secret that holds one. `bundle` is the private
                          key followed by the chain. `publicKey` takes the public half of a secret that holds an SSH
                          key. Defaults to `leaf`, for a certificate.
                        type: string
                        enum: [leaf, chain, privateKey, bundle, publicKey]
                      format:
                        description: >-
                          The format to deliver. A certificate can be `pem`, `der` or `pfx`, and a key can be `pem` or
                          `jwk`. For a secret, `compatible` gives the same bytes as a SecretProviderClass would.
                          Defaults to `pem`, for a certificate or a key.
                        type: string
                        enum: [pem, der, pfx, jwk, compatible]
                      optional: &optional
                        description: If the object does not exist, leaves out this entry's keys instead of failing.
                        type: boolean
                      generate:
                        description: >-
                          Creates the secret in the vault with a random value, if it does not exist. This happens once.
                          After that, the entry reads the secret like any other.
                        type: object
                        x-kubernetes-validations:
                        - rule: "[has(self.password), has(self.bytes), has(self.uuid), has(self.sshKey)].exists_one(set, set)"
                          message: "set exactly one of password, bytes, uuid and sshKey, such as password: {}"
                        properties:
                          password:
                            description: Generates a password, in which every allowed character is equally likely.
                            type: object
                            properties:
                              length: &length
                                description: >-
                                  The length, in characters for a password and in bytes for `bytes`. Defaults to `32`.
                                type: integer
                                minimum: 4
                                maximum: 4096
                              characters:
                                description: >-
                                  The ASCII characters that the password may contain. List each character once; ranges
                                  are not expanded. Defaults to letters and digits.
                                type: string
                                maxLength: 95
                                pattern: '^[ -~]{2,}$'
                          bytes:
                            description: Generates random bytes, and stores them as text.
                            type: object
                            properties:
                              length: *length
                              encoding:
                                description: How the bytes are encoded as text. Defaults to `base64`.
                                type: string
                                enum: [base64, base64url, hex]
                          uuid:
                            description: >-
                              Generates a version 4 UUID. Write it as `uuid: {}`.
                            type: object
                            properties: {}
                          sshKey:
                            description: >-
                              Generates a private key in OpenSSH format. To get the public key, add another entry with
                              `part: publicKey`.
                            type: object
                            properties:
                              type:
                                description: The key's algorithm. Defaults to `ed25519`.
                                type: string
                                enum: [ed25519, rsa, ecdsa]
                              bits:
                                description: >-
                                  The key's size: 2048, 3072 or 4096 for `rsa`, and 256, 384 or 521 for `ecdsa`.
                                  Defaults to `3072` for RSA, `256` for ECDSA.
                                type: integer
                              comment:
                                description: A comment for the end of the public key's line, in printable ASCII.
                                type: string
                                maxLength: 256
                                pattern: '^[ -~]*$'
                      mode:
                        description: >-
                          The permission bits of this key's file when the resource is mounted as a volume, such as
                          `0400`. It has no effect on the Secret. Defaults to `0644`.
                        type: integer
                        minimum: 0
                        maximum: 511
                      vaultRef: &entryVaultRef
                        <<: *vaultRef
                        description: Reads this entry from another vault. Defaults to the spec's `vaultRef`.
                dataFrom:
                  description: >-
                    Entries that can each produce several keys. If two entries produce the same key, the later entry
                    wins.
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    x-kubernetes-validations:
                    - rule: "[has(self.extract), has(self.find), has(self.tls), has(self.keystore), has(self.truststore)].exists_one(set, set)"
                      message: set exactly one of extract, find, tls, keystore and truststore
                    - rule: "!has(self.keys) || !(has(self.keystore) || has(self.truststore))"
                      message: a keystore or a truststore names its key, and takes no keys
                    properties:
                      extract:
                        description: >-
                          Parses one secret as JSON, YAML or dotenv, and makes a key from each of its members.
                        type: object
                        required: [objectName]
                        properties:
                          objectName: *objectName
                          objectVersion: *objectVersion
                          property: *property
                          format:
                            description: The format of the secret's value. Defaults to `json`.
                            type: string
                            enum: [json, yaml, dotenv]
                          decode: *decode
                          metadata: *metadata
                          refuseNul: *refuseNul
                          optional: *optional
                      find:
                        description: >-
                          Makes a key from each enabled secret that matches, up to 1,000. The key is the secret's name.
                          An empty `find` matches every secret. The identity needs permission to list secrets.
                        type: object
                        properties:
                          nameRegex: &regex
                            description: >-
                              An RE2 regular expression that must match somewhere in the secret's name. Letter case does
                              not matter.
                            type: string
                            maxLength: 512
                            x-kubernetes-validations:
                            - rule: "''.find(self) == ''"
                              message: must be a valid RE2 expression
                          tags:
                            description: Tags that a secret must have, with exactly these values.
                            type: object
                            maxProperties: 15
                            additionalProperties: {type: string}
                          decode: *decode
                          refuseNul: *refuseNul
                          optional:
                            description: >-
                              Lets the Secret become empty when nothing matches, provided that every other entry is
                              optional too.
                            type: boolean
                      tls:
                        description: >-
                          Makes the keys `tls.crt` (the leaf, then the intermediates), `tls.key` and, if the root is
                          stored, `ca.crt`. The object is a certificate, or a secret that holds a PFX or a PEM bundle.
                        type: object
                        required: [objectName]
                        properties:
                          objectName: *objectName
                          objectVersion: *objectVersion
                          keyFormat:
                            description: >-
                              The format of `tls.key`. `traditional` is PKCS#1 for RSA keys and SEC1 for EC keys.
                              Defaults to `pkcs8`.
                            type: string
                            enum: [pkcs8, traditional]
                          passwordObjectName: *pfxPassword
                          optional: *optional
                      truststore:
                        description: Makes a PKCS#12 truststore for Java from all the certificates in one object.
                        type: object
                        required: [objectName, key, passwordObjectName]
                        properties: &storeFields
                          objectName: *objectName
                          objectVersion: *objectVersion
                          key: *key
                          passwordObjectName:
                            <<: *objectName
                            description: The name of the vault secret that holds the password to protect the store with.
                          optional: *optional
                      keystore:
                        description: >-
                          Makes a PKCS#12 keystore for Java from a certificate, with its private key and its chain.
                        type: object
                        required: [objectName, key, passwordObjectName]
                        properties:
                          <<: *storeFields
                          alias:
                            description: >-
                              The alias of the private key in the keystore, in printable ASCII. Defaults to the object's
                              name in lower case.
                            type: string
                            maxLength: 127
                            pattern: '^[ -~]+$'
                      keys:
                        description: >-
                          Renames the keys that this entry produces. The steps run in the order `stripPrefix`,
                          `rewrite`, `escape`, `case`, `prefix`.
                        type: object
                        properties:
                          stripPrefix:
                            description: A prefix to remove from each key that starts with it.
                            type: string
                            maxLength: 253
                          rewrite:
                            description: Steps that rewrite the keys, applied in order.
                            type: array
                            maxItems: 16
                            items:
                              type: object
                              x-kubernetes-validations:
                              - rule: >-
                                  [has(self.regex), has(self.template), has(self.merge)].exists_one(set, set) &&
                                  has(self.regex) == has(self.replacement)
                                message: set exactly one of regex with replacement, template and merge
                              properties:
                                template:
                                  description: >-
                                    A Go template whose output is the key's new name. The old name is `.value`.
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                merge:
                                  description: >-
                                    Merges values that are JSON objects into one object, in the order of their keys'
                                    names.
                                  type: object
                                  properties:
                                    into:
                                      description: >-
                                        Adds the merged object as one key with this name. Without this field, the
                                        members of the merged object replace the keys.
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    last:
                                      description: Keys to merge after all the others, in this order.
                                      type: array
                                      maxItems: 64
                                      items: {type: string, maxLength: 253}
                                    optional:
                                      description: Allows the keys named in `last` to be absent.
                                      type: boolean
                                    overwrite:
                                      description: >-
                                        Allows a later member to replace an earlier member of the same name. Otherwise a
                                        repeated name is an error.
                                      type: boolean
                                regex:
                                  <<: *regex
                                  description: >-
                                    An RE2 regular expression. Every match in a key's name is replaced with
                                    `replacement`.
                                replacement:
                                  description: >-
                                    The text that replaces each match of `regex`. Write `${1}` or `${name}` for a
                                    capture group.
                                  type: string
                                  maxLength: 253
                          escape:
                            description: >-
                              Replaces each character that is not allowed in a key with its code. For example, `/`
                              becomes `_U002f_`.
                            type: boolean
                          case:
                            description: Changes the style of each key. `env` turns `api-key` into `API_KEY`.
                            type: string
                            enum: [env]
                          prefix:
                            description: A prefix to add to each key. Use letters, digits, "-", "_" and ".".
                            type: string
                            maxLength: 253
                            pattern: '^[-._A-Za-z0-9]*$'
                      vaultRef: *entryVaultRef
                target:
                  description: The Secret or ConfigMap that this resource writes.
                  type: object
                  x-kubernetes-validations:
                  - rule: "!(has(self.immutable) && self.immutable && has(self.policy) && self.policy == 'Merge')"
                    message: a Secret shared by policy Merge cannot be immutable
                  - rule: "!(has(self.kind) && self.kind == 'ConfigMap' && has(self.type))"
                    message: a ConfigMap has no type
                  properties:
                    kind:
                      description: >-
                        The kind of object to write. Choose `ConfigMap` only for values that anyone who can read
                        ConfigMaps may see. Defaults to `Secret`.
                      type: string
                      enum: [Secret, ConfigMap]
                    name:
                      <<: *resourceName
                      description: The name of the Secret or ConfigMap. Defaults to this resource's name.
                    type:
                      description: The Secret's type, such as `kubernetes.io/tls`. Defaults to `Opaque`.
                      type: string
                      minLength: 1
                      maxLength: 253
                      x-kubernetes-validations:
                      - rule: self != 'kubernetes.io/service-account-token' && self != 'bootstrap.kubernetes.io/token'
                        message: Secrets of this type grant access to the cluster, so kvsync does not write them
                    labels:
                      description: Labels to put on the Secret. This resource's own labels are not copied.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: '^([A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?)?$'
                      x-kubernetes-validations: &metadataKeys
                      - rule: >-
                          self.all(key, !key.startsWith('kvsync.io/') &&
                          key.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?$'))
                        message: keys must be valid Kubernetes names, outside the prefix kvsync.io/
                    annotations:
                      description: Annotations to put on the Secret. This resource's own annotations are not copied.
                      type: object
                      maxProperties: 64
                      additionalProperties: {type: string}
                      x-kubernetes-validations: *metadataKeys
                    immutable:
                      description: >-
                        Writes the Secret once, and marks it immutable. If the data changes later, the resource reports
                        `TargetConflict` until you delete the Secret.
                      type: boolean
                    policy:
                      description: >-
                        How much of the Secret this resource manages. `Own` manages all its keys. `Merge` changes only
                        this resource's keys, and leaves them in place when the resource is deleted. `None` reads and
                        checks the objects but writes no Secret, for a resource that is only mounted. Defaults to `Own`.
                      type: string
                      enum: [Own, Merge, None]
                    adopt:
                      description: >-
                        Takes over a Secret that something else created. With the policy `Own`, its data and its owner
                        references are replaced. With `Merge`, only this resource's keys are taken over.
                      type: boolean
                    onDelete:
                      description: >-
                        Whether the Secret is deleted or retained when this resource is deleted. Defaults to `Delete`.
                      type: string
                      enum: [Delete, Retain]
                    template:
                      description: >-
                        Builds the Secret's keys, labels and annotations with Go templates, from the keys that `data`
                        and `dataFrom` produce.
                      type: object
                      x-kubernetes-validations:
                      - rule: has(self.data) || has(self.from) || has(self.labels) || has(self.annotations)
                        message: set at least one of data, from, labels and annotations
                      properties:
                        from:
                          description: >-
                            More templates, such as from a ConfigMap. When one is edited, kvsync renders the Secret
                            again. Later items override earlier ones, and this template's `data` overrides them all.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items:
                            type: object
                            x-kubernetes-validations:
                            - rule: "[has(self.configMap), has(self.secret), has(self.literal)].exists_one(set, set)"
                              message: set exactly one of configMap, secret and literal
                            properties:
                              configMap: &templateSource
                                description: Reads the template from a ConfigMap in the same namespace as the Secret.
                                type: object
                                required: [name, key]
                                properties:
                                  name: *resourceName
                                  key:
                                    <<: *key
                                    description: >-
                                      The key that holds the template. With `as: value`, the output gets the same key.
                                      Use letters, digits, "-", "_" and ".".
                              secret:
                                <<: *templateSource
                                description: >-
                                  Reads the template from another Secret in the same namespace. A resource that uses
                                  this field cannot be mounted as a volume.
                              literal:
                                description: An inline template, whose output must be a YAML mapping of keys to values.
                                type: string
                                maxLength: 65536
                              as:
                                description: >-
                                  How to use the output of a `configMap` or `secret` template: as one `value`, or as a
                                  YAML mapping of `keys` to values. Defaults to `value`.
                                type: string
                                enum: [value, keys]
                              into:
                                description: The part of the Secret that receives the output. Defaults to `data`.
                                type: string
                                enum: [data, labels, annotations]
                              decode:
                                <<: *decode
                                description: >-
                                  Decodes each value in the template's output. `auto` decodes padded base64, and leaves
                                  anything else unchanged.
                        labels: &templatedMetadata
                          description: >-
                            Labels for the Secret, each with a Go template as its value. Anyone who can list Secrets can
                            see the output.
                          type: object
                          maxProperties: 64
                          additionalProperties: {type: string, maxLength: 65536}
                          x-kubernetes-validations: *metadataKeys
                        annotations:
                          <<: *templatedMetadata
                          description: >-
                            Annotations for the Secret, each with a Go template as its value. Anyone who can list
                            Secrets can see the output.
                        mode:
                          description: >-
                            With `Replace`, the Secret holds only the keys that the templates produce. With `Merge`, it
                            also holds the keys that were read from the vault. Defaults to `Replace`.
                          type: string
                          enum: [Replace, Merge]
                        data:
                          description: >-
                            Keys of the Secret, each with a Go template as its value. A template refers to a key that
                            was read from the vault as `.NAME`.
                          type: object
                          minProperties: 1
                          maxProperties: 256
                          additionalProperties: {type: string, maxLength: 65536}
                          x-kubernetes-validations:
                          - rule: self.all(key, size(key) <= 253 && key.matches('^[.]?[-_A-Za-z0-9][-._A-Za-z0-9]*$'))
                            message: keys must be of letters, digits, "-", "_" and "."
            status: &status
              description: The state that the controller last observed. Only the controller writes it.
              type: object
              default: {observedGeneration: -1}
              properties: &statusFields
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
                secretName:
                  description: >-
                    The name of the Secret that this resource writes. For a ConfigMap, it is `ConfigMap/NAME`.
                  type: string
                templates:
                  description: >-
                    The text of the templates from ConfigMaps, as last delivered. Node agents render volumes from this
                    copy, and a suspended resource keeps using it.
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                revision:
                  description: An opaque id that changes whenever a new spec or a new version of an object is delivered.
                  type: string
                dataRevision:
                  description: >-
                    The `revision` in which the data last changed, if that is not the current one. Restart on change
                    follows this value.
                  type: string
                specDigest:
                  description: A digest of the spec that was last delivered, ignoring `suspend`.
                  type: string
                deliveredSpec:
                  description: >-
                    The spec that was last delivered, as JSON. It is present only while the resource is suspended, or
                    while a newer spec has not been delivered.
                  type: string
                expiresAt:
                  description: The earliest time at which a delivered object or certificate expires.
                  type: string
                  format: date-time
                nextVersionAt:
                  description: >-
                    When a waiting version will be delivered. A version waits for `rotation.minAge`, or for its
                    activation date (`nbf`).
                  type: string
                  format: date-time
                unfitForEnv:
                  description: >-
                    The name of a delivered key whose value cannot be an environment variable. While it is set, kvsync
                    does not restart pods that get their variables from the launcher, `.exec`.
                  type: string
                objects: &versions
                  description: The versions of the vault objects that were last delivered. At most 2,000 are listed.
                  type: array
                  items:
                    type: object
                    properties:
                      vault:
                        description: The host name of the vault that holds the object.
                        type: string
                      type:
                        description: >-
                          The type of the object that was read: `secret`, `certificate` or `key`.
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
                      pinned:
                        description: Whether the spec names this version by its id.
                        type: boolean
                      selected:
                        description: >-
                          `active` or `previous`, if the entry's `objectVersion` selected the version that way.
                        type: string
                history:
                  description: >-
                    The last five deliveries, newest first. A delivery is one update from the vault, an edit or a
                    rollback.
                  type: array
                  items:
                    type: object
                    properties:
                      time:
                        description: When the delivery happened.
                        type: string
                        format: date-time
                      revision:
                        description: The `revision` that the delivery produced.
                        type: string
                      trigger:
                        description: >-
                          What caused the delivery: `First` for the first one, `Vault` for a change in the vault, `Edit`
                          for a change of the spec, or `Rollback`.
                        type: string
                      versions:
                        <<: *versions
                        description: The versions that the delivery brought in. At most 200 are listed.
                      replaced:
                        <<: *versions
                        description: The versions that the delivery replaced or removed. At most 200 are listed.
                      truncated:
                        description: Whether the delivery changed more versions than are listed.
                        type: boolean
                      keys:
                        description: >-
                          The keys whose values the delivery changed. The field is absent if they are not known.
                        type: array
                        items: {type: string}
                lastHandledRollback:
                  description: The last value of the annotation `kvsync.io/rollback` that the controller has acted on.
                  type: string
                rollbackError:
                  description: Why the last rollback was not possible. The next delivery clears this field.
                  type: string
                rollback:
                  description: >-
                    The rollback that is in effect. It is present while earlier versions are delivered instead of the
                    vault's current ones.
                  type: object
                  properties:
                    restored: &restored
                      <<: *versions
                      description: >-
                        The earlier versions that a rollback delivers. An item with an empty version means that its
                        object is left out.
                    rejected: &rejected
                      <<: *versions
                      description: The newer versions that a rollback withdraws.
                    why:
                      description: What caused the rollback.
                      type: string
                    pending:
                      description: Whether the earlier versions are still waiting to be delivered.
                      type: boolean
                    automatic:
                      description: >-
                        Whether the latest step of the rollback was caused by a failed canary, rather than by a user.
                      type: boolean
                    together:
                      description: >-
                        Groups of ids of rejected versions that arrived in the same delivery. The rollback ends for a
                        whole group at once.
                      type: array
                      items: {type: array, items: {type: string}}
                    specDigest:
                      description: >-
                        A digest of the spec under which the rollback began. A different spec ends the rollback.
                      type: string
                canary:
                  description: >-
                    The trial that is under way. It is present while a canary workload tries new data, with `onFailure:
                    Rollback`.
                  type: object
                  properties:
                    workload:
                      description: >-
                        The canary, which is the workload that rolls out first. The field is absent until a workload is
                        chosen.
                      type: string
                    since:
                      description: When the canary was chosen.
                      type: string
                      format: date-time
                    failure:
                      description: Why the canary failed. The field is set once the canary has run out of time.
                      type: string
                    restored: *restored
                    rejected: *rejected
                    dataRevision:
                      description: The revision that the data had before the trial.
                      type: string
                conditions:
                  description: >-
                    The resource's conditions. Ready is true when the Secret matches the vault. Stalled is present when
                    only an edit can fix the failure. Suspended is present while the resource is suspended.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: >-
                          The condition's name: `Ready`, `Stalled` or `Suspended`.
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

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clusterkeyvaultsecrets.kvsync.io
    annotations: *keep
  spec:
    group: kvsync.io
    scope: Cluster
    names:
      kind: ClusterKeyVaultSecret
      plural: clusterkeyvaultsecrets
      singular: clusterkeyvaultsecret
      shortNames: [ckvs]
      categories: [kvsync-cluster]
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
      - *readyColumn
      - *reasonColumn
      - *secretColumn
      - {name: Namespaces, type: integer, jsonPath: .status.readyNamespaces}
      - *suspendedColumn
      - *expiresColumn
      - *ageColumn
      - *messageColumn
      schema:
        openAPIV3Schema:
          description: A ClusterKeyVaultSecret keeps the same Secret in every namespace that matches a selector.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The Secret to write, and the namespaces to write it in.
              type: object
              required: [namespaceSelector, secret]
              properties:
                namespaceSelector:
                  description: >-
                    Selects the namespaces that get the Secret. An empty selector matches every namespace. When a
                    namespace stops matching, its Secret is deleted, unless `onDelete` is `Retain` or the policy is
                    `Merge`.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a namespace must have, with exactly these values.
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      description: Conditions on a namespace's labels. A namespace must meet all of them.
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                        - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                          message: In and NotIn need values; Exists and DoesNotExist take none
                        properties:
                          key:
                            description: The name of the label to test.
                            type: string
                            minLength: 1
                          operator:
                            description: How the label is tested.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: The values that `In` and `NotIn` compare the label with.
                            type: array
                            items: {type: string}
                secret: *secretSpec
            status:
              <<: *status
              properties:
                <<: *statusFields
                readyNamespaces:
                  description: The number of namespaces in which the Secret is in sync.
                  type: integer
