"""Which takeovers, mounts, values and opt-ins restart a workload. Each test covers many workloads, since a
rollout takes seconds to come."""

import time

import pytest

from tests.integration.test_restart import KINDS, OPT_IN, QUIET, Shop, env, env_from, workload
from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.manifests import entries
from tests.support.wait import wait_for

FILES = {"policy": "None"}


@pytest.fixture
def shop(team, audit):
    yield Shop(team, audit)
    for kind in (*KINDS, "Pod"):
        team.kube.delete_all(kind, team.namespace)


def with_volume(name, source):
    manifest = workload(name, {})
    manifest["spec"]["template"]["spec"]["volumes"] = [{"name": "secrets", **source}]
    return manifest


def mounting(name, resource):
    csi = {"driver": "csi.kvsync.io", "readOnly": True, "volumeAttributes": {"keyVaultSecret": resource}}
    return with_volume(name, {"csi": csi})


def test_a_mounted_resource_rolls_its_workload_only_when_the_files_change(shop):
    team = shop.team
    for name in ("rotated", "same-value", "edited", "templated"):
        team.vault.set_secret(f"{name}-a", "one")
        team.declare(name, data=entries(A=f"{name}-a"), target=FILES)
        team.wait(name)
        team.apply(mounting(name, name))
        wait_for(lambda name=name: shop.digests(name), f"digests on {name}")

    # A version that is refused keeps no pod from starting, so it holds up no rollout.
    both = mounting("both", "early")
    both["spec"]["template"]["spec"]["containers"][0].update(env("db", "A"))
    shop.secret("db")
    team.vault.set_secret("early-a", "one")
    team.declare("early", data=entries(A="early-a"), target=FILES)
    team.wait("early")
    team.apply(both)
    wait_for(lambda: shop.digests("both"), "digests on both")
    team.vault.set_secret("early-a", "two", not_before=int(time.time()) + 86400)
    team.refresh("early", "InvalidValue")
    shop.rotate("db")

    shop.rotate("same-value", "one")
    team.declare("edited", refreshInterval="2h", data=entries(A="edited-a"), target=FILES)
    template = {"template": {"data": {"A": "<{{ .A }}>"}}}
    team.declare("templated", data=entries(A="templated-a"), target=FILES | template)
    shop.rotate("rotated")

    shop.expect_rollouts("both", "rotated", "templated")
    expected = "KeyVaultSecret rotated changed; restarting the pods"
    wait_for(lambda: expected in [event["message"] for event in team.events("SecretChanged")], "its Event")


def test_taking_over_a_hand_made_secret_rolls_those_whose_bytes_change(shop, audit):
    team = shop.team
    team.vault.set_secret("old", "old")
    team.vault.set_secret("new", "new")
    uses = {
        "adopted": env_from("adopted"),
        "adopted-other-key": env("adopted", "B"),
        "equal": env_from("equal"),
        "merged": env("merged", "A"),
        "extended": env_from("extended"),
        "extended-other-key": env("extended", "A"),
    }
    for name in ("adopted", "equal", "merged", "extended"):
        team.apply(manifests.secret(name, {"A": "old", "B": "old"}))
    for name, used in uses.items():
        team.apply(workload(name, used))
    wait_for(lambda: "extended" in [call.name for call in audit.calls(team.namespace, "secrets")])

    team.sync("equal", data=entries(A="old", B="old"), target={"adopt": True})
    team.sync("adopted", data=entries(A="new", B="old"), target={"adopt": True})
    team.sync("merged", data=entries(A="new"), target={"policy": "Merge", "adopt": True})
    team.sync("extended", data=entries(C="new"), target={"policy": "Merge"})

    shop.expect_rollouts("adopted", "merged", "extended")


def test_a_value_that_no_environment_can_hold_postpones_the_rollout(shop):
    team = shop.team
    shop.secret("db")
    shop.deploy("key", env("db", "A"))
    shop.deploy("all-keys", env_from("db"))
    team.apply(with_volume("file", {"secret": {"secretName": "db"}}))
    wait_for(lambda: shop.digests("file"))

    shop.rotate("db", "MARKER\0value")

    shop.expect_rollouts("file")
    wait_for(lambda: len(team.events("RestartPostponed")) >= 2, "an Event on each postponed workload")
    events = {event["involvedObject"]["name"]: event["message"] for event in team.events("RestartPostponed")}
    explained = kvsync("explain", "deploy/key", "-n", team.namespace, "--kubeconfig", team.kube.kubeconfig)
    assert explained.returncode == 1
    assert f"BROKEN  restart          {events['key']}" in explained.stdout
    assert sorted(events) == ["all-keys", "key"]
    assert all("key A of Secret db has a NUL" in text and "MARKER" not in text for text in events.values())


def test_a_late_opt_in_rolls_the_workloads_whose_pods_have_old_data(shop):
    team = shop.team
    shop.secret("db")
    uses = dict.fromkeys(["stale", "old-pod", "new-pod", "upgraded"], env("db", "A"))
    uses["other-key"] = env("db", "B")

    def run_pod(name):
        template = workload(name, {})["spec"]["template"]
        metadata = {"name": name, **template["metadata"]}
        team.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})

    for name, used in uses.items():
        team.apply(workload(name, used, annotations={}))
    wait_for(lambda: team.find("ServiceAccount", "default"))
    run_pod("old-pod")
    shop.rotate("db")
    rotated = time.time()
    shop.wait_for_next_second()
    run_pod("new-pod")
    uses["upgraded"] = uses["upgraded"] | {"image": "app:2"}
    team.apply(workload("upgraded", uses["upgraded"], annotations={}))
    wait_for(lambda: time.time() > rotated + QUIET + 1, "the opt-in to be late")

    for name, used in uses.items():
        team.apply(workload(name, used, annotations=OPT_IN))

    shop.expect_rollouts("old-pod", "stale")
