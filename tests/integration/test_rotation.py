"""Checks, suspension, rollback and expiry, through the commands that docs/runbook.md gives."""

import json
import shlex
import time
from datetime import datetime

import yaml

from tests.support import manifests, pki
from tests.support.command_line import kvsync
from tests.support.manifests import entries
from tests.support.team import condition
from tests.support.wait import wait_for

DB = entries(DB="db")


def run(team, *arguments, code=0):
    done = kvsync(*arguments, "-n", team.namespace, env={"KUBECONFIG": str(team.kube.kubeconfig)})
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def columns(team):
    header, row = team.kube.run("kubectl", "get", "kvs", "env", "-n", team.namespace).splitlines()
    return {name: row[header.index(name) :].split(" ")[0] for name in header.split()}


def rotated(team, **spec):
    """Delivers "one" and then "two", and returns their versions."""
    first = team.vault.set_secret("db", "one", age=60)
    team.sync("env", **{"data": DB, **spec})
    second = team.vault.set_secret("db", "two")
    run(team, "refresh", "kvs/env")
    return first, second


def test_a_failed_check_keeps_the_data_and_tells_no_value(team, controller):
    team.vault.set_secret("db", "sk_good")
    team.sync("env", data=DB, rotation={"checks": [{"key": "DB", "matches": "^sk_"}]})
    team.vault.set_secret("db", "hunter2")

    said = run(team, "refresh", "kvs/env", code=1)

    assert "CheckFailed" in said and "key DB fails the check matches: ^sk_" in said
    controller.restart()
    team.delete("Secret", "env")
    team.wait_for_data("env", {"DB": b"sk_good"})
    assert "hunter2" not in said + controller.logs() + json.dumps([team.events(), team.status("env")])
    failures = controller.metrics().values(
        "kvsync_resource_failure", namespace=team.namespace, reason="CheckFailed"
    )
    assert failures == [1]


def test_checks_hold_for_render_and_as_far_as_they_can_for_validate(team, azure):
    team.vault.set_secret("db", "short")
    vault = manifests.resource("KeyVault", "vault", url=team.vault.url, auth=team.client_secret_auth())
    login = manifests.secret("credential", {"secret": team.client_secret})

    def said(command, check, **spec):
        checked = {"vaultRef": {"name": "vault"}, "data": DB, "rotation": {"checks": [check]}, **spec}
        text = yaml.safe_dump_all([vault, login, manifests.resource("KeyVaultSecret", "env", **checked)])
        done = kvsync(command, "-f", "-", env=azure.environment(), stdin=text)
        assert done.returncode == 1
        return done.stdout + done.stderr

    assert "CheckFailed" in said("render", {"key": "DB", "minLength": 6})
    assert "spec.rotation.checks[0].key" in said("validate", {"key": "DV", "minLength": 6})
    fixed = {"template": {"data": {"app.json": "not json"}}}
    assert "format: json" in said("validate", {"key": "app.json", "format": "json"}, target=fixed)
    assert "spec.rotation.minAge" in team.fails("env", "InvalidSpec", data=DB, rotation={"minAge": "soon"})


def test_a_suspension_holds_through_a_crash_and_shows(team, controller):
    team.vault.set_secret("db", "one")
    team.sync("env", data=DB)

    assert "is suspended" in run(team, "suspend", "kvs/env")
    team.vault.set_secret("db", "two")
    team.patch("KeyVaultSecret", "env", {"spec": {"data": entries(OTHER="db")}})
    team.wait("env")
    controller.kill()
    team.delete("Secret", "env")
    controller.start()

    team.wait_for_data("env", {"DB": b"one"})
    assert columns(team)["SUSPENDED"] == columns(team)["READY"] == "True"
    since = controller.metrics().values(
        "kvsync_resource_suspended_timestamp_seconds", namespace=team.namespace
    )
    began = condition(team.get("KeyVaultSecret", "env"), "Suspended")["lastTransitionTime"]
    assert since == [datetime.fromisoformat(began).timestamp()]

    run(team, "resume", "kvs/env")
    wait_for(lambda: team.data("env") == {"OTHER": b"two"})
    assert columns(team)["SUSPENDED"] == ""


def test_a_rollback_leaves_the_spec_alone_and_survives_a_restart(team, controller):
    first, second = rotated(team)

    assert f"db: {second} -> {first}" in run(team, "rollback", "kvs/env")
    controller.restart()
    team.delete("Secret", "env")

    team.wait_for_data("env", {"DB": b"one"})
    team.wait("env", "RolledBack")
    assert team.get("KeyVaultSecret", "env")["metadata"]["generation"] == 1
    rows = [line.split()[2:] for line in run(team, "history", "kvs", "env").splitlines()[1:]]
    assert rows == [
        ["Rollback", "db", second, first, "DB"],
        ["Vault", "db", first, second, "DB"],
        ["First", "db", "-", first],
    ]
    assert (
        json.loads(run(team, "history", "kvs/env", "-o", "json"))["history"] == team.status("env")["history"]
    )
    assert "no earlier delivery" in run(team, "rollback", "kvs/env", code=1)


def test_a_rollback_of_several_objects_warns_that_the_bad_version_can_return(team):
    team.vault.set_secret("user", "one", age=60)
    team.vault.set_secret("db", "one", age=60)
    team.sync("env", data=entries(DB="db", USER="user"), refreshInterval="5s")
    run(team, "suspend", "kvs/env")
    team.vault.set_secret("db", "bad", age=30)
    team.vault.set_secret("user", "two", age=30)
    run(team, "resume", "kvs/env")
    team.wait_for_data("env", {"DB": b"bad", "USER": b"two"})

    said = run(team, "rollback", "kvs/env")

    assert "a newer version of any one ends the rollback for all" in said
    assert "Disable the bad version in the vault" in said
    assert team.data("env") == {"DB": b"one", "USER": b"one"}
    team.vault.set_secret("user", "three")
    team.wait_for_data("env", {"DB": b"bad", "USER": b"three"})


