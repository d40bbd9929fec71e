"""A restarted controller confirms what it delivered by listing the vault, and keeps every promise."""

import time

import pytest

from tests.support.manifests import entries
from tests.support.vault import faults
from tests.support.wait import holds, wait_for

DAY = 86_400
BULK = [f"bulk-{number}" for number in range(100)]
# The hourly sweep reads each object at its own second, which a test may meet.
SWEPT = 4


def stock(team):
    """Gives the vault enough objects in use for a list to pay."""
    for name in BULK:
        team.vault.set_secret(name, "value", age=DAY)
    team.sync("bulk", data=entries(**{name: name for name in BULK}))


def deliver(team, name, **attributes):
    team.vault.set_secret(name, "one", age=DAY, **attributes)
    team.sync(name, data=entries(A=name, B=name))


def restart(controller, team, resources):
    team.vault.requests.reset()
    controller.start()

    def confirmed():
        times = controller.metrics().values("kvsync_last_success_timestamp_seconds", namespace=team.namespace)
        return len(times) >= resources

    wait_for(confirmed, "every resource to be confirmed")


def bulk_reads(team):
    return sum(team.vault.reads(name) for name in BULK)


@pytest.fixture
def stocked(team):
    stock(team)
    team.wait("vault", kind="KeyVault")
    return team


def test_only_what_changed_is_read_and_every_change_arrives(stocked, controller):
    team = stocked
    edits = {"edited": {"A": "eA=="}, "shrunk": {"A": None}, "grown": {"C": "eA=="}}
    for name in ("rotated", "disabled", "purged", "removed", "respecified", "stripped", *edits):
        deliver(team, name)
    controller.stop()
    team.vault.set_secret("rotated", "two")
    team.vault.update("disabled", enabled=False)
    team.vault.delete("purged")
    team.delete("Secret", "removed")
    team.declare("respecified", data=entries(C="respecified"))
    team.patch("Secret", "stripped", {"metadata": {"managedFields": [{}]}, "data": {"A": "eA=="}})
    for name, data in edits.items():
        team.patch("Secret", name, {"data": data})

    restart(controller, team, 8)

    team.wait_for_data("rotated", {"A": b"two", "B": b"two"})
    team.wait_for_data("respecified", {"C": b"one"})
    team.wait("disabled", "ObjectDisabled")
    team.wait("purged", "ObjectNotFound")
    for name in ("removed", "stripped", "disabled", "purged", *edits):
        team.wait_for_data(name, {"A": b"one", "B": b"one"})
    assert bulk_reads(team) <= SWEPT


def test_nothing_is_written_and_expiries_are_still_reported(stocked, controller, audit):
    team, expires = stocked, int(time.time()) + 90 * DAY
    deliver(team, "dated", expires=expires)
    controller.stop()
    audit.reset()

    restart(controller, team, 2)

    assert controller.metrics().values("kvsync_object_expiry_timestamp_seconds", object="dated") == [expires]
    holds(lambda: audit.writes(team.namespace) == [], "no writes")
    assert team.vault.requests.count(operation="list") == 5
    assert team.vault.reads() <= SWEPT


def test_a_secret_restored_from_before_an_edit_of_the_spec_is_corrected(stocked, controller):
    team = stocked
    deliver(team, "db")
    old = team.get("Secret", "db")
    team.sync("db", data=entries(C="db", D="db"))
    controller.stop()
    change = {
        "data": {"C": None, "D": None, **old["data"]},
        "metadata": {"annotations": old["metadata"]["annotations"]},
    }
    team.patch("Secret", "db", change)
    team.patch("Secret", "db", {"metadata": {"managedFields": old["metadata"]["managedFields"]}})

    controller.start()

    team.wait_for_data("db", {"C": b"one", "D": b"one"})


def test_a_secret_is_repaired_when_a_new_controller_meets_an_outage(team, controller):
    team.vault.set_secret("db", "one", age=DAY)
    team.sync("db", refreshInterval="5s", data=entries(A="db", B="db"))
    controller.stop()
    team.vault.faults.add(faults.down())
    controller.start()
    team.wait("db", "VaultUnreachable")
    wait_for(lambda: controller.metrics().total("kvsync_vault_requests_total") > 1, "a second try")

    team.delete("Secret", "db")

    team.wait_for_data("db", {"A": b"one", "B": b"one"})


def test_a_refusal_that_an_outage_hides_still_ends_repairs_after_a_restart(team, controller):
    team.vault.set_secret("db", "one", age=DAY)
    team.sync("db", refreshInterval="5s", data=entries(A="db"))
    team.vault.update("db", enabled=False)
    team.wait("db", "ObjectDisabled")
    team.vault.faults.add(faults.down())
    team.wait("db", "VaultUnreachable")
    controller.stop()
    controller.start()
    wait_for(lambda: controller.metrics().total("kvsync_vault_requests_total") > 1, "a second try")

    team.delete("Secret", "db")

    holds(lambda: team.find("Secret", "db") is None, "the disabled value to stay away", 2)


def test_a_forced_refresh_reads_and_a_refusal_ends_repairs(stocked, controller):
    team = stocked
    deliver(team, "db")
    controller.stop()
    restart(controller, team, 2)
    team.vault.revoke(team.identity)

    team.refresh("db", "AccessDenied")
    team.delete("Secret", "db")

    holds(lambda: team.find("Secret", "db") is None, "the Secret to stay away")


def test_an_identity_that_was_swapped_meanwhile_proves_its_access_at_once(stocked, controller):
    team = stocked
    controller.stop()
    team.identity = team.tenant.new_identity()
    team.client_secret = team.identity.new_secret()
    team.vault.grant(team.identity, get=False)
    team.connect()

    controller.start()

    team.wait("bulk", "AccessDenied")


def test_an_external_secret_resumes_too(tenant, serve):
    controller = serve()
    for name in BULK:
        tenant.vault.set_secret(name, "value", age=DAY)
    data = [{"secretKey": name, "remoteRef": {"key": name}} for name in BULK]
    tenant.declare(refreshInterval="1m", data=data)
    tenant.wait()
    controller.stop()

    restart(controller, tenant.team, 1)

    assert bulk_reads(tenant.team) <= SWEPT
    tenant.team.patch("Secret", "env", {"data": {BULK[0]: None}})
    tenant.team.wait_for_data("env", dict.fromkeys(BULK, b"value"))
