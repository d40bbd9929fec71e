"""How each controller is installed, told about the workload, and started."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tests.bench.api import Write, create_all, write_all
from tests.bench.lab import Lab, Program
from tests.bench.workload import CREDENTIAL, ID_KEY, SECRET_KEY, Item, Workload, placed
from tests.support import external, manifests, peers
from tests.support.controller import binary
from tests.support.install import NAMESPACE, install_without_pods
from tests.support.kube import Json
from tests.support.vault import Vault

_OPERATOR_API = "external-secrets.io/v1"
_ID_REFERENCE = {"name": CREDENTIAL, "key": ID_KEY}
_SECRET_REFERENCE = {"name": CREDENTIAL, "key": SECRET_KEY}


class Controller(Protocol):
    kind: str
    store_kind: str

    def install(self, lab: Lab) -> Path:
        """Returns the kubeconfig to start it with."""

    def store(self, name: str, vault: Vault) -> Json: ...

    def store_status(self) -> Json:
        """What each store is given before the start, if anything."""

    def resource(self, item: Item, interval: int) -> Json: ...

    def start(self, lab: Lab, kubeconfig: Path) -> Program: ...


@dataclass
class Kvsync:
    wrapper: Sequence[str] = ()
    kind: str = "KeyVaultSecret"
    store_kind: str = "KeyVault"

    def install(self, lab: Lab) -> Path:
        return install_without_pods(lab.kube, lab.directory / "controller.kubeconfig")

    def store(self, name: str, vault: Vault) -> Json:
        auth = {"tenantId": vault.tenant.id, "clientIdRef": _ID_REFERENCE, "secretRef": _SECRET_REFERENCE}
        return manifests.resource(self.store_kind, name, url=vault.url, auth={"clientSecret": auth})

    def store_status(self) -> Json:
        return {}

    def resource(self, item: Item, interval: int) -> Json:
        spec = {"vaultRef": {"name": item.store}, "refreshInterval": f"{interval}s"}
        resource = manifests.resource(self.kind, item.name, **spec, data=manifests.entries(**item.objects))
        return placed(resource, item.namespace)

    def start(self, lab: Lab, kubeconfig: Path) -> Program:
        env = {"KUBECONFIG": str(kubeconfig), "KVSYNC_NAMESPACE": NAMESPACE}
        return lab.start([binary(), "controller"], env, self.wrapper)


class _OperatorResources:
    kind = "ExternalSecret"
    store_kind = "SecretStore"

    def store(self, name: str, vault: Vault) -> Json:
        provider = {
            "authType": "ServicePrincipal",
            "vaultUrl": vault.url,
            "tenantId": vault.tenant.id,
            "authSecretRef": {"clientId": _ID_REFERENCE, "clientSecret": _SECRET_REFERENCE},
        }
        return peers.manifest(_OPERATOR_API, self.store_kind, name, {"provider": {"azurekv": provider}})

    def store_status(self) -> Json:
        # It fails a resource whose store it has yet to check, and retries failures at only ten a second.
        ready = {"type": "Ready", "status": "True", "reason": "Valid", "message": "store validated"}
        return {"conditions": [ready]}

    def resource(self, item: Item, interval: int) -> Json:
        spec = {
            "secretStoreRef": {"kind": self.store_kind, "name": item.store},
            "refreshInterval": f"{interval}s",
            "data": [{"secretKey": key, "remoteRef": {"key": name}} for key, name in item.objects.items()],
        }
        return placed(peers.manifest(_OPERATOR_API, self.kind, item.name, spec), item.namespace)


@dataclass
class ExternalSecrets(_OperatorResources):
    program: Path
    definitions: Sequence[Path]

    def install(self, lab: Lab) -> Path:
        return lab.install_peer(self.definitions)

    def start(self, lab: Lab, kubeconfig: Path) -> Program:
        tuning = ["--concurrent=50", "--client-qps=1000", "--client-burst=2000"]
        return lab.start([self.program, *tuning], {"KUBECONFIG": str(kubeconfig)})


@dataclass
class KvsyncServing(_OperatorResources):
    """kvsync on the operator's resources. Without the operator's `definitions`, it has the chart's."""

    wrapper: Sequence[str] = ()
    definitions: Sequence[Path] = ()

    def install(self, lab: Lab) -> Path:
        if self.definitions:
            lab.install_peer(self.definitions)
        kubeconfig = lab.directory / "controller.kubeconfig"
        values = {"config": external.SETTINGS, "crds": {"externalSecrets": True}}
        return install_without_pods(lab.kube, kubeconfig, values=values)

    def start(self, lab: Lab, kubeconfig: Path) -> Program:
        config = lab.directory / "config.yaml"
        config.write_text(json.dumps(external.SETTINGS))
        env = {"KUBECONFIG": str(kubeconfig), "KVSYNC_NAMESPACE": NAMESPACE}
        return lab.start([binary(), "controller", "--config", config], env, self.wrapper)


def declare(lab: Lab, controller: Controller, workload: Workload, interval: int) -> None:
    """Creates each namespace's stores, and the resources that exist before the controller starts."""
    stores = [(name, vault, each) for each, read in workload.stores.items() for name, vault in read.items()]
    objects = [placed(controller.store(name, vault), namespace) for name, vault, namespace in stores]
    create_all(lab.kube, objects + [controller.resource(item, interval) for item in workload.items])
    if status := controller.store_status():
        paths = [lab.kube.path(controller.store_kind, name, namespace) for name, _, namespace in stores]
        write_all(
            lab.kube.kubeconfig, [Write("PATCH", f"{path}/status", {"status": status}) for path in paths]
        )
