"""What the roles that the chart adds to `view` and `edit` let a tenant do."""

import pytest

from tests.support import manifests
from tests.support.wait import holds, wait_for


@pytest.mark.parametrize(
    ("role", "verb", "resource", "allowed"),
    [
        ("view", "list", "keyvaultsecrets", True),
        ("view", "create", "keyvaults", False),
        ("edit", "create", "keyvaults", True),
        ("edit", "patch", "keyvaultsecrets", True),
        ("edit", "patch", "keyvaultsecrets/status", False),
        ("edit", "create", "clusterkeyvaults", False),
    ],
)
def test_tenant_rights(kube, role, verb, resource, allowed):
    rbac = "rbac.authorization.k8s.io"
    [added] = kube.list_all(
        "ClusterRole", selector=f"{rbac}/aggregate-to-{role}=true,app.kubernetes.io/instance=kvsync"
    )
    user = manifests.unique("user")
    kube.run(
        "kubectl",
        "create",
        "clusterrolebinding",
        user,
        "--clusterrole",
        added["metadata"]["name"],
        "--user",
        user,
    )
    plural, _, subresource = resource.partition("/")
    asked = {"group": "kvsync.io", "resource": plural, "subresource": subresource, "verb": verb}

    def answer():
        review = {"spec": {"user": user, "resourceAttributes": asked}}
        return kube.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    wait_for(answer) if allowed else holds(lambda: not answer(), "a refusal")


def test_a_tenant_lists_its_resources_by_category_and_an_administrator_the_clusters_too(kube, team, tmp_path):
    auth = team.client_secret_auth(cluster_wide=True)
    team.apply(manifests.resource("ClusterKeyVault", "shared", url=team.vault.url, auth=auth))
    team.declare("app", data=manifests.entries(A="alpha"))
    user, where = manifests.unique("user"), f"--namespace={team.namespace}"
    # The role `edit` is made of these two.
    for role in ("kvsync-view", "kvsync-edit"):
        kube.run("kubectl", "create", "rolebinding", role, f"--clusterrole={role}", f"--user={user}", where)

    def listed(*flags):
        # kubectl reads categories from its cache, which may date from before the definitions.
        return sorted(
            kube.run("kubectl", "get", "--output=name", f"--cache-dir={tmp_path}", where, *flags).split()
        )

    asked = {"namespace": team.namespace, "group": "kvsync.io", "resource": "keyvaults", "verb": "list"}
    review = {"spec": {"user": user, "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: kube.request("POST", path, review)["status"]["allowed"], "the binding")
    own = ["keyvault.kvsync.io/vault", "keyvaultsecret.kvsync.io/app"]
    assert listed("kvsync", f"--as={user}") == own
    assert listed("kvsync,kvsync-cluster") == ["clusterkeyvault.kvsync.io/shared", *own]
