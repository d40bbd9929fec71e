"""A Secret's owners and keys through edits, takeovers and restores, whatever the vault does."""

import json

import pytest

from tests.support import manifests
from tests.support.kube import ApiError
from tests.support.manifests import entries
from tests.support.team import condition
from tests.support.wait import holds, wait_for

CLUSTER = "ClusterKeyVaultSecret"
MERGE = {"name": "shared", "policy": "Merge"}
RETAIN = {"onDelete": "Retain"}
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The API server accepts this pattern, and it is too large for the controller.
UNDECODABLE = {"dataFrom": [{"find": {"nameRegex": r"\pL{1000}"}}]}


@pytest.fixture(autouse=True)
def _objects(team):
    team.vault.set_secret("alpha", "a")
    team.vault.set_secret("beta", "b")


def owners(team, name):
    return [each["kind"] for each in team.get("Secret", name)["metadata"].get("ownerReferences", [])]


def restore(team, name):
    """Leaves the Secret as a backup tool would make it: the same, but all of it the tool's."""
    team.patch("Secret", name, {"metadata": {"managedFields": [{}]}})
    live = team.get("Secret", name)
    kept = {field: live["metadata"][field] for field in ("name", "labels", "annotations")}
    team.apply({"apiVersion": "v1", "kind": "Secret", "metadata": kept, "data": live["data"]}, "backup")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (RETAIN, []),
        ({"policy": "Merge"}, []),
        ({"policy": "None", **RETAIN}, []),
        ({"name": "other", **RETAIN}, []),
        ({"name": "other"}, ["KeyVaultSecret"]),
    ],
    ids=str,
)
def test_owners_follow_the_spec_of_a_failing_resource_before_its_generation_is_observed(
    team, target, expected
):
    team.sync("env", data=entries(A="alpha"))

    team.fails("env", "ObjectNotFound", data=entries(A="absent"), target=target)

    assert owners(team, "env") == expected
    assert team.data("env") == {"A": b"a"}


def test_secret_of_a_failing_resource_outlives_it_with_retain_and_not_with_delete(team):
    team.sync("kept", data=entries(A="alpha"))
    team.sync("gone", data=entries(A="alpha"), target=RETAIN)
    team.fails("kept", "ObjectNotFound", data=entries(A="absent"), target=RETAIN)
    team.fails("gone", "ObjectNotFound", data=entries(A="absent"))
    team.delete("Secret", "kept")
    team.wait_for_data("kept", {"A": b"a"})  # A repair from memory follows the new spec too.

    team.delete("KeyVaultSecret", "kept")
    team.delete("KeyVaultSecret", "gone")

    wait_for(lambda: team.find("Secret", "gone") is None, "garbage collection")
    assert owners(team, "kept") == []


def test_retain_applies_to_an_invalid_spec_and_to_an_edit_that_no_controller_saw(team, controller):
    team.sync("invalid", data=entries(A="alpha"))
    team.sync("unseen", data=entries(A="alpha"))
    team.fails("invalid", "InvalidSpec", **UNDECODABLE, target=RETAIN)
    assert owners(team, "invalid") == []

    controller.stop()
    team.declare("unseen", data=entries(A="absent"), target=RETAIN)
    controller.start()

    team.wait("unseen", "ObjectNotFound")
    assert owners(team, "unseen") == []


def test_failing_cluster_resource_lets_go_everywhere_and_takes_back_only_what_it_selects(team, new_team):
    fleet = manifests.unique("fleet")
    staying, leaving = new_team(labels={fleet: "stays"}), new_team(labels={fleet: "leaves"})
    vault = team.share([{"namespaces": [staying.namespace, leaving.namespace]}])

    def spread(values, source, reason, **target):
        selector = {"matchExpressions": [{"key": fleet, "operator": "In", "values": values}]}
        secret = {"vaultRef": vault, "data": entries(A=source), "target": {"name": "common", **target}}
        team.apply(manifests.resource(CLUSTER, "common", namespaceSelector=selector, secret=secret))
        team.wait("common", reason, kind=CLUSTER)
        return owners(staying, "common"), owners(leaving, "common")

    assert spread(["stays", "leaves"], "alpha", "Synced") == ([CLUSTER], [CLUSTER])
    assert spread(["stays"], "absent", "ObjectNotFound", **RETAIN) == ([], [])
    assert spread(["stays"], "absent", "ObjectNotFound") == ([CLUSTER], [])


