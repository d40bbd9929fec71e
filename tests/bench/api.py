"""The API server at little cost to the harness, which shares its cores with what it measures."""

import base64
import contextlib
import http.client
import json
import math
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import yaml

from tests.bench.lab import Program
from tests.support.kube import ApiError, Json, Kube
from tests.support.metrics import Metrics

_CONNECTIONS = 32
_WRITE_VERBS = {"POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"}
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class Write(NamedTuple):
    method: str
    path: str
    body: Json


def creation(kube: Kube, manifest: Json) -> Write:
    return Write("POST", kube.path(manifest["kind"], "", manifest["metadata"].get("namespace", "")), manifest)


class _Endpoint:
    def __init__(self, kubeconfig: Path):
        config = yaml.safe_load(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._tls = ssl.create_default_context(cadata=authority)
        self._port = urlsplit(cluster["server"]).port
        self._token = config["users"][0]["user"]["token"]

    def connect(self) -> ssl.SSLSocket:
        plain = socket.create_connection(("127.0.0.1", self._port))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._tls.wrap_socket(plain, server_hostname="127.0.0.1")

    def encode(self, method: str, path: str, body: Json | None = None, accept: str = "") -> bytes:
        payload = "" if body is None else json.dumps(body)
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self._token}\r\n"
            f"Accept: {accept or 'application/json'}\r\n"
            f"User-Agent: bench\r\nContent-Type: {content_type}\r\nContent-Length: {len(payload)}\r\n\r\n"
            f"{payload}"
        ).encode()


def _require_success(replies: BufferedReader) -> None:
    """Reads one reply, in a fraction of the time that http.client spends on its headers."""
    first = replies.readline()
    if not first:
        raise ConnectionError("the API server closed the connection")
    length, body = None, b""
    while line := replies.readline().strip():
        if line.startswith(b"Content-Length:"):
            length = int(line.partition(b":")[2])
    if length is not None:
        body = replies.read(length)
    else:
        while chunk := replies.read(int(replies.readline(), 16) + 2)[:-2]:
            body += chunk
    if (status := int(first.split()[1])) >= 300:
        raise ApiError(status, body.decode(errors="replace"))


def write_all(kubeconfig: Path, writes: Sequence[Write]) -> float:
    """Sends them concurrently, and returns the seconds taken. Encoding and connecting are not timed."""
    endpoint = _Endpoint(kubeconfig)
    requests = iter([endpoint.encode(*each) for each in writes])

    def drain(connection: ssl.SSLSocket) -> None:
        with connection.makefile("rb") as replies:
            for request in requests:
                connection.sendall(request)
                _require_success(replies)

    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(endpoint.connect()) for _ in range(min(_CONNECTIONS, len(writes)))]
        pool = stack.enter_context(ThreadPoolExecutor(_CONNECTIONS))
        began = time.monotonic()
        list(pool.map(drain, connections))
        return time.monotonic() - began


def create_all(kube: Kube, objects: Iterable[Json]) -> None:
    write_all(kube.kubeconfig, [creation(kube, each) for each in objects])


def count_writes(kube: Kube) -> Counter[str]:
    """Attempts so far by anyone, Leases aside, as "VERB resource". Costly: call it outside timed spans."""
    lines = kube.raw("GET", "/metrics").decode().splitlines()
    requests = Metrics("\n".join(line for line in lines if line.startswith("apiserver_request_total{")))
    if not requests.samples:
        raise RuntimeError("the API server's metrics have no apiserver_request_total")
    counts: Counter[str] = Counter()
    for _, labels, count in requests.samples:
        if labels["verb"] in _WRITE_VERBS and labels["resource"] != "leases":
            counts[f"{labels['verb']} {labels['resource']}/{labels['subresource']}".rstrip("/")] += int(count)
    return counts


def await_quiet(kube: Kube, seconds: float, pause: float = 1) -> None:
    """Returns once nobody has written for `pause` seconds, or after `seconds`."""
    deadline = time.monotonic() + seconds
    before, after = None, count_writes(kube)
    while before != after and time.monotonic() < deadline:
        time.sleep(pause)
        before, after = after, count_writes(kube)


class Arrival:
    """A Secret's awaited content. `at` is when the watch showed it, on the monotonic clock."""

    def __init__(self, data: Mapping[str, str]):
        self.data = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
        self.at: float | None = None

    def since(self, moment: float) -> float:
        """Infinite if it has not come."""
        return math.inf if self.at is None else self.at - moment


class SecretWatch:
    """One watch on Secrets while the `with` block lasts. Only the right values count as an arrival.

    With `metadata_only` every Secret looks empty, so the caller expects no data and checks some itself.
    """

    def __init__(self, kube: Kube, namespace: str = "", metadata_only: bool = False):
        self._awaited: dict[tuple[str, str], Arrival] = {}
        self._changed = threading.Condition()
        self._ended = False
        self._endpoint = _Endpoint(kube.kubeconfig)
        self._path = kube.path("Secret", "", namespace)
        self._accept = _METADATA if metadata_only else ""
        self._connection = self._endpoint.connect()
        self._reply = self._request("0")
        self._thread = threading.Thread(target=self._follow, name="secret-watch", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._connection, socket.SHUT_RDWR)  # Below TLS, which is being read.
        self._thread.join()
        self._reply.close()
        self._connection.close()

    def expect(self, namespace: str, name: str, data: Mapping[str, str]) -> Arrival:
        """Call this before causing the write."""
        with self._changed:
            arrival = self._awaited[namespace, name] = Arrival(data)
        return arrival

    @property
    def pending(self) -> int:
        return len(self._awaited)

    def wait(self, writer: Program, seconds: float) -> bool:
        """Says whether all that is expected has arrived within that time, and then expects it no longer."""
        deadline = time.monotonic() + seconds
        with self._changed:
            while not self._changed.wait_for(lambda: self._ended or not self._awaited, 1):
                writer.process.require_running()
                if time.monotonic() > deadline:
                    self._awaited.clear()
                    return False
            if self._ended:
                raise RuntimeError("the watch on Secrets has ended")
            return True

    def _request(self, version: str) -> http.client.HTTPResponse:
        path = f"{self._path}?watch=1&resourceVersion={version}&timeoutSeconds=86400"
        self._connection.sendall(self._endpoint.encode("GET", path, accept=self._accept))
        reply = http.client.HTTPResponse(self._connection)
        reply.begin()
        if reply.status != 200:
            raise ApiError(reply.status, "cannot watch Secrets")
        return reply

    def _secrets(self) -> Iterator[Json]:
        version = "0"
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                for line in self._reply:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        return
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] in ("ADDED", "MODIFIED"):
                        yield event["object"]
                self._reply = self._request(version)  # The API server ends a watch that falls behind.

    def _follow(self) -> None:
        try:
            for secret in self._secrets():
                key = secret["metadata"]["namespace"], secret["metadata"]["name"]
                with self._changed:
                    if key in self._awaited and self._awaited[key].data == secret.get("data", {}):
                        self._awaited.pop(key).at = time.monotonic()
                        if not self._awaited:
                            self._changed.notify()
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
