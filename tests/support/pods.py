"""Pods in a cluster that has no kubelet, with the status that one would report."""

import time
from datetime import UTC, datetime

from tests.support import manifests
from tests.support.kube import Json
from tests.support.team import Team
from tests.support.wait import wait_for


def env_from(secret: str) -> Json:
    return {"envFrom": [{"secretRef": {"name": secret}}]}


def wait_for_next_second() -> None:
    """Timestamps are whole seconds."""
    second = int(time.time())
    wait_for(lambda: int(time.time()) > second)


def run(team: Team, name: str, uses: Json, volume: Json | None = None) -> None:
    """Creates a pod whose one container has `uses` and mounts `volume`, and reports it as started."""
    team.apply(manifests.service_account("default"))
    container = {"name": "app", "image": "app", **uses}
    spec: Json = {"containers": [container]}
    if volume:
        container["volumeMounts"] = [{"name": "files", "mountPath": "/secrets"}]
        spec["volumes"] = [{"name": "files", **volume}]
    team.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    running = {"running": {"startedAt": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}}
    state = {"name": "app", "image": "app", "imageID": "", "ready": True, "restartCount": 0, "state": running}
    status = {"status": {"phase": "Running", "containerStatuses": [state]}}
    team.kube.patch("Pod", name, team.namespace, status, "status")
