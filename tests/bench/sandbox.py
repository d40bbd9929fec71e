"""Private namespaces, in which Azure's real host names lead to loopback and nothing leads elsewhere."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tests.support.process import program

_OUTSIDE = "KVSYNC_BENCH_OUTSIDE"
_HOSTS = Path("/run/hosts")


def _entries(hosts: Iterable[str]) -> str:
    return "".join(f"127.0.0.1 {host}\n" for host in hosts)


def _unshare() -> list[str]:
    user = ["--map-root-user"] if os.geteuid() != 0 else []
    return [program("unshare"), *user, "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def available() -> bool:
    return subprocess.run([*_unshare(), "true"], capture_output=True).returncode == 0


def enter(hosts: Iterable[str]) -> None:
    """Starts this program again inside, where the call returns. Its children and mounts end with it."""
    network = str(Path("/proc/self/ns/net").readlink())
    if os.environ.get(_OUTSIDE, network) == network:
        if not available():
            raise PermissionError("cannot make private namespaces; run as root, or allow user namespaces")
        command = [*_unshare(), sys.executable, *sys.orig_argv[1:]]
        os.execve(command[0], command, os.environ | {_OUTSIDE: network})

    subprocess.run([program("ip"), "link", "set", "lo", "up"], check=True)
    subprocess.run([program("mount"), "-t", "tmpfs", "tmpfs", "/run"], check=True)
    _HOSTS.write_text(_entries(["localhost", *hosts]))
    subprocess.run([program("mount"), "--bind", _HOSTS, "/etc/hosts"], check=True)


@contextlib.contextmanager
def resolving(hosts: Iterable[str]) -> Iterator[None]:
    """More names while the `with` block lasts. Every lookup reads them all, so they must not stay."""
    before = _HOSTS.read_text()
    _HOSTS.write_text(before + _entries(hosts))
    try:
        yield
    finally:
        _HOSTS.write_text(before)
