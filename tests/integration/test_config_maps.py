"""ConfigMaps as a source of templates, and as a target."""

import base64

from tests.integration.test_rotation import DB, run
from tests.support.manifests import config_map, entries
from tests.support.wait import holds, wait_for

FROM_MAP = {"template": {"from": [{"configMap": {"name": "texts", "key": "app.conf"}}]}}


def edit(team, text):
    team.apply(config_map("texts", {"app.conf": text}))


def test_a_template_follows_its_config_map_and_a_bad_edit_keeps_the_data(team):
    team.vault.set_secret("db", "one")
    assert "texts" in team.fails("env", "InvalidValue", data=DB, target=FROM_MAP, refreshInterval="1h")
    edit(team, "a={{ .DB }}")
    team.wait_for_data("env", {"app.conf": b"a=one"})
    edit(team, "b={{ .DB }}")
    team.wait_for_data("env", {"app.conf": b"b=one"})

    edit(team, "c={{ .DB ")
    assert "ConfigMap/texts/app.conf" in team.wait("env", "InvalidValue")
    team.delete("ConfigMap", "texts")
    wait_for(lambda: "app.conf" in team.wait("env", "InvalidValue"))
    assert team.data("env") == {"app.conf": b"b=one"}
    assert team.vault.reads() == 1


def test_a_suspension_keeps_the_template_through_a_restart(team, controller):
    team.vault.set_secret("db", "one")
    edit(team, "a={{ .DB }}")
    team.sync("env", data=DB, target=FROM_MAP)
    run(team, "suspend", "kvs/env")
    edit(team, "b={{ .DB }}")
    controller.restart()
    team.delete("Secret", "env")
    team.wait_for_data("env", {"app.conf": b"a=one"})
    holds(lambda: team.data("env") == {"app.conf": b"a=one"}, "the edit waits")
    run(team, "resume", "kvs/env")
    team.wait_for_data("env", {"app.conf": b"b=one"})


def test_a_config_map_is_written_repaired_and_retained(team):
    def content():
        found = team.find("ConfigMap", "env") or {}
        return found.get("data", {}) | {
            k: base64.b64decode(v) for k, v in found.get("binaryData", {}).items()
        }

    team.vault.set_secret("db", "é")
    team.vault.set_secret("blob", "/wA=")
    data = [*DB, entries(BLOB="blob")[0] | {"decode": "base64"}]
    team.declare("env", data=data, target={"kind": "ConfigMap"})
    team.wait("env")
    assert content() == {"DB": "é", "BLOB": b"\xff\0"} and not team.find("Secret", "env")

    team.patch("ConfigMap", "env", {"data": {"DB": "edited"}})
    wait_for(lambda: content()["DB"] == "é")
    team.vault.set_secret("blob", "dGV4dA==")
    team.refresh("env")
    assert content() == {"DB": "é", "BLOB": "text"}

    assert team.sync("env", data=DB) == {"DB": "é".encode()}
    team.sync("env", data=DB, target={"onDelete": "Retain"})
    assert "ownerReferences" not in team.get("ConfigMap", "env")["metadata"]


def test_anothers_config_map_is_a_conflict_unless_merged_into(team):
    team.vault.set_secret("db", "one")
    team.apply(config_map("env", {"THEIRS": "x"}))
    assert "ConfigMap env" in team.fails("env", "TargetConflict", data=DB, target={"kind": "ConfigMap"})
    team.declare("env", data=DB, target={"kind": "ConfigMap", "policy": "Merge"})
    team.wait("env")
    assert team.get("ConfigMap", "env")["data"] == {"THEIRS": "x", "DB": "one"}
