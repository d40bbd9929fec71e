"""Every rotation and every key that goes leaves an Event, and an edit pulls only what it changes."""

from tests.support import manifests
from tests.support.manifests import entries
from tests.support.wait import holds, wait_for


def messages(team, reason, count=1):
    """Waits for that many Events, and returns the type and the message of each."""
    wait_for(lambda: len(team.events(reason)) >= count, f"{count} of the Event {reason}")
    return sorted((each["type"], each["message"]) for each in team.events(reason))


def test_a_rotation_names_the_object_and_both_versions_even_if_no_controller_saw_it_happen(team, controller):
    first = team.vault.set_secret("db", "one")
    team.vault.set_secret("steady", "same")
    team.sync("env", data=entries(DB="db", STEADY="steady"))

    second = team.vault.set_secret("db", "two")
    team.refresh("env")
    messages(team, "Rotated")
    controller.stop()
    third = team.vault.set_secret("db", "three")
    controller.start()

    went = f"secret db in vault {team.vault.host} went from version"
    expected = [("Normal", f"{went} {first} to {second}"), ("Normal", f"{went} {second} to {third}")]
    assert messages(team, "Rotated", 2) == sorted(expected)


def test_each_key_that_goes_is_named_with_the_cause(team):
    for name in ("app-a", "app-b", "app-c"):
        team.vault.set_secret(name, "value")
    team.vault.set_secret("settings", '{"KEPT": "1", "DROPPED": "2"}')
    team.sync("found", dataFrom=[{"find": {"nameRegex": "^app-"}}])
    team.declare("files", dataFrom=[{"extract": {"objectName": "settings"}}], target={"policy": "None"})
    team.wait("files")
    team.sync("edited", data=entries(A="app-a", RETIRED="app-a"))

    team.vault.update("app-b", enabled=False)
    team.vault.delete("app-c")
    team.vault.set_secret("settings", '{"KEPT": "1"}')
    team.refresh("found")
    team.refresh("files")
    team.sync("edited", data=entries(A="app-a"))

    there = f"in vault {team.vault.host}"
    assert messages(team, "KeysRemoved", 3) == [
        ("Normal", "removed the keys RETIRED, because the spec does not give them"),
        ("Warning", "removed the keys DROPPED, because the new version does not hold them"),
        (
            "Warning",
            f"removed the keys app-b, app-c, because secret app-b {there} is disabled; "
            f"secret app-c {there} was deleted",
        ),
    ]


def test_a_cluster_resource_tells_of_a_rotation_once(team, new_team, kube):
    label = {manifests.unique("wants"): "yes"}
    members = [new_team(labels=label) for _ in range(3)]
    team.vault.set_secret("db", "one")
    name = team.declare_for_namespaces(label, data=entries(DB="db"))
    members[0].wait(name, kind="ClusterKeyVaultSecret")

    team.vault.set_secret("db", "two")
    members[0].refresh(name, kind="ClusterKeyVaultSecret")

    def reasons():
        return [
            each["reason"]
            for each in kube.list_all("Event", "default")
            if each["involvedObject"]["name"] == name
        ]

    wait_for(reasons, "an Event")
    holds(lambda: reasons() == ["Rotated"], "one Event")


def test_without_polling_only_an_entry_that_changed_is_read_again(team, controller):
    for name in ("db", "api", "app-a"):
        team.vault.set_secret(name, "old")
    spec = {"data": entries(DB="db", API="api"), "dataFrom": [{"find": {"nameRegex": "^app-"}}]}
    old = team.sync("env", refreshInterval="1h", **spec)
    for name in ("db", "api", "app-a", "app-b", "extra"):
        team.vault.set_secret(name, "new")

    spec["refreshInterval"] = "0s"
    assert team.sync("env", **spec) == old
    assert team.sync("env", **spec, target={"labels": {"tier": "web"}}) == old

    spec["data"] = entries(DB="db", RENAMED="api", EXTRA="extra")
    edited = {"DB": b"old", "RENAMED": b"new", "EXTRA": b"new", "app-a": b"old"}
    assert team.sync("env", **spec) == edited

    controller.stop()
    team.declare("env", **spec, target={"labels": {"tier": "back"}})
    controller.start()
    team.wait("env")
    # No controller saw what this edit changed, so find looks for new names. The versions stay.
    assert team.data("env") == edited | {"app-b": b"new"}

    team.refresh("env")
    assert set(team.data("env").values()) == {b"new"}
