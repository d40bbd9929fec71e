"""HTTP requests and replies."""

import json
from concurrent.futures import Future
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

Json = dict[str, Any]


@dataclass(slots=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # Names are in lower case.
    body: bytes = b""
    server_name: str = ""  # From the TLS handshake.
    connected_at: float = 0  # When its connection was made, by time.monotonic.

    @classmethod
    def parse(cls, head: bytes) -> "Request":
        """Raises ValueError for anything but a request line and headers."""
        first, *lines = head.decode("latin-1").split("\r\n")
        method, target, _ = first.split(" ")
        path, _, query = target.partition("?")
        headers = {}
        for line in lines:
            name, value = line.split(":", 1)
            headers[name.lower()] = value.strip()
        return cls(method, path, dict(parse_qsl(query)), headers)

    @property
    def host(self) -> str:
        return self.headers.get("host", "").partition(":")[0].lower()


@dataclass(slots=True)
class Reply:
    status: int  # 0 resets the connection instead.
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    held_until: Future[None] | None = None
    truncated: bool = False

    def encode(self) -> bytes:
        headers = "".join([f"{name}: {value}\r\n" for name, value in self.headers.items()])
        status = f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}\r\n"
        head = f"{status}{headers}Content-Length: {len(self.body)}\r\n\r\n".encode()
        return head + (self.body[: len(self.body) // 2] if self.truncated else self.body)


def json_reply(status: int, body: Json, headers: dict[str, str] | None = None) -> Reply:
    # The service escapes "+", which every base64 value has and a careless parser gets wrong.
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False).replace("+", "\\u002B")
    content_type = {"Content-Type": "application/json; charset=utf-8"}
    return Reply(status, text.encode(), content_type | (headers or {}))


def vault_error(status: int, code: str, message: str, inner: str = "") -> Reply:
    error: Json = {"code": code, "message": message}
    if inner:
        error["innererror"] = {"code": inner}
    return json_reply(status, {"error": error})
