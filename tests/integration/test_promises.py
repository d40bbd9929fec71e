"""One test for each of kvsync's ten promises."""

import base64
import hashlib
import json
import secrets

from tests.support import manifests, pki
from tests.support.manifests import entries
from tests.support.vault import faults
from tests.support.wait import holds, wait_for


def test_right_namespace(new_team, kube, audit):
    bystander = new_team(namespace="default")
    teams = [new_team(), new_team()]
    lacking = new_team()
    auth = bystander.client_secret_auth()
    bystander.vault.set_secret("db", "default's")
    for team in teams:
        team.vault.set_secret("db", team.namespace)
        team.connect()

    lacking.connect(auth, url=bystander.vault.url)

    for team in teams:
        assert team.sync("env", data=entries(DB="db")) == {"DB": team.namespace.encode()}
    assert lacking.namespace in lacking.fails("env", "CredentialNotFound", data=entries(DB="db"))
    assert bystander.tenant.requests.count() == 0
    assert audit.calls("default") == []
    assert kube.find("Secret", "env", "default") is None


def test_no_borrowed_access(new_team, azure):
    owner = new_team()
    borrower = new_team(tenant=owner.tenant)
    auth = owner.client_secret_auth()
    owner.connect(auth)
    owner.vault.set_secret("db", "owner's")
    owner.sync("env", data=entries(DB="db"))
    azure.add_hosts("vault.unlisted.test")

    borrower.apply(manifests.secret("credential", {"secret": "a guess"}))
    borrower.connect(auth, url=owner.vault.url)
    borrower.fails("env", "CredentialRejected", data=entries(DB="db"))
    borrower.connect(url=owner.vault.url)
    borrower.wait("env", "AccessDenied")
    borrower.connect(url="https://vault.unlisted.test")
    borrower.wait("env", "NotAllowed")

    assert borrower.find("Secret", "env") is None
    assert azure.tunnels["vault.unlisted.test"] == 0


def test_last_good_data_stays(team, controller):
    team.vault.set_secret("db", "one")
    team.vault.set_secret("config", '{"A": "1"}')
    team.sync("env", data=entries(DB="db"), dataFrom=[{"extract": {"objectName": "config"}}])
    before = team.get("Secret", "env")

    team.vault.set_secret("config", "")
    team.refresh("env", "InvalidValue")
    team.vault.delete("config")
    team.refresh("env", "ObjectNotFound")
    team.vault.revoke(team.identity)
    team.refresh("env", "AccessDenied")
    team.vault.faults.add(faults.down())
    controller.restart()
    team.refresh("env", "VaultUnreachable")
    team.delete("Secret", "credential")
    team.wait("env", "CredentialNotFound")
    team.delete("KeyVault", "vault")
    team.wait("env", "VaultRefNotFound")

    assert team.get("Secret", "env") == before


def test_all_or_nothing(team, controller, audit):
    def written():
        return [manifests.decode(call.body) for call in audit.writes(team.namespace, "secrets")]

    for name in ("user", "password"):
        team.vault.set_secret(name, "old", age=600)
    team.sync("env", data=entries(USER="user", PASSWORD="password"))
    for name in ("user", "password"):
        team.vault.set_secret(name, "new")

    with team.vault.faults.add(faults.server_error(), name="password"):
        team.refresh("env", "VaultUnreachable")
    with team.vault.faults.add(faults.slow(0.3), name="password"):
        team.refresh("env")

    # One read from a lagging replica is not believed, even by a controller that has just started.
    for restart in (False, True):
        if restart:
            controller.stop()
        lagging = team.vault.faults.add(faults.stale(), name="password", times=1)
        if restart:
            controller.start()
        team.refresh("env", None)
        assert lagging.hits == 1
        team.refresh("env")
    assert written() == [{"USER": b"old", "PASSWORD": b"old"}, {"USER": b"new", "PASSWORD": b"new"}]

    # An older version that later reads repeat is a restore from backup.
    team.vault.faults.add(faults.stale(), name="password")
    team.refresh("env", None)
    team.refresh("env", None)
    team.wait_for_data("env", {"USER": b"new", "PASSWORD": b"old"})


