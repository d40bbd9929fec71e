"""A vault for each team: hundreds of hosts, which share the controller's connections."""

import re
from pathlib import Path

from tests.support import manifests
from tests.support.controller import binary
from tests.support.manifests import entries
from tests.support.vault import faults
from tests.support.wait import wait_for

KEYS = [f"key{number}" for number in range(16)]


def declare_vaults(team, azure, count):
    """Each has a KeyVault and a KeyVaultSecret of its own name."""
    auth = team.client_secret_auth()
    vaults = [azure.new_vault(manifests.unique("kv"), team.tenant) for _ in range(count)]
    for vault in vaults:
        vault.grant(team.identity)
        for key in KEYS:
            vault.set_secret(key, f"{vault.name}/{key}")
        team.connect(auth, name=vault.name, url=vault.url)
        team.declare(vault.name, vaultRef={"name": vault.name}, data=entries(**{key: key for key in KEYS}))
    return vaults


def peak_mib(controller):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{controller.pid}/status").read_text())[1]) / 1024


def sanitized():
    return re.search(rb"__[at]san_init", binary().read_bytes()) is not None


def test_a_start_with_300_vaults_writes_every_secret_and_keeps_the_lease(
    new_team, own_controller, azure, kube
):
    team = new_team()
    vaults = declare_vaults(team, azure, 300)

    controller = own_controller()

    def written():
        assert len(kube.list_all("Secret", team.namespace)) > len(vaults)  # One holds the credential.
        return True

    wait_for(written, "300 Secrets", timeout=120, pause=1)
    found = {
        each["metadata"]["name"]: manifests.decode(each) for each in kube.list_all("Secret", team.namespace)
    }
    for vault in vaults:
        assert found[vault.name] == {key: f"{vault.name}/{key}".encode() for key in KEYS}
    assert "no longer leading" not in controller.logs()
    assert team.events("VaultUnreachable") == []
    assert sanitized() or peak_mib(controller) < 100
    controller.stop()
    kube.delete_all("Secret", team.namespace)


def test_hung_vaults_use_up_no_connections_that_a_healthy_one_needs(new_team, own_controller, azure):
    stuck, healthy = new_team(), new_team()
    hangs = [vault.faults.add(faults.hang()) for vault in declare_vaults(stuck, azure, 12)]
    own_controller({"vault": {"requestTimeout": "5m", "maxConnections": 8}})
    wait_for(lambda: all(hang.hits for hang in hangs), "every vault to be asked")

    healthy.connect()
    for key in KEYS:
        healthy.vault.set_secret(key, "one")

    assert healthy.sync("env", data=entries(**{key: key for key in KEYS})) == dict.fromkeys(KEYS, b"one")
    assert sum(hang.hits for hang in hangs) <= len(hangs) + 8
