"""`kvsync render` and `kvsync exec`. Only the comparison with the controller needs the cluster."""

import json
import os
import signal
import subprocess
import sys

import pytest
import yaml

from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.controller import binary
from tests.support.kube import ApiError
from tests.support.manifests import entries, resource
from tests.support.process import clean_environment
from tests.support.vault import faults

AWKWARD = {"db": "hunter2", "lines": " a\n b \n\n", "yes": "yes", "unicode": "pä$s\r\n'\"", "empty": ""}


class Laptop:
    """Signs in with the AZURE_* variables."""

    def __init__(self, azure):
        self.tenant = azure.new_tenant()
        identity = self.tenant.new_identity()
        self.vault = azure.new_vault(manifests.unique("kv"), self.tenant)
        self.vault.grant(identity)
        for name, value in AWKWARD.items():
            self.vault.set_secret(name, value)
        self.env = azure.environment() | {
            "AZURE_TENANT_ID": self.tenant.id,
            "AZURE_CLIENT_ID": identity.client_id,
            "AZURE_CLIENT_SECRET": identity.new_secret(),
        }

    def text(self, *documents):
        return yaml.safe_dump_all(
            [resource("KeyVault", "vault", url=self.vault.url, auth={"agent": {}}), *documents]
        )

    def render(self, *documents, flags=()):
        return kvsync("render", "-f", "-", *flags, env=self.env, stdin=self.text(*documents))

    def exec(self, command, *documents, **options):
        return kvsync("exec", "-f", "-", "--", *command, env=self.env, stdin=self.text(*documents), **options)


@pytest.fixture
def laptop(azure):
    made = Laptop(azure)
    yield made
    made.vault.faults.clear()


def secret(name="env", **spec):
    return resource(
        "KeyVaultSecret", name, **{"vaultRef": {"name": "vault"}, "data": entries(DB="db")} | spec
    )


def shown(laptop, *documents):
    done = laptop.render(*documents, flags=["--show-values", "-o", "json"])
    assert done.returncode == 0, done.stderr
    return {each["metadata"]["name"]: manifests.decode(each) for each in json.loads(done.stdout)["items"]}


def test_render_gives_the_secret_that_the_controller_writes_and_masked_output_cannot_be_applied(team, laptop):
    spec = {
        "data": [
            *entries(**{name: name for name in AWKWARD}),
            {"key": "raw", "objectName": "hex", "decode": "hex"},
        ],
        "target": {
            "type": "example.com/shop",
            "labels": {"app": "007"},
            "template": {"mode": "Merge", "data": {"DSN": "db://{{ .db }}"}},
        },
    }
    for vault in (team.vault, laptop.vault):
        for name, value in (AWKWARD | {"hex": "00ff0a"}).items():
            vault.set_secret(name, value)
    expected = team.sync("env", **spec)

    masked = laptop.render(secret("copy", **spec))
    plain = laptop.render(secret("copy", **spec), flags=["--show-values"])

    assert (masked.returncode, masked.stderr) == (0, "")
    assert yaml.safe_load(masked.stdout)["data"] == dict.fromkeys(expected, "<masked>")
    with pytest.raises(ApiError, match="base64"):
        team.kube.create(yaml.safe_load(masked.stdout), team.namespace)
    assert "db://hunter2" in plain.stdout
    team.kube.run("kubectl", "create", "-n", team.namespace, "-f", "-", stdin=plain.stdout)
    copy = team.get("Secret", "copy")
    assert (copy["type"], copy["metadata"]["labels"]) == ("example.com/shop", {"app": "007"})
    assert manifests.decode(copy) == expected == shown(laptop, secret("copy", **spec))["copy"]


def test_render_takes_every_kind_and_reads_a_shared_object_once(laptop):
    shared = resource("ClusterKeyVault", "shared", url=laptop.vault.url, auth={"agent": {}})
    everywhere = {"vaultRef": {"kind": "ClusterKeyVault", "name": "shared"}, "data": entries(WIDE="db")}
    objects = "array:\n- |\n  objectName: yes\n  objectType: secret\n  objectAlias: app/flag\n"
    provider_class = {
        "apiVersion": "secrets-store.csi.x-k8s.io/v1",
        "kind": "SecretProviderClass",
        "metadata": {"name": "class"},
        "spec": {
            "provider": "azure",
            "parameters": {
                "keyvaultName": laptop.vault.name,
                "tenantId": laptop.tenant.id,
                "objects": objects,
            },
            "secretObjects": [
                {"secretName": "old", "type": "Opaque", "data": [{"key": "F", "objectName": "app/flag"}]}
            ],
        },
    }

    assert shown(
        laptop,
        secret(data=entries(REPLACED="absent")),
        secret(target={"name": "named"}),
        secret("files", target={"policy": "None"}),
        shared,
        resource("ClusterKeyVaultSecret", "env", namespaceSelector={}, secret=everywhere),
        provider_class,
    ) == {"named": {"DB": b"hunter2"}, "env": {"WIDE": b"hunter2"}, "old": {"F": b"yes"}}
    assert laptop.vault.reads("db") == 1


