"""The gate before delivery: a worse value never replaces a working one, in any output."""

import base64
import json
import time

import pytest
import yaml
from cryptography.hazmat.primitives import serialization

from tests.support import manifests, pki
from tests.support.command_line import kvsync
from tests.support.manifests import entries, resource
from tests.support.wait import holds, wait_for

TLS = {"type": "kubernetes.io/tls"}
PAIR = entries(**{"tls.crt": "crt", "tls.key": "key"})
DAY = 86400
CLOCK_ALLOWANCE = 300


def store_pair(vault, certified):
    vault.set_secret("crt", certified.pem.decode())
    vault.set_secret("key", certified.key_pem.decode())
    return {"tls.crt": certified.pem, "tls.key": certified.key_pem}


def next_week():
    return int(time.time()) + 7 * DAY


def told(team, reason):
    return wait_for(lambda: team.events(reason), f"an Event {reason}")[-1]


def test_a_template_cannot_blank_a_working_key(team):
    first, second = pki.issue("shop"), pki.issue("shop")
    team.vault.set_secret("bundle", (first.key_pem + first.pem).decode())
    template = {
        "tls.crt": '{{ .bundle | filterPEM "CERTIFICATE" }}',
        "tls.key": '{{ .bundle | filterPEM "PRIVATE KEY" }}',
    }
    spec = {"data": entries(bundle="bundle")}
    good = team.sync("tls", **spec, target=TLS | {"template": {"data": template}})
    team.sync("opaque", **spec, target={"template": {"data": {"key.pem": template["tls.key"]}}})
    traditional = second.key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )

    team.vault.set_secret("bundle", (traditional + second.pem).decode())

    assert "tls.key" in team.refresh("tls", "InvalidValue")
    assert "key.pem" in team.refresh("opaque", "InvalidValue")
    assert team.data("tls") == good
    assert team.data("opaque") == {"key.pem": first.key_pem}


def test_half_of_a_key_pair_waits_for_the_other_half_through_a_restart_and_a_repair(team, controller):
    good = store_pair(team.vault, pki.issue("shop"))
    team.sync("tls", data=PAIR, target=TLS)
    renewed = pki.issue("shop")

    team.vault.set_secret("key", renewed.key_pem.decode())
    message = team.refresh("tls", "InvalidValue")

    assert "tls.key does not match the first certificate in tls.crt" in message
    assert renewed.key_pem.splitlines()[1].decode() not in message + controller.logs()
    assert team.data("tls") == good

    controller.stop()
    team.delete("Secret", "tls")
    controller.start()
    team.wait_for_data("tls", good)
    assert team.wait("tls", "InvalidValue") == message

    team.vault.set_secret("crt", renewed.pem.decode())
    team.refresh("tls")
    assert team.data("tls") == {"tls.crt": renewed.pem, "tls.key": renewed.key_pem}


@pytest.mark.parametrize(
    "target", [{"adopt": True}, {"adopt": True, "policy": "Merge"}], ids=["own", "merge"]
)
def test_a_working_secret_that_somebody_else_made_is_not_broken(team, target):
    working = pki.issue("shop")
    good = {"tls.crt": working.pem, "tls.key": working.key_pem}
    team.apply(manifests.secret("tls", good, **TLS))
    team.vault.set_secret("crt", working.pem.decode())
    team.vault.set_secret("key", pki.issue("other").key_pem.decode())
    data = PAIR[1:] if "policy" in target else PAIR

    assert "does not match" in team.fails("tls", "InvalidValue", data=data, target=TLS | target)

    assert team.data("tls") == good


def test_a_placeholder_is_delivered_with_a_warning_and_gives_way(team):
    team.vault.set_secret("crt", "todo")
    team.vault.set_secret("key", "todo")

    assert team.sync("tls", data=PAIR, target=TLS) == {"tls.crt": b"todo", "tls.key": b"todo"}

    warning = told(team, "UnusableValue")
    assert (warning["type"], "tls.crt" in warning["message"]) == ("Warning", True)
    good = store_pair(team.vault, pki.issue("shop"))
    team.refresh("tls")
    assert team.data("tls") == good


def test_a_registry_login_that_does_not_parse_is_refused(team):
    good = json.dumps({"auths": {"registry.example": {"auth": base64.b64encode(b"ci:pw").decode()}}})
    team.vault.set_secret("login", good)
    spec = {"data": entries(**{".dockerconfigjson": "login"})}
    team.sync("pull", **spec, target={"type": "kubernetes.io/dockerconfigjson"})

    team.vault.set_secret("login", json.dumps({"auths": {"registry.example": {"auth": "ci:hunter2"}}}))

    message = team.refresh("pull", "InvalidValue")
    assert ".dockerconfigjson" in message and "hunter2" not in message
    assert team.data("pull") == {".dockerconfigjson": good.encode()}


