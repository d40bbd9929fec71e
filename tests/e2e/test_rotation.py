"""Rotations with real pods: a canary that crashes, a key changed with no failed request, and the launcher."""

import os
import signal
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Event

import pytest

from tests.e2e.app import TIMEOUT, csi
from tests.support.command_line import kvsync as command
from tests.support.install import NAMESPACE
from tests.support.manifests import entries
from tests.support.node import BUSYBOX
from tests.support.wait import wait_for

ROLLOUT_TIMEOUT = 20
ENV = {"envFrom": [{"secretRef": {"name": "env"}}]}


def deploy(app, name, container, replicas=1, volume=None):
    """A Deployment that restarts on change, and never stops a pod before its successor is available."""
    labels = {"app": name}
    pod = {
        "serviceAccountName": "app",
        "dnsPolicy": "Default",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
        "containers": [{"name": "app", "image": BUSYBOX, **container}],
    }
    if volume:
        pod["containers"][0]["volumeMounts"] = [{"name": "files", "mountPath": "/mnt", "readOnly": True}]
        pod["volumes"] = [{"name": "files", **volume}]
    spec = {
        "replicas": replicas,
        "strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}},
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    metadata = {"name": name, "annotations": {"kvsync.io/restart-on-change": "true"}}
    app.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})


def wait_for_rollout(app, name):
    app.kube.run(
        "kubectl", "rollout", "status", f"deployment/{name}", "-n", app.namespace, f"--timeout={TIMEOUT}s"
    )


def revision(app, name):
    return int(app.get("Deployment", name)["metadata"]["annotations"]["deployment.kubernetes.io/revision"])


def run(app, *arguments):
    done = command(*arguments, "-n", app.namespace, env={"KUBECONFIG": str(app.kube.kubeconfig)})
    assert done.returncode == 0, done.stdout + done.stderr


def kill_leader(cluster, kvsync):
    holder = cluster.kube.get("Lease", "kvsync", NAMESPACE)["spec"]["holderIdentity"]
    (pod,) = [each for each in kvsync.pods("controller") if holder.startswith(each["metadata"]["name"])]
    os.kill(cluster.process_id(pod["status"]["containerStatuses"][0]), signal.SIGKILL)
    kvsync.kills[pod["metadata"]["uid"]] += 1


def test_a_value_that_crashes_pods_reaches_one_of_three_deployments_even_if_the_leader_dies(
    app, cluster, kvsync
):
    app.connect(app.auth)
    rotation = {"onFailure": "Rollback", "timeout": f"{ROLLOUT_TIMEOUT}s"}
    app.sync("env", data=entries(PASSWORD="password"), rotation=rotation)
    script = '[ "$PASSWORD" = one ] && exec sleep 86400'
    probe = {"exec": {"command": ["sh", "-c", '[ "$PASSWORD" = one ]']}, "periodSeconds": 1}
    names = ["api", "web", "worker"]
    for name in names:
        deploy(app, name, {"command": ["sh", "-c", script], "readinessProbe": probe, **ENV})
    for name in names:
        wait_for_rollout(app, name)

    def rolled():
        found = app.kube.list_all("Deployment", app.namespace)
        if short := [
            each["metadata"]["name"] for each in found if not each["status"].get("availableReplicas")
        ]:
            pytest.fail(f"{short} had no available pod")
        return [
            each["metadata"]["name"]
            for each in found
            if "annotations" in each["spec"]["template"]["metadata"]
        ]

    app.vault.set_secret("password", "crashes")
    app.refresh("env")
    assert wait_for(rolled, "the canary to roll") == ["api"]
    kill_leader(cluster, kvsync)

    wait_for(lambda: rolled() and app.data("env") == {"PASSWORD": b"one"}, "the rollback", TIMEOUT)
    app.wait("env", "RolledBack")
    back, bad = (datetime.fromisoformat(each["time"]) for each in app.status("env")["history"][:2])
    assert (back - bad).total_seconds() <= ROLLOUT_TIMEOUT + 10

    def recovered():
        pods = app.kube.list_all("Pod", app.namespace)
        return rolled() == ["api"] and revision(app, "api") == 3 and len(pods) == len(names)

    wait_for(recovered, "the canary to roll back, and no other to roll", TIMEOUT)
    wait_for_rollout(app, "api")
    assert rolled() == ["api"]
    app.kube.delete_all("Deployment", app.namespace)