def test_render_names_every_failure_and_prints_no_secret(laptop):
    missing, mistyped = (
        secret("a", data=entries(X="absent")),
        secret("b", target={"type": "kubernetes.io/tls"}),
    )

    done = laptop.render(secret(), missing, mistyped, flags=["--show-values"])

    assert (done.returncode, done.stdout) == (1, "")
    first, second = done.stderr.splitlines()
    assert first.startswith("ObjectNotFound: KeyVaultSecret a: spec.data[0] (absent): ")
    assert second.startswith("InvalidValue: KeyVaultSecret b: a Secret of type kubernetes.io/tls needs")


def test_render_gives_up_at_its_timeout_and_wants_something_to_read(laptop):
    laptop.vault.faults.add(faults.hang())
    for done, said in [
        (laptop.render(secret(), flags=["--timeout", "3s"]), "VaultUnreachable: KeyVaultSecret env: "),
        (laptop.render(), "InvalidSpec: the manifests hold no KeyVaultSecret"),
    ]:
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith(said)


def test_exec_adds_the_exact_values_and_later_keys_win(laptop):
    laptop.env |= {"KEPT": "mine", "db": "overridden"}
    script = "import json, os, sys; print(json.dumps([dict(os.environ), sys.argv[1:]]))"
    arguments = ["--help", "--", "", "a b", "[x,y]", "render"]
    first = secret("first", data=entries(**{name: name for name in AWKWARD}, TWICE="db"))
    second = secret("second", data=entries(TWICE="yes"), target={"policy": "None"})

    done = laptop.exec([sys.executable, "-c", script, *arguments], first, second)

    assert (done.returncode, done.stderr) == (0, "")
    environment, received = json.loads(done.stdout)
    assert (AWKWARD | {"KEPT": "mine", "TWICE": "yes"}).items() <= environment.items()
    assert received == arguments


def test_exec_becomes_the_command_and_leaves_it_nothing_of_its_own(laptop, tmp_path):
    (tmp_path / "m.yaml").write_text(laptop.text(secret()))
    script = 'read line; echo "$line $$ $(ulimit -Sn)"; ls /proc/$$/fd; kill -TERM $$'
    with (tmp_path / "m.yaml").open() as passed:
        child = subprocess.Popen(
            [
                "prlimit",
                "--nofile=200:",
                binary(),
                "exec",
                "-f",
                tmp_path / "m.yaml",
                "--",
                "sh",
                "-c",
                script,
            ],
            env=clean_environment() | laptop.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[passed.fileno()],
            text=True,
        )
        first, *descriptors = child.communicate("typed\n", timeout=120)[0].splitlines()

        assert first == f"typed {child.pid} 200"
        assert set(map(int, descriptors)) == {0, 1, 2, passed.fileno()}
    assert child.returncode == -signal.SIGTERM


def test_exec_exit_codes(laptop):
    assert laptop.exec(["sh", "-c", "exit 7"], secret(data=entries(PATH="db"))).returncode == 7
    assert laptop.exec(["no-such-command"], secret()).returncode == 127
    assert laptop.exec([os.devnull], secret()).returncode == 126
    assert laptop.exec([], secret()).returncode == 2


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"data": entries(X="absent")}, "ObjectNotFound: "),
        (
            {"data": [{"key": "X", "objectName": "hex", "decode": "hex"}]},
            "key X cannot be a variable, as its value has a NUL",
        ),
        (
            {"data": entries(B="big"), "target": {"template": {"data": {"X": "{{ .B }}" * 6}}}},
            "larger than 128 KiB",
        ),
    ],
)
def test_exec_runs_nothing_unless_every_key_can_be_passed(laptop, spec, said):
    laptop.vault.set_secret("hex", "610062")
    laptop.vault.set_secret("big", "x" * 25_000)

    done = laptop.exec(["echo", "ran"], secret(**spec))

    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr


def test_render_is_not_bound_by_the_room_on_a_node(laptop):
    keys = entries(**{f"KEY_{i}": "db" for i in range(100)})
    result = laptop.render(*(secret(f"env-{i}", data=keys) for i in range(82)), flags=["-o", "json"])

    assert (result.returncode, result.stderr) == (0, "")
    assert [len(item["data"]) for item in json.loads(result.stdout)["items"]] == [100] * 82
