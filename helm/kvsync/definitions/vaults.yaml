# KeyVault and ClusterKeyVault. The agent embeds this file and checks manifests against the same schemas;
# each CEL rule has a twin in agent/inputs/kvsync/decode_vault.cc.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: keyvaults.kvsync.io
    annotations: &keep
      helm.sh/resource-policy: keep
  spec:
    group: kvsync.io
    scope: Namespaced
    names: {kind: KeyVault, plural: keyvaults, singular: keyvault, shortNames: [kv], categories: [kvsync]}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      - {name: URL, type: string, jsonPath: .spec.url}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            A KeyVault names an Azure Key Vault, and the identity with which the resources in its namespace access that
            vault.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The vault's address, and how to sign in to it.
              type: object
              required: [url, auth]
              properties:
                url: &url
                  description: >-
                    The vault's URL, such as https://shop-prod.vault.azure.net. Its DNS suffix selects the Azure cloud,
                    which must be a built-in cloud or be listed in the setting "clouds".
                  type: string
                  maxLength: 270
                  pattern: '^https://[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?(:[1-9][0-9]{0,4})?/?$'
                events: &events
                  description: >-
                    Listens for the vault's Event Grid events, so that a new version arrives within seconds instead of
                    at the next poll. Polling continues. If the queue fails, this resource stays ready.
                  type: object
                  required: [queueUrl]
                  properties:
                    queueUrl:
                      description: >-
                        The URL of the Storage Queue that receives the vault's Event Grid events, such as
                        https://shopevents.queue.core.windows.net/my-cluster, without a SAS token. The identity in
                        "auth" needs the role Storage Queue Data Message Processor on the queue. kvsync deletes the
                        events that it takes, so give each cluster its own queue.
                      type: string
                      maxLength: 340
                      pattern: '^https://[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?(:[1-9][0-9]{0,4})?/[a-z0-9][-a-z0-9]{1,61}[a-z0-9]/?$'
                auth: &auth
                  description: How to sign in to Microsoft Entra ID. Set exactly one field.
                  type: object
                  x-kubernetes-validations:
                  - rule: >-
                      [has(self.workloadIdentity), has(self.clientSecret), has(self.clientCertificate),
                      has(self.managedIdentity), has(self.agent), has(self.identityBinding)].exists_one(set, set)
                    message: set exactly one of workloadIdentity, clientSecret, clientCertificate, managedIdentity, agent and identityBinding
                  properties: &authFields
                    workloadIdentity: &workloadIdentity
                      description: >-
                        Signs in with workload identity, which exchanges a Kubernetes service account's token for an
                        Azure token. The Azure identity needs a federated credential for the subject
                        `system:serviceaccount:NAMESPACE:NAME`.
                      type: object
                      required: [serviceAccountName]
                      properties: &workloadIdentityFields
                        serviceAccountName: &objectName
                          description: The name of the Kubernetes service account to sign in with.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                        clientId: &clientId
                          description: >-
                            The client id of the Azure identity. Without it, kvsync uses the service account's
                            annotation azure.workload.identity/client-id.
                          type: string
                          maxLength: 253
                          pattern: '^[A-Za-z0-9][-._A-Za-z0-9]*$'
                        tenantId:
                          <<: *clientId
                          description: >-
                            The id or domain name of the vault's tenant. Without it, kvsync uses the service account's
                            annotation azure.workload.identity/tenant-id, and then the setting azure.tenantId.
                        clientIdRef: &keyRef
                          description: Reads the client id from a Secret in this namespace, instead of from `clientId`.
                          type: object
                          required: [name, key]
                          properties: &keyRefFields
                            name:
                              <<: *objectName
                              description: The name of the Secret.
                            key:
                              description: The key in the Secret's data.
                              type: string
                              maxLength: 253
                              pattern: '^[-._A-Za-z0-9]+$'
                        tenantIdRef: &tenantIdRef
                          <<: *keyRef
                          description: Reads the tenant from a Secret in this namespace, instead of from `tenantId`.
                    clientSecret: &application
                      description: >-
                        Signs in as an Entra ID application, with the client secret that `secretRef` points to.
                      type: object
                      required: [secretRef]
                      x-kubernetes-validations:
                      - rule: has(self.clientId) != has(self.clientIdRef)
                        message: set exactly one of clientId and clientIdRef
                      - rule: '!(has(self.tenantId) && has(self.tenantIdRef))'
                        message: set only one of tenantId and tenantIdRef
                      properties: &applicationFields
                        clientId:
                          <<: *clientId
                          description: The client id of the Entra ID application.
                        tenantId: &tenantId
                          <<: *clientId
                          description: >-
                            The id or domain name of the vault's tenant. Without it, kvsync uses the setting
                            azure.tenantId.
                        secretRef:
                          <<: *keyRef
                          description: >-
                            The Secret in this namespace, and its key, that holds the credential: the client secret or
                            the certificate.
                        clientIdRef: *keyRef
                        tenantIdRef: *tenantIdRef
                    clientCertificate: &certificateApplication
                      <<: *application
                      description: >-
                        Signs in as an Entra ID application, with a certificate. `secretRef` points to the certificate
                        and its RSA private key, as PEM or as a PFX. The chain is sent too, so an application that
                        trusts a subject name and issuer accepts it.
                      properties:
                        <<: *applicationFields
                        passwordRef:
                          <<: *keyRef
                          description: The Secret in this namespace, and its key, that holds the password of the PFX.
                    managedIdentity:
                      description: >-
                        Signs in with a managed identity of the node that the controller runs on. A KeyVault may use
                        this only if the setting `nodeIdentity.allow` permits its namespace. A ClusterKeyVault always
                        may.
                      type: object
                      properties:
                        clientId:
                          <<: *clientId
                          description: >-
                            The client id of a user-assigned managed identity. Defaults to the system-assigned identity.
                    agent:
                      description: >-
                        Signs in with kvsync's own identity, taken from its `AZURE_*` environment variables or else from
                        the Azure CLI's login. A KeyVault may use this only if the setting `nodeIdentity.allow` permits
                        its namespace. A ClusterKeyVault always may.
                      type: object
                      properties:
                        tenantId:
                          <<: *tenantId
                          description: >-
                            The id or domain name of the vault's tenant, if that is not the tenant of kvsync's own
                            identity.
                    identityBinding: &identityBinding
                      <<: *workloadIdentity
                      description: >-
                        Signs in with a Kubernetes service account's token, through an AKS identity binding. The service
                        account needs the RBAC verb `use-managed-identity` on the client id, in the API group
                        `cid.wi.aks.azure.com`.
            status: &status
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
                    Details of the failure, under names such as `vault`, `client` and `code`. A ready vault has
                    `identity` instead, and `client` unless the client id comes from a Secret. With `spec.events`,
                    `eventQueue` is `listening`, `silent` or `failing`.
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                conditions:
                  description: >-
                    The resource's conditions. Ready is true when kvsync can sign in, unless every read of the vault
                    keeps being refused or going unanswered. Stalled is present when only an edit can fix the failure.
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

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clusterkeyvaults.kvsync.io
    annotations: *keep
  spec:
    group: kvsync.io
    scope: Cluster
    names:
      kind: ClusterKeyVault
      plural: clusterkeyvaults
      singular: clusterkeyvault
      shortNames: [ckv]
      # In the category kvsync, it would make `kubectl get kvsync` fail for a namespace's users.
      categories: [kvsync-cluster]
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema:
        openAPIV3Schema:
          description: >-
            A ClusterKeyVault names an Azure Key Vault and an identity, and shares them with the namespaces that
            `spec.allow` lists.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The vault's address, how to sign in to it, and which namespaces may use it.
              type: object
              required: [url, auth]
              properties:
                url: *url
                events: *events
                auth:
                  <<: *auth
                  properties:
                    <<: *authFields
                    workloadIdentity:
                      <<: *workloadIdentity
                      properties: &clusterAccountFields
                        <<: *workloadIdentityFields
                        namespace: &namespace
                          description: >-
                            The namespace of the service account or Secret. "*" means the namespace of each resource
                            that uses this vault. Defaults to the controller's namespace.
                          type: string
                          maxLength: 63
                          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?|\*)$'
                        clientIdRef: &clusterKeyRef
                          <<: *keyRef
                          description: Reads the client id from a Secret, instead of from `clientId`.
                          properties:
                            <<: *keyRefFields
                            namespace: *namespace
                        tenantIdRef: &clusterTenantIdRef
                          <<: *clusterKeyRef
                          description: Reads the tenant from a Secret, instead of from `tenantId`.
                    clientSecret:
                      <<: *application
                      properties: &clusterApplicationFields
                        <<: *applicationFields
                        secretRef:
                          <<: *clusterKeyRef
                          description: >-
                            The Secret, and its key, that holds the credential: the client secret or the certificate.
                        clientIdRef: *clusterKeyRef
                        tenantIdRef: *clusterTenantIdRef
                    clientCertificate:
                      <<: *certificateApplication
                      properties:
                        <<: *clusterApplicationFields
                        passwordRef:
                          <<: *clusterKeyRef
                          description: The Secret, and its key, that holds the password of the PFX.
                    identityBinding:
                      <<: *identityBinding
                      properties: *clusterAccountFields
                allow:
                  description: >-
                    Rules that say which namespaces may read which objects. A namespace gets everything that any
                    matching rule grants. With no rules, no namespace has access.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    x-kubernetes-validations:
                    - rule: has(self.namespaces) || has(self.namespaceRegexes) || has(self.namespaceSelector)
                      message: set namespaces, namespaceRegexes or namespaceSelector; an empty namespaceSelector takes every namespace
                    properties:
                      namespaces:
                        description: Namespaces that the rule applies to, by exact name.
                        type: array
                        items:
                          <<: *namespace
                          description: The name of a namespace.
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      namespaceRegexes:
                        description: >-
                          Namespaces that the rule applies to, by RE2 regular expressions such as `^team-`. An
                          expression may match anywhere in the name.
                        type: array
                        maxItems: 64
                        items: {type: string, minLength: 1, maxLength: 253}
                      namespaceSelector:
                        description: >-
                          Namespaces that the rule applies to, by label. Anyone who can label a namespace can make it
                          match.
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
                      objectGlobs:
                        description: >-
                          The names of the objects that these namespaces may read. `*` matches any text, `?` matches one
                          character, and letter case does not matter. `find` sees only these objects. Defaults to all
                          objects.
                        type: array
                        minItems: 1
                        items: {type: string, maxLength: 127, pattern: '^[-*?0-9A-Za-z]+$'}
                      write:
                        description: Also lets these namespaces write those objects, with `generate` or a KeyVaultPush.
                        type: boolean
            status: *status
