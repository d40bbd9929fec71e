"""A release built from a git clone, and its files used with the clone gone.

The clone is of a scratch commit of the work tree, so it has uncommitted changes, and ccache has its objects.
"""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import yaml

from tests.support.checkout import ARCH, clone_work_tree, run
from tests.support.manifests import entries
from tests.support.old_pfx import check_render
from tests.support.process import ROOT, Process, program
from tests.support.wait import wait_for

PROGRAMS = [
    "kubectl-kvsync",
    "kubectl_complete-kvsync",
    "kvsync",
    "kvsync-exec",
    "kvsync-flex",
    "kvsync-node",
]


def check_package(deb, prefix):
    programs = sorted((prefix / "bin").iterdir())
    assert [each.name for each in programs] == PROGRAMS
    assert ".symtab" not in run("readelf", "--sections", *programs)
    assert run("dpkg-deb", "--field", deb, "Version") == run(prefix / "bin/kvsync", "--version")

    libraries = set(re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "--dynamic", *programs)))
    multiarch = run("g++", "-print-multiarch").strip()
    owners = run("dpkg-query", "--search", *(f"*/{multiarch}/{each}" for each in libraries))
    depends = {each.split()[0] for each in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    packages = {line.split(":")[0] for line in owners.splitlines()} | {"ca-certificates"}
    # A dependency may be on a name that the package provides.
    names = run("dpkg-query", "--show", "--showformat=${Package} ${Provides}\n", *packages).splitlines()
    assert [each for each in names if depends.isdisjoint(re.split("[ ,]+", each))] == []
    assert len(depends) == len(packages)

    modes = {tuple(line.split()[:2]) for line in run("dpkg-deb", "--contents", deb).splitlines()}
    assert modes == {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx")}


def check_shared_files(shared):
    values = "--set=prometheusRule.enabled=true,dashboard.enabled=true"
    rendered = run(program("helm"), "template", shared / "helm/kvsync", values)
    kinds = {each["kind"] for each in yaml.load_all(rendered, yaml.CSafeLoader) if each}
    assert {"CustomResourceDefinition", "Deployment", "PrometheusRule"} <= kinds
    for name in (
        "metrics/alerts.yaml",
        "metrics/dashboard.json",
        "config/argocd/health.yaml",
        "docs/how-to/install.md",
    ):
        assert (shared / name).read_bytes() == (ROOT / name).read_bytes()


def check_helpers_are_found(prefix, env, scratch):
    """`kvsync node`, even through a link, runs kvsync-node, which hands kvsync-flex to the kubelet."""
    (scratch / "plugins_registry").mkdir()
    (scratch / "kvsync").symlink_to(prefix / "bin/kvsync")
    (scratch / "config.yaml").write_text(yaml.safe_dump({"node": {"flexPluginDir": f"{scratch}/flex"}}))
    flags = [f"--config={scratch}/config.yaml", f"--kubelet-dir={scratch}", "--metrics-address=127.0.0.1:0"]
    node = Process([scratch / "kvsync", "node", "--node-name=one", *flags], scratch / "log", env)
    try:
        wait_for(lambda: node.require_running() or "serving metrics" in node.output(), "the node agent")
    finally:
        node.terminate()
    assert (scratch / "flex/azure~kv/kv").read_bytes() == (prefix / "bin/kvsync-flex").read_bytes()


def check_checksums(dist, version):
    listed = dict(reversed(line.split("  ")) for line in (dist / "SHA256SUMS").read_text().splitlines())
    files = [each for each in dist.iterdir() if each.name != "SHA256SUMS"]
    assert listed == {each.name: hashlib.sha256(each.read_bytes()).hexdigest() for each in files}
    endings = [".tgz", "-image.tar", "-image.digest", "-schemas.tar.gz"]
    endings += [f"-linux-{ARCH}.tar.gz", f"-linux-{ARCH}.spdx.json"]
    assert set(listed) == {f"kvsync_{version}_{ARCH}.deb", *(f"kvsync-{version}{each}" for each in endings)}


def check_sbom_and_licences(dist, prefix):
    """The SBOM, the manual's list of licences and the shipped licence texts name the same packages."""
    sbom = json.loads(next(dist.glob("*.spdx.json")).read_text())
    packages = {each["name"] for each in sbom["packages"]} - {"kvsync"}
    assert {"libssl3", "nlohmann-json3-dev"} <= packages, "linked and compiled-in libraries both belong"
    page = (ROOT / "docs/reference/licences.md").read_text()
    assert set(re.findall(r"^\|[^|]+\| `(.+?)` \|", page, re.MULTILINE)) == packages
    assert {each.parent.name for each in prefix.glob("share/doc/kvsync/*/copyright")} == packages


def check_archive_needs_nothing_of_the_machine(prefix, azure):
    link = prefix.parent / "linked"
    link.symlink_to(prefix / "bin/kvsync")
    loaded = re.findall(r"calling init: (.+)", check_render([link], azure, LD_DEBUG="libs"))
    assert f"{prefix}/lib/kvsync/legacy.so" in loaded
    assert [each for each in loaded if not each.startswith(f"{prefix}/lib/kvsync/")] == []
    assert "kubectl kvsync" in run(prefix / "bin/kubectl-kvsync", "--help")


def test_a_release_is_refused_while_the_checkout_has_changes(tmp_path):
    clone = clone_work_tree(tmp_path)
    (clone / "docs/draft.md").touch()
    done = subprocess.run(["make", "release"], cwd=clone, capture_output=True, text=True)
    assert done.returncode != 0
    assert "docs/draft.md" in done.stderr
    assert not (clone / "build").exists()


# One test for all of the files, since they share a build.
def test_the_files_of_a_release_work_without_the_checkout(azure, own_controller, team, tmp_path, monkeypatch):
    clone = clone_work_tree(tmp_path)
    run("make", "release", f"ARCHS={ARCH}", cwd=clone, umask=0o077)
    run("cmake", "--install", "build", "--prefix", tmp_path / "local", cwd=clone)
    dist = Path(shutil.move(clone / "dist", tmp_path))
    shutil.rmtree(clone)
    (deb,) = dist.glob("*.deb")
    run("dpkg-deb", "--extract", deb, tmp_path)
    check_package(deb, tmp_path / "usr")
    check_render([tmp_path / "usr/bin/kvsync"], azure)

    version = run(tmp_path / "usr/bin/kvsync", "--version").strip()
    check_checksums(dist, version)
    unpacked = tmp_path / "my tools" / f"kvsync-{version}-linux-{ARCH}"
    with tarfile.open(dist / f"{unpacked.name}.tar.gz") as archive:
        archive.extractall(unpacked.parent)
    check_archive_needs_nothing_of_the_machine(unpacked, azure)
    check_sbom_and_licences(dist, unpacked)

    monkeypatch.chdir(tmp_path)
    for prefix in (tmp_path / "usr", tmp_path / "local"):
        monkeypatch.setenv("KVSYNC_BINARY", str(prefix / "bin/kvsync"))
        controller = own_controller()
        team.vault.set_secret("db", prefix.name)
        team.declare(prefix.name, data=entries(DB="db"))
        team.wait_for_data(prefix.name, {"DB": prefix.name.encode()})
        team.delete("KeyVaultSecret", prefix.name)

        check_shared_files(prefix / "share/kvsync")
        # pytest's own folders are too deep for a socket's path.
        with tempfile.TemporaryDirectory() as scratch:
            check_helpers_are_found(prefix, controller.environment(), Path(scratch))


def test_an_image_on_libcurl_holds_no_cpprestsdk_and_syncs_a_secret(
    own_controller, team, tmp_path, monkeypatch
):
    clone = clone_work_tree(tmp_path)
    # As on a machine without the library. That make keeps the tree's choice is part of the test.
    run("cmake", "-B", "build", "-DKVSYNC_HTTP=curl", "-DCMAKE_DISABLE_FIND_PACKAGE_cpprestsdk=ON", cwd=clone)
    run("make", "build", cwd=clone)
    run("scripts/image-rootfs", "build/kvsync", tmp_path / "root", cwd=clone)
    assert list((tmp_path / "root").rglob("libcurl.so*")) != []
    assert list((tmp_path / "root").rglob("*cpprest*")) == []

    monkeypatch.setenv("KVSYNC_BINARY", str(tmp_path / "root/usr/bin/kvsync"))
    own_controller()
    team.vault.set_secret("db", "by libcurl")
    team.declare("app", data=entries(DB="db"))
    team.wait_for_data("app", {"DB": b"by libcurl"})
