"""One driver's run: a burst of mounts on a node that has just started, and then mounts in turn."""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

from tests.bench import csi
from tests.bench.api import count_writes
from tests.bench.drivers import NODE, Driver
from tests.bench.figures import MountFigures
from tests.bench.lab import OBJECT_AGE, Lab, new_lab, say
from tests.bench.workload import CREDENTIAL, new_credential
from tests.support import manifests
from tests.support.kube import Json
from tests.support.vault import Vault

OBJECTS = 10
ACCOUNT = "app"
NODE_OBJECT = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE}}
_NAME = "shop"  # Of the namespace and the class.


def _provider_class(vault: Vault, names: Iterable[str]) -> Json:
    entries = "".join(f"  - |\n    objectName: {name}\n    objectType: secret\n" for name in names)
    parameters = {"keyvaultName": vault.name, "tenantId": vault.tenant.id, "objects": f"array:\n{entries}"}
    return {
        "apiVersion": "secrets-store.csi.x-k8s.io/v1",
        "kind": "SecretProviderClass",
        "metadata": {"name": _NAME},
        "spec": {"provider": "azure", "parameters": parameters},
    }


def pod(name: str, driver: str, attributes: Mapping[str, str]) -> Json:
    volume = {
        "driver": driver,
        "readOnly": True,
        "volumeAttributes": attributes,
        "nodePublishSecretRef": {"name": CREDENTIAL},
    }
    spec = {
        "nodeName": NODE,
        "serviceAccountName": ACCOUNT,
        "containers": [{"name": "app", "image": "app"}],
        "volumes": [{"name": "secrets", "csi": volume}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def new_target(kubelet: Path, created: Json) -> Path:
    """Where a pod's volume goes. The kubelet makes the folder above it."""
    target = kubelet / f"pods/{created['metadata']['uid']}/volumes/kubernetes.io~csi/secrets/mount"
    target.parent.mkdir(parents=True)
    return target


def require_files(target: Path, values: Mapping[str, str]) -> None:
    if {file.name: file.read_text() for file in target.glob("[!.]*")} != values:
        raise RuntimeError(f"the driver answered that {target} is mounted, but its files are wrong")


def _prepare(lab: Lab, driver: Driver, values: dict[str, str], kubelet: Path, pods: int) -> dict[Path, bytes]:
    """Returns the request for each pod's target."""
    for name, value in values.items():
        lab.vault.set_secret(name, value, age=OBJECT_AGE)
    credential = new_credential(lab, [lab.vault])
    for manifest in (
        NODE_OBJECT,
        manifests.namespace(_NAME),
        manifests.service_account(ACCOUNT),
        manifests.secret(CREDENTIAL, credential),
        _provider_class(lab.vault, values),
    ):
        lab.kube.create(manifest, _NAME)
    requests = {}
    for number in range(pods):
        created = lab.kube.create(pod(f"app-{number}", driver.name, {"secretProviderClass": _NAME}), _NAME)
        target = new_target(kubelet, created)
        requests[target] = csi.publish_request(created, target, credential)
    return requests


def measure(directory: Path, driver: Driver, count: int) -> MountFigures:
    kubelet = Path("/run") / directory.name
    values = {f"secret-{number}": secrets.token_hex(16) for number in range(OBJECTS)}
    with new_lab(directory) as lab:
        kubeconfig = driver.install(lab)
        by_target = _prepare(lab, driver, values, kubelet, 2 * count)
        requests = list(by_target.values())
        programs = driver.start(lab, kubeconfig, kubelet)
        with csi.Client(kubelet / "csi.sock") as client:
            writes = count_writes(lab.kube)
            lab.rest()
            burst = client.publish_together(requests[:count])
            later = [client.publish(request) for request in requests[count:]]
        for target in by_target:
            require_files(target, values)
        lab.rest()  # For writes that follow the replies.
        writes = count_writes(lab.kube) - writes
        say(f"{directory.name}: {len(requests)} mounts, with these API writes: {dict(writes) or 'none'}")
        peak = sum(each.peak_mib() for each in programs)
        return MountFigures(burst, later, lab.vault.requests.count(), writes.total(), peak)
