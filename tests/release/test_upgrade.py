"""The last release, installed by Helm and put to work, is upgraded to this one and rolled back."""

import os
from pathlib import Path

import pytest

from tests.e2e.app import TIMEOUT, App, csi
from tests.e2e.conftest import azure, cluster, kube, release  # noqa: F401
from tests.support import manifests, pki
from tests.support.install import NAMESPACE
from tests.support.manifests import entries
from tests.support.node import BUSYBOX
from tests.support.process import ROOT
from tests.support.wait import wait_for

OLD_IMAGE = {"image": {"repository": "kvsync", "tag": "released"}}
WORKLOADS = ["Deployment", "StatefulSet", "DaemonSet"]
CSI_MOUNTERS = ["by-resource", "by-class", "by-synced-class"]
MOUNTERS = [*CSI_MOUNTERS, "by-flex"]


@pytest.fixture
def old(cluster, release):  # noqa: F811
    """The release as the old chart and image."""
    checkout = Path(os.environ["KVSYNC_RELEASED"])
    cluster.load_image(checkout / "build/kvsync-image.tar")
    cluster.name_image("docker.io/library/kvsync:released")
    cluster.load_image(ROOT / "build/kvsync-image.tar")
    usual = release.values
    release.values = usual | OLD_IMAGE
    release.install(checkout / "helm/kvsync")
    release.values = usual
    return release


def workload(kind, name, secret):
    """One pod, which prints its password and is replaced when the Secret changes."""
    container = {
        "name": "app",
        "image": BUSYBOX,
        "command": ["sh", "-c", 'echo "$PASSWORD"; exec sleep 86400'],
        "envFrom": [{"secretRef": {"name": secret}}],
    }
    labels = {"app": name}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"terminationGracePeriodSeconds": 0, "containers": [container]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "annotations": {"kvsync.io/restart-on-change": "true"}},
        "spec": {"selector": {"matchLabels": labels}, "template": pod},
    }


