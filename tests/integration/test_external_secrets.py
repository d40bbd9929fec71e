"""ExternalSecrets and their stores, served by the controller."""

import json

import pytest
import yaml

from tests.integration.test_rotation import run
from tests.support import external, manifests, peers, pods
from tests.support.command_line import kvsync
from tests.support.team import condition
from tests.support.wait import holds, wait_for

FAILED = "SecretSyncedError"


@pytest.fixture
def serving(tenant, serve):
    return serve()


def test_it_reports_as_the_operator_does_follows_the_vault_and_then_idles(tenant, serving, audit):
    team = tenant.team
    tenant.declare()
    team.kube.run("kubectl", "wait", "-n", team.namespace, "--for=condition=Ready", "es/env", "ss/shop")
    assert tenant.wait() == "secret synced"
    row = team.kube.run("kubectl", "get", "es", "-n", team.namespace, "--no-headers").split()
    assert row[:5] == ["env", "shop", "5s", "SecretSynced", "True"]
    assert team.status("env", "ExternalSecret")["binding"] == {"name": "env"}
    assert condition(team.get("SecretStore", "shop"))["reason"] == "Valid"
    assert serving.metrics().total("kvsync_resource_ready", kind="ExternalSecret", name="env") == 1

    tenant.vault.set_secret("db", "two")
    team.wait_for_data("env", {"DB": b"two"})
    team.patch("Secret", "env", {"data": manifests.encode({"DB": "edited", "MORE": "x"})})
    team.wait_for_data("env", {"DB": b"two"})

    def is_idle():
        audit.reset()
        holds(lambda: not audit.writes(team.namespace), "nothing is written", 6)
        return True

    wait_for(is_idle)
    team.delete("ExternalSecret", "env")
    wait_for(lambda: not team.find("Secret", "env"))


def test_a_failure_keeps_the_data_and_gives_the_cause(tenant, serving):
    tenant.declare(target={"template": {"data": {"DB": "{{ b64dec .DB }}"}}})
    tenant.vault.set_secret("db", "b25l")
    tenant.team.wait_for_data("env", {"DB": b"one"})
    tenant.vault.set_secret("db", "not base64")
    assert tenant.wait(reason=FAILED).startswith("InvalidValue: ")
    assert tenant.team.data("env") == {"DB": b"one"}
    wait_for(lambda: tenant.team.events("UpdateFailed"))
    tenant.vault.set_secret("db", "dHdv")
    tenant.wait()
    assert tenant.team.data("env") == {"DB": b"two"}


def test_what_cannot_be_served_is_refused_by_field(tenant, serving):
    generator = {"sourceRef": {"generatorRef": {"kind": "Webhook", "name": "x"}}}
    faults = {
        "spec.dataFrom[0].sourceRef.generatorRef": {"dataFrom": [generator]},
        "spec.target.manifest": {"target": {"manifest": {"apiVersion": "v1", "kind": "ConfigMap"}}},
        "spec.target.deletionPolicy": {"target": {"creationPolicy": "Merge", "deletionPolicy": "Delete"}},
        "spec.refreshIntervall": {"refreshIntervall": "1m"},
        "spec.data[0].remoteRef.key": {"data": [peers.remote("DB", "a b")]},
        "SecretStore absent": {"secretStoreRef": {"name": "absent"}},
    }
    for number, spec in enumerate(faults.values()):
        tenant.declare(f"case-{number}", **spec)
    for number, field in enumerate(faults):
        assert field in tenant.wait(f"case-{number}", FAILED)
        assert not tenant.team.find("Secret", f"case-{number}")

    tenant.team.apply(external.store(tenant.vault, name="odd", colour="red"))
    assert "spec.colour" in tenant.wait("odd", "InvalidProviderConfig", "SecretStore")


def test_creation_policies(tenant, serving):
    team = tenant.team
    for name in ("owner", "merge"):
        team.apply(manifests.secret(name, {"THEIRS": "x"}))
    policies = {"owner": "Owner", "orphan": "Orphan", "merge": "Merge", "waits": "Merge", "none": "None"}
    for name, policy in policies.items():
        tenant.declare(name, target={"creationPolicy": policy})
    for name in policies:
        tenant.wait(name, "SecretMissing" if name == "waits" else "SecretSynced")
    assert team.data("owner") == team.data("orphan") == {"DB": b"one"}
    assert team.data("merge") == {"DB": b"one", "THEIRS": b"x"}
    assert not team.find("Secret", "waits") and not team.find("Secret", "none")

    team.apply(manifests.secret("waits", {"THEIRS": "x"}))
    team.wait_for_data("waits", {"DB": b"one", "THEIRS": b"x"})
    tenant.declare("rival", target={"name": "owner"})
    assert "written by ExternalSecret/owner" in tenant.wait("rival", FAILED)
    team.delete("ExternalSecret", "rival")

    tenant.declare("owner", target={"name": "renamed"})
    wait_for(lambda: team.find("Secret", "renamed") and not team.find("Secret", "owner"))
    team.kube.delete_all("ExternalSecret", team.namespace)
    wait_for(lambda: not team.find("Secret", "renamed"))
    holds(lambda: team.data("orphan") and "DB" in team.data("merge"), "the others stay")


