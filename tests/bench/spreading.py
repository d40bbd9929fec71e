"""A start whose resources are spread over many vaults."""

from pathlib import Path

from tests.bench.api import await_quiet
from tests.bench.controllers import Kvsync
from tests.bench.figures import SpreadFigures
from tests.bench.lab import Lab, Program, new_lab, say
from tests.bench.options import Sizes
from tests.bench.syncing import Run
from tests.bench.workload import Workload
from tests.support.install import NAMESPACE

_STATUS_DELAY = 3  # The longest that kvsync holds a status back.


def _terms_lost(lab: Lab, program: Program) -> int:
    """A leader that takes its own Lease again leaves no trace on it, so the log counts too."""
    lease, log = lab.kube.get("Lease", "kvsync", NAMESPACE)["spec"], program.process.output()
    begun = log.count('"leading"')
    if not begun or not lease.get("holderIdentity"):
        raise RuntimeError("the controller's log and its Lease do not both show a leader")
    return max(begun - 1, log.count('"no longer leading"'), int(lease.get("leaseTransitions", 0)))


def measure(
    directory: Path,
    controller: Kvsync,
    sizes: Sizes,
    figures: SpreadFigures,
    resources: int,
    vaults: int,
    keys: int,
) -> None:
    with new_lab(directory) as lab:
        workload = Workload(lab, sizes.namespaces, resources, vaults=vaults, keys=keys)
        run = Run(lab, controller, sizes, workload)
        patience = 120 + resources * keys / 300
        complete = run.start(patience)
        if complete:  # The statuses that follow the Secrets are part of the load.
            await_quiet(lab.kube, patience, _STATUS_DELAY)
        throttled = sum(each.requests.count(status=429) for each in workload.vaults.values())
        lost, peak = _terms_lost(lab, run.program), run.program.peak_mib()
        say(f"{directory.name}: {throttled} replies of 429, {lost} terms lost, a peak of {peak:.1f} MiB")
        figures.connections = run.figures.start_connections
        if complete and run.figures.start:
            figures.start, figures.peak_mib = run.figures.start, peak
            figures.throttled, figures.terms_lost = throttled, lost
