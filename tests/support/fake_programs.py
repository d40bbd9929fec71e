"""Programs for a script's PATH that the test itself answers for."""

import json
import os
import socketserver
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

# Takes the arguments and the variables, and returns what to print. An exception makes the program fail.
Handler = Callable[[list[str], dict[str, str]], str]

_CLIENT = """#!{python} -S
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as test:
    test.connect({address!r})
    test.sendall(json.dumps([{name!r}, sys.argv[1:], dict(os.environ)]).encode() + b"\\n")
    output, failure = json.load(test.makefile())
print(output, end="")
sys.exit(failure)
"""


class FakePrograms:
    """While the `with` block lasts, `path` is a PATH that finds these first."""

    def __init__(self, handlers: Mapping[str, Handler]):
        class Call(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                name, arguments, variables = json.loads(self.rfile.readline())
                reply: tuple[str, str | None]
                try:
                    reply = handlers[name](arguments, variables), None
                except Exception:
                    reply = "", traceback.format_exc()
                self.wfile.write(json.dumps(reply).encode())

        # pytest's own folders are too deep for a socket's path.
        self._directory = tempfile.TemporaryDirectory()
        address = f"{self._directory.name}/socket"
        self._server = socketserver.UnixStreamServer(address, Call)
        self.path = f"{self._directory.name}:{os.environ['PATH']}"
        for name in handlers:
            program = Path(self._directory.name, name)
            program.write_text(_CLIENT.format(python=sys.executable, address=address, name=name))
            program.chmod(0o755)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._directory.cleanup()
