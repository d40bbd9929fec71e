"""A crowded node: many distinct resources, and then many pods with many tiny files."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.bench import csi, mounting
from tests.bench.api import create_all
from tests.bench.controllers import Kvsync, declare
from tests.bench.drivers import KvsyncNode
from tests.bench.figures import NodeFigures
from tests.bench.lab import Lab, Program, new_lab, say
from tests.bench.options import Sizes
from tests.bench.workload import Item, Workload, placed
from tests.support import manifests

_NAMESPACES = 10
_AFTERWARDS = 2  # Seconds in which to see the watches that open after the replies.
_PATIENCE = 120


class _Volume(NamedTuple):
    request: bytes
    target: Path
    files: dict[str, str]


def _most_connections(lab: Lab, agent: Program, client: csi.Client, volumes: list[_Volume]) -> int:
    """Mounts them all at once, as after a node's restart."""

    def mount() -> None:
        client.publish_together([each.request for each in volumes])
        time.sleep(_AFTERWARDS)

    most = 0
    with ThreadPoolExecutor(1) as pool:
        mounted = pool.submit(mount)
        while not mounted.done():
            most = max(most, agent.connections(lab.cluster.api_port))
            time.sleep(0.01)
        mounted.result()
    for volume in volumes:
        mounting.require_files(volume.target, volume.files)
    if not most:
        raise RuntimeError("the node agent was never seen with a connection to the API server")
    return most


def _refusals(lab: Lab, client: csi.Client, volumes: list[_Volume]) -> int:
    """Mounts them in turn. Those that find no time count as refused."""
    deadline, mounted, refusal = time.monotonic() + _PATIENCE, 0, ""
    for volume in volumes:
        if time.monotonic() > deadline:
            break
        try:
            client.publish(volume.request)
        except RuntimeError as error:
            refusal = refusal or f"; {error}"
        else:
            mounting.require_files(volume.target, volume.files)
            mounted += 1
    say(f"{lab.directory.name}: {mounted} of {len(volumes)} pods with tiny files mounted{refusal}")
    return len(volumes) - mounted


def measure(directory: Path, driver: KvsyncNode, sizes: Sizes, figures: NodeFigures) -> None:
    kubelet = Path("/run") / directory.name
    with new_lab(directory) as lab:
        kubeconfig = driver.install(lab)
        workload = Workload(lab, _NAMESPACES, sizes.node_resources)
        declare(lab, Kvsync(), workload, sizes.interval)
        many_files = Item(workload.namespaces[0], "many-files", keys=sizes.node_files)
        workload.stock([many_files])
        account = manifests.service_account(mounting.ACCOUNT)
        objects = [mounting.NODE_OBJECT, Kvsync().resource(many_files, sizes.interval)]
        create_all(lab.kube, objects + [placed(account, namespace) for namespace in workload.namespaces])

        def volume(name: str, item: Item) -> _Volume:
            pod = lab.kube.create(
                mounting.pod(name, driver.name, {"keyVaultSecret": item.name}), item.namespace
            )
            target = mounting.new_target(kubelet, pod)
            request = csi.publish_request(pod, target, workload.credentials[item.namespace])
            return _Volume(request, target, workload.data(item))

        distinct = [volume(item.name, item) for item in workload.items]
        alike = [volume(f"many-files-{number}", many_files) for number in range(sizes.node_pods)]
        [agent] = driver.start(lab, kubeconfig, kubelet)
        with csi.Client(kubelet / "csi.sock") as client:
            figures.connections = _most_connections(lab, agent, client, distinct)
            figures.refused = _refusals(lab, client, alike)
