"""One ClusterKeyVaultSecret for many namespaces: a large one, and one that searches a large vault."""

import math
import secrets
import time
from collections.abc import Mapping
from pathlib import Path

from tests.bench.api import SecretWatch, await_quiet, create_all
from tests.bench.controllers import Kvsync, declare
from tests.bench.figures import CopyFigures
from tests.bench.lab import OBJECT_AGE, Lab, Program, new_lab, say
from tests.bench.options import Sizes
from tests.bench.workload import CREDENTIAL, Workload, new_credential
from tests.support import manifests
from tests.support.install import NAMESPACE
from tests.support.kube import Json

_NAME = "shared"  # Of the vault's resource, the Secret and its resource.
_LABELS = {"copies": "wanted"}
_LARGEST_VALUE = 25_000
_SPOT_CHECKS = 20


class _Copies:
    """Declares the resource, and watches only metadata: parsing every copy would slow the harness."""

    def __init__(self, lab: Lab, controller: Kvsync, sizes: Sizes, source: Json, data: Mapping[str, str]):
        self._lab, self._data = lab, data
        self._namespaces = [f"copy-{number}" for number in range(sizes.copies)]
        self.patience = 60 + sizes.copies / 10
        create_all(lab.kube, (manifests.namespace(name, _LABELS) for name in self._namespaces))
        # A ClusterKeyVault's references lead to the controller's namespace.
        lab.kube.create(manifests.secret(CREDENTIAL, new_credential(lab, [lab.vault])), NAMESPACE)
        selector = {"namespaceSelector": {"matchLabels": _LABELS}}
        store = controller.store(_NAME, lab.vault)["spec"]
        lab.kube.create(manifests.resource("ClusterKeyVault", _NAME, **store, allow=[selector]))
        vault = {"kind": "ClusterKeyVault", "name": _NAME}
        secret = {"vaultRef": vault, "refreshInterval": f"{sizes.interval}s", **source}
        lab.kube.create(manifests.resource("ClusterKeyVaultSecret", _NAME, **selector, secret=secret))
        self.watch = lab.cleanup.enter_context(SecretWatch(lab.kube, metadata_only=True))
        self._arrivals = [self.watch.expect(name, _NAME, {}) for name in self._namespaces]

    def finish(self, program: Program, figures: CopyFigures) -> None:
        complete = self.watch.wait(program, program.began + self.patience - time.monotonic())
        cpu, written = program.cpu_seconds(), sum(each.at is not None for each in self._arrivals)
        say(
            f"{self._lab.directory.name}: {written:,} Secrets, with {cpu:.2f} s of CPU "
            f"and a peak of {program.peak_mib():.1f} MiB"
        )
        if not complete:
            return
        for namespace in self._namespaces[:: -math.ceil(len(self._namespaces) / _SPOT_CHECKS)]:
            if self._lab.kube.get("Secret", _NAME, namespace).get("data") != manifests.encode(self._data):
                raise RuntimeError(f"the Secret in {namespace} has the wrong data")
        await_quiet(self._lab.kube, 10)
        figures.start = max(each.since(program.began) for each in self._arrivals)
        figures.cpu, figures.peak_mib = cpu, program.peak_mib()


def _stock(lab: Lab, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        lab.vault.set_secret(name, value, age=OBJECT_AGE)


def measure_large(directory: Path, controller: Kvsync, sizes: Sizes, figures: CopyFigures) -> None:
    """Once a tenth of the copies are there, a team that is already served adds a resource."""
    size = sizes.copy_kb * 1000
    values = {
        f"part-{offset}": secrets.token_hex(min(_LARGEST_VALUE, size - offset) // 2)
        for offset in range(0, size, _LARGEST_VALUE)
    }
    with new_lab(directory) as lab:
        kubeconfig = controller.install(lab)
        _stock(lab, values)
        source = {"data": manifests.entries(**{name: name for name in values})}
        copies = _Copies(lab, controller, sizes, source, values)
        team = Workload(lab, namespaces=1, resources=1, later=1)
        declare(lab, controller, team, sizes.interval)
        team.stock(team.later)
        item = team.later[0]
        watch = lab.cleanup.enter_context(SecretWatch(lab.kube, item.namespace))
        arrival = watch.expect(item.namespace, item.name, team.data(item))
        lab.rest()

        program = controller.start(lab, kubeconfig)
        deadline = program.began + copies.patience
        while copies.watch.pending > 0.9 * sizes.copies and time.monotonic() < deadline:
            program.process.require_running()
            time.sleep(0.01)
        created = time.monotonic()
        lab.kube.create(controller.resource(item, sizes.interval))
        figures.copies_ahead = copies.watch.pending
        copies.finish(program, figures)
        watch.wait(program, 30)
        delay = arrival.since(created)
        figures.newcomer = delay if figures.copies_ahead >= sizes.copies / 2 or delay == math.inf else None


def measure_find(directory: Path, controller: Kvsync, sizes: Sizes, figures: CopyFigures) -> None:
    # The number leads the name, so that the matches are spread over the list's pages.
    matching = {number * sizes.find_among // sizes.find_matches for number in range(sizes.find_matches)}
    values = {
        f"app-{number}-{'shared' if number in matching else 'private'}": secrets.token_hex(16)
        for number in range(sizes.find_among)
    }
    found = {name: value for name, value in values.items() if name.endswith("shared")}
    with new_lab(directory) as lab:
        kubeconfig = controller.install(lab)
        _stock(lab, values)
        source = {"dataFrom": [{"find": {"nameRegex": "^app-[0-9]+-shared$"}}]}
        copies = _Copies(lab, controller, sizes, source, found)
        lab.rest()
        copies.finish(controller.start(lab, kubeconfig), figures)
