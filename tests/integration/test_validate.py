"""`kvsync validate`, how the commands read the files that people type, and their help."""

import functools
import json
import os
import subprocess
import textwrap

import pytest

from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.controller import binary
from tests.support.process import program

VAULT = """\
apiVersion: kvsync.io/v1
kind: KeyVault
metadata:
  name: shop
spec:
  url: https://shop.vault.azure.net
  auth:
    agent: {}
"""
SECRET = """\
apiVersion: kvsync.io/v1
kind: KeyVaultSecret
metadata:
  name: env
spec:
  vaultRef:
    name: shop
  data:
  - key: DB
    objectName: db
    objectType: secret
  target:
    template:
      data:
        app.dsn: >-
          db://{{ .DB | urlquery }}
"""
CLASS = """\
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  name: old
spec:
  provider: azure
  parameters:
    keyvaultName: shop
    tenantId: example.com
    usePodIdentity: "false"
    objects: |
      array:
      - |
        objectName: db
        objectType: secret
  secretObjects:
  - secretName: old
    type: Opaque
    data:
    - key: DB
      objectName: db
"""
CLUSTER_WIDE = (
    SECRET.partition("spec:\n")[0].replace("KeyVaultSecret", "ClusterKeyVaultSecret")
    + "spec:\n  namespaceSelector: {}\n  secret:\n"
    + textwrap.indent(SECRET.partition("spec:\n")[2], "  ").replace(
        "name: shop", "{kind: ClusterKeyVault, name: shop}"
    )
)


def validate(text, *flags):
    done = kvsync("validate", "-f", "-", "-o", "json", *flags, stdin=text)
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if report["valid"] else 1, "")
    return report


@pytest.mark.parametrize(
    ("text", "line", "field", "said"),
    [
        (
            SECRET.replace("objectName", "objectname"),
            10,
            "spec.data[0].objectname",
            "did you mean objectName?",
        ),
        (SECRET.replace(": secret", ": secrets"), 11, "spec.data[0].objectType", "did you mean secret?"),
        (SECRET.replace("urlquery", "urlqery"), 15, "spec.target.template.data[app.dsn]", 'mean "urlquery"?'),
        (CLUSTER_WIDE.replace("urlquery", "x"), 17, "spec.secret.target.template.data[app.dsn]", "function"),
        (CLASS.replace('"false"', "nope"), 10, "spec.parameters.usePodIdentity", '"true" or "false"'),
        (
            CLASS.replace(": secret\n", ": sekret\n"),
            11,
            "spec.parameters.objects.array[0].objectType",
            "secret",
        ),
        (CLASS[:-3] + "dv\n", 21, "spec.secretObjects[0].data[0].objectName", "did you mean db?"),
        (CLASS.replace(": azure", ": Azure"), 6, "spec.provider", "serves the provider azure"),
        (CLASS.replace("name: old", "labels: {}"), 3, "metadata.name", "must be a name"),
        (VAULT.replace("  url", "\turl"), 6, "", "tab"),
    ],
    ids=[
        "field",
        "choice",
        "function",
        "cluster-wide",
        "parameter",
        "object",
        "file",
        "provider",
        "name",
        "syntax",
    ],
)
def test_a_fault_has_its_line_and_field_and_the_nearest_name(text, line, field, said):
    [error] = validate(text)["errors"]
    assert (error["file"], error["line"], error["field"]) == ("-", line, field)
    assert said in error["message"]


def test_every_file_and_resource_is_checked_and_other_kinds_are_skipped(tmp_path):
    foreign = CLASS.replace("provider: azure", "provider: vault") + "---\nkind: ConfigMap\n"
    (tmp_path / "a.yaml").write_text(
        "---\n".join([SECRET.replace("key: DB", "kye: DB"), VAULT, CLASS, foreign])
    )

    done = kvsync("validate", "-f", tmp_path / "absent.yaml", "-f", tmp_path / "a.yaml")

    assert done.returncode == 1
    assert [line.partition(": ")[2] for line in done.stdout.splitlines()] == [
        "KeyVault/shop is valid",
        "SecretProviderClass/old is valid",
    ]
    absent, slip = done.stderr.splitlines()
    assert "absent.yaml: No such file" in absent
    assert slip.startswith(f"{tmp_path}/a.yaml: line 9: spec.data[0].kye: unknown field")


def test_a_reference_that_is_nearly_a_vaults_name_gets_a_warning():
    report = validate(SECRET.replace("name: shop", "name: shopp") + "---\n" + VAULT)
    [warning] = report["warnings"]
    assert report["valid"]
    assert (warning["line"], warning["field"]) == (7, "spec.vaultRef.name")
    assert "did you mean shop?" in warning["message"]
    for name in ("shop", "in-the-cluster"):
        assert validate(SECRET.replace("name: shop", f"name: {name}") + "---\n" + VAULT)["warnings"] == []


def as_list(text):
    items = ("- " + textwrap.indent(each, "  ")[2:] for each in text.split("---\n"))
    return "apiVersion: v1\nkind: List\nitems:\n" + "".join(items)


def with_comments(text):
    # Within a block scalar, a comment would be content.
    lines = (line if "{{" in line else line + " # why: {x}" for line in text.splitlines())
    return "# first\n" + "\n".join(lines) + "\n# last"


