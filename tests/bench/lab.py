"""What each measurement gets afresh: a control plane, the local Azure, and the programs under test."""

import contextlib
import gc
import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.bench import sandbox
from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.support.process import Process, clean_environment
from tests.support.vault import PUBLIC, LocalAzure, Vault, faults
from tests.support.wait import wait_for

VAULT_NAME = "bench"
HOSTS = (f"{VAULT_NAME}.{PUBLIC.vault_suffix}", PUBLIC.login_host)
VAULT_LATENCY = 0.020
TOKEN_LATENCY = 0.050
OBJECT_AGE = 86_400

_SYSTEM_ROOTS = Path("/etc/ssl/certs/ca-certificates.crt")
_REST_SECONDS = 2
_BEGAN = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - _BEGAN:4.0f} s  {text}", file=sys.stderr, flush=True)


class Program:
    """A program under test. With a `wrapper`, such as a profiler, the figures are still the program's."""

    def __init__(
        self, command: Sequence[str | Path], wrapper: Sequence[str], log: Path, env: Mapping[str, str]
    ):
        with Path(command[0]).open("rb") as binary:  # So that no start waits for the disk.
            while binary.read(1 << 20):
                pass
        self._name = Path(command[0]).name
        self._wrapped = bool(wrapper)
        self.began = time.monotonic()
        self.process = Process([*wrapper, *command], log, env)

    def cpu_seconds(self) -> float:
        fields = self._read("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return self._mib("VmHWM")

    def resident_mib(self) -> float:
        return self._mib("VmRSS")

    def connections(self, port: int) -> int:
        """How many TCP connections it has open to that port."""
        # The table is of the whole network namespace. It is read first, so that a connection which
        # replaces another is not counted beside it.
        rows = [line.split() for table in ("tcp", "tcp6") for line in self._read(f"net/{table}").splitlines()]
        sockets = {f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{port:04X}")}
        held = set()
        for descriptor in Path(f"/proc/{self._pid()}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held.add(str(descriptor.readlink()))
        return len(sockets & held)

    def terminate(self) -> None:
        """Lets it end in order, as a pod's deletion does."""
        os.kill(self._pid(), signal.SIGTERM)
        wait_for(lambda: not self.process.running, f"{self._name} to end", timeout=120)

    def stop(self) -> None:
        if self._wrapped and self.process.running:  # A profiler writes its report once its child has ended.
            with contextlib.suppress(AssertionError):
                self.terminate()
        self.process.kill()

    def _mib(self, figure: str) -> float:
        return int(re.findall(rf"{figure}:\s*(\d+) kB", self._read("status"))[0]) / 1024

    def _read(self, file: str) -> str:
        self.process.require_running()
        return Path(f"/proc/{self._pid()}/{file}").read_text()

    def _pid(self) -> int:
        for entry in Path("/proc").glob("[0-9]*") if self._wrapped else ():
            with contextlib.suppress(OSError):
                pid = int(entry.name)
                if os.getsid(pid) == self.process.pid and (entry / "comm").read_text().startswith(self._name):
                    return pid
        return self.process.pid


@dataclass(frozen=True)
class Lab:
    directory: Path
    cluster: Cluster
    azure: LocalAzure
    vault: Vault
    cleanup: contextlib.ExitStack

    @property
    def kube(self) -> Kube:
        return self.cluster.kube

    def vaults(self, count: int) -> list[Vault]:
        """The lab's own vault, and new ones like it."""
        more = [self.azure.new_vault(f"{VAULT_NAME}-{each}", self.vault.tenant) for each in range(1, count)]
        for vault in more:
            vault.latency = VAULT_LATENCY
        self.cleanup.enter_context(sandbox.resolving(vault.host for vault in more))
        return [self.vault, *more]

    def start(
        self, command: Sequence[str | Path], env: Mapping[str, str], wrapper: Sequence[str] = ()
    ) -> Program:
        # All load the same roots, and as many as in production. Go would read the folder besides the file.
        roots = self.directory / "roots.pem"
        if not roots.exists():
            roots.write_bytes(_SYSTEM_ROOTS.read_bytes() + self.azure.ca_file.read_bytes())
        shared = {
            "SSL_CERT_FILE": str(roots),
            "SSL_CERT_DIR": "/run/no-roots",
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": self.azure.plain_url,
        }
        log = self.directory / f"{Path(command[0]).name}.log"
        started = Program(command, wrapper, log, {**clean_environment(), **shared, **env})
        self.cleanup.callback(started.stop)
        return started

    def rest(self) -> None:
        """Lets the work of setting up end, before a clock starts."""
        gc.collect()
        gc.freeze()  # Or a collection would walk every object of the vault, and delay its replies.
        self.cleanup.callback(gc.unfreeze)
        time.sleep(_REST_SECONDS)

    def account_kubeconfig(self, namespace: str, account: str) -> Path:
        token = self.kube.account_token(namespace, account)
        return self.kube.write_kubeconfig(self.directory / f"{account}.kubeconfig", {"token": token})

    def install_peer(self, definitions: Sequence[Path]) -> Path:
        """Applies its CRDs, and returns the kubeconfig of a service account that may do anything.

        The administrator would be spared the authorisation and flow control that kvsync goes through.
        """
        self.kube.run("kubectl", "apply", "--server-side", *(f"--filename={each}" for each in definitions))
        self.kube.run("kubectl", "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
        self.kube.create(manifests.namespace("peer"))
        self.kube.create(manifests.service_account("peer"), "peer")
        role = ["--clusterrole=cluster-admin", "--serviceaccount=peer:peer"]
        self.kube.run("kubectl", "create", "clusterrolebinding", "peer", *role)
        return self.account_kubeconfig("peer", "peer")


@contextlib.contextmanager
def new_lab(directory: Path, audited: bool = False) -> Iterator[Lab]:
    """Works only in the sandbox, where port 443 is free and HOSTS resolve to it."""
    with contextlib.ExitStack() as stack:
        azure = stack.enter_context(LocalAzure(directory / "azure", ("127.0.0.1", 443)))
        cluster = stack.enter_context(Cluster(directory / "cluster", audited=audited))
        tenant = azure.new_tenant()
        tenant.faults.add(faults.slow(TOKEN_LATENCY))
        vault = azure.new_vault(VAULT_NAME, tenant)
        vault.latency = VAULT_LATENCY
        yield Lab(directory, cluster, azure, vault, stack)
