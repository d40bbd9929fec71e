"""The node agent arriving, dying and leaving, under pods that need it."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from tests.e2e.app import FLEX_DRIVER, PODS, TIMEOUT
from tests.support import manifests
from tests.support.install import CHART, NAMESPACE
from tests.support.node import NODE
from tests.support.vault import faults
from tests.support.wait import wait_for

GPU = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
STARTUP = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/kvsync", "effect": "NoSchedule"}
BACKENDS = ["csi", "flex"]


@pytest.fixture
def taint(kube):
    def set_taints(*taints):
        kube.patch("Node", NODE, "", {"spec": {"taints": taints}})

    yield set_taints
    set_taints()


def test_pods_that_wait_on_a_new_gpu_node_start_when_the_default_agent_arrives(app, kube, kvsync, taint):
    kvsync.install(node={"enabled": False})
    wait_for(lambda: not kvsync.pods("node"), "the agent to leave")
    subprocess.run(["rm", "-r", FLEX_DRIVER.parent], check=True)
    taint(GPU, STARTUP)
    for backend in BACKENDS:
        app.run(backend, app.volume(backend), tolerations=[GPU, STARTUP])
    app.run("held", app.volume("csi"), tolerations=[GPU])
    for backend in BACKENDS:
        app.wait_for_event(backend, "FailedMount")
    app.wait_for_event("held", "FailedScheduling", "untolerated taint")

    kvsync.install(node={})

    for pod in [*BACKENDS, "held"]:
        assert app.files_at_start(pod) == {"password": "one"}
    assert app.events("FailedMount", about="held") == []
    assert kube.get("Node", NODE)["spec"]["taints"] == [GPU]
    assert app.azure.imds.requests.count() == 0


def test_a_flex_driver_that_was_replaced_comes_back_at_uninstall(app, kvsync):
    theirs = """#!/bin/sh\necho '{"status": "Success", "capabilities": {"attach": false}}'\n"""
    draft = FLEX_DRIVER.with_name(".draft")
    draft.write_text(theirs)
    draft.chmod(0o755)
    draft.rename(FLEX_DRIVER)
    try:
        kvsync.helm(
            "upgrade", str(CHART), "--reuse-values", "--set=flexVolume.replaceExisting=true", "--wait"
        )
        app.run("web", app.volume("flex"))
        assert app.files_at_start("web") == {"password": "one"}
        app.remove("web")

        kvsync.uninstall()
        assert FLEX_DRIVER.read_bytes()[:200] == theirs.encode()
    finally:
        subprocess.run(["rm", "-r", FLEX_DRIVER.parent], check=True)


def test_the_flex_driver_runs_where_there_is_no_other_file(kvsync):
    answer = subprocess.check_output(["chroot", FLEX_DRIVER.parent, "/kv", "init"])
    assert json.loads(answer)["status"] == "Success"


def test_the_flex_driver_mounts_nowhere_but_in_a_pods_volume(app):
    uid = app.run("web", app.volume("flex"))["metadata"]["uid"]
    assert app.files_at_start("web") == {"password": "one"}
    # In a live pod's folder, since the kubelet removes any folder of PODS that is no pod's.
    outside = PODS / uid / manifests.unique("outside")
    outside.mkdir()
    login = {f"kubernetes.io/secret/{key}": value for key, value in app.principal["data"].items()}
    pod = {"namespace": app.namespace, "name": "web", "uid": uid}
    options = app.flex_volume()["flexVolume"]["options"] | login
    options |= {f"kubernetes.io/pod.{key}": value for key, value in pod.items()}

    for target in (outside, f"{PODS}/{uid}/volumes/azure~kv/../../{outside.name}"):
        done = subprocess.run([FLEX_DRIVER, "mount", target, json.dumps(options)], capture_output=True)
        assert json.loads(done.stdout)["status"] == "Failure"
        assert outside.name in json.loads(done.stdout)["message"]

    outside.rmdir()  # Fails unless it is empty, and no mount point.


def test_csi_works_on_a_host_where_the_flex_directory_cannot_be_made(app, kvsync):
    folder = "/usr/libexec/kubernetes"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "ro", "tmpfs", folder], check=True)
    try:
        kvsync.restart("daemonset/kvsync-node")
        app.run("web", app.volume("csi"))
        assert app.files_at_start("web") == {"password": "one"}
    finally:
        subprocess.run(["umount", folder], check=True)
        kvsync.restart("daemonset/kvsync-node")


