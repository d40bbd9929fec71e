"""What kvsync asks of the vault and of the API server."""

from tests.support import manifests
from tests.support.manifests import entries
from tests.support.wait import holds, wait_for


def test_fifty_resources_that_share_an_object_and_an_identity_cost_one_read(team):
    team.vault.set_secret("db", "one")
    names = [f"env-{number}" for number in range(50)]

    for name in names:
        team.declare(name, refreshInterval="1h", data=entries(DB="db"))

    for name in names:
        team.wait_for_data(name, {"DB": b"one"})
    assert team.vault.requests.count() == 1
    assert team.tenant.requests.count() == 1


def test_connections_are_reused_and_capped(team, own_controller, azure):
    own_controller({"vault": {"maxInFlight": 3}})
    team.vault.latency = 0.01
    for number in range(40):
        team.vault.set_secret(f"object-{number}", "value", age=60)

    team.sync("env", data=entries(**{f"KEY_{number}": f"object-{number}" for number in range(40)}))
    team.refresh("env")

    assert team.vault.reads() == 80
    assert azure.connections[team.vault.host] <= 3


def test_pinned_version_is_not_polled(team):
    pinned = team.vault.set_secret("pinned", "one")
    team.vault.set_secret("pinned", "two")
    team.vault.set_secret("polled", "one")
    data = [{"key": "PINNED", "objectName": "pinned", "objectVersion": pinned}, *entries(POLLED="polled")]
    team.sync("env", refreshInterval="5s", data=data)

    team.vault.set_secret("polled", "two")

    team.wait_for_data("env", {"PINNED": b"one", "POLLED": b"two"})
    holds(lambda: team.vault.reads("pinned") == 1, "one read of the pinned version")


def test_new_resource_costs_two_writes_and_no_event(team, audit):
    team.vault.set_secret("db", "one")
    team.wait("vault", kind="KeyVault")
    wait_for(lambda: audit.writes(team.namespace))
    audit.reset()

    team.sync("env", data=entries(DB="db"))

    wait_for(lambda: len(audit.writes(team.namespace)) >= 2)
    holds(lambda: len(audit.writes(team.namespace)) == 2, "two writes")
    assert [call.resource for call in audit.writes(team.namespace)] == ["secrets", "keyvaultsecrets/status"]
    assert team.events() == []
    assert "finalizers" not in team.get("KeyVaultSecret", "env")["metadata"]


def test_update_carries_the_resource_version_that_it_was_judged_against(team, audit):
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))
    judged = team.get("Secret", "env")["metadata"]["resourceVersion"]

    team.vault.set_secret("db", "two")
    team.refresh("env")

    _, update = wait_for(lambda: audit.writes(team.namespace, "secrets"))
    assert update.body["metadata"]["resourceVersion"] == judged


def test_restarted_controller_writes_nothing(team, controller, audit):
    team.vault.set_secret("db", "one")
    team.apply(manifests.secret("shared", {"THEIRS": "x"}))
    team.sync("own", data=entries(DB="db"))
    team.sync("merged", data=entries(DB="db"), target={"name": "shared", "policy": "Merge"})
    team.sync("retained", dataFrom=[{"find": {"nameRegex": "^db$"}}], target={"onDelete": "Retain"})
    team.fails("failing", "ObjectNotFound", data=entries(DB="absent"))
    team.wait("vault", kind="KeyVault")
    wait_for(lambda: team.events("ObjectNotFound"))
    controller.stop()
    audit.reset()

    controller.start()

    def settled():
        ready = controller.metrics().values("kvsync_resource_ready", namespace=team.namespace)
        return sorted(ready) == [0, 1, 1, 1, 1]

    wait_for(settled, "every resource to be judged")
    holds(lambda: audit.writes() == [], "no writes", 2)


def test_deleted_resource_is_no_longer_cached(team, controller):
    for name in ("a", "b", "c"):
        team.vault.set_secret(name, "value")
    team.sync("env", refreshInterval="5s", data=entries(A="a", B="b", C="c"))
    assert controller.metrics().total("kvsync_cached_objects") >= 3

    team.delete("KeyVaultSecret", "env")

    wait_for(lambda: controller.metrics().total("kvsync_cached_objects") == 0, "the cache to empty")
