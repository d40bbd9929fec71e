"""Flux's kstatus library, on resources whose status the controller wrote."""

import json

import pytest

from tests.support import manifests
from tests.support.checkout import run
from tests.support.manifests import entries
from tests.support.vault import faults
from tests.support.wait import wait_for


@pytest.fixture
def kstatus(team):
    return lambda name, kind="KeyVaultSecret": run("kstatus", input=json.dumps(team.get(kind, name))).split(
        "\n"
    )[0]


def test_every_kind_is_in_progress_until_the_controller_answers_and_then_current(
    officer, controller, kstatus
):
    team = officer
    controller.stop()
    team.vault.set_secret("db", "one")
    team.connect(name="new")
    team.declare("env", data=entries(DB="db"))
    everywhere = team.declare_for_namespaces(
        {"kubernetes.io/metadata.name": team.namespace}, data=entries(DB="db")
    )
    push = {"vaultRef": {"name": "vault"}, "secretName": "env", "data": entries(DB="copy")}
    team.apply(manifests.resource("KeyVaultPush", "push", **push))
    resources = {
        "KeyVault": "new",
        "ClusterKeyVault": team.vault.name,
        "KeyVaultSecret": "env",
        "ClusterKeyVaultSecret": everywhere,
        "KeyVaultPush": "push",
    }
    assert {kstatus(name, kind) for kind, name in resources.items()} == {"InProgress"}

    controller.start()
    for kind, name in resources.items():
        team.wait(name, kind=kind)
        assert kstatus(name, kind) == "Current"


def test_a_status_for_an_older_spec_is_in_progress(team, controller, kstatus):
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))
    controller.stop()
    team.declare("env", data=entries(OTHER="db"))
    assert kstatus("env") == "InProgress"
    controller.start()
    wait_for(lambda: kstatus("env") == "Current", "the edit to be answered")


def test_a_failure_is_in_progress_if_it_is_retried_and_failed_if_it_needs_an_edit(team, kstatus):
    team.fails("missing", "ObjectNotFound", data=entries(DB="db"))
    assert kstatus("missing") == "InProgress"
    with team.vault.faults.add(faults.server_error()):
        team.fails("down", "VaultUnreachable", data=entries(DB="other"))
        assert kstatus("down") == "InProgress"
    team.fails("bad", "InvalidSpec", data=entries(DB="db"), target={"template": {"data": {"DSN": "{{ .DB"}}})
    assert kstatus("bad") == "Failed"


def test_a_suspended_resource_does_not_hold_flux_up(team, kstatus):
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))
    team.sync("env", data=entries(DB="db"), suspend=True)
    assert kstatus("env") == "Current"
