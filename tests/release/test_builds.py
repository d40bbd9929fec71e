"""Builds from scratch: the same commit twice, and the Dockerfile."""

import json
import os
import shutil

import pytest

from tests.support.checkout import ARCH, clone_work_tree, run
from tests.support.old_pfx import check_render


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A clone in which `make release` has run."""
    clone = clone_work_tree(tmp_path_factory.mktemp("first"))
    run("make", "release", f"ARCHS={ARCH}", cwd=clone)
    return clone


def chroot(root):
    """The start of a command that runs with only that root, /proc and /dev/stdin."""
    for folder in ("proc", "dev"):
        (root / folder).mkdir(exist_ok=True)
    (root / "dev/stdin").symlink_to("/proc/self/fd/0")
    return ["unshare", "--pid", "--fork", f"--root={root}", "--mount-proc"]


def test_the_same_commit_gives_the_same_files_in_another_folder_with_no_compiler_cache(checkout, tmp_path):
    other = tmp_path / "somewhere/else"
    run("git", "clone", checkout.as_uri(), other, umask=0o077)
    env = {"CCACHE_DISABLE": "1", "TZ": "Asia/Tokyo"}
    run("make", "release", f"ARCHS={ARCH}", cwd=other, env=env, umask=0o077)

    def checksums(clone):
        # An SBOM holds the time of its making, and a random id.
        return [line for line in (clone / "dist/SHA256SUMS").read_text().splitlines() if ".spdx." not in line]

    assert len(checksums(other)) == 6
    assert checksums(other) == checksums(checkout)


def test_the_archive_runs_on_a_system_with_no_libraries_and_red_hats_path_for_roots(
    checkout, azure, tmp_path
):
    run(
        "tar",
        "--extract",
        "--strip-components=1",
        "--file",
        *checkout.glob("dist/*-linux-*.tar.gz"),
        cwd=tmp_path,
    )
    roots = tmp_path / "etc/pki/tls/certs/ca-bundle.crt"
    roots.parent.mkdir(parents=True)
    roots.write_text("# Local Azure Root\n" + azure.ca_file.read_text())
    check_render(["env", "--unset=SSL_CERT_FILE", *chroot(tmp_path), "/bin/kvsync"], azure)


def test_the_dockerfile_gives_the_files_and_settings_of_the_released_image(checkout, azure, tmp_path):
    def buildah(*arguments, **options):
        storage = [f"--root={tmp_path}/storage", f"--runroot={tmp_path}/run", "--storage-driver=vfs"]
        return run("buildah", *storage, *arguments, env={"BUILDAH_ISOLATION": "chroot"}, **options).strip()

    def contents(image):
        root = buildah("mount", buildah("from", "--pull-never", image))
        files = set(run("find", ".", "-not", "-type", "d", cwd=root).splitlines())
        settings = json.loads(buildah("inspect", "--type=image", image))["OCIv1"]["config"]
        return root, files, {name: settings[name] for name in ("User", "Env", "Entrypoint")}

    # The base is made from Debian's packages, so that the test needs no container registry.
    base = buildah("from", "scratch")
    run(
        "debootstrap",
        "--variant=minbase",
        "bookworm",
        buildah("mount", base),
        *os.environ.get("DEBIAN_MIRROR", "").split(),
    )
    buildah("commit", "--rm", base, "docker.io/library/debian:12-slim")
    buildah("build", "--pull-never", "--tag=built", checkout)
    released = buildah("pull", "--quiet", f"oci-archive:{next(checkout.glob('dist/*-image.tar'))}")

    root, *built = contents("built")
    assert built == list(contents(released)[1:])
    copy = shutil.copytree(root, tmp_path / "root", symlinks=True)
    shutil.copy(azure.ca_file, copy / "roots.pem")
    check_render([*chroot(copy), "/usr/bin/kvsync"], azure, SSL_CERT_FILE="/roots.pem")