def test_a_password_waits_for_its_start_through_a_restart_and_then_arrives_unasked(team, controller, audit):
    team.vault.set_secret("db", "today")
    team.sync("env", refreshInterval="1h", data=entries(DB="db"))
    version = team.vault.set_secret("db", "next week", not_before=next_week())

    message = team.refresh("env", "InvalidValue")

    assert version in message and "not yet valid" in message
    told(team, "InvalidValue")
    controller.stop()
    audit.reset()
    reads = team.vault.reads()
    controller.start()
    wait_for(lambda: team.vault.reads() >= reads + 2, "the latest version and the delivered one to be read")
    holds(lambda: audit.writes(team.namespace) == [], "no write")
    assert team.data("env") == {"DB": b"today"}

    team.vault.set_secret("db", "in a moment", not_before=int(time.time()) + CLOCK_ALLOWANCE + 4)
    team.refresh("env", None)
    team.wait_for_data("env", {"DB": b"in a moment"})
    team.wait("env")


def test_no_edit_and_no_other_entry_lets_a_refused_version_in(team):
    team.vault.set_secret("base-pw", "today")
    finds = [
        {"find": {"nameRegex": f"^{each}"}, "keys": {"stripPrefix": each}} for each in ("base-", "prod-")
    ]
    team.sync("found", dataFrom=finds)
    team.vault.set_secret("db", "today")
    team.sync("env", data=entries(DB="db"))
    for name in ("db", "prod-pw"):
        team.vault.set_secret(name, "next week", not_before=next_week())
    team.refresh("env", "InvalidValue")

    team.fails("env", "InvalidValue", data=[{"key": "RENAMED", "objectName": "db", "optional": True}])
    team.refresh("found", "InvalidValue")

    assert (team.data("env"), team.data("found")) == ({"RENAMED": b"today"}, {"pw": b"today"})


def test_an_expired_version_replaces_only_another_expired_one_unless_it_is_pinned(team):
    yesterday = int(time.time()) - DAY
    team.vault.set_secret("db", "stale", expires=yesterday)
    assert team.sync("env", data=entries(DB="db")) == {"DB": b"stale"}
    assert told(team, "OutsideValidity")["type"] == "Warning"

    for value, expires in (("stale too", yesterday), ("valid", None)):
        team.vault.set_secret("db", value, expires=expires)
        team.refresh("env")
        assert team.data("env") == {"DB": value.encode()}

    version = team.vault.set_secret("db", "expired", expires=yesterday)
    assert "expired at" in team.refresh("env", "InvalidValue")
    assert team.data("env") == {"DB": b"valid"}

    pinned = [{"key": "DB", "objectName": "db", "objectVersion": version}]
    assert team.sync("env", data=pinned) == {"DB": b"expired"}


def test_an_expired_certificate_or_a_broken_chain_does_not_replace_a_good_one(team):
    leaf, intermediate, root = pki.chain("shop.example")

    def store(certified, *issuers):
        stored = certified.key_pem + b"".join(each.pem for each in (certified, *issuers))
        team.vault.set_secret("bundle", stored.decode())

    store(leaf, intermediate, root)
    good = team.sync("tls", dataFrom=[{"tls": {"objectName": "bundle"}}], target=TLS)
    plain = team.sync("plain", data=entries(PEM="bundle"))

    store(pki.issue("shop.example", intermediate, days=-1), intermediate, root)
    assert "expired at" in team.refresh("tls", "InvalidValue")
    assert "expired at" in team.refresh("plain", "InvalidValue")

    store(pki.issue("shop.example", intermediate), pki.issue("Other", root, authority=True))
    assert "lacks the issuer CN=Test Intermediate" in team.refresh("tls", "InvalidValue")
    assert (team.data("tls"), team.data("plain")) == (good, plain)

    team.sync("first", dataFrom=[{"tls": {"objectName": "bundle"}}], target=TLS)
    warning = told(team, "ContentLeftOut")["message"]
    assert "Other" in warning and "Test Intermediate" in warning


def test_a_secret_becomes_empty_only_if_every_entry_is_optional(team, controller):
    team.vault.set_secret("settings", '{"A": "1"}')
    team.vault.set_secret("app-b", "2")
    extract, find = {"objectName": "settings"}, {"nameRegex": "^app-"}
    team.sync("extract", dataFrom=[{"extract": extract}])
    team.sync("merged", dataFrom=[{"extract": extract}], target={"policy": "Merge"})
    team.sync("find", dataFrom=[{"find": find}])
    team.sync("json", dataFrom=[{"find": find}], target={"template": {"data": {"all": "{{ toJson . }}"}}})
    team.sync("may", dataFrom=[{"extract": extract | {"optional": True}}])
    kept = {name: team.data(name) for name in ("extract", "merged", "find", "json")}
    assert kept["find"] == {"app-b": b"2"} and kept["json"] == {"all": b'{"app-b":"2"}'}

    team.vault.set_secret("settings", "{}")
    team.vault.delete("app-b")

    for _ in ("in this process", "in the next"):
        for name, data in kept.items():
            assert "optional: true" in team.refresh(name, "InvalidValue")
            assert team.data(name) == data
        controller.stop()
        controller.start()
    team.refresh("may")
    assert team.data("may") == {}
    assert team.sync("find", dataFrom=[{"find": find | {"optional": True}}]) == {}


