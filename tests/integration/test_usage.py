"""`kvsync usage`, and the gauge of outdated workloads."""

import json

from tests.integration.test_rotation import DB, run
from tests.support import pods
from tests.support.command_line import kvsync
from tests.support.wait import wait_for

WAIT = ("usage", "--object", "DB", "--wait", "--timeout", "1s")


def test_the_wait_passes_only_once_the_last_old_pod_has_gone(team, controller):
    team.vault.set_secret("db", "one", age=60)
    team.sync("env", data=DB)
    pods.run(team, "old", pods.env_from("env"))
    pods.run(team, "files", {}, {"secret": {"secretName": "env"}})
    pods.wait_for_next_second()
    run(team, *WAIT)

    version = team.vault.set_secret("db", "two")
    assert "has not read the new version" in run(team, *WAIT, "--version", version, code=1)
    team.refresh("env")
    pods.wait_for_next_second()
    pods.run(team, "new", pods.env_from("env"))

    table = run(team, *WAIT, code=1)
    assert "older: old" in table and "may be older: files" in table
    report = json.loads(run(team, "usage", "-o", "json"))
    found = {
        state: [pod for row in report["usage"] for pod in row[state]]
        for state in ("current", "older", "mayBeOlder")
    }
    assert found == {"current": ["new"], "older": ["old"], "mayBeOlder": ["files"]}
    assert {row["version"] for row in report["usage"]} == {version} and not report["allCurrent"]

    def outdated():
        return controller.metrics().values("kvsync_outdated_workloads", namespace=team.namespace)

    wait_for(lambda: outdated() == [1])
    team.delete("Pod", "old")
    run(team, *WAIT, code=1)
    team.delete("Pod", "files")
    run(team, *WAIT, "--version", version)
    wait_for(lambda: outdated() == [])


def test_what_cannot_be_known_does_not_pass(team, controller):
    team.vault.set_secret("db", "one")
    assert "Nothing in namespace" in run(team, *WAIT, code=1)
    team.sync("env", data=DB)
    pods.run(team, "web", pods.env_from("env"))

    run(team, "suspend", "kvs/env")
    assert "may be older: web (it is suspended)" in run(team, *WAIT, code=1)
    run(team, "resume", "kvs/env")
    run(team, *WAIT)
    controller.stop()
    assert "no controller holds the Lease" in run(team, *WAIT, code=1)
    assert kvsync("usage", "--wait").returncode == 2
    assert "32 characters" in run(team, *WAIT, "--version", "", code=2)


def test_a_secret_that_no_pod_uses_yet_must_have_the_version_too(team):
    first = team.vault.set_secret("db", "long enough", age=60)
    team.sync("env", data=DB, rotation={"checks": [{"key": "DB", "minLength": 6}]})
    second = team.vault.set_secret("db", "short")
    team.refresh("env", "CheckFailed")

    run(team, *WAIT, "--version", second, code=1)
    run(team, *WAIT, "--version", first, "--vault", team.vault.name)
    assert "Nothing in namespace" in run(team, *WAIT, "--vault", team.vault.name[:-1], code=1)


def test_it_needs_no_right_to_secrets(team, tmp_path):
    team.vault.set_secret("db", "one")
    team.sync("env", data=DB)
    pods.run(team, "web", pods.env_from("env"))
    rights = ("--verb=list", "--resource=pods,keyvaultsecrets")
    team.kube.run("kubectl", "create", "role", "viewer", *rights, "-n", team.namespace)
    account = f"--serviceaccount={team.namespace}:default"
    team.kube.run(
        "kubectl", "create", "rolebinding", "viewer", "--role=viewer", account, "-n", team.namespace
    )
    config = json.loads(team.kube.run("kubectl", "config", "view", "--raw", "--flatten", "-o", "json"))
    config["users"][0]["user"] = {
        "token": team.kube.run("kubectl", "create", "token", "default", "-n", team.namespace).strip()
    }
    (tmp_path / "config").write_text(json.dumps(config))

    def wait():
        return kvsync(*WAIT, "-n", team.namespace, env={"KUBECONFIG": str(tmp_path / "config")})

    wait_for(lambda: wait().returncode == 0)
    pods.run(team, "other", pods.env_from("perhaps-a-cluster-resources"))
    assert "cannot read clusterkeyvaultsecrets" in wait().stderr
    assert wait().returncode == 1
