"""`kvsync controller` as a child process."""

import http.client
import json
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import yaml

from tests.support.install import NAMESPACE
from tests.support.kube import Json
from tests.support.metrics import Metrics
from tests.support.process import ROOT, Process, clean_environment
from tests.support.wait import wait_for

_SANITIZER_REPORT = re.compile(r"(?:ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def binary() -> Path:
    path = Path(os.environ.get("KVSYNC_BINARY", ROOT / "build" / "kvsync")).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; run `make build`, or set KVSYNC_BINARY")
    return path


class Controller:
    """`env` is added to a scrubbed environment, where None removes a variable. `settings` is the config
    file; without any, the controller runs on its defaults. Both may be changed between runs."""

    def __init__(self, directory: Path, env: Mapping[str, str | None], settings: Json | None = None):
        self.directory = directory
        self.env = dict(env)
        self.settings = settings or {}
        self.metrics_address = "127.0.0.1:0"
        self.port = 0
        self._runs: list[Process] = []
        self._stopped = True
        directory.mkdir(parents=True, exist_ok=True)

    @property
    def pid(self) -> int:
        return self._runs[-1].pid

    @property
    def started(self) -> bool:
        return not self._stopped

    def environment(self) -> dict[str, str]:
        merged = {**clean_environment(), "KVSYNC_NAMESPACE": NAMESPACE, **self.env}
        return {name: value for name, value in merged.items() if value is not None}

    def start(self, wait_until_ready: bool = True) -> None:
        assert self._stopped, "the controller is already running"
        command: list[str | Path] = [binary(), "controller", "--metrics-address", self.metrics_address]
        if self.settings:
            config = self.directory / "config.yaml"
            config.write_text(yaml.safe_dump(self.settings))
            command += ["--config", config]
        process = Process(command, self.directory / f"run-{len(self._runs)}.log", self.environment())
        self._runs.append(process)
        self._stopped = False

        def announced_port() -> int | None:
            process.require_running()
            lines = (line for line in process.output().split("\n")[:-1] if "serving metrics" in line)
            return next((int(json.loads(line)["port"]) for line in lines), None)

        def ready() -> bool:
            process.require_running()
            return self.get("/readyz")[0] == 200

        try:
            self.port = wait_for(announced_port, "the controller's metrics port")
            if wait_until_ready:
                wait_for(ready, "the controller to be ready")
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Sends SIGTERM, and fails unless the controller was healthy until then and exits cleanly."""
        if self._stopped:
            return
        self.check()
        self._stopped = True
        process = self._runs[-1]
        status = process.terminate()
        self._check_sanitizers()
        assert status == 0, f"the controller exited with {status} after SIGTERM:\n{process.output()[-4000:]}"

    def kill(self) -> None:
        """As in a crash."""
        self._stopped = True
        self._runs[-1].kill()

    def paused(self) -> AbstractContextManager[None]:
        return self._runs[-1].paused()

    def restart(self) -> None:
        self.stop()
        self.start()

    def check(self) -> None:
        """Fails, once, if the controller has died or a sanitizer has spoken."""
        if self._stopped:
            return
        try:
            self._check_sanitizers()
            self._runs[-1].require_running()
        except (AssertionError, RuntimeError):
            self.kill()
            raise

    def logs(self) -> str:
        """Everything that it has printed, over all its runs."""
        return "".join(run.output() for run in self._runs)

    def get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metrics(self) -> Metrics:
        status, text = self.get("/metrics")
        assert status == 200, f"/metrics answered {status}"
        return Metrics(text)

    def _check_sanitizers(self) -> None:
        output = self._runs[-1].output()
        if report := _SANITIZER_REPORT.search(output):
            raise AssertionError(f"sanitizer report:\n{output[max(report.start() - 200, 0) :][:12000]}")


class ControllerSlot:
    """Lets one controller run at a time: the shared one, or one that a test has configured."""

    def __init__(self, directory: Path, env: Mapping[str, str]):
        self._directory = directory
        self._env = env
        self._shared = Controller(directory / "shared", env)
        self._count = 0
        self.current = self._shared

    def shared(self) -> Controller:
        if self.current is not self._shared:
            self.current.stop()
            self.current = self._shared
        if not self._shared.started:
            self._shared.start()
        return self._shared

    def own(self, settings: Json | None = None, env: Mapping[str, str | None] | None = None) -> Controller:
        self.current.stop()
        self._count += 1
        self.current = Controller(self._directory / str(self._count), {**self._env, **(env or {})}, settings)
        self.current.start()
        return self.current

    def end_test(self) -> None:
        if self.current is self._shared:
            self._shared.check()
        else:
            self.current.stop()