class Estate:
    """One namespace with each thing that the old release could store or mount."""

    def __init__(self, app):
        self.app = app
        self._probes = 0
        leaf, intermediate, root = pki.chain("shop.example")
        app.vault.set_secret("site", (leaf.key_pem + leaf.pem + intermediate.pem + root.pem).decode())
        app.vault.set_secret("settings", '{"host": "db", "port": 5432}')
        app.vault.set_secret("probe", "0")
        password = {"refreshInterval": "5s", "data": entries(PASSWORD="password")}

        volumes = {"by-resource": app.resource_volume(), "by-flex": app.flex_volume()}
        app.patch("KeyVaultSecret", "files", {"spec": {"refreshInterval": "5s"}})
        volumes["by-class"] = app.class_volume(interval="5s")
        synced = app.provider_class(interval="5s", clientID=app.identity.client_id)
        synced["metadata"]["name"] = "synced"
        synced["spec"]["secretObjects"] = [
            {"secretName": "of-class", "type": "Opaque", "data": entries(PASSWORD="password")}
        ]
        app.apply(synced)
        volumes["by-synced-class"] = csi(secretProviderClass="synced")
        for name, volume in volumes.items():
            app.run(name, volume)

        app.apply(manifests.secret("merged", {"THEIRS": "kept"}))
        template = {"template": {"data": {"DSN": "postgres://app:{{ .PASSWORD }}@db"}}}
        self.resources = {
            "env": password,
            "merged": password | {"target": {"policy": "Merge"}},
            "retained": password | {"target": {"onDelete": "Retain", "labels": {"team": "shop"}}},
            "templated": password | {"target": template},
            "extracted": {"dataFrom": [{"extract": {"objectName": "settings"}}]},
            "tls": {"dataFrom": [{"tls": {"objectName": "site"}}], "target": {"type": "kubernetes.io/tls"}},
            "frozen": password | {"refreshInterval": "0s"},
            "probe": {"refreshInterval": "5s", "data": entries(PASSWORD="probe")},
        }
        for name, spec in self.resources.items():
            app.sync(name, **spec)
        self.everywhere = app.declare_for_namespaces(
            {"kubernetes.io/metadata.name": app.namespace}, **password
        )
        app.wait(self.everywhere, kind="ClusterKeyVaultSecret")
        for kind in WORKLOADS:
            app.apply(workload(kind, kind.lower(), "env"))
        app.apply(workload("Deployment", "probe", "probe"))
        self._wait_for_pods("probe", "0")
        for kind in WORKLOADS:
            self._wait_for_pods(kind.lower(), "one")
        for name in MOUNTERS:
            app.wait_for_start(name)

    def state(self):
        """All that a change of release must leave as it is, by what it is."""
        app = self.app
        state = {f"spec of the {kind}": app.get(kind, kind.lower())["spec"] for kind in WORKLOADS}
        state |= {f"file in {name}": app.shell(name, "cat /mnt/password") for name in MOUNTERS}
        for pod in app.kube.list_all("Pod", app.namespace, "app!=probe"):
            (container,) = pod["status"]["containerStatuses"]
            state[f"container of {pod['metadata']['name']}"] = container["containerID"]
        for name, secret in self._secrets().items():
            metadata = secret["metadata"]
            state[f"Secret {name}"] = (metadata["uid"], secret["data"], metadata.get("labels"))
        return state

    def writes(self):
        """Each Secret's resourceVersion. The upgrade writes a class's Secret once, to give it owners."""
        versions = {name: each["metadata"]["resourceVersion"] for name, each in self._secrets().items()}
        del versions["of-class"]
        return versions

    def wait_for_takeover(self, kvsync, image):
        """Returns once pods of that image have judged everything, as a rollout of the probe then shows."""

        def images():
            return [each["spec"]["containers"][0]["image"] for each in kvsync.pods()]

        wait_for(lambda: images() == [image] * 3, f"only pods of {image}", TIMEOUT)
        for _ in range(2):  # The second rollout comes a whole quiet period after the new leader's start.
            self._probes += 1
            self.app.vault.set_secret("probe", str(self._probes))
            self._wait_for_pods("probe", str(self._probes))
        for name in self.resources:
            self.app.wait(name)

    def rotate(self, value):
        """Checks that a new password reaches Secrets and live volumes, and rolls each workload once."""
        app = self.app
        before = [app.get(kind, kind.lower())["metadata"]["generation"] for kind in WORKLOADS]
        app.vault.set_secret("password", value)
        for name in ("env", "retained", "of-class", self.everywhere):
            app.wait_for_data(name, {"PASSWORD": value.encode()})
        app.wait_for_data("merged", {"PASSWORD": value.encode(), "THEIRS": b"kept"})
        for kind in WORKLOADS:
            self._wait_for_pods(kind.lower(), value)
        for name in CSI_MOUNTERS:
            # The kubelet republishes about once a minute, and when the pod changes.
            app.patch("Pod", name, {"metadata": {"annotations": {"changed": value}}})
        for name in CSI_MOUNTERS:
            app.wait_for_file(name, "/mnt/password", value)
        assert app.data("frozen") == {"PASSWORD": b"one"}
        after = [app.get(kind, kind.lower())["metadata"]["generation"] for kind in WORKLOADS]
        assert after == [each + 1 for each in before]

    def _secrets(self):
        found = self.app.kube.list_all("Secret", self.app.namespace)
        return {each["metadata"]["name"]: each for each in found if each["metadata"]["name"] != "probe"}

    def _wait_for_pods(self, name, value):
        def printed():
            pods = self.app.kube.list_all("Pod", self.app.namespace, f"app={name}")
            return [self.app.output(each["metadata"]["name"]) for each in pods]

        wait_for(lambda: printed() == [value], f"{name}'s pod to have {value}", TIMEOUT, pause=1)


def test_an_upgrade_and_a_rollback_change_no_secret_restart_no_pod_and_rotation_goes_on(old, kube, azure):  # noqa: F811
    with App(kube, azure) as app:
        estate = Estate(app)
        estate.rotate("two")  # So that the workloads carry the old release's digests.
        before, writes = estate.state(), estate.writes()

        # As docs/how-to/upgrade.md has it.
        upgrade = ["--reset-then-reuse-values", "--set=image.tag=dev", "--wait"]
        kube.run("helm", "upgrade", "kvsync", ROOT / "helm/kvsync", f"--namespace={NAMESPACE}", *upgrade)
        estate.wait_for_takeover(old, "kvsync:dev")
        assert estate.state() == before
        assert estate.writes() == writes
        estate.rotate("three")

        # The old release writes each Secret that has a receipt, to remove that annotation.
        before = estate.state()
        old.helm("rollback", "--wait")
        estate.wait_for_takeover(old, "kvsync:released")
        assert estate.state() == before
        estate.rotate("four")

        for kind in WORKLOADS:
            kube.delete_all(kind, app.namespace)
