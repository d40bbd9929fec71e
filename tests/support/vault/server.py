"""The local Azure's ports, its certificate authority, and routing by host name."""

import asyncio
import ssl
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from tests.support import pki
from tests.support.vault import control, imds, nmi
from tests.support.vault.clouds import CHINA, PUBLIC, US_GOVERNMENT, Cloud
from tests.support.vault.connection import Connection, Listener
from tests.support.vault.data_plane import DataPlane
from tests.support.vault.entra import Entra
from tests.support.vault.identities import Tenant
from tests.support.vault.messages import Reply, Request
from tests.support.vault.store import Vault
from tests.support.vault.token_proxy import TokenProxy


class LocalAzure:
    """Serves on its own thread while the `with` block lasts, and never opens a connection itself.

    Clients use Azure's real host names, and arrive in one of two ways: through `proxy_url`, or straight
    at `address` once their resolver says so (for pods, hostAliases and port 443).
    """

    def __init__(self, directory: Path, address: tuple[str, int] = ("127.0.0.1", 0)):
        self.address = address
        self.proxy_url = ""
        self.tls_proxy_url = ""  # The same proxy, inside TLS.
        self.plain_url = ""  # The metadata service, NMI, and the control interface.
        self.imds_url = ""  # The metadata service again, on the host of `address`.
        self.entra = Entra()
        self.imds = imds.Imds(self.entra)
        self.nmi = nmi.Nmi(self.entra)
        self.vaults: dict[str, Vault] = {}  # By host.
        self.services: dict[str, Callable[[Request], Reply]] = {}  # Others, by a host given to add_hosts.
        self.token_proxies: dict[str, TokenProxy] = {}  # By name. They are served at `address`.
        self.connections: Counter[str] = Counter()  # By host, those that carried a request.
        self.tunnels: Counter[str] = Counter()  # By host, the CONNECT requests, even if refused.
        self.stray_requests: list[Request] = []  # Those for hosts that nothing here serves.

        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._authority = pki.issue("Local Azure Root", authority=True)
        self.ca_file = directory / "ca.pem"
        self.ca_file.write_bytes(self._authority.pem)
        self._data_plane = DataPlane(self.entra)
        self._hosts: set[str] = set()
        self._login_hosts: set[str] = set()
        for cloud in (PUBLIC, US_GOVERNMENT, CHINA):
            self._add_cloud(cloud)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="local-azure", daemon=True)
        self._servers: list[asyncio.Server] = []
        self._live: set[Connection] = set()

    def __enter__(self) -> Self:
        secure = Listener(self._serve_https, lambda: self._tls, opened=self._count_connection)
        proxy = Listener(secure.serve, secure.tls, self._admit, secure.opened)
        self.address = (self.address[0], self._listen(secure, *self.address))
        self.proxy_url = f"http://127.0.0.1:{self._listen(proxy)}"
        outer = pki.issue("Local proxy", self._authority, hosts=["127.0.0.1"]).server_context(self._directory)
        self.tls_proxy_url = f"https://127.0.0.1:{self._listen(proxy, tls=outer)}"
        self.plain_url = f"http://127.0.0.1:{self._listen(Listener(self._serve_plain))}"
        host = self.address[0]
        self.imds_url = f"http://{host}:{self._listen(Listener(self.imds.serve), host)}"
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._shut_down)
        self._thread.join()
        self._loop.close()

    def environment(self) -> dict[str, str]:
        """The standard variables that send all of a process's Azure traffic here."""
        return {
            "HTTPS_PROXY": self.proxy_url,
            "NO_PROXY": "127.0.0.1,localhost",
            "SSL_CERT_FILE": str(self.ca_file),
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": self.plain_url,
        }

    @property
    def nmi_port(self) -> int:
        """For the setting node.nmiPort. Like the real NMI, it serves only callers on loopback."""
        return int(self.plain_url.rpartition(":")[2])

    def new_tenant(self, cloud: Cloud = PUBLIC, tenant_id: str = "") -> Tenant:
        self._add_cloud(cloud)
        tenant = Tenant(cloud, tenant_id)
        self.entra.add(tenant)
        return tenant

    def new_vault(self, name: str, tenant: Tenant) -> Vault:
        """An empty vault, in place of any earlier one of that name."""
        vault = Vault(name, tenant)
        self.vaults[vault.host] = vault
        return vault

    def add_hosts(self, *hosts: str) -> None:
        """Answers for more names, with a valid certificate."""
        if not self._hosts.issuperset(hosts):
            self._hosts.update(hosts)
            server = pki.issue("Local Azure", self._authority, hosts=sorted(self._hosts))
            self._tls = server.server_context(self._directory)
            self._tls.sni_callback = self._choose_server

    def _choose_server(self, connection: Any, name: str | None, _: object) -> None:
        connection.requested_name = name or ""
        if proxy := self.token_proxies.get(name or ""):
            connection.context = proxy.tls

    def _add_cloud(self, cloud: Cloud) -> None:
        self._login_hosts.update(cloud.login_hosts)
        self.add_hosts(f"*.{cloud.vault_suffix}", *cloud.login_hosts)

    def _listen(
        self, listener: Listener, host: str = "127.0.0.1", port: int = 0, tls: ssl.SSLContext | None = None
    ) -> int:
        opening = self._loop.create_server(
            lambda: Connection(listener, self._live), host, port, backlog=1024, ssl=tls
        )
        self._servers.append(self._loop.run_until_complete(opening))
        return int(self._servers[-1].sockets[0].getsockname()[1])

    def _shut_down(self) -> None:
        for server in self._servers:
            server.close()
        for connection in list(self._live):
            connection.abort()
        self._loop.call_soon(self._loop.stop)

    def _count_connection(self, request: Request) -> None:
        self.connections[request.host] += 1

    def _admit(self, request: Request) -> bool:
        host = request.path.rpartition(":")[0].lower()
        self.tunnels[host] += 1
        vault = self.vaults.get(host)
        return not vault.faults.down if vault else host in self._hosts

    def _serve_https(self, request: Request) -> Reply:
        host = request.host
        if proxy := self.token_proxies.get(request.server_name):
            return proxy.serve(self.entra, request)
        if vault := self.vaults.get(host):
            return self._data_plane.serve(vault, request)
        if host in self._login_hosts:
            return self.entra.serve(request)
        if service := self.services.get(host):
            return service(request)
        self.stray_requests.append(request)
        return Reply(404)

    def _serve_plain(self, request: Request) -> Reply:
        if request.path == imds.PATH:
            return self.imds.serve(request)
        if request.path == nmi.PATH:
            return self.nmi.serve(request)
        return control.serve(list(self.vaults.values()), request)
