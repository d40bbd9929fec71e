"""A real Kubernetes control plane on loopback, with no root and no nodes."""

import base64
import json
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tests.support import audit, pki
from tests.support.kube import ApiError, Kube, write_kubeconfig
from tests.support.process import Process, clean_environment, free_ports, program
from tests.support.wait import wait_for

ISSUER = "https://issuer.cluster.test"
# As on AKS, the API server's certificate gives this away.
CLUSTER_ID = "66f1c0de5eed0a0001b2c3d4"


class Cluster:
    """etcd and kube-apiserver while the `with` block lasts. `kube` is the cluster's administrator."""

    def __init__(self, directory: Path, audited: bool = True, api_flags: Sequence[str] = ()):
        self.directory = directory
        self._audited = audited
        self._api_flags = api_flags
        self.etcd_port, self._peer_port, self.api_port = free_ports(3)
        self._processes: dict[str, Process] = {}
        self._wants_controllers = False

        directory.mkdir(parents=True, exist_ok=True)
        self.authority = pki.issue("cluster", authority=True)
        # Pods know the API server by its Service's address.
        hosts = ["127.0.0.1", "localhost", "10.96.0.1", f"hcp-kubernetes.{CLUSTER_ID}.svc.cluster.local"]
        server = pki.issue("kube-apiserver", self.authority, hosts=hosts)
        token = secrets.token_hex(16)
        (directory / "ca.crt").write_bytes(self.authority.pem)
        (directory / "api.crt").write_bytes(server.pem)
        (directory / "api.key").write_bytes(server.key_pem)
        (directory / "accounts.key").write_bytes(pki.private_pem(pki.new_key("rsa")))
        (directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        (directory / "audit.json").write_text(json.dumps(audit.POLICY))
        (directory / "audit.log").touch()
        cluster = {
            "server": f"https://127.0.0.1:{self.api_port}",
            "certificate-authority-data": base64.b64encode(self.authority.pem).decode(),
        }
        self.kubeconfig = write_kubeconfig(directory / "kubeconfig", cluster, {"token": token})
        self.kube = Kube(self.kubeconfig)

    def __enter__(self) -> Self:
        try:
            self._start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kube.close()
        while self._processes:  # The data is thrown away, so a graceful stop would only cost time.
            self._processes.popitem()[1].kill()

    def audit(self) -> audit.AuditLog:
        return audit.AuditLog(self.directory / "audit.log")

    def start_api_server(self) -> None:
        files = self.directory
        auditing = [
            f"--audit-policy-file={files}/audit.json",
            f"--audit-log-path={files}/audit.log",
            "--audit-log-maxsize=100000",
        ]
        server = self._start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.api_port}",
            f"--tls-cert-file={files}/api.crt",
            f"--tls-private-key-file={files}/api.key",
            f"--token-auth-file={files}/tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--service-account-issuer={ISSUER}",
            f"--service-account-key-file={files}/accounts.key",
            f"--service-account-signing-key-file={files}/accounts.key",
            *(auditing if self._audited else []),
            *self._api_flags,
        )

        def ready() -> bool:
            server.require_running()
            try:
                self.kube.raw("GET", "/readyz")
                self.kube.raw("GET", "/api/v1/namespaces/default")
            except (OSError, ApiError):
                return False
            return True

        wait_for(ready, f"kube-apiserver (see {server.log})", timeout=180)
        if self._wants_controllers:
            self.start_controllers()

    def stop_api_server(self) -> None:
        """As in a crash. The controller manager goes too, or it would return late from its back-off."""
        for name in ("kube-controller-manager", "kube-apiserver"):
            if process := self._processes.pop(name, None):
                process.kill()
        self.kube.close()

    def back_up(self) -> None:
        """Copies etcd's files while it is paused, as a disk's snapshot would."""
        with self._processes["etcd"].paused():
            shutil.copytree(self.directory / "etcd", self.directory / "backup")

    def restore(self) -> None:
        """Starts a stopped API server on the backup. Revisions go back too, which no watch is told."""
        self._processes.pop("etcd").kill()
        shutil.rmtree(self.directory / "etcd")
        (self.directory / "backup").rename(self.directory / "etcd")
        self._start_etcd()
        self.start_api_server()

    def start_controllers(self) -> None:
        """Call this after installing CRDs: the garbage collector looks for new kinds only every 30 s."""
        self._wants_controllers = True
        if running := self._processes.pop("kube-controller-manager", None):
            running.kill()
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=garbage-collector-controller,namespace-controller,serviceaccount-controller",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        )

    def _start_etcd(self) -> None:
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{self._peer_port}"
        self._start(
            "etcd",
            f"--data-dir={self.directory}/etcd",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def _start(self, name: str, *args: str) -> Process:
        env = clean_environment() | {"GOGC": "300"}  # Memory is cheaper here than CPU.
        self._processes[name] = Process([program(name), *args], self.directory / f"{name}.log", env)
        return self._processes[name]