def test_generation_is_not_observed_while_the_owners_cannot_be_changed(team, kube):
    team.sync("env", data=entries(A="alpha"))
    group = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": team.namespace}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["secrets"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false"}],
    }
    binding = {"policyName": team.namespace, "validationActions": ["Deny"]}
    kube.apply({**group, "kind": "ValidatingAdmissionPolicy", "spec": policy})
    kube.apply({**group, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def is_frozen():
        try:
            team.patch("Secret", "env", {"metadata": {"labels": {"probe": manifests.unique("p")}}})
        except ApiError:
            return True
        return False

    wait_for(is_frozen)
    team.declare("env", data=entries(A="absent"), target=RETAIN)

    wait_for(lambda: "onDelete" in condition(team.get("KeyVaultSecret", "env"))["message"])
    assert team.status("env")["observedGeneration"] == 1
    kube.delete("ValidatingAdmissionPolicyBinding", team.namespace)
    kube.delete("ValidatingAdmissionPolicy", team.namespace)
    team.wait("env", "ObjectNotFound")
    assert owners(team, "env") == []


def test_merge_takes_another_writers_key_only_with_adopt_or_equal_bytes(team):
    theirs = team.apply(manifests.secret("shared", {"DIFFERS": "MARKER", "EQUAL": "a"}))

    message = team.fails("env", "TargetConflict", data=entries(DIFFERS="alpha"), target=MERGE)

    assert "DIFFERS" in message
    assert "MARKER" not in message
    assert team.get("Secret", "shared") == theirs
    team.sync("env", data=entries(EQUAL="alpha"), target=MERGE)
    team.fails("env", "TargetConflict", data=entries(DIFFERS="alpha"), target=MERGE)
    renamed = team.sync("env", data=entries(NEW="alpha"), target=MERGE)
    assert renamed == {"DIFFERS": b"MARKER", "EQUAL": b"a", "NEW": b"a"}
    assert team.sync("env", data=entries(EQUAL="alpha"), target=MERGE)["EQUAL"] == b"a"
    assert team.sync("env", data=entries(EQUAL="beta"), target=MERGE)["EQUAL"] == b"b"
    adopted = team.sync("env", data=entries(DIFFERS="alpha"), target=MERGE | {"adopt": True})
    assert adopted == {"DIFFERS": b"a"}


def test_key_taken_over_from_the_operator_goes_when_the_spec_drops_it(team):
    team.apply(manifests.secret("shared", {"THEIRS": "x"}))
    team.apply(manifests.secret("shared", {"A": "a", "B": "b"}), "externalsecrets.external-secrets.io/env")
    team.sync("env", data=entries(A="alpha", B="beta"), target=MERGE)

    assert team.sync("env", data=entries(A="alpha"), target=MERGE) == {"THEIRS": b"x", "A": b"a"}


def test_merged_keys_are_still_known_after_a_restore(team, controller):
    team.apply(manifests.secret("shared", {"THEIRS": "x"}))
    team.sync("env", data=entries(A="alpha", B="beta"), target=MERGE)
    controller.stop()
    restore(team, "shared")
    team.vault.set_secret("alpha", "rotated")
    team.declare("env", data=entries(A="alpha"), target=MERGE)

    controller.start()

    team.wait("env")
    assert team.data("shared") == {"THEIRS": b"x", "A": b"rotated"}


def test_merged_secret_with_no_record_of_keys_is_repaired_but_not_rewritten(team, controller, audit):
    team.sync("env", data=entries(A="alpha"), target=MERGE)
    controller.stop()
    annotations = team.get("Secret", "shared")["metadata"]["annotations"]
    records = {name: None for name in annotations if name.startswith("kvsync.io/keys-")}
    team.patch("Secret", "shared", {"metadata": {"annotations": records}})
    audit.reset()

    controller.start()
    team.refresh("env")

    assert audit.writes(team.namespace, "secrets") == []
    team.patch("Secret", "shared", {"data": manifests.encode({"A": "edited"})})
    team.wait_for_data("shared", {"A": b"a"})


@pytest.mark.parametrize(
    ("first", "moved"),
    [({}, {"name": "other"}), (RETAIN, {"policy": "None"}), ({"policy": "Merge"}, {"name": "other"})],
    ids=str,
)
def test_waiting_resource_takes_the_secret_once_the_first_lets_go(team, first, moved):
    target = {"name": "shared"} | first
    team.sync("first", data=entries(A="alpha"), target=target)
    uid = team.get("Secret", "shared")["metadata"]["uid"]
    team.fails(
        "second", "TargetConflict", refreshInterval="1h", data=entries(B="beta"), target={"name": "shared"}
    )

    team.declare("first", data=entries(A="alpha"), target=target | moved)

    team.wait("second")
    metadata = team.get("Secret", "shared")["metadata"]
    assert team.data("shared") == {"B": b"b"}
    assert (metadata["uid"], [each["name"] for each in metadata["ownerReferences"]]) == (uid, ["second"])
    team.fails("first", "TargetConflict", data=entries(A="alpha"), target=target)


def test_an_invalid_spec_does_not_let_go(team):
    team.sync("first", data=entries(A="alpha"), target={"name": "shared"})
    team.fails("first", "InvalidSpec", **UNDECODABLE, target={"name": "shared"})
    second = {"refreshInterval": "1h", "data": entries(B="beta"), "target": MERGE | {"adopt": True}}
    assert "first" in team.fails("second", "TargetConflict", **second)

    team.declare("first", **UNDECODABLE, target={"name": "other"})

    team.wait("second")
    assert owners(team, "shared") == []


def test_rotation_reaches_a_secret_that_an_operator_controls(team, audit):
    team.sync("env", data=entries(A="alpha"))
    operator = team.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "database"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "database", "controller": True}
    reference["uid"] = operator["metadata"]["uid"]
    audit.reset()
    team.patch("Secret", "env", {"metadata": {"ownerReferences": [reference]}})
    holds(lambda: audit.writes(team.namespace, "secrets") == [], "no fight over the owners", 0.3)

    team.vault.set_secret("alpha", "rotated")
    team.refresh("env")

    assert team.data("env") == {"A": b"rotated"}
    references = team.get("Secret", "env")["metadata"]["ownerReferences"]
    assert {each["kind"]: each.get("controller", False) for each in references} == {
        "ConfigMap": True,
        "KeyVaultSecret": False,
    }


@pytest.mark.parametrize(
    ("key", "target", "stays"),
    [
        ("A", {"adopt": True}, False),
        ("A", {"policy": "Merge", "adopt": True}, False),
        ("B", {"policy": "Merge"}, True),
    ],
    ids=str,
)
def test_kubectls_copy_of_a_replaced_value_goes(team, kube, key, target, stays):
    manifest = manifests.secret("env", {}, stringData={"A": "MARKER-old"})
    manifest["metadata"]["annotations"] = {"team": "shop"}
    kube.run("kubectl", "apply", "-n", team.namespace, "-f", "-", stdin=json.dumps(manifest))

    assert team.sync("env", data=entries(**{key: "alpha"}), target=target)[key] == b"a"

    annotations = team.get("Secret", "env")["metadata"]["annotations"]
    assert (LAST_APPLIED in annotations, "MARKER" in json.dumps(annotations)) == (stays, stays)
    assert annotations["team"] == "shop"


def test_a_secret_that_was_let_go_is_taken_without_its_labels_and_not_from_a_person(team):
    for name in ("alpha", "beta"):
        team.vault.set_secret(name, name)
    for name in ("free", "taken"):
        team.sync(f"was-{name}", data=entries(A="alpha"), target={"name": name, "labels": {"copy": "all"}})
        team.sync(f"was-{name}", data=entries(A="alpha"), target={"name": f"{name}-moved"})
    team.patch("Secret", "taken", {"data": manifests.encode({"MORE": "by hand"})})

    assert team.sync("free", data=entries(B="beta")) == {"B": b"beta"}
    team.fails("taken", "TargetConflict", data=entries(B="beta"))

    assert "copy" not in team.get("Secret", "free")["metadata"]["labels"]
    assert team.data("taken") == {"A": b"alpha", "MORE": b"by hand"}


def test_merged_keys_are_safe_while_their_resource_is_invalid_and_free_once_it_is_gone(team):
    for name in ("alpha", "beta"):
        team.vault.set_secret(name, name)
    merge = {"name": "shared", "policy": "Merge"}
    team.sync("first", data=entries(A="alpha"), target=merge)
    team.fails("first", "InvalidSpec", data=entries(A="alpha"), **UNDECODABLE, target=merge)

    team.fails("merger", "TargetConflict", data=entries(A="beta"), target=merge)
    team.delete("KeyVaultSecret", "merger")
    team.fails("owner", "TargetConflict", data=entries(B="beta"), target={"name": "shared", "adopt": True})
    team.delete("KeyVaultSecret", "owner")
    assert team.data("shared") == {"A": b"alpha"}

    team.delete("KeyVaultSecret", "first")
    team.sync("renamed", data=entries(A="alpha", B="beta"), target=merge)
    assert team.sync("renamed", data=entries(B="beta"), target=merge) == {"B": b"beta"}
