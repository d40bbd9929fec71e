# What a settings file may hold. kvsync.yaml explains each setting.
type: object
properties:
  logLevel: {type: string, enum: [debug, info, warning, warn, error]}
  metricsAddress:
    description: Write HOST:PORT, such as :8080 or 127.0.0.1:9090.
    type: string
    pattern: '^(\[[0-9A-Fa-f:]+\]|[-.A-Za-z0-9]*):[0-9]{1,5}$'
  namespace: {type: string, maxLength: 63, pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'}
  caFile: {type: string}
  maxStale: {type: string}
  clouds:
    type: array
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name, vaultSuffix, authority]
      properties:
        name: {type: string, minLength: 1}
        vaultSuffix: &domain
          description: Write a domain, such as vault.azure.net.
          type: string
          pattern: '^\.?[A-Za-z0-9][-.A-Za-z0-9]*$'
        authority: &https
          description: Write an https URL.
          type: string
          pattern: '^https://[-.A-Za-z0-9]+(:[0-9]{1,5})?(/[-._/A-Za-z0-9]*)?$'
        vaultResource: *https
        queueSuffix: *domain
        tokenAudience: {type: string, minLength: 1}
  azure:
    type: object
    properties:
      cloud: {type: string, minLength: 1}
      tenantId:
        description: Write a tenant's id or domain name, or nothing.
        type: string
        maxLength: 253
        pattern: '^([A-Za-z0-9][-._A-Za-z0-9]*)?$'
  nodeIdentity:
    type: object
    properties:
      allow:
        type: array
        items:
          type: object
          required: [namespaces]
          properties:
            namespaces: &names {type: array, minItems: 1, items: {type: string, minLength: 1}}
            clientIds: *names
            write: {type: boolean}
  vault:
    type: object
    properties:
      requestTimeout: {type: string}
      maxInFlight: &count {type: integer, minimum: 1, maximum: 1000}
      maxConnections: {type: integer, minimum: 1, maximum: 10000}
      budget: &budget {type: integer, minimum: 1, maximum: 100000}
      writeBudget: {type: integer, minimum: 1, maximum: 300}
  kubernetes:
    type: object
    properties:
      maxInFlight: *count
      relistInterval: {type: string}
  lease:
    type: object
    properties:
      name: {type: string, maxLength: 253, pattern: '^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$'}
      duration: {type: string}
  scope:
    type: object
    properties:
      namespaces:
        type: array
        maxItems: 100
        items:
          description: Write a namespace's name; patterns are not allowed.
          type: string
          maxLength: 63
          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
      selector: {type: string, maxLength: 4096}
  restart:
    type: object
    properties:
      enabled: {type: boolean}
      maxConcurrent: *count
      reloaderAnnotations: {type: boolean}
  providerClasses:
    type: object
    properties:
      syncSecrets: {type: boolean}
  externalSecrets:
    type: object
    properties:
      enabled: {type: boolean}
      controllerClass: {type: string}
  node:
    type: object
    properties:
      secretsStoreDriver: {type: boolean}
      pollBudget: *budget
      flexPluginDir:
        description: Write an absolute path, or nothing.
        type: string
        pattern: '^(/.*)?$'
      podIdentity: {type: boolean}
      nmiPort: {type: integer, minimum: 1, maximum: 65535}