@pytest.fixture
def aim(cluster, kvsync):
    """`aim()` waits for the agent, and returns what kills it with no delay."""

    def find():
        pod = kvsync.agent()
        process = cluster.process_id(pod["status"]["containerStatuses"][0])

        def kill():
            os.kill(process, signal.SIGKILL)
            kvsync.kills[pod["metadata"]["uid"]] += 1

        return kill

    yield find
    kvsync.agent()


def test_pods_get_all_their_files_when_the_agent_is_killed_while_it_reads_the_vault(app, aim):
    kill = aim()
    hang = app.vault.faults.add(faults.hang())
    names = ["flex", "unmounted", "empty", "half-written"]
    pods = {name: app.run(name, app.volume("flex" if name == "flex" else "csi")) for name in names}
    targets = {
        name: PODS / pods[name]["metadata"]["uid"] / "volumes/kubernetes.io~csi/files/mount"
        for name in names[1:]
    }
    wait_for(
        lambda: hang.hits and all(each.parent.exists() for each in targets.values()), "the mounts to begin"
    )

    kill()
    # The worst that a later death could leave: steps too short to aim at.
    for name in ("empty", "half-written"):
        targets[name].mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", targets[name]], check=True)
    (targets["half-written"] / "..2030_01_01").mkdir()
    (targets["half-written"] / "..2030_01_01/password").write_text("o")
    (targets["half-written"] / "..data_tmp").symlink_to("..2030_01_01")
    hang.lift()

    for name in names:
        assert app.files_at_start(name) == {"password": "one"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pod_gets_all_its_files_when_the_agent_is_killed_as_its_tmpfs_appears(app, aim, backend):
    names = [f"file-{number}" for number in range(200)]
    volume = app.volume(backend, *({"objectName": "password", "objectAlias": name} for name in names))
    kill = aim()

    with Path("/proc/self/mountinfo").open() as mounts:
        changes = select.poll()
        changes.register(mounts, select.POLLPRI)
        uid = app.run("web", volume)["metadata"]["uid"]
        while uid not in mounts.read():
            assert changes.poll(TIMEOUT * 1000), "nothing was mounted"
            mounts.seek(0)
        kill()

    assert app.files_at_start("web") == dict.fromkeys(names, "one")


def test_rotation_resumes_after_the_agent_restarts_and_mounts_after_the_kubelet_does(
    app, aim, cluster, kvsync
):
    volume = app.resource_volume()
    app.run("before", volume)
    assert app.files_at_start("before") == {"password": "one"}

    kill = aim()
    kill()
    app.vault.set_secret("password", "two")
    app.refresh("files")
    kvsync.agent()
    # The kubelet republishes about once a minute, and when the pod changes.
    app.patch("Pod", "before", {"metadata": {"annotations": {"changed": "yes"}}})
    app.wait_for_file("before", "/mnt/password", "two")

    cluster.restart_kubelet()
    app.run("after", volume)
    assert app.files_at_start("after") == {"password": "two"}
    app.vault.set_secret("password", "three")
    app.refresh("files")
    app.wait_for_file("before", "/mnt/password", "three")


def test_uninstalling_is_refused_under_a_mount_and_if_forced_the_pod_ends_once_the_agent_is_back(
    app, kube, kvsync
):
    pod = app.run("web", app.volume("csi"))
    app.run("old", app.volume("flex"))
    for name in ("web", "old"):
        app.wait_for_start(name)

    with pytest.raises(RuntimeError, match=f"{app.namespace}/old, {app.namespace}/web"):
        kvsync.uninstall()
    assert sum("deletionTimestamp" not in each["metadata"] for each in kvsync.pods()) == 3
    for kind in ("ServiceAccount", "ClusterRole", "ClusterRoleBinding"):
        assert not kube.find(kind, "kvsync-uninstall-check", NAMESPACE)
    kvsync.helm("rollback", str(json.loads(kvsync.helm("status", "--output=json"))["version"]))
    kvsync.install()

    kvsync.uninstall("--no-hooks")
    app.delete("Pod", "web")
    app.remove("old")
    assert pod["metadata"]["uid"] in Path("/proc/self/mountinfo").read_text()

    kvsync.install()
    app.wait_until_gone(pod)
