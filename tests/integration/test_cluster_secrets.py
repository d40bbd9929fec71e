"""ClusterKeyVaultSecret: one Secret in every namespace that matches."""

import pytest

from tests.support import manifests
from tests.support.manifests import entries
from tests.support.vault import faults
from tests.support.wait import holds, wait_for

KIND = "ClusterKeyVaultSecret"
DATA = {"KEY": b"one"}


@pytest.fixture
def label():
    return {"fleet": manifests.unique("fleet")}


@pytest.fixture
def platform(new_team):
    made = new_team()
    made.vault.set_secret("key", "one")
    return made


def spread(platform, label, allow=None, **target):
    selector = {"matchLabels": label}
    reference = platform.share(allow or [{"namespaceSelector": selector}])
    secret = {"vaultRef": reference, "refreshInterval": "1h", "data": entries(KEY="key"), "target": target}
    platform.apply(manifests.resource(KIND, "common", namespaceSelector=selector, secret=secret))


def test_follows_namespaces_as_they_come_and_are_relabelled_for_one_read(platform, label, new_team, kube):
    early, relabelled = new_team(labels=label), new_team()
    spread(platform, label)
    early.wait_for_data("common", DATA)
    platform.wait("common", kind=KIND)
    assert relabelled.find("Secret", "common") is None

    new_team(labels=label).wait_for_data("common", DATA)
    kube.apply(manifests.namespace(relabelled.namespace, label))
    relabelled.wait_for_data("common", DATA)
    kube.apply(manifests.namespace(early.namespace))
    wait_for(lambda: early.find("Secret", "common") is None, "the Secret to go")

    assert platform.vault.requests.count() == 1
    assert (
        relabelled.get("Secret", "common")["metadata"]["annotations"]["kvsync.io/owner"] == f"{KIND}/common"
    )


def test_rotation_repair_and_deletion_reach_every_namespace(platform, label, new_team):
    teams = [new_team(labels=label) for _ in range(3)]
    spread(platform, label)
    platform.wait("common", kind=KIND)

    platform.vault.set_secret("key", "two")
    platform.refresh("common", kind=KIND)
    assert [team.data("common") for team in teams] == [{"KEY": b"two"}] * 3

    teams[0].delete("Secret", "common")
    teams[0].wait_for_data("common", {"KEY": b"two"})
    assert platform.vault.reads() == 2

    platform.delete(KIND, "common")
    wait_for(lambda: not any(team.find("Secret", "common") for team in teams), "the Secrets to go")


def test_retain_keeps_the_secret_of_a_namespace_that_stops_matching(platform, label, new_team, kube):
    leaving, staying = new_team(labels=label), new_team(labels=label)
    spread(platform, label, onDelete="Retain")
    leaving.wait_for_data("common", DATA)

    kube.apply(manifests.namespace(leaving.namespace))
    new_team(labels=label).wait_for_data("common", DATA)  # The relabelling has been seen by now.
    platform.vault.set_secret("key", "two")
    platform.refresh("common", kind=KIND)

    assert (leaving.data("common"), staying.data("common")) == (DATA, {"KEY": b"two"})


def test_namespace_relabelled_while_the_controller_was_down_loses_its_secret(
    platform, label, new_team, kube, controller
):
    team = new_team(labels=label)
    spread(platform, label)
    team.wait_for_data("common", DATA)

    controller.stop()
    kube.apply(manifests.namespace(team.namespace))
    controller.start()

    wait_for(lambda: team.find("Secret", "common") is None, "the Secret to go")


def test_allow_rules_apply_to_each_namespace(platform, label, new_team):
    allowed, refused = new_team(labels=label), new_team(labels=label)

    spread(platform, label, [{"namespaces": [allowed.namespace]}])

    assert refused.namespace in platform.wait("common", "NotAllowed", kind=KIND)
    allowed.wait_for_data("common", DATA)
    assert refused.find("Secret", "common") is None


def test_foreign_secret_is_left_alone_and_stops_no_other_namespace(platform, label, new_team, kube):
    taken, free = new_team(labels=label), new_team(labels=label)
    theirs = taken.apply(manifests.secret("common", {"THEIRS": "x"}))

    spread(platform, label)

    assert taken.namespace in platform.wait("common", "TargetConflict", kind=KIND)
    free.wait_for_data("common", DATA)
    kube.apply(manifests.namespace(taken.namespace))
    platform.wait("common", kind=KIND)
    assert taken.get("Secret", "common") == theirs


def test_failure_removes_no_secret(platform, label, new_team):
    team = new_team(labels=label)
    spread(platform, label)
    team.wait_for_data("common", DATA)

    platform.delete("ClusterKeyVault", platform.vault.name)

    platform.wait("common", "VaultRefNotFound", kind=KIND)
    holds(lambda: team.data("common") == DATA, "the Secret stays", 0.3)


def test_namespaces_finish_deleting_whether_they_match_or_not_with_the_vault_down(
    platform, label, new_team, kube
):
    matching, relabelled = new_team(labels=label), new_team(labels=label)
    spread(platform, label, onDelete="Retain")
    platform.wait("common", kind=KIND)
    matching.connect()
    matching.fails("env", "ObjectNotFound", data=entries(KEY="absent"))
    kube.apply(manifests.namespace(relabelled.namespace))

    with platform.vault.faults.add(faults.down()):
        for team in (matching, relabelled):
            kube.delete("Namespace", team.namespace)
        for team in (matching, relabelled):
            wait_for(lambda team=team: not kube.find("Namespace", team.namespace), "deletion", timeout=60)

    platform.refresh("common", kind=KIND)


@pytest.mark.parametrize(("template", "alike"), [("{{ .KEY | upper }}", True), ("{{ bcrypt .KEY }}", False)])
def test_namespaces_share_a_rendering_unless_it_has_a_salt(platform, label, new_team, template, alike):
    teams = [new_team(labels=label) for _ in range(2)]
    spread(platform, label, template={"data": {"OUT": template}})
    platform.wait("common", kind=KIND)

    first, second = (wait_for(lambda team=team: team.data("common")) for team in teams)

    assert (first == second) == alike


def test_a_find_gives_each_namespace_only_what_its_own_rule_allows(platform, label, new_team):
    platform.vault.set_secret("other", "two")
    wide, narrow = new_team(labels=label), new_team(labels=label)
    allow = [{"namespaces": [wide.namespace]}, {"namespaces": [narrow.namespace], "objectGlobs": ["key"]}]
    secret = {"vaultRef": platform.share(allow), "dataFrom": [{"find": {"nameRegex": "e"}}]}

    platform.apply(manifests.resource(KIND, "found", namespaceSelector={"matchLabels": label}, secret=secret))

    wide.wait_for_data("found", {"key": b"one", "other": b"two"})
    narrow.wait_for_data("found", {"key": b"one"})
