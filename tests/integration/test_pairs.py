"""Two objects that are rotated together arrive together, though the vault interrupts their reads."""

import contextlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.controller import binary
from tests.support.manifests import entries, resource
from tests.support.process import clean_environment
from tests.support.vault import faults
from tests.support.wait import wait_for

PAIR = entries(USER="user", PASSWORD="password")
NEW = {"USER": b"user-2", "PASSWORD": b"password-2"}


def rotate(vault, generation, age=0):
    for name in ("user", "password"):
        vault.set_secret(name, f"{name}-{generation}", age=age)


@contextlib.contextmanager
def rotation_during_a_pause(vault):
    """The block starts a reader. It reads the user, is throttled for the password, and then both rotate."""
    vault.requests.reset()
    with vault.faults.add(faults.throttled(1), name="password") as injection:
        yield
        wait_for(lambda: injection.hits and vault.reads("user"), "the first reads", pause=0.02)
        rotate(vault, 2)


def test_a_new_secret_gets_no_mixed_pair(team, audit):
    rotate(team.vault, 1, age=3600)
    audit.reset()

    with rotation_during_a_pause(team.vault):
        team.declare("env", refreshInterval="1h", data=PAIR)

    assert wait_for(lambda: team.find("Secret", "env") and team.data("env")) == NEW
    assert len(wait_for(lambda: audit.writes(team.namespace, "secrets"))) == 1


def test_a_restart_gives_no_mixed_pair(team, controller):
    rotate(team.vault, 1, age=3600)
    old = team.sync("env", refreshInterval="1h", data=PAIR)
    controller.stop()

    with rotation_during_a_pause(team.vault):
        controller.start(wait_until_ready=False)

    assert wait_for(lambda: (data := team.data("env")) != old and data) == NEW


def test_a_start_with_nothing_changed_reads_each_object_once(team, controller):
    rotate(team.vault, 1, age=3600)
    team.sync("env", refreshInterval="1h", data=PAIR)
    controller.restart()
    wait_for(
        lambda: controller.metrics().values(
            "kvsync_last_success_timestamp_seconds", kind="KeyVaultSecret", namespace=team.namespace
        )
    )
    assert team.vault.reads() == 4


@pytest.mark.parametrize("command", ["render", "exec", "mount"])
def test_a_command_gets_no_mixed_pair(azure, command, tmp_path):
    tenant = azure.new_tenant()
    identity, vault = tenant.new_identity(), azure.new_vault(manifests.unique("kv"), tenant)
    vault.grant(identity)
    rotate(vault, 1, age=3600)
    env = azure.environment() | {
        "AZURE_TENANT_ID": tenant.id,
        "AZURE_CLIENT_ID": identity.client_id,
        "AZURE_CLIENT_SECRET": identity.new_secret(),
    }
    file, directory = tmp_path / "manifests.yaml", tmp_path / "files"
    documents = [
        resource("KeyVault", "vault", url=vault.url, auth={"agent": {}}),
        resource("KeyVaultSecret", "env", vaultRef={"name": "vault"}, data=PAIR),
    ]
    file.write_text(yaml.safe_dump_all(documents))

    def render():
        done = kvsync("render", "-f", file, "--show-values", "-o", "json", env=env)
        return manifests.decode(json.loads(done.stdout)["items"][0])

    def execute():
        script = "import os; print(os.environ['USER'], os.environ['PASSWORD'])"
        done = kvsync("exec", "-f", file, "--", sys.executable, "-c", script, env=env)
        return dict(zip(NEW, done.stdout.encode().split(), strict=True))

    def mount():
        arguments = [binary(), "mount", "-f", file, "--dir", directory, "--once"]
        subprocess.run(arguments, env=clean_environment() | env, check=True, timeout=60)
        return {key: (directory / key).read_bytes() for key in NEW}

    with ThreadPoolExecutor(1) as pool, rotation_during_a_pause(vault):
        delivered = pool.submit({"render": render, "exec": execute, "mount": mount}[command])
    assert delivered.result() == NEW
