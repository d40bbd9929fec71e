"""In Reloader's place: any Secret or ConfigMap, and Argo Rollouts."""

import re
from pathlib import Path

import pytest

from tests.bench.api import creation, write_all
from tests.integration.test_restart import OPT_IN, RESTARTED, Shop, env_from, workload
from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.controller import Controller
from tests.support.install import install_without_pods
from tests.support.team import Team
from tests.support.wait import wait_for

SETTINGS = {"restart": {"reloaderAnnotations": True, "maxConcurrent": 20}}
AUTO = {"reloader.stakater.com/auto": "true"}
BOTH = {"envFrom": [{"secretRef": {"name": "login"}}, {"configMapRef": {"name": "settings"}}]}
ROLLOUTS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "rollouts.argoproj.io"},
    "spec": {
        "group": "argoproj.io",
        "scope": "Namespaced",
        "names": {"kind": "Rollout", "plural": "rollouts"},
        "versions": [
            {
                "name": "v1alpha1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {
                    "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                },
            }
        ],
    },
}


@pytest.fixture
def shop(team, audit):
    yield Shop(team, audit)
    team.kube.delete_all("Deployment", team.namespace)


def test_any_secret_or_config_map_rolls_those_that_opted_in_for_it(own_controller, shop):
    team = shop.team
    own_controller(SETTINGS)
    login = manifests.secret("login", {"A": "one"})
    login["metadata"]["annotations"] = {"reloader.stakater.com/match": "true"}
    team.apply(login)
    team.apply(manifests.secret("unrelated", {"A": "one"}))
    team.apply(manifests.config_map("settings", {"A": "one", "B": "one"}))
    other_key = {"env": [{"name": "B", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "B"}}}]}
    shop.deploy("auto", BOTH, annotations=AUTO)
    shop.deploy("search", BOTH, annotations=OPT_IN | {"reloader.stakater.com/search": "true"})
    shop.deploy("other-key", other_key, annotations=AUTO)
    shop.deploy("secrets", BOTH, annotations={"secret.reloader.stakater.com/auto": "true"})
    shop.deploy("named", {}, annotations={"configmap.reloader.stakater.com/reload": "settings"})
    shop.deploy(
        "excluded", BOTH, annotations=AUTO | {"configmaps.exclude.reloader.stakater.com/reload": "settings"}
    )

    team.apply(manifests.config_map("settings", {"A": "two", "B": "one"}))
    shop.expect_rollouts("auto", "named")
    for name in ("auto", "named"):
        shop.finish_rollout(name)
    team.apply(login | {"data": manifests.encode({"A": "two"})})
    shop.expect_rollouts("auto", "auto", "excluded", "named", "search", "secrets")
    assert all(call.name != "unrelated" for call in shop.audit.calls(team.namespace))


def test_argo_rollouts_restart(own_controller, shop):
    team = shop.team
    team.kube.apply(ROLLOUTS)
    team.kube.run("kubectl", "wait", "--for=condition=Established", "crd/rollouts.argoproj.io")
    own_controller(SETTINGS)
    team.apply(manifests.secret("login", {"A": "one"}))
    strategies = {"canary": {}, "in-place": {"reloader.stakater.com/rollout-strategy": "restart"}}
    for name, strategy in strategies.items():
        manifest = workload(name, env_from("login"), "Rollout", AUTO | strategy)
        team.apply(manifest | {"apiVersion": "argoproj.io/v1alpha1"})
        wait_for(lambda name=name: shop.digests(name, "Rollout"))

    team.apply(manifests.secret("login", {"A": "two"}))
    wait_for(lambda: RESTARTED in str(team.get("Rollout", "canary")["spec"]["template"]))
    wait_for(lambda: "restartAt" in team.get("Rollout", "in-place")["spec"])
    assert RESTARTED not in str(team.get("Rollout", "in-place")["spec"]["template"])
    team.kube.delete_all("Rollout", team.namespace)


def test_ten_thousand_unrelated_objects_add_under_five_mebibytes(azure, tmp_path):
    with Cluster(tmp_path / "cluster", audited=False) as cluster:
        kube = cluster.kube
        env = azure.environment() | {"KUBECONFIG": str(install_without_pods(kube, tmp_path / "kubeconfig"))}
        controller = Controller(tmp_path / "controller", env, SETTINGS)
        team = Team(kube, azure)
        for each in (manifests.secret("login", {"A": "0"}), manifests.config_map("settings", {"A": "0"})):
            team.apply(each)

        def peak_mib(name):
            """Ends with a change to each kind, which the controller sees only after all that came before."""
            Shop(team, None).deploy(name, BOTH, annotations=AUTO)
            team.apply(manifests.secret("login", {"A": name}))
            team.apply(manifests.config_map("settings", {"A": name}))
            wait_for(lambda: RESTARTED in str(team.get("Deployment", name)["spec"]), timeout=90)
            return (
                int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{controller.pid}/status").read_text())[0])
                / 1024
            )

        controller.start()
        try:
            alone = peak_mib("alone")
            place = {"namespace": team.namespace}
            objects = [
                make(f"unrelated-{number}", {"A": "x" * 1000})
                for number in range(5000)
                for make in (manifests.secret, manifests.config_map)
            ]
            write_all(
                kube.kubeconfig,
                [creation(kube, each | {"metadata": each["metadata"] | place}) for each in objects],
            )
            watched = peak_mib("watched")
            controller.restart()
            listed = peak_mib("listed")
        finally:
            controller.stop()
    print(f"peak MiB: {alone:.1f} alone, {watched:.1f} as they are made, {listed:.1f} after a restart")
    assert max(watched, listed) - alone < 5