SPELLINGS = {
    "clean": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "empty documents": lambda text: (
        "---\n---\n# nothing\n---\n" + text.replace("---\n", "---\n\n---\n") + "\n---\n"
    ),
    "comments": with_comments,
    "trailing spaces": lambda text: "".join(
        line + ("\n" if "{{" in line else "  \n") for line in text.splitlines()
    ),
}


def in_every_way(text):
    for name in ("comments", "empty documents", "trailing spaces", "CRLF", "BOM"):
        text = SPELLINGS[name](text)
    return text


@pytest.mark.parametrize("spelling", [*SPELLINGS, "List", "all at once"])
def test_manifests_and_settings_read_the_same_however_they_are_saved(azure, tmp_path, spelling):
    """The result needs both: only the settings make the vault's certificate trusted."""
    tenant = azure.new_tenant()
    identity, vault = tenant.new_identity(), azure.new_vault(manifests.unique("kv"), tenant)
    vault.grant(identity)
    vault.set_secret("db", "a b")
    env = azure.environment() | {"AZURE_TENANT_ID": tenant.id, "AZURE_CLIENT_ID": identity.client_id}
    env["AZURE_CLIENT_SECRET"] = identity.new_secret()
    settings = f"caFile: {env.pop('SSL_CERT_FILE')}\nvault:\n  requestTimeout: 30s\n"
    text = VAULT.replace("https://shop.vault.azure.net", vault.url) + "---\n" + SECRET
    spell = SPELLINGS.get(spelling, in_every_way if spelling == "all at once" else SPELLINGS["clean"])
    (tmp_path / "m.yaml").write_bytes(spell(text if spelling in SPELLINGS else as_list(text)).encode())
    (tmp_path / "s.yaml").write_bytes(spell(settings).encode())

    done = kvsync(
        "render", "-f", tmp_path / "m.yaml", "--config", tmp_path / "s.yaml", "--show-values", env=env
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (
        "---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: env\ntype: Opaque\nstringData:\n  app.dsn: db://a+b\n"
    )


def aliases(template):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{i}: &a{i} {template.replace('*', f'*a{i - 1}')}\n" for i in range(1, 40)
    )


FULL = (4 << 20) - 16
EXCESSES = {
    "aliases.yaml": (lambda: aliases("[*, *, *, *, *, *, *, *, *]"), "with aliases expanded"),
    "merges.yaml": (lambda: aliases("{x: {<<: *}, y: {<<: *}}"), "with aliases expanded"),
    "deep-flow.yaml": (lambda: "[" * FULL, "nested too deep"),
    "deep-block.yaml": (lambda: "- " * (FULL // 2), "nested more than 64"),
    "wide.yaml": (lambda: "[" + "0," * (FULL // 2) + "0]", "too large"),
    "large.yaml": (lambda: "#" * (5 << 20), "larger than 4 MiB"),
    "deep.json": (lambda: "[" * 100_000, "nested more than 64"),
    "wide.json": (lambda: "[" + "0," * (FULL // 2) + "0]", "divide the file"),
}


@functools.cache
def memory_cap():
    """256 MiB of address space. AddressSanitizer reserves terabytes, and its own tables take over 160 MiB,
    so there the cap is 128 MiB of resident memory more than `--help` takes."""
    if b"__asan_init" in binary().read_bytes():
        with subprocess.Popen([binary(), "--help"], stdout=subprocess.DEVNULL) as idle:
            cap = (os.wait4(idle.pid, 0)[2].ru_maxrss >> 10) + 128
        return {
            "env": {"ASAN_OPTIONS": f"hard_rss_limit_mb={cap}:quarantine_size_mb=1:malloc_context_size=2"}
        }
    return {"under": [program("prlimit"), f"--as={256 << 20}"]}


@pytest.mark.parametrize("name", EXCESSES)
def test_excessive_manifests_are_refused_within_256_mib(tmp_path, name):
    make, said = EXCESSES[name]
    (tmp_path / name).write_text(make())
    done = kvsync("validate", "-f", tmp_path / name, **memory_cap())
    assert done.returncode == 1, done.stderr
    assert said in done.stderr


@pytest.mark.parametrize("name", ["aliases.yaml", "deep-flow.yaml", "large.yaml"])
def test_excessive_settings_are_refused_within_256_mib(tmp_path, name):
    make, said = EXCESSES[name]
    (tmp_path / name).write_text(make())
    done = kvsync("validate", "-f", "-", "--config", tmp_path / name, stdin=VAULT, **memory_cap())
    assert done.returncode == 1, done.stderr
    assert said in done.stderr


def test_a_configmap_full_of_json_is_not_excessive():
    dashboard = json.dumps([{"id": number, "title": "panel"} for number in range(30_000)])
    assert len(dashboard) > 900_000
    assert validate(f"kind: ConfigMap\ndata:\n  d: |\n    {dashboard}\n---\n{VAULT}")["passed"] != []


@pytest.mark.parametrize("command", ["controller", "explain", "exec", "mount", "render", "validate"])
def test_help_has_an_example_and_the_exit_codes(command):
    done = kvsync(command, "--help")
    assert done.returncode == 0
    assert f"\n  kvsync {command} " in done.stdout
    assert "\nExit codes: " in done.stdout
    assert kvsync(command, "--no-such-flag").returncode == 2
