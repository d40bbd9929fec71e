"""A way to the API server whose connections can stop passing bytes while TCP is still acknowledged."""

import asyncio
import contextlib
import threading
from dataclasses import dataclass, field
from typing import Self


@dataclass(eq=False)
class Link:
    """One connection through the relay."""

    flowing: asyncio.Event = field(default_factory=asyncio.Event)
    received: int = 0  # Bytes from the server.


class StallingRelay:
    """Passes connections from `host` to the loopback port `target`, while the `with` block lasts."""

    def __init__(self, target: int, host: str = "127.0.0.1"):
        self.links: set[Link] = set()
        self._target = target
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, host, 0))
        self.port: int = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, name="relay", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def stall(self, *links: Link) -> None:
        for link in links:
            link.flowing.clear()

    def resume(self, *links: Link) -> None:
        for link in links:
            self._loop.call_soon_threadsafe(link.flowing.set)

    async def _close(self) -> None:
        self._server.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)

    async def _serve(self, from_client: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        link = Link()
        link.flowing.set()

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            with contextlib.closing(sink), contextlib.suppress(OSError):
                while True:
                    data = await source.read(1 << 16)
                    await link.flowing.wait()
                    if not data:
                        return
                    sink.write(data)
                    link.received += len(data) if sink is client else 0

        with contextlib.closing(client), contextlib.suppress(OSError, asyncio.CancelledError):
            from_server, server = await asyncio.open_connection("127.0.0.1", self._target)
            self.links.add(link)
            await asyncio.gather(copy(from_client, server), copy(from_server, client))
        self.links.discard(link)