def test_deletion_policies(tenant, serving):
    team = tenant.team
    for policy in ("Retain", "Merge", "Delete"):
        tenant.declare(policy.lower(), target={"deletionPolicy": policy})
        tenant.wait(policy.lower())
    tenant.vault.delete("db")
    assert tenant.wait("retain", FAILED).startswith("ObjectNotFound: ")
    assert team.data("retain") == {"DB": b"one"}
    team.wait_for_data("merge", {})
    tenant.wait("delete", "SecretDeleted")
    assert not team.find("Secret", "delete")

    tenant.vault.set_secret("db", "two")
    for name in ("retain", "merge", "delete"):
        team.wait_for_data(name, {"DB": b"two"})


def test_refresh_policies(tenant, serving):
    team = tenant.team
    for name, policy in {"periodic": "Periodic", "on-change": "OnChange", "once": "CreatedOnce"}.items():
        tenant.declare(name, refreshPolicy=policy)
        tenant.wait(name)
    tenant.vault.set_secret("db", "two")
    serving.restart()
    team.wait_for_data("periodic", {"DB": b"two"})
    holds(lambda: team.data("on-change") == team.data("once") == {"DB": b"one"}, "the others stay")

    tenant.force_sync("once")
    tenant.force_sync("on-change")
    team.wait_for_data("on-change", {"DB": b"two"})
    holds(lambda: team.data("once") == {"DB": b"one"}, "CreatedOnce ignores edits")
    team.delete("Secret", "once")
    team.wait_for_data("once", {"DB": b"two"})


def test_only_a_renamed_target_of_owner_is_deleted(tenant, serving):
    team = tenant.team
    team.apply(manifests.secret("other", {"THEIRS": "x"}))
    edits = {"none": {"creationPolicy": "None"}, "merge": {"creationPolicy": "Merge", "name": "other"}}
    for name, target in edits.items():
        tenant.declare(name)
        tenant.wait(name)
        tenant.declare(name, target=target)
        wait_for(lambda name=name: team.status(name, "ExternalSecret")["syncedResourceVersion"][0] == "2")
    holds(lambda: all(team.find("Secret", name) for name in edits), "the Secrets stay")

    # The rest of the hand-over in docs/how-to/import.md.
    uid = team.get("Secret", "none")["metadata"]["uid"]
    team.connect()
    team.sync("none", data=manifests.entries(DB="db"), target={"adopt": True})
    team.delete("ExternalSecret", "none")
    holds(lambda: team.get("Secret", "none")["metadata"]["uid"] == uid, "the Secret stays")


def test_freezing_takes_effect_at_once_and_lasts(tenant, serving):
    team = tenant.team
    frozen = {"zero": {"refreshInterval": "0"}, "once": {"refreshPolicy": "CreatedOnce"}}
    frozen |= {"immutable": {"target": {"immutable": True}}}
    for name, spec in frozen.items():
        tenant.declare(name)
        tenant.wait(name)
        tenant.declare(name, **spec)
    team.apply(manifests.secret("theirs", {"DB": "theirs"}))
    tenant.declare("theirs", **frozen["immutable"])
    tenant.declare()
    wait_for(lambda: all(team.get("Secret", name).get("immutable") for name in ("immutable", "theirs")))
    assert team.data("theirs") == {"DB": b"theirs"}

    for value in ("two", "three"):
        tenant.vault.set_secret("db", value)
        team.wait_for_data("env", {"DB": value.encode()})
        holds(lambda: all(team.data(name) == {"DB": b"one"} for name in frozen), "they stay")
        serving.restart()

    tenant.declare("once", **frozen["once"], target={"name": "renamed"})
    team.wait_for_data("renamed", {"DB": b"three"})


