"""What a user sees: conditions, columns, Events and metrics."""

import time

import pytest

from tests.support.manifests import entries
from tests.support.team import condition
from tests.support.vault import faults
from tests.support.wait import holds, wait_for


def test_status_lists_the_secret_and_its_source_versions(team):
    version = team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"), target={"name": "named"})

    status = team.status("env")

    assert (status["observedGeneration"], status["secretName"]) == (1, "named")
    [source] = status["objects"]
    assert (source["type"], source["name"], source["version"]) == ("secret", "db", version)
    assert team.vault.name in source["vault"]
    assert source["created"]


def test_revision_changes_with_the_data_only(team):
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))
    first = team.status("env")["revision"]

    team.refresh("env")
    assert team.status("env")["revision"] == first

    team.vault.set_secret("db", "two")
    team.refresh("env")
    assert team.status("env")["revision"] != first


def test_resource_that_no_controller_has_seen_does_not_look_current(team, controller):
    controller.stop()
    assert team.declare("env", data=entries(DB="db"))["status"] == {"observedGeneration": -1}


def test_stalled_only_while_nothing_but_an_edit_can_help(team):
    team.vault.set_secret("db", "one")
    team.fails("env", "InvalidSpec", data=entries(DB="db"), target={"template": {"data": {"OUT": "{{"}}})
    assert condition(team.get("KeyVaultSecret", "env"), "Stalled")["status"] == "True"

    team.fails("env", "ObjectNotFound", data=entries(DB="absent"))
    assert condition(team.get("KeyVaultSecret", "env"), "Stalled").get("status") != "True"


def test_kubectl_get_shows_readiness_and_its_reason(team, kube):
    team.vault.set_secret("db", "one")
    team.sync("good", data=entries(DB="db"))
    team.fails("bad", "ObjectNotFound", data=entries(DB="absent"))
    team.wait("vault", kind="KeyVault")

    output = kube.run("kubectl", "-n", team.namespace, "get", "keyvaultsecrets,keyvaults")

    rows = {cells[0].rpartition("/")[2]: set(cells) for cells in map(str.split, output.splitlines()) if cells}
    assert {"READY", "REASON", "AGE"} <= rows["NAME"]
    assert {"True", "Synced"} <= rows["good"]
    assert {"False", "ObjectNotFound"} <= rows["bad"]
    assert {"True", team.vault.url} <= rows["vault"]


def test_repeated_failure_keeps_one_message_and_gives_one_event(team):
    team.vault.set_secret("db", "one")
    team.vault.faults.add(faults.forbidden())
    message = team.fails("env", "AccessDenied", data=entries(DB="db"))
    ready = condition(team.get("KeyVaultSecret", "env"))
    [event] = wait_for(lambda: team.events("AccessDenied", about="env"))
    wait_for(lambda: team.events("AccessDenied", about="vault"), "the KeyVault's own Event")

    for _ in range(3):
        team.refresh("env", "AccessDenied")

    assert condition(team.get("KeyVaultSecret", "env")) == ready
    assert (event["type"], event["message"]) == ("Warning", message)
    assert event["involvedObject"]["uid"] == team.get("KeyVaultSecret", "env")["metadata"]["uid"]
    holds(lambda: team.events("AccessDenied", about="env") == [event], "one Event, unchanged", 0.3)


def test_metrics_follow_a_resource_from_sync_to_failure_to_deletion(team, controller):
    resource = {"kind": "KeyVaultSecret", "namespace": team.namespace, "name": "env"}
    before, started = controller.metrics(), time.time()
    team.vault.set_secret("db", "one", expires=2_000_000_000)
    team.sync("env", data=entries(DB="db"))

    wait_for(lambda: controller.metrics().values("kvsync_resource_ready", **resource) == [1])
    after = controller.metrics()
    [succeeded] = after.values("kvsync_last_success_timestamp_seconds", **resource)
    assert started - 1 <= succeeded <= time.time() + 1
    for counter in ("kvsync_sync_duration_seconds_count", "kvsync_vault_request_duration_seconds_count"):
        assert after.total(counter) > before.total(counter)
    assert after.total("kvsync_token_requests_total", credential="clientSecret", result="success") > 0
    assert after.values("kvsync_object_expiry_timestamp_seconds", vault=team.vault.host, object="db") == [2e9]

    team.vault.delete("db")
    team.refresh("env", "ObjectNotFound")

    wait_for(lambda: controller.metrics().values("kvsync_resource_ready", **resource) == [0])
    after = controller.metrics()
    assert after.values("kvsync_last_success_timestamp_seconds", **resource) == [
        pytest.approx(succeeded, abs=1)  # the gauge is in whole seconds
    ]
    for code in (200, 404):
        counted = after.total("kvsync_vault_requests_total", vault=team.vault.host, code=str(code))
        assert counted == team.vault.requests.count(status=code) > 0

    team.delete("KeyVaultSecret", "env")
    wait_for(lambda: not controller.metrics().values("kvsync_resource_ready", **resource))
