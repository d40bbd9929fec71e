"""The two Helm releases of these tests: kvsync, and an application that uses it."""

import contextlib
import http.client
import json
from collections import Counter
from pathlib import Path

from tests.support.install import CHART, NAMESPACE
from tests.support.kube import ApiError, Json, Kube
from tests.support.metrics import Metrics
from tests.support.team import Team
from tests.support.wait import wait_for

POD_TIMEOUT = 90
_EVERY_OPTION = {"podIdentity": True, "secretsStoreDriver": True}


def _upgrade(kube: Kube, name: str, chart: Path, namespace: str, values: Json, *flags: str) -> None:
    command = ["upgrade", "--install", name, str(chart), f"--namespace={namespace}", "--values=-", *flags]
    kube.run("helm", *command, stdin=json.dumps(values))


class Kvsync:
    """The release. It usually has every option of the node agent on."""

    def __init__(self, kube: Kube, values: Json):
        self._kube = kube
        self.values = values
        self._usual = False
        # By pod, how often a test has killed its container.
        self.kills: Counter[str] = Counter()

    def install(self, chart: Path = CHART, node: Json = _EVERY_OPTION, **settings: str) -> None:
        """Installs or upgrades, and returns once the controller and the node agent are ready."""
        self._usual = False
        values = self.values | {"node": node}
        values["config"] = values["config"] | settings
        _upgrade(self._kube, "kvsync", chart, NAMESPACE, values, "--wait", f"--timeout={POD_TIMEOUT}s")
        self._usual = (chart, node, settings) == (CHART, _EVERY_OPTION, {})

    def restore(self) -> None:
        if not self._usual:
            self.install()

    def disown(self) -> None:
        """Says that something else is about to change the release."""
        self._usual = False

    def helm(self, command: str, *args: str) -> str:
        self._usual = False
        return self._kube.run("helm", command, "kvsync", f"--namespace={NAMESPACE}", *args)

    def uninstall(self, *flags: str) -> None:
        self.helm("uninstall", "--wait", *flags)
        wait_for(lambda: not self.pods(), "kvsync's pods to stop", POD_TIMEOUT)
        # The leader may lose its role before it can let go, and the next install would wait for the Lease.
        self._kube.delete_all("Lease", NAMESPACE)

    def restart(self, workload: str = "deployment/kvsync") -> None:
        for action in ("restart", "status"):
            self._kube.run("kubectl", "rollout", action, workload, f"--namespace={NAMESPACE}")

    def pods(self, components: str = "controller,node") -> list[Json]:
        return self._kube.list_all("Pod", NAMESPACE, f"app.kubernetes.io/component in ({components})")

    def agent(self) -> Json:
        """The node agent's pod, once it is ready and has returned from every kill."""

        def ready() -> Json:
            pods = self.pods("node")
            assert len(pods) == 1, f"{len(pods)} pods"
            pod = pods[0]
            container = pod["status"].get("containerStatuses", [{}])[0]
            assert container.get("ready"), container
            assert container["restartCount"] == self.kills[pod["metadata"]["uid"]], container
            return pod

        return wait_for(ready, "the node agent", POD_TIMEOUT)


def printed(kube: Kube, pod: Json, query: str = "") -> str:
    """What a pod has printed, or why it has not started."""
    path = kube.path("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])
    try:
        return kube.raw("GET", f"{path}/log?{query}").decode().strip()
    except ApiError as error:
        return error.message


def scrape(pod: Json, port: int) -> Metrics:
    address = http.client.HTTPConnection(pod["status"]["podIP"], port, timeout=30)
    with contextlib.closing(address):
        address.request("GET", "/metrics")
        return Metrics(address.getresponse().read().decode())


class Shop:
    """The chart in shop/. Each of its two pods prints its release and its password."""

    def __init__(self, team: Team):
        self._team = team

    def install(self, **values: str | bool) -> None:
        _upgrade(self._team.kube, "shop", Path(__file__).parent / "shop", self._team.namespace, values)

    def output(self) -> list[str]:
        kube = self._team.kube
        return [printed(kube, pod) for pod in kube.list_all("Pod", self._team.namespace)]

    def wait_for_output(self, *lines: str) -> None:
        """Waits until the pods are exactly those that printed `lines`."""

        def matches() -> bool:
            found = self.output()
            assert sorted(found) == sorted(lines), found
            return True

        wait_for(matches, f"pods that print {lines}", POD_TIMEOUT)

    def rollouts(self) -> int:
        """How many times the pods have been replaced."""
        annotations = self._team.get("Deployment", "shop")["metadata"]["annotations"]
        return int(annotations["deployment.kubernetes.io/revision"]) - 1