def test_created_once_outlasts_failures_labels_and_too_many_versions_to_record(tenant, serving):
    team = tenant.team
    for number in range(300):
        tenant.vault.set_secret(f"many-{number}", "one")
    tenant.declare(refreshPolicy="CreatedOnce")
    tenant.declare("many", refreshPolicy="CreatedOnce", dataFrom=[{"find": {"name": {"regexp": "many"}}}])
    tenant.wait("many")
    tenant.wait()
    for name in ("db", "many-0"):
        tenant.vault.set_secret(name, "two")
    serving.restart()

    team.delete("SecretStore", "shop")
    tenant.wait(reason=FAILED)
    tenant.force_sync()
    serving.restart()
    team.apply(external.store(tenant.vault))
    tenant.wait()
    holds(lambda: team.data("env")["DB"] == team.data("many")["many-0"] == b"one", "they stay")


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"namespaceSelectors": [{"matchLabel": {"a": "b"}}]}, "[0].matchLabel"),
        ({"namespace": ["a"]}, ".namespace"),
    ],
)
def test_a_misspelt_selector_selects_nothing(tenant, serving, spec, field):
    tenant.kube.apply(peers.cluster_external_secret(**spec))
    ready = wait_for(lambda: condition(tenant.kube.get("ClusterExternalSecret", "env")))
    assert ready["status"] == "False" and f"{field}: unknown field" in ready["message"]
    assert not tenant.kube.list_all("ExternalSecret")


def test_a_cluster_resource_follows_namespaces_and_its_store_admits_by_regex(tenant, serving):
    kube, label = tenant.kube, {manifests.unique("wants"): "yes"}
    admitted, other = manifests.unique("in"), manifests.unique("out")
    conditions = [{"namespaceRegexes": ["^in-"]}]
    kube.apply(
        external.store(tenant.vault, "ClusterSecretStore", namespace=tenant.namespace, conditions=conditions)
    )
    kube.apply(peers.cluster_external_secret(namespaceSelectors=[{"matchLabels": label}]))
    for name in (admitted, other):
        kube.apply(manifests.namespace(name, label))

    def provisioned():
        return kube.get("ClusterExternalSecret", "env").get("status", {}).get("provisionedNamespaces")

    wait_for(lambda: provisioned() == [admitted, other])
    wait_for(lambda: external.holds(kube, admitted, "env", DB="one"))
    refusal = wait_for(lambda: condition(kube.get("ExternalSecret", "env", other)))
    assert refusal["message"].startswith("NotAllowed: ") and not kube.find("Secret", "env", other)

    tenant.vault.set_secret("db", "two")
    kube.patch(
        "ClusterExternalSecret",
        "env",
        "",
        {"metadata": {"annotations": {"external-secrets.io/force-sync": "1"}}},
    )
    wait_for(lambda: external.holds(kube, admitted, "env", DB="two"))
    kube.apply(manifests.namespace(admitted))
    wait_for(lambda: provisioned() == [other] and not kube.find("Secret", "env", admitted))


def test_explain_and_usage(tenant, serving):
    team = tenant.team
    tenant.declare()
    tenant.wait()
    pods.wait_for_next_second()
    pods.run(team, "app", pods.env_from("env"))
    (row,) = json.loads(run(team, "usage", "-o", "json"))["usage"]
    assert row["current"] == ["app"] and "ExternalSecret" in str(row)
    run(team, "explain", "es/env")

    tenant.declare("broken", data=[peers.remote("DB", "absent")])
    tenant.wait("broken", FAILED)
    assert f"--vault-name {tenant.vault.name} --name absent" in run(team, "explain", "es/broken", code=1)
    tenant.declare("lost", secretStoreRef={"name": "shap"})
    tenant.wait("lost", FAILED)
    assert "Use the store shop" in run(team, "explain", "externalsecret/lost", code=1)


def test_validate_and_render(tenant, azure):
    def given(command, **spec):
        documents = [external.credential(tenant.team.identity), external.store(tenant.vault)]
        text = yaml.safe_dump_all([*documents, peers.external_secret(**spec)])
        return kvsync(*command.split(), "-f", "-", env=azure.environment(), stdin=text)

    assert given("validate").returncode == 0
    faulty = given("validate", target={"template": {"data": {"A": "{{ now }}"}}})
    assert faulty.returncode == 1 and "spec.target.template.data.A" in faulty.stdout + faulty.stderr
    rendered = given("render --show-values", target={"template": {"data": {"A": "{{ title .DB }}"}}})
    assert rendered.returncode == 0 and "One" in rendered.stdout, rendered.stderr


def test_validate_names_what_would_stop_with_the_operator():
    others = [
        peers.store(spec={"provider": {"aws": {}}}),
        peers.store(spec={"controller": "team"}, authType="ManagedIdentity"),
        peers.manifest("external-secrets.io/v1alpha1", "ClusterPushSecret", "shop", {}),
    ]
    for each, words in zip(others, ("not for Azure", "controllerClass", "this kind"), strict=True):
        each["metadata"] |= {"namespace": "team", "uid": "1"}
        done = kvsync("validate", "-f", "-", stdin=yaml.safe_dump(each))
        assert f"{each['kind']} team/shop" in done.stderr and words in done.stderr, done.stderr