def test_explain_offers_the_refresh_that_ends_an_earlier_rollback(team):
    team.vault.set_secret("user", "one", age=60)
    team.vault.set_secret("db", "one", age=60)
    team.sync("env", data=entries(DB="db", USER="user"), refreshInterval="5s")
    for name, value in (("db", "bad"), ("user", "two")):
        team.vault.set_secret(name, value, age=30)
        run(team, "refresh", "kvs/env")
    for _ in range(2):
        assert "delivered together" not in run(team, "rollback", "kvs/env")
    team.vault.set_secret("db", "good")
    team.wait_for_data("env", {"DB": b"good", "USER": b"one"})

    [found] = json.loads(run(team, "explain", "kvs/env", "-o", "json", code=1))["diagnoses"]

    assert found["reason"] == "RolledBack"
    assert "other objects stay rolled back" in found["fixes"][-1]["advice"]
    run(team, *shlex.split(found["fixes"][-1]["command"])[1:])
    assert team.data("env") == {"DB": b"good", "USER": b"two"}


def test_an_external_secret_is_told_how_to_undo_a_bad_value_and_both_ways_work(tenant, serve):
    def declare(**pin):
        tenant.declare(data=[{"secretKey": "DB", "remoteRef": {"key": "db", **pin}}], refreshInterval="1h")

    serve()
    good = tenant.vault.set_secret("db", "good", age=60)
    tenant.vault.set_secret("db", "bad", age=30)
    declare()
    tenant.team.wait_for_data("env", {"DB": b"bad"})

    for command in ("rollback", "history"):
        said = run(tenant.team, command, "es/env", code=2)
        assert all(words in said for words in ("needs a KeyVaultSecret", "remoteRef.version", "force-sync"))
    tenant.vault.set_secret("db", "better")
    tenant.force_sync()
    tenant.team.wait_for_data("env", {"DB": b"better"})
    declare(version=good)
    tenant.team.wait_for_data("env", {"DB": b"good"})


def test_a_rollback_to_a_disabled_version_is_refused(team):
    first, _ = rotated(team)
    team.vault.update("db", version=first, enabled=False)

    assert f"version {first} of secret db" in run(team, "rollback", "kvs/env", code=1)

    team.wait("env")
    assert team.data("env") == {"DB": b"two"}


def test_explain_offers_a_rollback_and_active_for_a_disabled_version_and_both_work(team):
    rotated(team)
    team.vault.update("db", enabled=False)
    team.refresh("env", "ObjectDisabled")
    (diagnosis,) = json.loads(run(team, "explain", "kvs/env", "-o", "json", code=1))["diagnoses"]
    rollback, active = (shlex.split(each["command"]) for each in diagnosis["fixes"][:2])

    assert rollback[:2] == ["kvsync", "rollback"]
    run(team, *rollback[1:3])
    assert team.data("env") == {"DB": b"one"}

    team.kube.run(*active)
    team.wait("env")
    assert team.data("env") == {"DB": b"one"}


def test_a_cluster_resource_is_suspended_and_rolled_back_in_every_namespace(team, new_team):
    labels = {"tier": manifests.unique("web")}
    first = new_team(labels=labels)
    team.vault.set_secret("db", "one", age=60)
    name = team.declare_for_namespaces(labels, data=DB)
    first.wait_for_data(name, {"DB": b"one"})
    team.vault.set_secret("db", "two")
    for command in ("refresh", "suspend", "rollback"):
        run(team, command, f"ckvs/{name}")

    joined = new_team(labels=labels)

    for each in (first, joined):
        each.wait_for_data(name, {"DB": b"one"})


def test_wrong_usage_and_a_missing_controller_are_told(team, controller):
    rotated(team)
    assert "kvs/NAME or ckvs/NAME" in run(team, "suspend", "kv/vault", code=2)
    assert "did you mean env?" in run(team, "history", "kvs/enw", code=1)
    run(team, "refresh", "kv/vault")
    controller.stop()
    assert "The request stands" in run(team, "rollback", "kvs/env", "--timeout", "1s", code=1)
    controller.start()
    team.wait_for_data("env", {"DB": b"one"})


def test_expiry_covers_certificates_in_plain_secrets_and_templates(team, controller):
    soon, later = pki.issue("soon.test", days=5), pki.issue("later.test", days=50)
    team.vault.set_secret("plain", later.pem.decode())
    team.vault.set_secret("wrapped", json.dumps({"pem": soon.pem.decode()}))
    team.vault.set_secret("db", "one", expires=int(time.time()) + 90 * 86400)
    template = {"mode": "Merge", "data": {"ca.crt": "{{ (fromJson .W).pem }}"}}

    team.sync("env", data=entries(DB="db", P="plain", W="wrapped"), target={"template": template})

    assert datetime.fromisoformat(columns(team)["EXPIRES"]) == soon.certificate.not_valid_after_utc
    for name, certified in (("plain", later), ("wrapped", soon)):
        labels = {"namespace": team.namespace, "name": "env", "object": name}
        found = controller.metrics().values("kvsync_object_expiry_timestamp_seconds", **labels)
        assert found == [certified.certificate.not_valid_after_utc.timestamp()]
