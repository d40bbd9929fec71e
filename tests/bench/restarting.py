"""A second start, after a few changes that no controller saw."""

import math
import time
from pathlib import Path

from tests.bench.controllers import Kvsync
from tests.bench.figures import RestartFigures
from tests.bench.lab import new_lab
from tests.bench.options import Sizes
from tests.bench.syncing import Run
from tests.bench.workload import KEYS, Workload
from tests.support import manifests
from tests.support.vault import Vault

_PAGE_SIZE = 25
_PAUSE = 3


def _await_pause(vault: Vault, interval: int) -> None:
    """Gives up well before the next list is due, which is no part of the restart."""
    deadline = time.monotonic() + interval / 2
    pause = min(_PAUSE, interval / 4)
    while (now := time.monotonic()) < deadline:
        if now - max((each.time for each in vault.requests.entries()), default=0) >= pause:
            return
        time.sleep(0.1)


def measure(directory: Path, controller: Kvsync, sizes: Sizes, figures: RestartFigures) -> None:
    """`controller` is the second run. The audit log shows even the writes that change nothing."""
    with new_lab(directory, audited=True) as lab:
        run = Run(lab, Kvsync(), sizes, Workload(lab, sizes.namespaces, sizes.resources))
        if not run.start(60 + sizes.resources / 25):
            return
        run.settle()
        run.program.terminate()

        edited, *rotated = changed = run.workload.sample(sizes.changed + 1)
        lab.kube.patch(
            "Secret", edited.name, edited.namespace, {"data": manifests.encode({"USER": "edited"})}
        )
        arrivals = [run.expect(edited), *(run.rotate(item)[0] for item in rotated)]
        # A resource's objects are read together, so that a pair stays consistent.
        figures.needed_requests = math.ceil(len(lab.vault.names["secrets"]) / _PAGE_SIZE) + KEYS * len(
            changed
        )
        lab.vault.requests.reset()
        audit = lab.cluster.audit()
        lab.rest()

        program = controller.start(lab, run.kubeconfig)
        if not run.watch.wait(program, 30 + 2 * sizes.interval):
            return
        _await_pause(lab.vault, sizes.interval)
        figures.seconds = max(each.since(program.began) for each in arrivals)
        figures.vault_requests = lab.vault.requests.count()
        figures.list_pages = lab.vault.requests.count(operation="list")
        written = [(call.namespace, call.name) for call in audit.writes(resource="secrets")]
        wanted = {(item.namespace, item.name) for item in changed}
        if not wanted.issubset(written):
            raise RuntimeError("the audit log lacks the writes that the watch saw")
        figures.other_writes = sum(each not in wanted for each in written)