def test_all_or_nothing_holds_for_polling_too(team, audit):
    for name in ("user", "password"):
        team.vault.set_secret(name, "old")
    team.sync("env", refreshInterval="5s", data=entries(USER="user", PASSWORD="password"))

    for name in ("user", "password"):
        team.vault.set_secret(name, "new")
    team.vault.faults.add(faults.slow(0.3), name="password")

    team.wait_for_data("env", {"USER": b"new", "PASSWORD": b"new"})
    written = [manifests.decode(call.body) for call in audit.writes(team.namespace, "secrets")]
    assert [data for data in written if data["USER"] != data["PASSWORD"]] == []


def test_other_peoples_data_is_theirs(team, audit):
    team.vault.set_secret("db", "one")
    foreign = team.apply(manifests.secret("foreign", {"THEIRS": "x"}))
    team.apply(manifests.secret("shared", {"THEIRS": "x"}))

    team.fails("foreign", "TargetConflict", data=entries(DB="db"))
    merged = team.sync("shared", data=entries(DB="db"), target={"policy": "Merge"})
    team.fails("rival", "TargetConflict", data=entries(DB="db"), target={"name": "shared", "policy": "Merge"})
    for name in ("foreign", "shared", "rival"):
        team.refresh(name, None)

    assert team.get("Secret", "foreign") == foreign
    assert merged == {"THEIRS": b"x", "DB": b"one"}
    assert [call.name for call in audit.writes(team.namespace, "secrets") if call.status < 300] == ["shared"]
    assert audit.writes(team.namespace, "keyvaultsecrets") == []


def test_bytes_are_exact(team):
    values = {
        "spaces": "  padded \t\n\n",
        "windows": "\ufeffa\r\nb\r\n",
        "unicode": "pässwörd e\u0301 \u2028 \U0001f511",
        "controls": 'a\x00b\x01\x7f\\u0041"+',
        "base64": "aGVsbG8=",
        "empty": "",
        "longest": "x" * 25_000,
    }
    numbers = {"BIG": "123456789012345678901234567890", "PRICE": "1.10", "SMALL": "1E-7", "ZERO": "-0"}
    for name, value in values.items():
        team.vault.set_secret(name, value)
    team.vault.set_secret("numbers", "{" + ",".join(f'"{key}":{text}' for key, text in numbers.items()) + "}")

    synced = team.sync(
        "env",
        data=entries(**{name: name for name in values}),
        dataFrom=[{"extract": {"objectName": "numbers"}}],
    )

    assert synced == {key: text.encode() for key, text in (values | numbers).items()}


def traces(secret: str) -> list[str]:
    """The start of a secret, and of its usual encodings and unkeyed hashes."""
    forms = [secret.encode()] + [
        hashlib.new(name, secret.encode()).digest() for name in ("md5", "sha1", "sha256")
    ]
    encoded = [text for form in forms for text in (form.hex(), base64.b64encode(form).decode())]
    return [text[:16] for text in (secret, *encoded)]


