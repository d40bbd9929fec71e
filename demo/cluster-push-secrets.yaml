# kvsync does not serve this kind, so its chart lacks the definition. A cluster that runs External Secrets Operator
# has it, and the migration guide lists it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterpushsecrets.external-secrets.io}
spec:
  group: external-secrets.io
  scope: Cluster
  names: {kind: ClusterPushSecret, plural: clusterpushsecrets}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
