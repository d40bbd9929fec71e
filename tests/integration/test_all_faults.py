"""`validate` and a status give every fault that is known, and none that only follows from another."""

import json

import pytest
import yaml

from tests.support.command_line import kvsync
from tests.support.manifests import entries, resource
from tests.support.peers import provider_class
from tests.support.wait import holds, wait_for


def secret(**spec):
    document = resource("KeyVaultSecret", "env", **{"vaultRef": {"name": "shop"}} | spec)
    return document | {"metadata": {"name": "env", "namespace": "shop"}}


def external(**spec):
    return {
        "apiVersion": "external-secrets.io/v1",
        "kind": "ExternalSecret",
        "metadata": {"name": "env"},
        "spec": {"secretStoreRef": {"name": "shop"}} | spec,
    }


def templates(**data):
    return {"template": {"data": data}}


def errors(*documents, flags=()):
    text = yaml.safe_dump_all(documents, sort_keys=False)
    done = kvsync("validate", "-f", "-", "-o", "json", *flags, stdin=text)
    found = json.loads(done.stdout)["errors"]
    assert done.returncode == 1
    assert [error["line"] for error in found] == sorted(error["line"] for error in found)
    return found


CASES = {
    "schema and rules": (
        secret(
            target=templates(A="{{ .A }}{{ .B }}{{ .X }}{{ .Y }}", B="{{", C="{{ nope }}"),
            refreshInterval="1s",
            data=[
                {"key": "A", "objectname": "a"},
                {"key": "B", "objectName": "b", "objectType": "key", "part": "leaf"},
                {"key": "C", "objectName": "c", "optional": "yes", "decode": "b64"},
            ],
            rotation={"checks": [{"key": "Z", "matches": "("}, {"key": "A"}]},
        ),
        [
            *[f"spec.target.template.data[{key}]" for key in "AABC"],
            "spec.refreshInterval",
            "spec.data[0].objectname",
            "spec.data[1]",
            "spec.data[2].optional",
            "spec.data[2].decode",
            "spec.rotation.checks[0].key",
            "spec.rotation.checks[0].matches",
            "spec.rotation.checks[1]",
        ],
    ),
    "a misspelt list": (
        secret(
            dta=entries(A="a"),
            target={"type": "kubernetes.io/tls"} | templates(B="{{ .A }}", **{"tls.crt": "", "tls.key": ""}),
        ),
        ["spec.dta"],
    ),
    "a misspelt key": (
        secret(data=[{"kye": "A", "objectName": "a"}], target=templates(B="{{ .A }}")),
        ["spec.data[0].kye"],
    ),
    "a misspelt target": (
        secret(
            data=entries(A="a"), targt=templates(B="b"), rotation={"checks": [{"key": "B", "minLength": 1}]}
        ),
        ["spec.targt"],
    ),
    "a slip beside a missing field": (
        secret(data=[{"objectName": "a", "optinal": True}]),
        ["spec.data[0].key", "spec.data[0].optinal"],
    ),
    "a misplaced field": (
        secret(data=[{"key": "A"}], objectName="a"),
        ["spec.objectName"],
    ),
    "wrong types": (secret(data="a", target=[1], rotation=5), ["spec.data", "spec.target", "spec.rotation"]),
    "labels": (
        secret(data=entries(A="a"), target={"labels": {"a b": "c", "d": 1, "e": "f g"}}),
        ["spec.target.labels.a b", "spec.target.labels.d", "spec.target.labels.e"],
    ),
    "a malformed URL": (
        resource("KeyVault", "shop", url="shop", auth={}),
        ["spec.url", "spec.auth"],
    ),
    "a URL in no cloud": (
        resource("KeyVault", "shop", url="https://shop.example.com", auth={"agnet": {}}),
        ["spec.url", "spec.auth.agnet"],
    ),
    "a push": (
        resource(
            "KeyVaultPush",
            "out",
            vaultRef={"name": "shop"},
            secretName="env",
            data=[{"key": "A", "objectNam": "a"}, {"objectName": "b"}, {"key": "C", "objectName": "B"}],
        ),
        ["spec.data[0].objectNam", "spec.data[1]", "spec.data[2].objectName"],
    ),
    "a class": (
        provider_class([{"objectName": "a_"}, {"objectName": "b", "objectType": "sekret"}]),
        ["spec.parameters.objects.array[0].objectName", "spec.parameters.objects.array[1].objectType"],
    ),
    "an ExternalSecret's own fields": (
        external(data=[{"secretKey": "A", "remoteRf": {"key": "a"}}, {"secretKey": "B"}]),
        ["spec.data[0].remoteRf", "spec.data[1].remoteRef.key"],
    ),
    "an ExternalSecret, traced back": (
        external(data=[{"secretKey": key, "remoteRef": {"key": key.lower()}} for key in ("A", "B C", "D_E")]),
        ["spec.data[1].secretKey", "spec.data[1].remoteRef.key", "spec.data[2].remoteRef.key"],
    ),
}


@pytest.mark.parametrize(("document", "fields"), CASES.values(), ids=CASES)
def test_validate_gives_each_fault_once_in_the_order_of_lines(document, fields):
    assert [error["field"] for error in errors(document)] == fields


def test_validate_names_each_object_that_is_not_allowed_also_in_a_faulty_resource():
    allow = [{"namespaces": ["shop"], "objectGlobs": ["db"]}]
    vault = resource(
        "ClusterKeyVault", "shop", url="https://shop.vault.azure.net", auth={"agent": {}}, allow=allow
    )
    data = [*entries(A="one", B="db", C="two"), {"key": "D", "objectname": "db"}]

    one, two, slip = errors(vault, secret(vaultRef={"kind": "ClusterKeyVault", "name": "shop"}, data=data))

    assert "read one;" in one["message"]
    assert "read two;" in two["message"]
    assert slip["field"] == "spec.data[3].objectname"


def test_validate_counts_the_faults_beyond_a_hundred():
    found = errors(secret(data=[{"key": f"K{i}", "objectName": "_"} for i in range(130)]))
    assert len(found) == 101
    assert found[-1]["message"].startswith("and 30 more")


def test_validate_gives_each_fault_of_the_settings_on_a_line_of_its_own(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("lease: {duration: 1s}\nlogLevl: info\nvault: {maxInFlight: many}\n")

    done = kvsync("validate", "-f", "-", "--config", str(path), stdin="")

    assert [line.split(": ")[1:3] for line in done.stderr.splitlines()] == [
        ["line 1", "lease.duration"],
        ["line 2", "logLevl"],
        ["line 3", "vault.maxInFlight"],
    ]


def test_the_first_status_and_its_one_event_name_every_absent_object(team):
    team.vault.set_secret("db", "one")
    team.vault.set_secret("off", "two", enabled=False)

    message = team.fails("env", "ObjectDisabled", data=entries(A="first", B="db", C="off", D="last"))

    faults = [fault.partition(":")[0] for fault in message.split(" Also: ")]
    assert faults == ["spec.data[2] (off)", "spec.data[0] (first)", "spec.data[3] (last)"]
    assert team.status("env")["facts"]["object"] == "off"
    [event] = wait_for(lambda: team.events("ObjectDisabled", about="env"))
    assert event["message"] == message
    assert team.refresh("env", "ObjectDisabled") == message
    holds(lambda: team.events("ObjectDisabled", about="env") == [event], "one Event, unchanged", 0.3)
    assert not team.events("ObjectNotFound", about="env")
