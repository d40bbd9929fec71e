"""Canaries of each kind. No workload controller runs here, so the tests write the statuses."""

import pytest

from tests.integration.test_restart import KINDS, Shop, env_from
from tests.integration.test_rotation import run
from tests.support.wait import wait_for

READY = {
    "Deployment": ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"],
    "StatefulSet": ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"],
    "DaemonSet": ["desiredNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"],
}


@pytest.fixture
def shop(team, audit):
    yield Shop(team, audit)
    for kind in KINDS:
        team.kube.delete_all(kind, team.namespace)


def report_available(shop, name, kind):
    generation = shop.team.get(kind, name)["metadata"]["generation"]
    status = {"status": {"observedGeneration": generation, **dict.fromkeys(READY[kind], 1)}}
    shop.team.kube.patch(kind, name, shop.team.namespace, status, "status")


def deploy_available(shop, name, kind):
    shop.deploy(name, env_from("env"), kind)
    report_available(shop, name, kind)


def test_the_safest_available_workload_rolls_first_and_the_others_after_it(shop):
    shop.secret("env", rotation={"onFailure": "Rollback"})
    shop.deploy("a-broken", env_from("env"))
    deploy_available(shop, "b-set", "StatefulSet")
    deploy_available(shop, "c-daemon", "DaemonSet")

    shop.rotate("env")

    shop.expect_rollouts("c-daemon")
    wait_for(lambda: len(shop.team.events("WaitingForCanary")) == 2)
    report_available(shop, "c-daemon", "DaemonSet")
    shop.expect_rollouts("a-broken", "b-set", "c-daemon")
    assert "canary" not in shop.team.status("env")


def test_a_canary_does_not_queue_behind_stuck_rollouts(shop):
    stuck = [f"stuck-{number}" for number in range(5)]
    shop.secret("other")
    shop.secret("env", rotation={"onFailure": "Rollback"})
    for name in stuck:
        shop.deploy(name, env_from("other"))
        report_available(shop, name, "Deployment")
    deploy_available(shop, "canary", "Deployment")
    shop.rotate("other")
    shop.expect_rollouts(*stuck)
    for name in stuck:
        seen = {
            "observedGeneration": shop.team.get("Deployment", name)["metadata"]["generation"],
            "replicas": 2,
        }
        shop.team.kube.patch("Deployment", name, shop.team.namespace, {"status": seen}, "status")

    shop.rotate("env")

    shop.expect_rollouts("canary", *stuck)


def test_a_stuck_stateful_set_is_rolled_back_after_a_crash_and_told_its_command(shop, controller):
    shop.secret("env", rotation={"onFailure": "Rollback", "timeout": "3s"})
    deploy_available(shop, "a", "StatefulSet")
    deploy_available(shop, "b", "StatefulSet")

    shop.rotate("env")
    wait_for(shop.rollouts)
    controller.kill()
    controller.start()

    shop.team.wait("env", "RolledBack")
    assert shop.team.data("env") == {"A": b"one", "B": b"one"}
    shop.expect_rollouts("a", "a")
    (event,) = wait_for(lambda: shop.team.events("RolledBack"))
    assert f"kubectl delete pod a-0 -n {shop.team.namespace}" in event["message"]
    assert "--again" in run(shop.team, "rollback", "kvs/env", code=1)
    assert "no earlier delivery" in run(shop.team, "rollback", "kvs/env", "--again", code=1)
