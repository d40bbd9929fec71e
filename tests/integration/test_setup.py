"""Set-up on a machine that lacks things, with a local download server and a recording apt."""

import hashlib
import io
import re
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
VERSIONS = dict(re.findall(r"^(\w+)_version=(.+)$", (SCRIPTS / "install-programs").read_text(), re.MULTILINE))
ARCH = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
DOWNLOADS = {
    "kubectl": f"release/v{VERSIONS['kubernetes']}/bin/linux/{ARCH}/kubectl",
    "helm": f"helm-v{VERSIONS['helm']}-linux-{ARCH}.tar.gz",
    "cosign": f"sigstore/cosign/releases/download/v{VERSIONS['cosign']}/cosign-linux-{ARCH}",
    **{
        name: f"{owner}/{name}/releases/download/v{version}/{name}_{version}_linux_{ARCH}.tar.gz"
        for owner, name in (("oras-project", "oras"), ("anchore", "syft"))
        for version in [VERSIONS[name]]
    },
}
# Everything on the machine's PATH, so that it has no micromamba, sudo or apt unless a test adds one.
UTILITIES = "bash cat chmod curl dirname dpkg env grep gzip ln mkdir mktemp mv nice nproc rm sha256sum tar"


class Machine:
    def __init__(self, home):
        self.home = home
        self.path = home / "path"
        self.path.mkdir()
        for name in UTILITIES.split():
            (self.path / name).symlink_to(shutil.which(name))
        self.env = {"HOME": str(home), "PATH": str(self.path)}
        self.installed = home / ".cache/kvsync/bin"

    def add_command(self, name, script):
        (self.path / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.path / name).chmod(0o755)

    def run(self, script, *args):
        return subprocess.run([SCRIPTS / script, *args], env=self.env, capture_output=True, text=True)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def program(name):
    return f"#!/bin/sh\necho this is {name}\n".encode()


def checksum_file(name):
    """Kubernetes and Helm publish a checksum beside each file, and the others one list for a release."""
    if name in ("kubectl", "helm"):
        return f"{DOWNLOADS[name]}.sha256"
    return re.sub(r"[-_]linux.*", "_checksums.txt", DOWNLOADS[name])


def download(name):
    if not DOWNLOADS[name].endswith(".tar.gz"):
        return program(name)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo(f"linux-{ARCH}/helm" if name == "helm" else name)
        member.size = len(program(name))
        tar.addfile(member, io.BytesIO(program(name)))
    return archive.getvalue()