@pytest.mark.side_by_side
def test_a_key_is_rotated_with_no_failed_request(app):
    old = app.vault.set_secret("api-key", "first", age=60)
    app.connect(app.auth)
    active = {"key": "KEY", "objectName": "api-key", "objectVersion": "active"}
    previous = {"key": "OLD_KEY", "objectName": "api-key", "objectVersion": "previous", "optional": True}
    app.sync("env", refreshInterval="5s", data=[active, previous])
    app.sync("client", refreshInterval="5s", data=[active], rotation={"minAge": "45s"})
    # The server has a page for each key that it accepts. The client's page says which key it sends.
    pages = "cd /dev/shm; echo -n $KEY > key; : > $KEY; : > ${OLD_KEY:-$KEY}; exec busybox httpd -f -p 8080"
    container = {
        "command": ["sh", "-c", pages],
        "readinessProbe": {"httpGet": {"path": "/key", "port": 8080}, "periodSeconds": 1},
    }
    deploy(app, "server", container | ENV)
    deploy(app, "client", container | {"envFrom": [{"secretRef": {"name": "client"}}]})
    wait_for_rollout(app, "server")
    wait_for_rollout(app, "client")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(name, page):
        """From each pod that answers. A Service would skip one that is starting or stopping."""
        answers = []
        for pod in app.kube.list_all("Pod", app.namespace, f"app={name}"):
            try:
                answers.append(
                    opener.open(f"http://{pod['status']['podIP']}:8080/{page}", timeout=2).read().decode()
                )
            except urllib.error.HTTPError:
                pytest.fail(f"{pod['metadata']['name']} refused the key {page}")
            except (KeyError, OSError):
                continue
        return answers

    def send_requests(stop):
        accepted = set()
        while not stop.wait(0.5):
            accepted.update(key for key in get("client", "key") if get("server", key))
        return accepted

    stop = Event()
    with ThreadPoolExecutor() as pool:
        traffic = pool.submit(send_requests, stop)
        try:
            new = app.vault.set_secret("api-key", "second")
            app.wait_for_data("env", {"KEY": b"second", "OLD_KEY": b"first"})
            run(app, "usage", "--object", "api-key", "--version", new, "--wait", "--timeout", "110s")
            app.vault.update("api-key", version=old, enabled=False)
            app.wait_for_data("env", {"KEY": b"second"})
            wait_for(lambda: revision(app, "server") == 3, "the old key to go", TIMEOUT)
            wait_for_rollout(app, "server")
        finally:
            stop.set()
        assert traffic.result() == {"first", "second"}
    app.kube.delete_all("Deployment", app.namespace)


@pytest.mark.side_by_side
def test_the_launcher_gives_variables_that_follow_a_rotation_and_a_rollback(app):
    app.resource_volume(*entries(PASSWORD="password"))
    app.wait("files")
    volume = csi(keyVaultSecret="files", launcher="true")
    deploy(
        app, "web", {"command": ["/mnt/.exec", "sh", "-c", "echo $PASSWORD; exec sleep 86400"]}, volume=volume
    )

    def prints(value):
        def only():
            found = [
                app.output(each["metadata"]["name"])
                for each in app.kube.list_all("Pod", app.namespace, "app=web")
            ]
            assert found == [value], found
            return True

        wait_for(only, f"a pod that prints {value}", TIMEOUT, pause=1)

    prints("one")
    app.run("reader", csi(keyVaultSecret="files"))
    assert app.files_at_start("reader") == {"PASSWORD": "one"}
    app.vault.set_secret("password", "two")
    run(app, "refresh", "kvs/files")
    prints("two")

    run(app, "rollback", "kvs/files")
    app.wait_for_file("reader", "/mnt/PASSWORD", "one")
    prints("one")

    app.vault.set_secret("password", "a\0b")
    run(app, "refresh", "kvs/files")
    event = wait_for(lambda: app.events("RestartPostponed"), "a postponement", TIMEOUT, pause=1)[0]
    assert "key PASSWORD" in event["message"]
    assert app.find("Secret", "files") is None
    app.kube.delete_all("Deployment", app.namespace)


@pytest.mark.side_by_side
def test_the_launcher_needs_no_shell_in_the_image(app, kvsync):
    app.resource_volume(*entries(PASSWORD="password"))
    container = {
        "name": "app",
        "image": kvsync.pods("controller")[0]["spec"]["containers"][0]["image"],
        "command": ["/mnt/.exec", "kvsync", "--version"],
        "volumeMounts": [{"name": "files", "mountPath": "/mnt", "readOnly": True}],
    }
    app.run(
        "bare", csi(keyVaultSecret="files", launcher="true"), containers=[container], restartPolicy="Never"
    )

    wait_for(
        lambda: app.get("Pod", "bare")["status"]["phase"] == "Succeeded",
        "the command to end",
        TIMEOUT,
        pause=1,
    )
