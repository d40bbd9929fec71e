"""One tenant of the cluster: a namespace, a vault, and an identity that may read it."""

from collections.abc import Mapping
from typing import Any

from tests.support import manifests
from tests.support.kube import Json, Kube
from tests.support.vault import LocalAzure, Tenant
from tests.support.wait import DEFAULT_TIMEOUT, wait_for

SECRET_KIND = "KeyVaultSecret"


def condition(resource: Json, kind: str = "Ready") -> Json:
    """The condition of that type, or an empty one."""
    conditions: list[Json] = resource.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


class Team:
    """Unless told otherwise, its resources use the KeyVault called "vault", which `connect` creates."""

    def __init__(
        self,
        kube: Kube,
        azure: LocalAzure,
        *,
        namespace: str = "",
        labels: Mapping[str, str] | None = None,
        tenant: Tenant | None = None,
    ):
        self.kube = kube
        self.namespace = namespace or manifests.unique("team")
        self.tenant = tenant or azure.new_tenant()
        self.identity = self.tenant.new_identity()
        self.client_secret = self.identity.new_secret()
        self.vault = azure.new_vault(manifests.unique("kv"), self.tenant)
        self.vault.grant(self.identity)
        kube.apply(manifests.namespace(self.namespace, labels))

    def apply(self, manifest: Json, manager: str = "tests") -> Json:
        return self.kube.apply(manifest, self.namespace, manager)

    def get(self, kind: str, name: str) -> Json:
        return self.kube.get(kind, name, self.namespace)

    def find(self, kind: str, name: str) -> Json | None:
        return self.kube.find(kind, name, self.namespace)

    def patch(self, kind: str, name: str, change: Json) -> Json:
        return self.kube.patch(kind, name, self.namespace, change)

    def delete(self, kind: str, name: str) -> None:
        self.kube.delete(kind, name, self.namespace)

    def client_secret_auth(self, *, cluster_wide: bool = False) -> Json:
        """Stores the identity's secret in the Secret "credential", and returns the `auth` that uses it."""
        self.apply(manifests.secret("credential", {"secret": self.client_secret}))
        reference = {"name": "credential", "key": "secret"}
        if cluster_wide:
            reference["namespace"] = self.namespace
        ids = {"tenantId": self.tenant.id, "clientId": self.identity.client_id}
        return {"clientSecret": {**ids, "secretRef": reference}}

    def workload_identity_auth(self, account: str = "app") -> Json:
        """Creates a federated service account, and returns the `auth` that uses it."""
        self.apply(manifests.service_account(account, self.identity.client_id, self.tenant.id))
        issuer = self.kube.request("GET", "/.well-known/openid-configuration")["issuer"]
        self.identity.federate(issuer, f"system:serviceaccount:{self.namespace}:{account}")
        return {"workloadIdentity": {"serviceAccountName": account}}

    def connect(self, auth: Json | None = None, *, name: str = "vault", url: str = "") -> None:
        auth = auth or self.client_secret_auth()
        self.apply(manifests.resource("KeyVault", name, url=url or self.vault.url, auth=auth))

    def share(self, allow: list[Json] | None, auth: Json | None = None) -> Json:
        """Creates a ClusterKeyVault for this team's vault, and returns a `vaultRef` to it."""
        spec: Json = {"url": self.vault.url, "auth": auth or self.client_secret_auth(cluster_wide=True)}
        if allow is not None:
            spec["allow"] = allow
        self.apply(manifests.resource("ClusterKeyVault", self.vault.name, **spec))
        return {"kind": "ClusterKeyVault", "name": self.vault.name}

    def declare(self, name: str, **spec: Any) -> Json:
        """Creates or replaces a KeyVaultSecret, without waiting."""
        return self.apply(manifests.resource(SECRET_KIND, name, **{"vaultRef": {"name": "vault"}, **spec}))

    def declare_for_namespaces(self, labels: dict[str, str], **spec: Any) -> str:
        """Shares the vault with the namespaces so labelled, and returns the name of a resource for them."""
        selector = {"namespaceSelector": {"matchLabels": labels}}
        secret = {"vaultRef": self.share([selector]), **spec}
        name = manifests.unique("env")
        self.apply(manifests.resource("ClusterKeyVaultSecret", name, **selector, secret=secret))
        return name

    def sync(self, name: str, **spec: Any) -> dict[str, bytes]:
        """Declares a KeyVaultSecret, waits until it is Ready, and returns its Secret's data."""
        self.declare(name, **spec)
        self.wait(name)
        return self.data(spec.get("target", {}).get("name", name))

    def fails(self, name: str, reason: str, **spec: Any) -> str:
        """Declares a KeyVaultSecret, waits until it fails for `reason`, and returns the message."""
        self.declare(name, **spec)
        return self.wait(name, reason)

    def wait(
        self, name: str, reason: str = "Synced", kind: str = SECRET_KIND, timeout: float = DEFAULT_TIMEOUT
    ) -> str:
        """Waits until Ready gives `reason` for the current spec, and returns its message."""

        def reached() -> Json:
            resource = self.get(kind, name)
            ready, status = condition(resource), resource.get("status", {})
            assert status.get("observedGeneration") == resource["metadata"]["generation"], status
            assert ready.get("reason") == reason, ready
            assert ready["status"] == str(reason == "Synced"), ready
            return ready

        return str(wait_for(reached, f"{kind}/{name} to be {reason}", timeout).get("message", ""))

    def refresh(self, name: str, reason: str | None = "Synced", kind: str = SECRET_KIND) -> str:
        """Forces a read, waits for the answer, checks Ready's `reason` in it, and returns the message."""
        request = manifests.unique("refresh")
        self.patch(kind, name, {"metadata": {"annotations": {"kvsync.io/refresh": request}}})

        def answered() -> Json:
            resource = self.get(kind, name)
            assert resource.get("status", {}).get("lastHandledRefresh") == request, resource.get("status")
            return resource

        ready = condition(wait_for(answered, f"{kind}/{name} to answer a refresh"))
        assert reason in (None, ready.get("reason")), f"expected {reason}, got {ready}"
        return str(ready.get("message", ""))

    def status(self, name: str, kind: str = SECRET_KIND) -> Json:
        status: Json = self.get(kind, name).get("status", {})
        return status

    def data(self, name: str) -> dict[str, bytes]:
        secret = self.find("Secret", name)
        assert secret, f"there is no Secret {name}"
        return manifests.decode(secret)

    def wait_for_data(self, name: str, expected: dict[str, bytes]) -> None:
        def matches() -> bool:
            found = self.data(name)
            assert found == expected, found
            return True

        wait_for(matches, f"Secret {name} to hold {expected}")

    def events(self, reason: str = "", about: str = "") -> list[Json]:
        """`about` names the object. A vault's failure is reported on its KeyVault too, some time later."""
        return [
            each
            for each in self.kube.list_all("Event", self.namespace)
            if reason in ("", each["reason"]) and about in ("", each["involvedObject"]["name"])
        ]
