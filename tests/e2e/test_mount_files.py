"""What pods find in their volumes, at their start and after rotations."""

import json

import pytest

from tests.e2e.app import TIMEOUT, csi
from tests.e2e.releases import scrape
from tests.support.wait import wait_for

pytestmark = pytest.mark.side_by_side


def test_a_mounted_resource_rotates_in_memory_and_makes_no_secret(app):
    app.run("web", app.resource_volume())
    assert app.files_at_start("web") == {"password": "one"}
    assert app.shell("web", "busybox stat -f -c %T /mnt") == "tmpfs\n"

    app.vault.set_secret("password", "two")
    app.patch("KeyVaultSecret", "files", {"spec": {"refreshInterval": "5s"}})
    app.wait_for_file("web", "/mnt/password", "two")
    app.vault.set_secret("password", "three")
    app.wait_for_file("web", "/mnt/password", "three")

    assert app.find("Secret", "files") is None


def test_the_group_and_the_modes_hold_through_a_rotation(app):
    tight = {"key": "tight", "objectName": "password", "mode": 0o440}
    volume = app.resource_volume(tight, {"key": "usual", "objectName": "password"})
    app.run("web", volume, securityContext={"runAsUser": 1000, "runAsGroup": 1000, "fsGroup": 2000})
    stat = "busybox stat -L -c '%a %g' /mnt/tight /mnt/usual"
    assert app.files_at_start("web") == {"tight": "one", "usual": "one"}
    assert app.shell("web", stat).splitlines() == ["440 2000", "644 2000"]

    app.vault.set_secret("password", "two")
    app.refresh("files")

    app.wait_for_file("web", "/mnt/tight", "two")
    assert app.shell("web", stat).splitlines() == ["440 2000", "644 2000"]


def test_an_unchanged_class_and_pod_get_files_and_an_environment_variable(app):
    unchanged = app.provider_class({"objectName": "password", "objectAlias": "db/password"})
    unchanged["metadata"] = {"name": "files"}
    unchanged["spec"]["parameters"]["clientID"] = app.identity.client_id
    data = [{"objectName": "db/password", "key": "password"}]
    unchanged["spec"]["secretObjects"] = [{"secretName": "db", "type": "Opaque", "data": data}]
    app.apply(unchanged)

    app.run(
        "web",
        csi("secrets-store.csi.k8s.io", secretProviderClass="files"),
        'echo "env:$PASSWORD"; echo "file:$(cat /mnt/db/password)"; echo started; exec sleep 86400',
        env={"PASSWORD": {"secretKeyRef": {"name": "db", "key": "password"}}},
    )

    assert app.files_at_start("web") == {"env": "one", "file": "one"}


def test_thirty_pods_with_one_identity_cost_one_read_of_each_object(app):
    expected = {f"object-{number}": f"value-{number}" for number in range(5)}
    for name, value in expected.items():
        # A slow read of objects that were only just written is repeated, as a rotation may have split it.
        app.vault.set_secret(name, value, age=60)
    app.vault.latency = 3  # So that mounts arrive while the reads are in flight.
    volume = app.class_volume(*({"objectName": name} for name in expected), clientID=app.identity.client_id)

    pods = [app.run(f"web-{number}", volume)["metadata"]["name"] for number in range(30)]

    assert [app.files_at_start(pod) for pod in pods] == [expected] * 30
    assert {name: app.vault.reads(name) for name in expected} == dict.fromkeys(expected, 1)


# Only the shell's own commands, so a pass takes microseconds. It prints each set that differs from the last.
READER = """
while :; do
  a= b= c=
  cd -P /mnt/..data
  read a <a; read b <b; read c <c
  [ "$a $b $c" = "$last" ] || echo "$a $b $c"
  last="$a $b $c"
done
"""


def test_a_reader_in_a_tight_loop_sees_only_whole_sets_through_200_rotations(app):
    def store(number):
        app.vault.set_secret("set", json.dumps({name: f"{name}{number}." for name in "abc"}))
        return f"a{number}. b{number}. c{number}."

    def wait_for_reader(line):
        wait_for(lambda: app.output("reader", "tailLines=1") == line, f"the reader to see {line}", TIMEOUT)

    sets = [store(0)]
    volume = app.resource_volume(*({"key": name, "objectName": "set", "property": name} for name in "abc"))
    app.run("reader", volume, READER)
    app.wait_for_start("reader")
    wait_for_reader(sets[0])

    for number in range(1, 201):
        sets.append(store(number))
        app.patch(
            "KeyVaultSecret", "files", {"metadata": {"annotations": {"kvsync.io/refresh": str(number)}}}
        )
        wait_for_reader(sets[-1])

    assert app.output("reader").splitlines() == sets


@pytest.mark.parametrize(("backend", "label"), [("csi", "csi"), ("flex", "flexvolume")])
def test_the_agent_reports_how_long_mounts_take(app, kvsync, backend, label):
    app.vault.latency = 1
    app.run("web", app.volume(backend))
    assert app.files_at_start("web") == {"password": "one"}

    agent = kvsync.agent()
    port = agent["spec"]["containers"][0]["ports"][0]["containerPort"]
    metrics = scrape(agent, port)
    assert metrics.total("kvsync_mount_duration_seconds_count", backend=label, result="success") >= 1
    assert metrics.total("kvsync_mount_duration_seconds_sum", backend=label, result="success") >= 1