@pytest.fixture
def releases(machine):
    """The folder of a download server that the machine uses as every mirror."""
    folder = machine.home / "releases"
    for name in DOWNLOADS:
        path, content = folder / DOWNLOADS[name], download(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        checksum = hashlib.sha256(content).hexdigest()
        if checksum_file(name).endswith(".txt"):
            checksum = f"{'1' * 64}  another\n{checksum}  {path.name}"
        (folder / checksum_file(name)).write_text(checksum + "\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        machine.env |= {f"KVSYNC_{each}_MIRROR": url for each in ("KUBERNETES", "HELM", "GITHUB")}
        yield folder
        server.shutdown()


@pytest.mark.parametrize("name", DOWNLOADS)
def test_without_micromamba_a_program_is_downloaded_once(machine, releases, name):
    first = machine.run("install-programs", name)
    assert first.returncode == 0, first.stderr
    assert subprocess.check_output([machine.installed / name], text=True) == f"this is {name}\n"

    shutil.rmtree(releases)
    second = machine.run("install-programs", name)
    assert (second.returncode, second.stdout, second.stderr) == (0, "", "")


@pytest.mark.parametrize("name", DOWNLOADS)
@pytest.mark.parametrize("checksum", ["0" * 64, "", "<html>Sign in</html>"])
def test_a_download_with_the_wrong_checksum_leaves_nothing_behind(machine, releases, name, checksum):
    (releases / checksum_file(name)).write_text(checksum)
    result = machine.run("install-programs", name)
    assert result.returncode == 1
    assert f"{DOWNLOADS[name]} does not match its published checksum" in result.stderr
    assert [path for path in (machine.home / ".cache").rglob("*") if not path.is_dir()] == []


def test_a_download_with_no_checksum_is_refused(machine, releases):
    (releases / f"{DOWNLOADS['kubectl']}.sha256").unlink()
    result = machine.run("install-programs", "kubectl")
    assert result.returncode != 0
    assert "404" in result.stderr
    assert not (machine.installed / "kubectl").exists()


def pretend_to_be(machine, uid, installed=()):
    """Makes apt-get and sudo print their arguments instead of acting."""
    machine.add_command("id", f"echo {uid}")
    machine.add_command("dpkg-query", "\n".join(f"echo {name}:installed" for name in installed))
    machine.add_command("apt-get", 'echo "apt-get $*"')
    machine.add_command("sudo", 'printf "sudo "; exec "$@"')


def requested_packages(result):
    (line,) = (line for line in result.stdout.splitlines() if re.search("apt-get .* install ", line))
    return {word for word in line.split(" install ")[1].split() if not word.startswith("-")}


def test_only_missing_packages_are_installed(machine):
    pretend_to_be(machine, 0)
    everything = requested_packages(machine.run("setup", "build"))

    pretend_to_be(machine, 0, everything - {"cmake"})
    assert requested_packages(machine.run("setup", "build")) == {"cmake"}

    pretend_to_be(machine, 0, everything)
    result = machine.run("setup", "build")
    assert (result.returncode, result.stdout) == (0, "")


def test_a_build_on_libcurl_does_without_cpprestsdk(machine):
    pretend_to_be(machine, 0)
    everything = requested_packages(machine.run("setup", "build"))
    machine.env["KVSYNC_HTTP"] = "curl"
    assert everything - requested_packages(machine.run("setup", "build")) == {"libcpprest-dev"}


@pytest.mark.parametrize(("uid", "uses_sudo"), [(0, False), (1000, True)])
def test_sudo_is_used_only_when_not_root(machine, uid, uses_sudo):
    pretend_to_be(machine, uid)
    assert ("sudo apt-get" in machine.run("setup", "build").stdout) == uses_sudo


def test_a_user_without_sudo_is_told_what_to_do(machine):
    pretend_to_be(machine, 1000)
    (machine.path / "sudo").unlink()
    result = machine.run("setup", "build")
    assert result.returncode == 1
    assert "as root" in result.stderr


def test_no_service_is_installed_and_no_package_removed(machine):
    pretend_to_be(machine, 0)
    machine.add_command("apt-get", 'echo "apt-get $*"; case "$*" in *" install "*) exit 100;; esac')
    result = machine.run("setup", "test")
    assert result.returncode == 100
    assert "--no-remove" in result.stdout
    assert "clang-tidy-22" in requested_packages(result)
    assert not requested_packages(result) & {"containerd", "etcd-server", "prometheus", "runc"}


# Reports as many passed tests as its report's name has letters, and a skipped one.
RUNNER = """
echo "ran $*"
for word; do case $word in *.xml) report=$word; esac; done
name=${report##*/}
echo "${name%.xml}" | grep -o . | while read -r _; do printf '<testcase name="a"/>'; done >"$report"
echo '<testcase name="b"><skipped/></testcase>' >>"$report"
"""


@pytest.fixture
def checkout(machine):
    """A copy of the scripts, in which every step of `scripts/test` passes at once."""
    root = machine.home / "checkout"
    shutil.copytree(SCRIPTS, root / "scripts")
    (root / "build").mkdir()
    for name in ("cmake", "unshare"):
        machine.add_command(name, "exit 0")
    for name in ("ctest", "pytest"):
        machine.add_command(name, RUNNER)
    for name in ("lint", "image"):
        (root / "scripts" / name).write_text("#!/bin/sh\n")
    sandbox = root / "tests/support/node-sandbox"
    sandbox.parent.mkdir(parents=True)
    sandbox.write_text('#!/bin/sh\nexec "$@"\n')
    sandbox.chmod(0o755)
    return root


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_skipping_the_end_to_end_tier_is_announced_and_fails_only_in_ci(machine, checkout, ci, status):
    machine.add_command("unshare", "exit 1")
    machine.env["CI"] = ci
    result = machine.run(checkout / "scripts/test")
    assert result.returncode == status
    assert "SKIPPED: the end-to-end tests" in result.stderr
    assert re.fullmatch("FAILED.*skipped.*" if ci else "PASSED.*were SKIPPED", result.stdout.splitlines()[-1])


def test_the_last_line_says_what_passed(machine, checkout):
    result = machine.run(checkout / "scripts/test")
    assert result.returncode == 0
    counts = "10 unit and 17 integration tests; 15 and 22 again under sanitizers; 3 end-to-end tests"
    assert re.fullmatch(rf"PASSED in \d+m\d\ds: lint; {counts}", result.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("command", "failing", "step"),
    [
        ("pytest", "tests/e2e", "end-to-end"),
        ("pytest", "ignore", "tests in build-asan"),
        ("ctest", "asan", "tests in build-asan"),
    ],
)
def test_tiers_that_run_side_by_side_each_fail_the_run(machine, checkout, command, failing, step):
    machine.add_command(command, RUNNER + f'case "$*" in *{failing}*) exit 3; esac')
    result = machine.run(checkout / "scripts/test")
    assert result.returncode == 3
    *_, log, last = result.stdout.splitlines()
    assert log.endswith(" tests/e2e")
    assert re.match(rf"FAILED after \w+: {step}", last)


@pytest.mark.parametrize(
    ("command", "failing", "step"),
    [
        ("ctest", "--test-dir build ", "tests in build"),
        ("pytest", "/build-integration.xml", "tests in build"),
        ("cmake", "--build build-asan", "building build-asan"),
    ],
)
def test_the_first_tests_and_the_build_beside_them_each_fail_the_run(
    machine, checkout, command, failing, step
):
    passes = "" if command == "cmake" else RUNNER
    machine.add_command(command, passes + f'case "$*" in *"{failing}"*) exit 3; esac')
    result = machine.run(checkout / "scripts/test")
    assert result.returncode == 3
    assert re.fullmatch(rf"FAILED after \w+: {step}", result.stdout.splitlines()[-1])
