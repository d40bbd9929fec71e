"""Taking over from External Secrets Operator, and sharing a cluster with it."""

import json
from datetime import UTC, datetime

import pytest

from tests.differential import cases, stock
from tests.integration.test_restart import Shop, env_from, workload
from tests.support import external, manifests, peers
from tests.support.wait import holds, wait_for

RELOADER = {"reloader.stakater.com/auto": "true"}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def leave(tenant, name, data, **spec):
    resource = peers.external_secret(name, **spec)
    return external.leave_as_operator(tenant.kube, tenant.namespace, resource, data, now())


def wait_until_managed(tenant, name):
    wait_for(lambda: "kvsync.io/managed" in tenant.team.get("Secret", name)["metadata"]["labels"], name)


def test_the_swap_changes_no_byte_uid_or_pod(tenant, serve, audit):
    team, shop = tenant.team, Shop(tenant.team, audit)
    salted = {"template": {"data": {"auth": '{{ htpasswd "me" .DB }}'}}}
    left = {
        "plain": leave(tenant, "plain", {"DB": "one"}),
        "salted": leave(tenant, "salted", {"auth": "me:$2a$10$the-operators-salt"}, target=salted),
        "once": leave(tenant, "once", {"DB": "older"}, refreshPolicy="CreatedOnce"),
        "on-change": leave(tenant, "on-change", {"DB": "older"}, refreshPolicy="OnChange"),
    }
    team.apply(workload("app", env_from(*left), annotations=RELOADER))
    statuses = {name: team.status(name, "ExternalSecret") for name in left}

    controller = serve(restart={"reloaderAnnotations": True})
    for name in ("plain", "salted"):
        wait_until_managed(tenant, name)
    wait_for(lambda: shop.digests("app"))
    audit.reset()
    controller.restart()
    holds(lambda: not audit.writes(team.namespace), "a restart writes nothing", 6)

    for name, before in left.items():
        after = team.get("Secret", name)
        assert (after["metadata"]["uid"], after["data"]) == (before["metadata"]["uid"], before["data"]), name
        assert after["metadata"]["ownerReferences"] == before["metadata"]["ownerReferences"]
        assert team.status(name, "ExternalSecret") == statuses[name]
    assert team.get("Deployment", "app")["spec"]["template"]["metadata"] == {"labels": {"app": "app"}}

    tenant.force_sync("salted")
    wait_for(lambda: team.status("salted", "ExternalSecret") != statuses["salted"])
    assert team.get("Secret", "salted")["data"] == left["salted"]["data"]

    tenant.vault.set_secret("db", "two")
    tenant.force_sync("plain")
    team.wait_for_data("plain", {"DB": b"two"})
    shop.expect_rollouts("app")
    team.kube.delete_all("Deployment", team.namespace)


def test_a_key_that_the_operator_wrote_goes_when_the_spec_drops_it(tenant, serve):
    leave(tenant, "env", {"DB": "one", "OLD": "x"}, target={"creationPolicy": "Merge"})
    tenant.team.patch("Secret", "env", {"data": manifests.encode({"THEIRS": "kept"})})
    serve()
    tenant.team.wait_for_data("env", {"DB": b"one", "THEIRS": b"kept"})


def test_a_peers_rotation_is_no_damage_to_what_was_created_once(tenant, serve):
    merge = {"creationPolicy": "Merge", "name": "env"}
    leave(tenant, "env", {"DB": "older"}, refreshPolicy="CreatedOnce", target=merge)
    serve()
    tenant.team.patch("Secret", "env", {"data": manifests.encode({"THEIRS": "x"})})
    tenant.declare("peer", target=merge, data=[peers.remote("OTHER", "db")])
    tenant.wait("peer")
    holds(
        lambda: tenant.team.data("env") == {"DB": b"older", "OTHER": b"one", "THEIRS": b"x"},
        "its key stays",
        2,
    )


def test_the_differential_cases_give_what_the_operator_gave(tenant, serve):
    recorded = json.loads(cases.RECORDED.read_text())
    chosen = {name: case for name, case in cases.load().items() if name in recorded or case.refused}
    stock.fill(tenant.vault)
    cases.prepare(tenant.kube, tenant.vault, tenant.namespace)
    cases.declare(tenant.kube, tenant.namespace, chosen)
    serve()
    for name, outcome in cases.outcomes(tenant.kube, tenant.namespace).items():
        assert cases.judge(chosen[name], recorded.get(name, {}), outcome) != "differs", (name, outcome)
    assert len(recorded) >= 100


@pytest.mark.parametrize("spec", [{"controller": "other"}, {"provider": {"fake": {"data": []}}}], ids=str)
def test_anothers_store_and_its_resources_are_left_alone(tenant, serve, audit, spec):
    theirs = external.store(tenant.vault, name="theirs")
    tenant.team.apply(theirs | {"spec": theirs["spec"] | spec})
    resource = peers.external_secret("theirs", secretStoreRef={"name": "theirs"})
    resource["metadata"]["finalizers"] = [external.FINALIZER]
    tenant.team.apply(resource)
    serve()
    tenant.team.delete("ExternalSecret", "theirs")
    tenant.declare()
    tenant.wait()
    holds(lambda: all(call.name != "theirs" for call in audit.writes(tenant.namespace)), "nothing is written")
    assert tenant.team.find("ExternalSecret", "theirs")


def test_kvsync_stands_by_once_the_operator_writes(tenant, serve, audit):
    serve()
    tenant.declare(refreshInterval="1h")
    tenant.wait()
    tenant.kube.patch(
        "ExternalSecret",
        "env",
        tenant.namespace,
        {"status": {"refreshTime": "2099-01-01T00:00:00Z"}},
        "status",
    )
    wait_for(lambda: tenant.team.events("OperatorActive"))
    audit.reset()
    tenant.team.patch("Secret", "env", {"data": manifests.encode({"DB": "the operator's"})})
    holds(lambda: not audit.writes(tenant.namespace, "secrets"), "the operator gets its turn", 3)
    # It never marks the Secret as its own, so it counts as gone.
    tenant.team.wait_for_data("env", {"DB": b"one"})


def test_the_operators_finalizers_hold_up_no_deletion(tenant, serve):
    team, kube = tenant.team, tenant.kube
    leave(tenant, "env", {"DB": "one"})
    parent = peers.cluster_external_secret(manifests.unique("env"), namespaces=["nowhere"])
    name = parent["metadata"]["name"]
    kube.create(parent)
    for kind, held, finalizer in [
        ("Namespace", team.namespace, f"externalsecrets.external-secrets.io/ces-{name}"),
        ("SecretStore", "shop", "secretstore.externalsecrets.io/finalizer"),
        ("ClusterExternalSecret", name, "externalsecrets.external-secrets.io/clusterexternalsecret-cleanup"),
    ]:
        team.patch(kind, held, {"metadata": {"finalizers": [finalizer]}})
    serve()
    kube.delete("Namespace", team.namespace)
    wait_for(lambda: not kube.find("Namespace", team.namespace), "the namespace to go", timeout=90)
    kube.delete("ClusterExternalSecret", name)
    wait_for(lambda: not kube.find("ClusterExternalSecret", name))
