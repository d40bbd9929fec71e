"""AKS: identity bindings, mixed node pools, leaving the add-on, and the install guide's steps."""

import re
import subprocess

import pytest
import yaml

from tests.e2e.addon import DRIVER, AddOn
from tests.e2e.app import csi
from tests.support import manifests, peers
from tests.support.controller import binary
from tests.support.fake_programs import FakePrograms
from tests.support.identity_binding import bind
from tests.support.install import CHART, NAMESPACE
from tests.support.node import BUSYBOX, NODE, NODE_IP
from tests.support.process import ROOT, clean_environment
from tests.support.subscription import Subscription
from tests.support.wait import wait_for


def shell(command, programs, **options):
    env = clean_environment() | {"PATH": f"{programs.path}:{binary().parent}"} | options.pop("env")
    done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


@pytest.mark.side_by_side
def test_an_identity_binding_gives_a_secret_and_volumes_with_no_webhook(app):
    app.auth = bind(app)
    app.run("native", app.resource_volume())
    app.run("classic", app.class_volume(useAzureTokenProxy="true", clientID=app.identity.client_id))

    assert app.sync("env", data=manifests.entries(PASSWORD="password")) == {"PASSWORD": b"one"}
    assert app.files_at_start("native") == app.files_at_start("classic") == {"password": "one"}


def test_the_node_agent_goes_only_to_nodes_that_can_run_it(kube, kvsync):
    usual = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    nodes = {
        "windows": {"kubernetes.io/os": "windows"},
        "virtual": {"type": "virtual-kubelet"},
        "mainframe": {"kubernetes.io/arch": "s390x"},
        "arm": {"kubernetes.io/arch": "arm64"},  # Last, so that its pod shows the others to have been judged.
    }

    def hosts():
        return {each["spec"].get("nodeName") for each in kvsync.pods("node")}

    try:
        for name, labels in nodes.items():
            metadata = {"name": name, "labels": usual | labels}
            kube.create(
                {
                    "apiVersion": "v1",
                    "kind": "Node",
                    "metadata": metadata,
                    "status": {"allocatable": {"pods": 9, "cpu": 1, "memory": "1Gi"}},
                }
            )
        wait_for(lambda: "arm" in hosts(), "an agent for the arm64 node")
        assert hosts() == {NODE, "arm"}
    finally:
        for name in nodes:
            kube.delete("Node", name)
        flags = [f"--field-selector=spec.nodeName!={NODE}", "--force", "-n", NAMESPACE]
        wait_for(
            lambda: kube.run("kubectl", "delete", "pods", *flags) is None or hosts() == {NODE},
            "its pod to go",
        )


def test_the_steps_for_leaving_the_add_on_cost_no_pod_its_files_or_its_secret(app, kube, kvsync, tmp_path):
    page = (ROOT / "docs/how-to/leave-csi-driver.md").read_text().partition("## Leave the AKS add-on")[2]
    steps = "CHART=helm/kvsync VERSION=0.2.0\n" + re.search(r"```sh\n( *SAVED=.*?)```", page, re.DOTALL)[1]
    (tmp_path / "helm").symlink_to(ROOT / "helm")
    kvsync.install(node={})
    add_on = AddOn(kube, {"password": "one"})
    try:
        add_on.enable()
        declared = app.provider_class(interval="5s", clientID=app.identity.client_id)
        declared["spec"]["secretObjects"] = [peers.secret_object("env", "Opaque", {"PASSWORD": "password"})]
        app.apply(declared)
        volume = csi(DRIVER, secretProviderClass="files")
        # It ends, for good, at the first moment that its file is missing or empty.
        app.run("old", volume, "while [ -s /mnt/password ]; do sleep 0.1; done", restartPolicy="Never")
        app.wait_for_start("old")
        secret = app.get("Secret", "env")

        with FakePrograms({"az": add_on.az}) as programs:
            env = {"KUBECONFIG": str(kube.kubeconfig), "GROUP": "group", "CLUSTER": "cluster"}
            shell(["bash", "-c", steps], programs, env=env, cwd=tmp_path)
    finally:
        add_on.stop()

    app.vault.set_secret("password", "two")
    app.wait_for_data("env", {"PASSWORD": b"two"})
    app.run("new", volume)
    assert app.files_at_start("new") == {"password": "two"}
    # An edit has the kubelet publish the volume again now, and not within the minute.
    app.patch("Pod", "old", {"metadata": {"annotations": {"edited": "true"}}})
    app.wait_for_file("old", "/mnt/password", "two")
    assert app.get("Pod", "old")["status"]["phase"] == "Running"
    assert app.get("Secret", "env")["metadata"]["uid"] == secret["metadata"]["uid"]


def test_smoke_azure_follows_the_guide_to_a_secret_a_mount_and_a_rotation(azure, kube, kvsync, tmp_path):
    subscription = Subscription(azure, kube.kubeconfig)

    published = []

    def make(arguments, _):
        """tests/e2e/test_publish.py has the real one."""
        published.extend(each.removeprefix("REGISTRY=") for each in arguments if each.startswith("REGISTRY="))
        return ""

    def helm(arguments, _):
        """The real one, with the checkout's chart and the values that lead pods to the stand-in for Azure."""
        hosts = [
            *kvsync.values["hostAliases"][0]["hostnames"],
            *(each.host for each in subscription.vaults.values()),
        ]
        values = kvsync.values | {"hostAliases": [{"ip": NODE_IP, "hostnames": hosts}]}
        arguments[arguments.index(f"oci://{published[0]}/charts/kvsync")] = CHART
        return kube.run("helm", *arguments, "--values=-", stdin=yaml.safe_dump(values))

    kvsync.disown()
    try:
        idle = dict.fromkeys(["cosign", "oras"], lambda *_: "")
        with FakePrograms({"az": subscription.az, "helm": helm, "make": make, **idle}) as programs:
            # With an empty cache, the script does not put the real helm first.
            env = {"POD_IMAGE": BUSYBOX, "XDG_CACHE_HOME": str(tmp_path)}
            printed = shell([ROOT / "scripts/smoke-azure"], programs, env=env, input="yes\n")
    finally:
        kube.run("kubectl", "delete", "pods,keyvaultsecrets,keyvaults", "--all", "-n", "shop")
        kube.run("kubectl", "delete", "namespace", "shop", "--ignore-not-found", "--wait=false")

    assert "all passed" in printed
    assert (subscription.groups, subscription.vaults) == (set(), {})
