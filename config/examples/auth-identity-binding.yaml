# On AKS, many service accounts and clusters can share one identity through a binding:
#   az aks identity-binding create -g GROUP --cluster-name CLUSTER -n shop --managed-identity-resource-id IDENTITY_ID
# An administrator applies the role and its binding. The role's resource is the identity's client id.
# Their names are cluster-wide: for another team, choose others, and set the subject's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: use-shop-identity}
rules:
- apiGroups: [cid.wi.aks.azure.com]
  resources: [11111111-1111-1111-1111-111111111111]
  verbs: [use-managed-identity]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: use-shop-identity}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: use-shop-identity}
subjects:
- {kind: ServiceAccount, namespace: shop, name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
---
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: shop}
spec:
  url: https://shop-prod.vault.azure.net
  auth:
    identityBinding:
      serviceAccountName: shop
      clientId: 11111111-1111-1111-1111-111111111111
      tenantId: 22222222-2222-2222-2222-222222222222
