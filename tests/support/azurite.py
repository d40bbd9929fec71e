"""Storage Queues for the local Azure, kept by Azurite, Microsoft's emulator.

with Azurite(directory, azure) as storage:
    queue = storage.new_queue("my-cluster")
    queue.grant(identity)
    ...  # Give a KeyVault events: {queueUrl: queue.url}.
    queue.announce(vault, "db-password", vault.set_secret("db-password", "two"))
"""

import base64
import datetime
import http.client
import json
import re
import ssl
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self
from urllib.parse import urlencode
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tests.support import pki
from tests.support.process import Process, program
from tests.support.vault import Identity, LocalAzure, Vault
from tests.support.vault.entra import STORAGE_RESOURCE
from tests.support.vault.journal import Journal
from tests.support.vault.jwt import to_base64url
from tests.support.vault.messages import Json, Reply, Request
from tests.support.wait import DEFAULT_TIMEOUT, wait_for


def new_version_event(
    vault: Vault, name: str, version: str, *, kind: str = "Secret", cloud_events: bool = False
) -> Json:
    """What Event Grid sends for a new version of a Secret, Key or Certificate, in either schema."""
    group = f"/subscriptions/{uuid.UUID(int=1)}/resourceGroups/tests"
    source = f"{group}/providers/Microsoft.KeyVault/vaults/{vault.name}"
    event_type = f"Microsoft.KeyVault.{kind}NewVersionCreated"
    now = datetime.datetime.now(datetime.UTC).isoformat()
    data = {
        "Id": f"{vault.url}/{kind.lower()}s/{name}/{version}",
        "VaultName": vault.name,
        "ObjectType": kind,
        "ObjectName": name,
        "Version": version,
        "NBF": None,
        "EXP": None,
    }
    event = {"id": str(uuid.uuid4()), "subject": name, "data": data}
    if cloud_events:
        return event | {"source": source, "type": event_type, "time": now, "specversion": "1.0"}
    return event | {"topic": source, "eventType": event_type, "eventTime": now, "dataVersion": "1"}


def _bearer(audience: str) -> str:
    """Azurite checks a token's audience, issuer and dates, but no signature."""
    now = int(time.time())
    claims = {"aud": audience, "iss": "https://sts.windows.net/tests/", "iat": 0, "nbf": 0, "exp": now + 600}
    parts = [json.dumps(part).encode() for part in ({"typ": "JWT", "alg": "RS256"}, claims)]
    return "Bearer " + ".".join(map(to_base64url, [*parts, b"unsigned"]))


def _refusal(status: int, code: str) -> Reply:
    body = f'<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code></Error>'
    return Reply(status, body.encode(), {"Content-Type": "application/xml"})


class Queue:
    def __init__(self, storage: "Azurite", name: str):
        self.name = name
        self.url = f"https://{storage.host}/{name}"
        self.processors: set[Identity] = set()
        self.requests = Journal()  # A client's, with the method as the operation.
        self._storage = storage

    def grant(self, identity: Identity) -> None:
        """Gives it the role Storage Queue Data Message Processor."""
        self.processors.add(identity)

    def revoke(self, identity: Identity) -> None:
        self.processors.remove(identity)

    def create(self) -> None:
        self._manage("PUT", "")

    def delete(self) -> None:
        self._manage("DELETE", "")

    def put(self, text: str) -> None:
        """Returns once a message with exactly this text is in the queue."""
        message = f"<QueueMessage><MessageText>{escape(text)}</MessageText></QueueMessage>"
        self._manage("POST", "/messages", message.encode())

    def send(self, event: Json | list[Json], *, plain: bool = False) -> None:
        text = json.dumps(event)
        self.put(text if plain else base64.b64encode(text.encode()).decode())

    def announce(self, vault: Vault, name: str, version: str) -> None:
        """Does Event Grid's part after a secret has got a new version."""
        self.send(new_version_event(vault, name, version))

    def length(self) -> int:
        """Counts the messages that a reader has taken and not deleted, too."""
        return int(self._manage("GET", "?comp=metadata").headers["x-ms-approximate-messages-count"])

    def untouched(self) -> list[str]:
        """The first messages that no reader has ever taken."""
        listed = ElementTree.fromstring(self._manage("GET", "/messages?peekonly=true&numofmessages=32").body)
        return [each.findtext("MessageText", "") for each in listed if each.findtext("DequeueCount") == "0"]

    def _manage(self, method: str, target: str, body: bytes = b"") -> Reply:
        headers = {"authorization": _bearer(STORAGE_RESOURCE), "content-type": "application/xml"}
        reply = self._storage.call(method, f"/{self.name}{target}", headers, body)
        if reply.status >= 300:
            raise RuntimeError(f"Azurite answered {method} {target} with {reply.status}: {reply.body!r}")
        return reply


