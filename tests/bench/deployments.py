"""A start beside large Deployments, against a start without them."""

import contextlib
import http.client
import time
from pathlib import Path

from tests.bench.api import create_all
from tests.bench.controllers import Kvsync
from tests.bench.figures import DeploymentFigures
from tests.bench.lab import Program, new_lab, say
from tests.bench.options import Sizes
from tests.bench.syncing import Run
from tests.bench.workload import Workload
from tests.support.kube import Json
from tests.support.wait import wait_for

_METRICS_PORT = 8080
_PATIENCE = 120


def _deployment(name: str, namespace: str, variables: int) -> Json:
    """Its bulk is in small fields, which cost a parser far more than one long string does."""
    env = [{"name": f"SETTING_{number}", "value": str(number)} for number in range(variables)]
    labels = {"app": name}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "app", "image": "app", "env": env}]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod},
    }


def _ready(program: Program) -> bool:
    """A leader is ready once every watch has listed."""
    program.process.require_running()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", _METRICS_PORT, timeout=30)) as probe:
        probe.request("GET", "/readyz")
        return probe.getresponse().status == 200


def measure(directory: Path, controller: Kvsync, sizes: Sizes, figures: DeploymentFigures) -> None:
    with new_lab(directory) as lab:
        run = Run(lab, controller, sizes, Workload(lab, namespaces=1, resources=1))
        item = run.workload.items[0]

        def memory() -> tuple[float, float]:
            """The peak of a start, and what stays. A standby is ready too, but writes no Secret."""
            if not run.start(_PATIENCE):
                raise RuntimeError("the controller never wrote its Secret")
            wait_for(lambda: _ready(run.program), "the controller to be ready", _PATIENCE)
            time.sleep(sizes.rest)
            peak, resident = run.program.peak_mib(), run.program.resident_mib()
            say(f"{directory.name}: a peak of {peak:.1f} MiB, and {resident:.1f} MiB at rest")
            return peak, resident

        idle_peak, idle_resident = memory()
        run.program.terminate()
        lab.kube.delete("Secret", item.name, item.namespace)
        names = (f"large-{number}" for number in range(sizes.deployments))
        create_all(lab.kube, (_deployment(name, item.namespace, sizes.variables) for name in names))
        figures.page = len(lab.kube.raw("GET", lab.kube.path("Deployment") + "?limit=100")) / 2**20
        peak, resident = memory()
        figures.peak, figures.kept = peak - idle_peak, resident - idle_resident
