"""The API server's own time for a Secret and a status for each resource: the floor under any start."""

import secrets
from pathlib import Path

from tests.bench.api import Write, creation, write_all
from tests.bench.controllers import Kvsync, declare
from tests.bench.lab import new_lab, say
from tests.bench.options import Sizes
from tests.bench.workload import KEYS, Item, Workload, placed
from tests.support import manifests

_SOME_TIME = "2025-01-01T00:00:00Z"


def _status(item: Item, host: str) -> dict[str, object]:
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "Synced",
        "message": f"Secret {item.name} is written",
    }
    version = {"vault": host, "type": "secret", "version": secrets.token_hex(16), "created": _SOME_TIME}
    return {
        "observedGeneration": 1,
        "conditions": [{**ready, "observedGeneration": 1, "lastTransitionTime": _SOME_TIME}],
        "secretName": item.name,
        "revision": secrets.token_hex(8),
        "objects": [{**version, "name": name} for name in item.objects.values()],
    }


def measure(directory: Path, sizes: Sizes, resources: int, vaults: int = 1, keys: int = KEYS) -> float:
    """Uses kvsync's account, but a plain create and a merge patch, which cost less than its applies."""
    with new_lab(directory) as lab:
        controller = Kvsync()
        kubeconfig = controller.install(lab)
        workload = Workload(lab, sizes.namespaces, resources, vaults=vaults, keys=keys)
        declare(lab, controller, workload, sizes.interval)
        writes = []
        for item in workload.items:
            secret = placed(manifests.secret(item.name, workload.data(item)), item.namespace)
            path = lab.kube.path(controller.kind, item.name, item.namespace) + "/status"
            status = {"status": _status(item, workload.vaults[item.store].host)}
            writes += [creation(lab.kube, secret), Write("PATCH", path, status)]
        lab.rest()
        seconds = write_all(kubeconfig, writes)
        say(f"{directory.name}: {len(writes):,} writes in {seconds:.2f} s")
        return seconds
