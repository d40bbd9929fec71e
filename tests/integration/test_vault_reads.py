"""Disabled certificates and keys, lists whose pages fail, and what failing reads do to a vault's status."""

import itertools

import pytest

from tests.support import manifests, pki
from tests.support.manifests import entries
from tests.support.team import condition
from tests.support.vault import faults
from tests.support.wait import holds, wait_for


@pytest.mark.parametrize("kind", ["certificate", "key"])
def test_a_disabled_certificate_or_key_is_not_delivered(team, kind):
    team.vault.set_certificate("cert", pki.issue("old"))
    old = team.sync("env", data=[{"key": "PEM", "objectName": "cert", "objectType": kind}])

    team.vault.set_certificate("cert", pki.issue("new"))
    team.vault.update("cert", enabled=False)

    assert f"{kind} cert is disabled" in team.refresh("env", "ObjectDisabled")
    assert team.data("env") == old
    team.vault.update("cert", enabled=True)
    team.refresh("env")
    assert team.data("env") != old


def test_a_certificate_that_is_being_issued_is_said_to_be(team):
    team.vault.request_certificate("cert")
    data = [{"key": "PEM", "objectName": "cert", "objectType": "certificate"}]
    assert "still being issued" in team.fails("env", "ObjectDisabled", data=data)
    assert team.status("env")["cause"] == "CertificatePending"


def test_an_optional_certificate_is_absent_until_issued_and_stays_while_it_is_renewed(team, controller):
    team.vault.set_secret("db", "one")
    team.vault.request_certificate("cert")
    wanted = {"key": "PEM", "objectName": "cert", "objectType": "certificate", "optional": True}
    assert team.sync("env", data=[*entries(DB="db"), wanted]) == {"DB": b"one"}
    leaf = pki.issue("shop")
    team.vault.set_certificate("cert", leaf)
    team.refresh("env")
    issued = {"DB": b"one", "PEM": leaf.pem}
    assert team.data("env") == issued

    team.vault.request_certificate("cert")

    assert "still being issued" in team.refresh("env", "ObjectDisabled")
    team.delete("Secret", "env")
    team.wait_for_data("env", issued)
    controller.restart()
    team.refresh("env", "ObjectDisabled")
    assert team.data("env") == issued


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("ForbiddenByFirewall", "AddressNotAllowed"),
        ("ForbiddenByConnection", "PublicAccessOff"),
        ("ForbiddenByNsp", "OutsidePerimeter"),
    ],
)
def test_each_network_rule_has_its_own_cause(team, code, cause):
    team.vault.faults.add(faults.forbidden(code))
    assert code in team.fails("env", "FirewallBlocked", data=entries(DB="db"))
    assert team.status("env")["cause"] == cause


@pytest.mark.parametrize("fault", [faults.server_error(), faults.throttled()], ids=["503", "429"])
def test_find_asks_again_for_the_page_that_failed(team, fault):
    for number in range(500):
        team.vault.set_secret(f"object-{number}", "value", age=3600)
    count = itertools.count(1)
    team.vault.faults.add(fault, operation="list", when=lambda: next(count) % 8 == 0)

    data = team.sync("env", refreshInterval="1h", dataFrom=[{"find": {"nameRegex": "^object-99$"}}])

    assert list(data.values()) == [b"value"]
    assert team.vault.requests.count(operation="list", status=200) == 20


def test_a_vault_whose_host_does_not_exist_is_not_ready(new_team, controller):
    team, host = new_team(), f"{manifests.unique('absent')}.vault.azure.net"
    team.connect(url=f"https://{host}")
    team.declare("env", data=entries(DB="db"))

    assert host in team.wait("vault", "VaultUnreachable", "KeyVault")


def test_a_vault_that_refuses_every_read_is_not_ready_until_one_works(team, controller, audit):
    team.vault.set_secret("db", "one")
    team.vault.revoke(team.identity)
    team.fails("env", "AccessDenied", data=entries(DB="db"))
    assert "Key Vault Secrets User" in team.wait("vault", "AccessDenied", "KeyVault")
    wait_for(lambda: len(team.events("AccessDenied")) == 2, "a warning on each resource")

    controller.stop()
    audit.reset()
    team.vault.requests.reset()
    controller.start()
    wait_for(lambda: team.vault.reads() >= 2, "the read to be repeated")
    holds(lambda: audit.writes(team.namespace) == [], "a restart writes nothing", 1.5)

    team.vault.grant(team.identity)
    assert team.sync("other", data=entries(DB="db")) == {"DB": b"one"}
    team.wait("vault", kind="KeyVault")
    team.wait("env")


def test_one_tenants_refusal_and_a_missing_object_leave_a_shared_vault_ready(new_team, controller):
    owner, refused = new_team(), new_team()
    owner.vault.set_secret("open", "one")
    owner.vault.set_secret("closed", "two")
    owner.vault.grant(owner.identity, names=["open", "absent"])
    shared = owner.share([{"namespaces": [owner.namespace, refused.namespace]}])
    owner.sync("env", vaultRef=shared, refreshInterval="1h", data=entries(KEY="open"))
    before = owner.get("ClusterKeyVault", shared["name"])

    owner.fails("missing", "ObjectNotFound", vaultRef=shared, data=entries(KEY="absent"))
    refused.fails("env", "AccessDenied", vaultRef=shared, data=entries(KEY="closed"))
    wait_for(lambda: owner.vault.reads("closed") >= 2, "the read to be repeated")

    assert condition(before)["status"] == "True"
    holds(lambda: owner.get("ClusterKeyVault", shared["name"]) == before, "the status stays", 1.5)
