"""Folders and kustomizations as the input of the commands that take manifests."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.manifests import entries, resource
from tests.support.peers import external_secret, store
from tests.support.process import ROOT

KUSTOMIZATION = "resources:\n- vault.yaml\n"
VAULT = resource("KeyVault", "shop", url="https://shop.vault.azure.net", auth={"agent": {}})
SECRET = resource("KeyVaultSecret", "env", vaultRef={"name": "shop"}, data=entries(DB="db"))


def write_tree(root, top, nested):
    """A folder as a repository has it, with one object at the top and one further down."""
    files = {
        "vault.yml": yaml.safe_dump(top),
        "kustomization.yaml": KUSTOMIZATION,
        "README.md": "{ not YAML",
        "values.yaml": "replicas: 2\n",
        ".github/ci.yaml": "{ not YAML",
        "team/env.json": json.dumps(nested),
        "team/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nnamePrefix: a-\n",
        "team/patch.yaml": "- {op: remove, path: /spec/target}\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (root / "team/up").symlink_to("..")


@pytest.mark.parametrize(
    ("flags", "found"), [([], ["KeyVault/shop"]), (["-R"], ["KeyVaultSecret/env", "KeyVault/shop"])]
)
def test_validate_reads_a_folder(tmp_path, flags, found):
    write_tree(tmp_path, VAULT, SECRET)

    done = kvsync("validate", *flags, "-f", tmp_path, "-o", "json")

    assert done.returncode == 0, done.stdout
    assert [each["resource"] for each in json.loads(done.stdout)["passed"]] == found


def test_import_reads_a_tree_as_one_input(tmp_path):
    write_tree(tmp_path, store(authType="ManagedIdentity"), external_secret())

    done = kvsync("import", "-f", tmp_path, "--recursive")

    assert done.returncode == 0, done.stderr
    assert [each["kind"] for each in yaml.safe_load_all(done.stdout)] == ["KeyVault", "KeyVaultSecret"]
    assert "is not in the input" not in done.stderr


def test_render_exec_and_mount_read_a_tree(azure, tmp_path):
    tenant = azure.new_tenant()
    identity, vault = tenant.new_identity(), azure.new_vault(manifests.unique("kv"), tenant)
    vault.grant(identity)
    vault.set_secret("db", "right")
    env = azure.environment() | {"AZURE_TENANT_ID": tenant.id, "AZURE_CLIENT_ID": identity.client_id}
    env["AZURE_CLIENT_SECRET"] = identity.new_secret()
    (tree := tmp_path / "tree").mkdir()
    write_tree(tree, resource("KeyVault", "shop", url=vault.url, auth={"agent": {}}), SECRET)

    assert "DB: right" in kvsync("render", "-Rf", tree, "--show-values", env=env).stdout
    assert kvsync("exec", "-Rf", tree, "--", "printenv", "DB", env=env).stdout == "right\n"
    assert kvsync("mount", "-Rf", tree, "--dir", tmp_path / "out", "--once", env=env).returncode == 0
    assert (tmp_path / "out/DB").read_text() == "right"


def test_a_kustomization_is_passed_over_by_its_name_or_its_content(tmp_path):
    (tmp_path / "kustomization.yaml").write_text("namespace: shop\n")
    piped = KUSTOMIZATION + "---\n" + yaml.safe_dump(VAULT)

    done = kvsync("validate", "-f", tmp_path / "kustomization.yaml", "-f", "-", stdin=piped)

    assert (done.returncode, done.stderr) == (0, "")
    assert "KeyVault/shop is valid" in done.stdout


def test_a_resource_that_lacks_its_kind_is_not_passed_over(tmp_path):
    (tmp_path / "env.yaml").write_text(yaml.safe_dump(SECRET | {"kind": None}))

    done = kvsync("validate", "-f", tmp_path)

    assert done.returncode == 1
    assert "env.yaml: line 1: not a Kubernetes object, as it has no kind" in done.stderr


def test_a_folder_with_no_manifests_fails(tmp_path):
    (tmp_path / "team").mkdir()

    done = kvsync("validate", "-f", tmp_path)

    assert done.returncode == 1
    assert "add -R" in done.stderr


def test_the_examples_are_valid_together():
    done = kvsync("validate", "-R", "-f", ROOT / "config/examples")

    assert (done.returncode, done.stderr) == (0, "")
