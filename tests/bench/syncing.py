"""One controller's run: its start, idling, new resources and rotations."""

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from tests.bench import notices
from tests.bench.api import Arrival, SecretWatch, await_quiet, count_writes
from tests.bench.controllers import Controller, declare
from tests.bench.figures import SyncFigures
from tests.bench.lab import Lab, new_lab, say
from tests.bench.options import Sizes
from tests.bench.workload import Item, Workload
from tests.support.team import condition
from tests.support.wait import wait_for

# When, in seconds from the first, and what to do then.
Step = tuple[float, Callable[[], None]]
# When a change was made, and its arrival.
Timing = tuple[float, Arrival]


def _evenly(seconds: float, items: Sequence[Item], act: Callable[[Item], None], shift: float) -> list[Step]:
    gap = seconds / len(items)
    return [((number + shift) * gap, partial(act, item)) for number, item in enumerate(items)]


def _play(steps: list[Step]) -> None:
    began = time.monotonic()
    for offset, act in sorted(steps, key=lambda step: step[0]):
        time.sleep(max(began + offset - time.monotonic(), 0))
        act()


def _delays(timings: list[Timing]) -> list[float]:
    return [arrival.since(moment) for moment, arrival in timings]


class Run:
    def __init__(self, lab: Lab, controller: Controller, sizes: Sizes, workload: Workload):
        self.figures = SyncFigures()
        self._lab, self._controller, self._sizes = lab, controller, sizes
        self.kubeconfig = controller.install(lab)
        self.workload = workload
        declare(lab, controller, self.workload, sizes.interval)
        self.watch = lab.cleanup.enter_context(SecretWatch(lab.kube))

    def start(self, seconds: float) -> bool:
        """Says whether every Secret was written within that time."""
        arrivals = [self.expect(item) for item in self.workload.items]
        self._lab.rest()
        harness_cpu = time.process_time()
        self.program = self._controller.start(self._lab, self.kubeconfig)
        complete = self.watch.wait(self.program, seconds)
        figures = self.figures
        figures.start_harness_cpu = time.process_time() - harness_cpu
        figures.start_cpu = self.program.cpu_seconds()
        figures.start = max(_delays([(self.program.began, each) for each in arrivals]))
        figures.start_vault_requests = sum(each.requests.count() for each in self.workload.vaults.values())
        figures.start_connections = self._lab.azure.connections.total()
        self._say(
            f"{sum(each.at is not None for each in arrivals):,} Secrets in {figures.start:.2f} s, with "
            f"{figures.start_vault_requests:,} vault requests, {figures.start_connections:,} connections "
            f"and {figures.start_cpu:.2f} s of CPU "
            f"(the harness and the vault: {figures.start_harness_cpu:.2f} s)"
        )
        return complete

    def settle(self) -> None:
        """Waits for the statuses and Events that follow the Secrets. A peer's writes may never pause."""
        kube = self._lab.kube

        def all_ready() -> bool:
            self.program.process.require_running()
            resources = kube.list_all(self._controller.kind) + kube.list_all(self._controller.store_kind)
            return all(condition(each).get("status") == "True" for each in resources)

        await_quiet(kube, self._sizes.interval / 4)
        wait_for(all_ready, f"every {self._controller.kind} to be Ready", timeout=300, pause=2)

    def idle(self) -> None:
        lab, figures = self._lab, self.figures

        def totals() -> tuple[float, ...]:
            tokens, cpu = lab.vault.tenant.requests.count(), self.program.cpu_seconds()
            return lab.vault.requests.count(), lab.vault.reads(), tokens, cpu

        writes, before = count_writes(lab.kube), totals()
        time.sleep(self._sizes.idle)
        after, writes = totals(), count_writes(lab.kube) - writes
        minutes = self._sizes.idle / 60
        rates = [(end - start) / minutes for start, end in zip(before, after, strict=True)]
        (
            figures.idle_vault_requests,
            figures.idle_direct_reads,
            figures.idle_token_requests,
            figures.idle_cpu,
        ) = rates
        figures.idle_api_writes = writes.total() / minutes
        self._say(f"idled, with these API writes: {dict(writes) or 'none'}")

    def change(self, add: bool, rotate: bool) -> None:
        """Both kinds span the same interval, and so meet every stage of a controller's polling."""
        added: list[Timing] = []
        rotated: list[Timing] = []

        def add_one(item: Item) -> None:
            manifest = self._controller.resource(item, self._sizes.interval)
            arrival = self.expect(item)
            added.append((time.monotonic(), arrival))
            self._lab.kube.create(manifest)

        def rotate_one(item: Item) -> None:
            arrival, _ = self.rotate(item)
            rotated.append((time.monotonic(), arrival))

        steps: list[Step] = []
        if add:
            self.workload.stock(self.workload.later)
            steps += _evenly(self._sizes.spread, self.workload.later, add_one, 0)
        if rotate:
            steps += _evenly(
                self._sizes.spread, self.workload.sample(self._sizes.rotations), rotate_one, 0.25
            )
        _play(steps)
        self.watch.wait(self.program, 30 + 2 * self._sizes.interval)
        self.figures.new, self.figures.rotations = _delays(added), _delays(rotated)
        self._say(f"added {len(added)} resources and rotated {len(rotated)} objects")

    def rotate_with_events(self) -> None:
        queue = notices.connect(self._lab, self.workload.namespaces[0])
        rotated: list[Timing] = []

        def rotate_one(item: Item) -> None:
            arrival, version = self.rotate(item)
            rotated.append((time.monotonic(), arrival))
            queue.announce(self._lab.vault, item.objects["PASSWORD"], version)

        _play(_evenly(self._sizes.spread / 4, self.workload.sample(self._sizes.rotations), rotate_one, 0))
        self.watch.wait(self.program, 30 + 2 * self._sizes.interval)
        self.figures.event_rotations = _delays(rotated)
        self._say(f"rotated {len(rotated)} objects with events")

    def expect(self, item: Item) -> Arrival:
        return self.watch.expect(item.namespace, item.name, self.workload.data(item))

    def rotate(self, item: Item) -> tuple[Arrival, str]:
        self.workload.choose_password(item)
        return self.expect(item), self.workload.store_password(item)

    def _say(self, text: str) -> None:
        say(f"{self._lab.directory.name}: {text}")


def measure(
    directory: Path, controller: Controller, sizes: Sizes, resources: int, phases: Collection[str]
) -> SyncFigures:
    with new_lab(directory) as lab:
        run = Run(lab, controller, sizes, Workload(lab, sizes.namespaces, resources, sizes.new))
        if not run.start(60 + resources / 25):
            return run.figures
        run.settle()
        if "idle" in phases:
            run.idle()
        if "new" in phases or "rotation" in phases:
            if "idle" not in phases:
                time.sleep(sizes.spread / 6)  # The vault's limit counts the start for ten seconds.
            run.change("new" in phases, "rotation" in phases)
        run.figures.peak_mib = run.program.peak_mib()  # Before the queue, which no peer has.
        if "events" in phases:
            run.rotate_with_events()
        run.figures.throttled = lab.vault.requests.count(status=429)
        return run.figures
