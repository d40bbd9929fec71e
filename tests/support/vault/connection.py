"""One client connection: HTTP/1.1 with keep-alive, in the clear, in TLS, or in TLS after a CONNECT.

TLS runs on memory buffers, which is quicker than asyncio's own layer and can begin mid-stream.
"""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from tests.support.vault.messages import Reply, Request

_MAX_REQUEST = 1 << 20


@dataclass(frozen=True)
class Listener:
    """What a port does with its connections."""

    serve: Callable[[Request], Reply]
    tls: Callable[[], ssl.SSLContext] | None = None
    # Makes the port a proxy: says whether a CONNECT succeeds. The tunnel always ends at `serve`.
    admit: Callable[[Request], bool] | None = None
    # Hears of each connection's first request.
    opened: Callable[[Request], None] | None = None


class Connection(asyncio.Protocol):
    def __init__(self, listener: Listener, live: set["Connection"]):
        self._listener = listener
        self._live = live
        self._loop = asyncio.get_running_loop()
        self._buffer = b""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls: ssl.SSLObject | None = None
        self._opened = listener.opened
        self._busy = False
        self._connected_at = time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._live.add(self)
        if not self._listener.admit:
            self._begin_tls()

    def connection_lost(self, exc: Exception | None) -> None:
        self._live.discard(self)

    def abort(self) -> None:
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        try:
            self._buffer += self._decrypt(self._tls, data) if self._tls else data
        except ssl.SSLError:
            self._transport.close()
        else:
            self._serve_buffered()

    def _begin_tls(self) -> None:
        if self._listener.tls:
            self._tls = self._listener.tls().wrap_bio(self._incoming, self._outgoing, server_side=True)

    def _decrypt(self, tls: ssl.SSLObject, data: bytes) -> bytes:
        self._incoming.write(data)
        plain = b""
        try:
            with contextlib.suppress(ssl.SSLWantReadError):
                while chunk := tls.read(65536):
                    plain += chunk
                self._loop.call_soon(self._transport.close)  # The client has said goodbye.
        finally:
            self._transport.write(self._outgoing.read())
        return plain

    def _next_request(self) -> Request | None:
        head, found, rest = self._buffer.partition(b"\r\n\r\n")
        if len(self._buffer) > _MAX_REQUEST:
            raise ValueError("the request is too large")
        if not found:
            return None
        request = Request.parse(head)
        length = int(request.headers.get("content-length", 0))
        if len(rest) < length:
            return None
        request.body, self._buffer = rest[:length], rest[length:]
        return request

    def _serve_buffered(self) -> None:
        while self._buffer and not self._busy and not self._transport.is_closing():
            try:
                request = self._next_request()
            except ValueError:
                self._send(Reply(400))
                self._transport.close()
                return
            if request is None:
                return
            if self._listener.admit and not self._tls:
                self._tunnel(request, self._listener.admit)
            else:
                self._serve(request)

    def _tunnel(self, request: Request, admit: Callable[[Request], bool]) -> None:
        if request.method == "CONNECT" and admit(request):
            self._transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self._begin_tls()
        else:
            self._send(Reply(502))
            self._transport.close()

    def _serve(self, request: Request) -> None:
        request.server_name = getattr(self._tls, "requested_name", "")
        request.connected_at = self._connected_at
        if self._opened:
            self._opened(request)
            self._opened = None
        reply = self._listener.serve(request)
        if reply.held_until:
            self._busy = True
            reply.held_until.add_done_callback(lambda _: self._release(reply))
        elif reply.delay:
            self._busy = True
            self._loop.call_later(reply.delay, self._resume, reply)
        else:
            self._send(reply)

    def _release(self, reply: Reply) -> None:
        """Runs on whichever thread lifted the fault."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._resume, reply)

    def _resume(self, reply: Reply) -> None:
        self._busy = False
        self._send(reply)
        self._serve_buffered()

    def _send(self, reply: Reply) -> None:
        if self._transport.is_closing():
            return
        if reply.status == 0:
            self.abort()
            return
        data = reply.encode()
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        self._transport.write(data)
        if reply.truncated:
            self._transport.close()