def test_values_stay_secret(team, own_controller, kube):
    controller = own_controller({"logLevel": "debug"})
    marker = f"M{secrets.token_hex(16)}"
    certificate = pki.issue("shop.test", days=5)
    team.vault.set_secret("plain", marker)
    team.vault.set_secret("json", json.dumps({"KEY": marker}))
    team.vault.set_secret("broken", f'{{"KEY": "{marker}" {marker}: [*{marker}')
    team.vault.set_secret("alias", f"KEY: *{marker}")
    team.vault.set_certificate("web", certificate, pem=True)
    team.connect(team.workload_identity_auth(), name="federated")
    team.sync("good", data=entries(A="plain"), dataFrom=[{"extract": {"objectName": "json"}}])
    team.sync("tls", vaultRef={"name": "federated"}, dataFrom=[{"tls": {"objectName": "web"}}])

    failing = [{"dataFrom": [{"tls": {"objectName": "plain"}}]}]
    for name, language in (("broken", "json"), ("broken", "yaml"), ("alias", "yaml"), ("plain", "dotenv")):
        failing.append({"dataFrom": [{"extract": {"objectName": name, "format": language}}]})
    for options in ({"decode": "hex"}, {"decode": "base64"}, {"property": "absent"}):
        failing.append({"data": [{"key": "A", "objectName": "broken", **options}]})
    for text in ("{{ .A | b64dec }}", "{{ .A | fromJson }}", "{{ .A | pkcs12key }}", "{{ .A.member }}"):
        failing.append({"data": entries(A="broken"), "target": {"template": {"data": {"OUT": text}}}})
    docker = {"type": "kubernetes.io/dockerconfigjson"}
    failing.append({"data": [{"key": ".dockerconfigjson", "objectName": "broken"}], "target": docker})
    for number, spec in enumerate(failing):
        team.fails(f"failing-{number}", "InvalidValue", **spec)

    def visible():
        kinds = ("Event", "KeyVault", "KeyVaultSecret")
        objects = [each for kind in kinds for each in kube.list_all(kind, team.namespace)]
        objects += [each["metadata"] for each in kube.list_all("Secret", team.namespace)]
        return json.dumps(objects) + controller.metrics().text + controller.logs()

    seen = visible()
    team.patch("Secret", "good", {"data": manifests.encode({"A": "edited"})})
    team.wait_for_data("good", {"A": marker.encode(), "KEY": marker.encode()})
    for fault in (faults.truncated(), faults.garbage(f'{{"value": "{marker}" {marker}'.encode())):
        with team.vault.faults.add(fault):
            seen += team.refresh("good", "VaultUnreachable")
    team.identity.secrets.clear()
    team.identity.revoke_tokens()
    team.refresh("good", "CredentialRejected")
    seen += visible()

    planted = [marker, team.client_secret, certificate.key_pem.decode().splitlines()[2]]
    planted += [token.text for token in team.identity.tokens]
    planted += [assertion.rpartition(".")[2] for assertion in team.identity.assertions]
    assert '"debug"' in seen
    assert [trace for secret in planted for trace in traces(secret) if trace in seen] == []


def test_idle_is_silent(team, audit):
    team.vault.set_secret("db", "one")
    team.vault.set_certificate("web", pki.issue("shop.test", days=5))
    pfx = {"key": "pfx", "objectName": "web", "objectType": "certificate", "part": "bundle", "format": "pfx"}
    team.sync("env", refreshInterval="5s", data=[*entries(DB="db"), pfx])
    team.sync("found", refreshInterval="5s", dataFrom=[{"find": {"nameRegex": "^db$"}}])
    team.fails("failing", "ObjectNotFound", refreshInterval="5s", data=entries(DB="absent"))
    wait_for(lambda: len(audit.writes(team.namespace, "events")) == 2, "ExpiringSoon and ObjectNotFound")
    audit.reset()
    team.vault.requests.reset()

    wait_for(lambda: all(map(team.vault.reads, ("db", "web", "absent"))), "a poll of everything")

    holds(lambda: audit.writes() == [], "no writes")


def test_the_cause_is_shown(team, kube):
    team.vault.set_secret("db-password", "one")
    team.vault.revoke(team.identity)

    message = team.fails("env", "AccessDenied", data=entries(DB="db-password"))

    for part in ("db-password", team.vault.name, team.identity.client_id, "ForbiddenByRbac", "Secrets User"):
        assert part in message
    wait_for(lambda: team.events("AccessDenied", about="env"))
    described = kube.run("kubectl", "-n", team.namespace, "describe", "keyvaultsecret", "env")
    assert described.count(message) == 2, "in the status, and in an Event"


def test_one_failure_stays_one(new_team, own_controller):
    own_controller({"vault": {"requestTimeout": "2m"}})
    stuck_vault, stuck_login, team = new_team(), new_team(), new_team()
    hangs = [
        stuck_vault.vault.faults.add(faults.hang()),
        stuck_login.tenant.faults.add(faults.hang()),
        team.vault.faults.add(faults.hang(), name="stuck"),
    ]
    stuck_vault.connect()
    stuck_login.connect(url=team.vault.url)
    team.connect()
    for each in (stuck_vault, stuck_login):
        each.declare("env", data=entries(**{f"KEY_{number}": f"object-{number}" for number in range(60)}))
    team.declare("stuck", data=entries(KEY="stuck"))
    team.fails("broken", "InvalidSpec", data=entries(DB="db"), target={"template": {"data": {"OUT": "{{"}}})
    wait_for(lambda: all(hang.hits for hang in hangs), "all three to hang")

    team.vault.set_secret("db", "one")

    assert team.sync("env", data=entries(DB="db")) == {"DB": b"one"}
