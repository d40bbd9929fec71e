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
          description: An Azure Key Vault, and the identity that resources in this namespace read it as.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Where to read, and as whom.
              type: object
              required: [url, auth]
              properties:
                url: &url
                  description: >-
                    The vault's address, such as https://shop-prod.vault.azure.net. Its suffix selects the
                    cloud, and must be one that the administrator has configured.
                  type: string
                  maxLength: 270
                  pattern: '^https://[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?(:[1-9][0-9]{0,4})?/?$'
                events: &events
                  description: >-
                    Makes a new version arrive within seconds, instead of at the next poll. Polling goes on, and
                    a queue that fails leaves the vault Ready.
                  type: object
                  required: [queueUrl]
                  properties:
                    queueUrl:
                      description: >-
                        The Storage Queue that gets the vault's Event Grid events, such as
                        https://shopevents.queue.core.windows.net/my-cluster, with no SAS token. The identity in
                        auth needs the role Storage Queue Data Message Processor on it. Every message is deleted,
                        so give each cluster its own queue.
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
                        Exchanges a token of a Kubernetes service account for an Azure one. The identity needs a
                        federated credential for the subject system:serviceaccount:NAMESPACE:NAME.
                      type: object
                      required: [serviceAccountName]
                      properties: &workloadIdentityFields
                        serviceAccountName: &objectName
                          description: The name of the service account.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                        clientId: &clientId
                          description: The identity's client id. By default, the account's annotation azure.workload.identity/client-id.
                          type: string
                          maxLength: 253
                          pattern: '^[A-Za-z0-9][-._A-Za-z0-9]*$'
                        tenantId:
                          <<: *clientId
                          description: >-
                            The id or domain name of the vault's tenant. By default, the account's annotation
                            azure.workload.identity/tenant-id, then the setting azure.tenantId.
                        clientIdRef: &keyRef
                          description: A key of a Secret in this namespace that holds the client id.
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
                          description: A key of a Secret in this namespace that holds the tenant.
                    clientSecret: &application
                      description: Signs in as an application with a client secret, which secretRef holds.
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
                          description: The application's client id.
                        tenantId: &tenantId
                          <<: *clientId
                          description: The id or domain name of the vault's tenant. By default, the setting azure.tenantId.
                        secretRef: {<<: *keyRef, description: A key of a Secret in this namespace.}
                        clientIdRef: *keyRef
                        tenantIdRef: *tenantIdRef
                    clientCertificate: &certificateApplication
                      <<: *application
                      description: >-
                        Signs in as an application with a certificate. secretRef holds the certificate and its
                        RSA private key, as PEM or as a PFX. The chain is sent along, for subject-name sign-in.
                      properties:
                        <<: *applicationFields
                        passwordRef: {<<: *keyRef, description: "A key of a Secret in this namespace that holds the PFX's password."}
                    managedIdentity:
                      description: >-
                        Uses a managed identity of the controller's node. In a KeyVault, the administrator must
                        permit it with the setting nodeIdentity.allow.
                      type: object
                      properties:
                        clientId:
                          <<: *clientId
                          description: The client id of a user-assigned identity. By default, the system-assigned one.
                    agent:
                      description: >-
                        Uses the agent's own AZURE_* variables, or else the Azure CLI's login. In a KeyVault, the
                        administrator must permit it with the setting nodeIdentity.allow.
                      type: object
                      properties:
                        tenantId:
                          <<: *tenantId
                          description: The vault's tenant, if it is not the agent's own.
                    identityBinding: &identityBinding
                      <<: *workloadIdentity
                      description: >-
                        Exchanges a token of a Kubernetes service account through an AKS identity binding. The account
                        needs the verb use-managed-identity on the client id, in the group cid.wi.aks.azure.com.
            status: &status
              description: What the controller last saw.
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: The metadata.generation that this status describes; -1 until the first attempt ends.
                  type: integer
                  format: int64
                lastHandledRefresh:
                  description: The value of the annotation kvsync.io/refresh that this status answers.
                  type: string
                cause:
                  description: An id for the particular failure, or else the same as Ready's reason. Absent when Ready.
                  type: string
                facts:
                  description: >-
                    What the failure is about, by name, such as vault, client or code. A vault that is Ready has its
                    identity, its client id unless that is in a Secret, and as eventQueue listening, silent or failing.
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                conditions:
                  description: Ready is true when the credential gets a token. Stalled is present when only an edit can help.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {description: Ready or Stalled., type: string}
                      status: {description: True or False., type: string}
                      reason: {description: "Synced, or the cause of the failure.", type: string}
                      message: {description: "The cause in full, and what to do next.", type: string}
                      observedGeneration: {description: The generation that was judged., type: integer, format: int64}
                      lastTransitionTime: {description: When status last changed., type: string, format: date-time}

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
          description: An Azure Key Vault and an identity that the namespaces in spec.allow share.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Where to read, as whom, and for whom.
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
                            The namespace to look in, or "*" for that of each resource that uses this vault.
                            By default, the controller's own.
                          type: string
                          maxLength: 63
                          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?|\*)$'
                        clientIdRef: &clusterKeyRef
                          <<: *keyRef
                          description: A key of a Secret that holds the client id.
                          properties:
                            <<: *keyRefFields
                            namespace: *namespace
                        tenantIdRef: &clusterTenantIdRef
                          <<: *clusterKeyRef
                          description: A key of a Secret that holds the tenant.
                    clientSecret:
                      <<: *application
                      properties: &clusterApplicationFields
                        <<: *applicationFields
                        secretRef: {<<: *clusterKeyRef, description: A key of a Secret.}
                        clientIdRef: *clusterKeyRef
                        tenantIdRef: *clusterTenantIdRef
                    clientCertificate:
                      <<: *certificateApplication
                      properties:
                        <<: *clusterApplicationFields
                        passwordRef: {<<: *clusterKeyRef, description: "A key of a Secret that holds the PFX's password."}
                    identityBinding:
                      <<: *identityBinding
                      properties: *clusterAccountFields
                allow:
                  description: Who may read what. A namespace gets what any rule grants it; with no rules, nobody gets anything.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    x-kubernetes-validations:
                    - rule: has(self.namespaces) || has(self.namespaceRegexes) || has(self.namespaceSelector)
                      message: set namespaces, namespaceRegexes or namespaceSelector; an empty namespaceSelector takes every namespace
                    properties:
                      namespaces:
                        description: Namespaces that the rule covers, by exact name.
                        type: array
                        items:
                          <<: *namespace
                          description: A namespace.
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      namespaceRegexes:
                        description: Further namespaces, by RE2 expressions that must match somewhere in the name, such as ^team-.
                        type: array
                        maxItems: 64
                        items: {type: string, minLength: 1, maxLength: 253}
                      namespaceSelector:
                        description: Further namespaces that the rule covers, by label. Whoever can label a namespace can join.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be equal.
                            type: object
                            additionalProperties: {type: string}
                          matchExpressions:
                            description: Requirements that must all hold.
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              required: [key, operator]
                              x-kubernetes-validations:
                              - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values; Exists and DoesNotExist take none
                              properties:
                                key: {description: The label., type: string, minLength: 1}
                                operator: {description: How to test it., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                values: {description: The values for In and NotIn., type: array, items: {type: string}}
                      objectGlobs:
                        description: >-
                          The objects that they may read, in any letter case, with * for any text and ? for one
                          character. By default, all. `find` sees only these.
                        type: array
                        minItems: 1
                        items: {type: string, maxLength: 127, pattern: '^[-*?0-9A-Za-z]+$'}
                      write:
                        description: Lets them also write those objects, with generate or a KeyVaultPush.
                        type: boolean
            status: *status
