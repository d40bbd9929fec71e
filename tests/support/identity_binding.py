"""AKS identity bindings, for a test cluster."""

from tests.support import manifests
from tests.support.cluster import CLUSTER_ID, Cluster
from tests.support.kube import Json
from tests.support.team import Team
from tests.support.vault import LocalAzure
from tests.support.vault.token_proxy import TokenProxy

_GROUP, _VERB = "cid.wi.aks.azure.com", "use-managed-identity"
_RBAC = "rbac.authorization.k8s.io"


def start_token_proxy(cluster: Cluster, azure: LocalAzure) -> TokenProxy:
    def may_use(user: str, client_id: str) -> bool:
        wanted = {"user": user, "resourceAttributes": {"group": _GROUP, "resource": client_id, "verb": _VERB}}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": wanted}
        return bool(
            cluster.kube.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)[
                "status"
            ]["allowed"]
        )

    proxy = TokenProxy(CLUSTER_ID, cluster.authority, may_use, cluster.directory)
    azure.token_proxies[proxy.name] = proxy
    return proxy


def bind(team: Team, account: str = "app") -> Json:
    """Binds the team's identity to the cluster, lets the account use it, and returns the `auth` for that."""
    team.identity.federations.clear()
    team.identity.bound_clusters.add(CLUSTER_ID)
    team.apply(manifests.service_account(account, team.identity.client_id, team.tenant.id))
    name = manifests.unique("use-identity")
    usual = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name}}
    rule = {"apiGroups": [_GROUP], "resources": [team.identity.client_id], "verbs": [_VERB]}
    team.apply(usual | {"kind": "ClusterRole", "rules": [rule]})
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name}
    subject = {"kind": "ServiceAccount", "namespace": team.namespace, "name": account}
    team.apply(usual | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [subject]})
    return {"identityBinding": {"serviceAccountName": account}}