def test_a_namespace_that_joins_during_a_refusal_gets_the_last_good_data(team, new_team):
    label = {manifests.unique("wants"): "yes"}
    first = new_team(labels=label)
    team.vault.set_secret("db", "today")
    name = team.declare_for_namespaces(label, data=entries(DB="db"))
    first.wait(name, kind="ClusterKeyVaultSecret")
    team.vault.set_secret("db", "next week", not_before=next_week())
    first.refresh(name, "InvalidValue", kind="ClusterKeyVaultSecret")

    new_team(labels=label).wait_for_data(name, {"DB": b"today"})


def test_the_secret_of_a_class_keeps_its_valid_value_through_a_restart(team, controller, kube):
    team.workload_identity_auth("app")
    team.vault.set_secret("db", "today")
    objects = yaml.safe_dump({"array": ["objectName: db\nobjectType: secret\n"]})
    spec = {
        "provider": "azure",
        "parameters": {"keyvaultName": team.vault.name, "tenantId": team.tenant.id, "objects": objects},
        "secretObjects": [
            {"secretName": "env", "type": "Opaque", "data": [{"key": "DB", "objectName": "db"}]}
        ],
    }
    metadata = {"name": "shop", "annotations": {"kvsync.io/service-account": "app"}}
    kind = {"apiVersion": "secrets-store.csi.x-k8s.io/v1", "kind": "SecretProviderClass"}
    team.apply(kind | {"metadata": metadata, "spec": spec})
    team.wait_for_data("env", {"DB": b"today"})
    controller.stop()
    team.vault.set_secret("db", "next week", not_before=next_week())

    controller.start()

    assert "not yet valid" in told(team, "InvalidValue")["message"]
    assert team.data("env") == {"DB": b"today"}
    kube.delete_all("SecretProviderClass", team.namespace)


@pytest.fixture
def command(azure):
    """`command(spec, *arguments)` runs kvsync on one resource, with no cluster."""
    tenant = azure.new_tenant()
    identity = tenant.new_identity()
    vault = azure.new_vault(manifests.unique("kv"), tenant)
    vault.grant(identity)
    env = azure.environment() | {
        "AZURE_TENANT_ID": tenant.id,
        "AZURE_CLIENT_ID": identity.client_id,
        "AZURE_CLIENT_SECRET": identity.new_secret(),
    }

    def run(spec, verb, *arguments):
        documents = [
            resource("KeyVault", "vault", url=vault.url, auth={"agent": {}}),
            resource("KeyVaultSecret", "env", vaultRef={"name": "vault"}, **spec),
        ]
        return kvsync(verb, "-f", "-", *arguments, env=env, stdin=yaml.safe_dump_all(documents))

    run.vault = vault
    return run


def test_a_directory_keeps_its_working_files_from_one_run_to_the_next(command, tmp_path):
    good = store_pair(command.vault, pki.issue("shop"))
    command.vault.set_secret("db", "today")
    arguments = ({"data": PAIR + entries(DB="db")}, "mount", "--once", "--dir", tmp_path / "files")
    assert command(*arguments).returncode == 0

    command.vault.set_secret("db", "next week", not_before=next_week())
    early = command(*arguments)
    command.vault.set_secret("db", "today")
    command.vault.set_secret("key", pki.issue("other").key_pem.decode())
    mismatched = command(*arguments)

    assert (early.returncode, "not yet valid" in early.stderr) == (1, True)
    assert (mismatched.returncode, "does not match" in mismatched.stderr) == (1, True)
    found = {name: (tmp_path / "files" / name).read_bytes() for name in (*good, "DB")}
    assert found == good | {"DB": b"today"}


def test_an_expired_object_that_is_in_use_holds_up_no_other(command, tmp_path):
    command.vault.set_secret("settings", '{"A": "1"}', expires=int(time.time()) - DAY)
    spec = {"data": entries(DB="db"), "dataFrom": [{"extract": {"objectName": "settings"}}]}
    for value in ("one", "two"):
        command.vault.set_secret("db", value)
        assert command(spec, "mount", "--once", "--dir", tmp_path / "files").returncode == 0
        assert (tmp_path / "files/DB").read_text() == value


@pytest.mark.parametrize("arguments", [("render",), ("exec", "--", "true")], ids=["render", "exec"])
def test_a_command_has_nothing_to_keep_so_it_warns(command, arguments):
    command.vault.set_secret("db", "hunter2", not_before=next_week())

    done = command({"data": entries(DB="db")}, *arguments)

    assert done.returncode == 0, done.stderr
    assert "Warning: OutsideValidity" in done.stderr and "hunter2" not in done.stderr
