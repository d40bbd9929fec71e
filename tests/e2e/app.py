"""A team whose pods mount volumes."""

import itertools
from pathlib import Path
from typing import Any, Self

import yaml

from tests.e2e.releases import printed
from tests.support import manifests
from tests.support.kube import Json, Kube
from tests.support.node import BUSYBOX
from tests.support.team import Team
from tests.support.vault import LocalAzure
from tests.support.wait import wait_for

# hostAliases has no wildcards, so the vaults' names are known beforehand.
VAULTS = [f"app-vault-{number}" for number in range(64)]
_vault_names = itertools.cycle(VAULTS)

PODS = Path("/var/lib/kubelet/pods")
FLEX_DRIVER = Path("/usr/libexec/kubernetes/kubelet-plugins/volume/exec/azure~kv/kv")
# The kubelet gives a call two minutes, and many pods start at once.
TIMEOUT = 200
# Prints "name:content" for each file that the container finds at its start.
_REPORT = 'cd /mnt; busybox grep -H "" *; echo started; exec sleep 86400'


def csi(driver: str = "csi.kvsync.io", secret: str = "", **attributes: str) -> Json:
    reference = {"nodePublishSecretRef": {"name": secret}} if secret else {}
    return {"csi": {"driver": driver, "readOnly": True, "volumeAttributes": attributes, **reference}}