class Azurite:
    """One storage account, in memory and on loopback, while the `with` block lasts.

    Clients reach it under Azure's host name, as they reach a vault. Azurite knows no identities or roles, so
    those are checked on the way in; all else is its own answer.
    """

    def __init__(self, directory: Path, azure: LocalAzure, account: str = "shopevents"):
        self.host = f"{account}.queue.core.windows.net"
        self._directory = directory
        self._azure = azure
        self._queues: dict[str, Queue] = {}
        self._relays = ThreadPoolExecutor(8, "azurite")

    def __enter__(self) -> Self:
        self._directory.mkdir(parents=True, exist_ok=True)
        # It takes tokens over TLS only.
        server = pki.issue("Azurite", hosts=["127.0.0.1"])
        pem = self._directory / "azurite.pem"
        pem.write_bytes(server.key_pem + server.pem)
        self._tls = ssl.create_default_context(cadata=server.pem.decode())
        command: list[str | Path] = [program("azurite-queue"), "--queueHost", "127.0.0.1", "--queuePort", "0"]
        command += ["--disableTelemetry", "--inMemoryPersistence", "--silent"]
        command += ["--oauth", "basic", "--cert", pem, "--key", pem]
        log = self._directory / "azurite.log"
        log.unlink(missing_ok=True)
        self._process = Process(command, log)

        def announced() -> re.Match[str] | None:
            self._process.require_running()
            return re.search(r"listens on https://127\.0\.0\.1:(\d+)\n", self._process.output())

        try:
            self._port = int(wait_for(announced, "Azurite to listen", 4 * DEFAULT_TIMEOUT)[1])
        except BaseException:
            self._process.kill()
            raise
        self._azure.add_hosts(self.host)
        self._azure.services[self.host] = self._serve
        return self

    def __exit__(self, *_: object) -> None:
        del self._azure.services[self.host]
        self._process.kill()
        self._relays.shutdown()

    def new_queue(self, name: str) -> Queue:
        queue = self._queues[name] = Queue(self, name)
        queue.create()
        return queue

    def call(self, method: str, target: str, headers: dict[str, str], body: bytes = b"") -> Reply:
        """One request to the emulator's own account."""
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self._port, timeout=DEFAULT_TIMEOUT, context=self._tls
        )
        try:
            connection.request(method, f"/devstoreaccount1{target}", body, headers)
            response = connection.getresponse()
            kept = {name: value for name, value in response.getheaders() if name.startswith("x-ms-")}
            return Reply(response.status, response.read(), kept)
        finally:
            connection.close()

    def _serve(self, request: Request) -> Reply:
        # The local Azure's one thread must not wait for the emulator.
        reply = Reply(0)

        def relay() -> None:
            answer = self._answer(request)
            reply.status, reply.body, reply.headers = answer.status, answer.body, answer.headers

        reply.held_until = self._relays.submit(relay)
        return reply

    def _answer(self, request: Request) -> Reply:
        token = self._azure.entra.token(request.headers.get("authorization", "").removeprefix("Bearer "))
        queue = self._queues.get(request.path.split("/")[1])
        if token is None or token.expires <= time.time():
            reply = _refusal(401, "InvalidAuthenticationInfo")
        elif queue is None or token.identity not in queue.processors:
            reply = _refusal(403, "AuthorizationPermissionMismatch")
        else:
            headers = {name: value for name, value in request.headers.items() if name.startswith("x-ms-")}
            headers["authorization"] = _bearer(token.resource)
            reply = self.call(request.method, f"{request.path}?{urlencode(request.query)}", headers)
        if queue:
            caller = token.identity.client_id if token else ""
            queue.requests.record(caller, request.method, "messages", queue.name, reply.status)
        return reply
