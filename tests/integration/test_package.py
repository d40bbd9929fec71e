"""kvsync built from a git clone, installed by CMake and from the .deb, and run with the clone gone.

The clone is of a scratch commit of the work tree, so it has uncommitted changes, and ccache has its objects.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.manifests import entries
from tests.support.process import ROOT, Process, clean_environment, program
from tests.support.wait import wait_for

PROGRAMS = ["kvsync", "kvsync-exec", "kvsync-flex", "kvsync-node"]


def run(*command, **options):
    # Without the user's git settings, and without the variables that a git hook is given.
    env = {name: value for name, value in clean_environment().items() if not name.startswith("GIT_")}
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def clone_work_tree(directory):
    origin, clone = directory / "origin.git", directory / "clone"
    run("git", "init", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "add", "--all")
    run(*git, "commit", "--message=Work tree")
    run("git", "clone", origin.as_uri(), clone)
    return clone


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


# One test for both, since they share a build.
def test_installed_from_a_clone_and_from_the_deb_it_syncs_a_secret(
    own_controller, team, tmp_path, monkeypatch
):
    clone = clone_work_tree(tmp_path)
    run("make", "deb", "ARCHS=" + run("dpkg", "--print-architecture").strip(), cwd=clone, umask=0o077)
    run("cmake", "--install", "build", "--prefix", tmp_path / "local", cwd=clone)
    (built,) = clone.glob("build/kvsync_*.deb")
    deb = shutil.move(built, tmp_path)
    shutil.rmtree(clone)
    run("dpkg-deb", "--extract", deb, tmp_path)
    check_package(deb, tmp_path / "usr")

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
