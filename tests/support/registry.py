"""A real OCI registry, with TLS and a password."""

import json
import socket
from pathlib import Path
from typing import Self

from tests.support import pki
from tests.support.process import Process, free_ports, program
from tests.support.wait import wait_for

USER, PASSWORD = "tests", "test-password"
_BCRYPT_OF_PASSWORD = "$2y$04$Dw4FAl3xHoU/yyoCzF741egPT1RWLIDgVV85HKv9k0yg9txw77KpS"


class Registry:
    """Serves at `host` while the `with` block lasts."""

    def __init__(self, directory: Path, ip: str):
        directory.mkdir()
        self._directory = directory
        self._address = (ip, free_ports(1)[0])
        self.host = f"{ip}:{self._address[1]}"
        authority = pki.issue("Registry Root", authority=True)
        server = pki.issue("registry", authority, hosts=[ip])
        self.ca_file = directory / "ca.pem"
        self.ca_file.write_bytes(authority.pem)
        (directory / "server.pem").write_bytes(server.key_pem + server.pem)
        (directory / "htpasswd").write_text(f"{USER}:{_BCRYPT_OF_PASSWORD}\n")

    def __enter__(self) -> Self:
        pem = str(self._directory / "server.pem")
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(self._directory / "data")}},
            "http": {"addr": self.host, "tls": {"certificate": pem, "key": pem}},
            "auth": {"htpasswd": {"realm": "tests", "path": str(self._directory / "htpasswd")}},
        }
        config = self._directory / "config.json"
        config.write_text(json.dumps(settings))
        self._process = Process([program("docker-registry"), "serve", config], self._directory / "log")
        wait_for(self._listening, "the registry")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()

    def _listening(self) -> bool:
        self._process.require_running()
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0