class App(Team):
    """Its vault has the secret "password". Its pods run as user 1000, with the volume at /mnt."""

    def __init__(self, kube: Kube, azure: LocalAzure):
        super().__init__(kube, azure)
        self.azure = azure
        self.vault = azure.new_vault(next(_vault_names), self.tenant)
        self.vault.grant(self.identity)
        self.vault.set_secret("password", "one")
        self.auth = self.workload_identity_auth()
        login = {"clientid": self.identity.client_id, "clientsecret": self.client_secret}
        self.principal = manifests.secret("principal", login, type="azure/kv")
        self.apply(self.principal)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Every test also shows that its pods terminate and leave no mount behind."""
        self.vault.faults.clear()
        pods = self.kube.list_all("Pod", self.namespace)
        self.kube.delete_all("Pod", self.namespace)
        for kind in ("KeyVaultSecret", "KeyVault", "SecretProviderClass"):
            self.kube.delete_all(kind, self.namespace)
        if not failure:
            self.wait_until_gone(*pods)

    def resource_volume(self, *data: Json) -> Json:
        """Declares the KeyVaultSecret "files", which makes no Secret."""
        self.connect(self.auth)
        self.declare("files", data=data or manifests.entries(password="password"), target={"policy": "None"})
        return csi(keyVaultSecret="files")

    def provider_class(self, *objects: Json, interval: str = "1h", **parameters: str) -> Json:
        """The class "files", on a service principal unless `parameters` say otherwise."""
        items = [
            yaml.safe_dump({"objectType": "secret", **each})
            for each in objects or [{"objectName": "password"}]
        ]
        vault = {"keyvaultName": self.vault.name, "tenantId": self.tenant.id}
        return {
            "apiVersion": "secrets-store.csi.x-k8s.io/v1",
            "kind": "SecretProviderClass",
            "metadata": {"name": "files", "annotations": {"kvsync.io/refresh-interval": interval}},
            "spec": {
                "provider": "azure",
                "parameters": {**vault, "objects": yaml.safe_dump({"array": items}), **parameters},
            },
        }

    def class_volume(self, *objects: Json, interval: str = "1h", **parameters: str) -> Json:
        self.apply(self.provider_class(*objects, interval=interval, **parameters))
        return csi(secret="" if parameters else "principal", secretProviderClass="files")

    def flex_volume(self, *objects: Json, **options: str) -> Json:
        objects = objects or ({"objectName": "password"},)
        options = {
            "keyvaultname": self.vault.name,
            "tenantid": self.tenant.id,
            "keyvaultobjectnames": ";".join(each["objectName"] for each in objects),
            "keyvaultobjecttypes": ";".join(each.get("objectType", "secret") for each in objects),
            "keyvaultobjectaliases": ";".join(
                each.get("objectAlias") or each["objectName"] for each in objects
            ),
            **options,
        }
        reference = {} if "usepodidentity" in options else {"secretRef": {"name": "principal"}}
        return {"flexVolume": {"driver": "azure/kv", "options": options, **reference}}

    def volume(self, backend: str, *objects: Json) -> Json:
        """By "csi" or by "flex", with a service principal."""
        return {"csi": self.class_volume, "flex": self.flex_volume}[backend](*objects)

    def run(
        self, name: str, volume: Json, script: str = _REPORT, env: Json | None = None, **spec: Any
    ) -> Json:
        container = {
            "name": "app",
            "image": BUSYBOX,
            "command": ["sh", "-c", script],
            "env": [{"name": key, "valueFrom": source} for key, source in (env or {}).items()],
            "volumeMounts": [{"name": "files", "mountPath": "/mnt", "readOnly": True}],
        }
        usual = {
            "serviceAccountName": "app",
            "dnsPolicy": "Default",  # The cluster has no DNS, of which the kubelet would warn.
            "automountServiceAccountToken": False,
            # With 0 the API server would forget the pod without waiting for the kubelet to unmount.
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
            "containers": [container],
            "volumes": [{"name": "files", **volume}],
        }
        return self.apply(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": usual | spec}
        )

    def has_started(self, pod: str) -> bool:
        return bool(self.get("Pod", pod)["status"]["phase"] != "Pending")

    def wait_for_start(self, pod: str) -> None:
        def started() -> bool:
            assert self.has_started(pod), [
                (each["reason"], each["message"]) for each in self.events(about=pod)
            ]
            return True

        wait_for(started, f"pod {pod} to start", TIMEOUT, pause=1)

    def files_at_start(self, pod: str) -> dict[str, str]:
        self.wait_for_start(pod)
        wait_for(lambda: self.output(pod).endswith("started"), f"pod {pod} to list its files")
        return dict(line.split(":", 1) for line in self.output(pod).splitlines()[:-1])

    def output(self, pod: str, query: str = "") -> str:
        return printed(self.kube, {"metadata": {"name": pod, "namespace": self.namespace}}, query)

    def shell(self, pod: str, script: str) -> str:
        return self.kube.run(
            "kubectl", "exec", f"--namespace={self.namespace}", pod, "--", "sh", "-c", script
        )

    def wait_for_file(self, pod: str, path: str, expected: str) -> None:
        def matches() -> bool:
            found = self.shell(pod, f"cat {path}")
            assert found == expected, found
            return True

        wait_for(matches, f"{path} in {pod} to hold {expected}", TIMEOUT, pause=2)

    def wait_for_event(self, pod: str, reason: str, containing: str = "") -> Json:
        def found() -> Json:
            events = self.events(about=pod)
            matching = [each for each in events if each["reason"] == reason and containing in each["message"]]
            assert matching, [(each["reason"], each["message"]) for each in events]
            return matching[0]

        return wait_for(found, f"an Event {reason} {containing} on {pod}", TIMEOUT, pause=1)

    def remove(self, pod: str) -> None:
        manifest = self.get("Pod", pod)
        self.delete("Pod", pod)
        self.wait_until_gone(manifest)

    def wait_until_gone(self, *pods: Json) -> None:
        def gone() -> bool:
            mounts = Path("/proc/self/mountinfo").read_text()
            for metadata in (each["metadata"] for each in pods):
                assert metadata["uid"] not in mounts, f"{metadata['name']} has a mount"
                assert not (PODS / metadata["uid"]).exists(), f"{metadata['name']} has a directory"
                assert not self.find("Pod", metadata["name"]), f"{metadata['name']} exists"
            return True

        wait_for(gone, "pods to terminate", TIMEOUT, pause=1)
