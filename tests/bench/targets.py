"""The targets, and whether figures meet them."""

import math
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tests.bench.figures import (
    CopyFigures,
    DeploymentFigures,
    MountFigures,
    NodeFigures,
    RestartFigures,
    Results,
    SpreadFigures,
    SyncFigures,
)
from tests.bench.options import Sizes

Figures = TypeVar("Figures")

_VAULT_REQUESTS_A_SECOND = 400


@dataclass(frozen=True)
class Row:
    """`ours` should be at most `limit`, which is None if what it depends on was not measured."""

    title: str
    unit: str
    peer: float | None
    ours: float | None
    target: str = ""
    limit: float | None = None

    @property
    def ratio(self) -> float | None:
        """kvsync's figure over the peer's."""
        return self.ours / self.peer if self.ours is not None and self.peer and self.peer < math.inf else None

    @property
    def verdict(self) -> str:
        if not self.target:
            return ""
        if self.ours == math.inf:
            return "missed"
        if self.ours is None or self.limit is None:
            return "not judged"
        return "met" if self.ours <= self.limit else "missed"


def _times(factor: float, figure: float | None) -> float | None:
    """A baseline that never finished sets no limit."""
    return None if figure is None or figure == math.inf else factor * figure


def _worst(samples: Sequence[float]) -> float | None:
    return max(samples, default=None)


def _median(samples: Sequence[float]) -> float | None:
    return statistics.median(samples) if samples else None


def _p95(samples: Sequence[float]) -> float | None:
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1] if samples else None


def _share(
    title: str, unit: str, pair: tuple[Figures, Figures], pick: Callable[[Figures], float | None], parts: int
) -> Row:
    peer, ours = map(pick, pair)
    return Row(title, unit, peer, ours, f"peer / {parts}", _times(1 / parts, peer))


def _rotations(peer: SyncFigures, ours: SyncFigures, sizes: Sizes) -> list[Row]:
    polled = _worst(peer.rotations), _worst(ours.rotations)
    return [
        Row("Rotation by polling, worst", "s", *polled, "1.1 x interval", 1.1 * sizes.interval),
        Row("Rotation after an event, worst", "s", None, _worst(ours.event_rotations), "at most", 2),
    ]


def _secrets(results: Results, sizes: Sizes) -> list[Row]:
    pair = peer, ours = results.secrets_peer, results.secrets
    bare = results.bare_writes
    return [
        _share("Start to all Secrets written", "s", pair, lambda each: each.start, 3),
        Row(
            f"  beside the bare {2 * sizes.resources:,} writes",
            "s",
            bare,
            ours.start,
            "1.5 x bare",
            _times(1.5, bare),
        ),
        _share("Idle vault requests a minute", "", pair, lambda each: each.idle_vault_requests, 20),
        Row("  of which direct reads", "", peer.idle_direct_reads, ours.idle_direct_reads),
        _share("Idle token requests a minute", "", pair, lambda each: each.idle_token_requests, 100),
        Row("Idle API writes a minute", "", peer.idle_api_writes, ours.idle_api_writes, "none", 0),
        _share("Idle CPU a minute", "s", pair, lambda each: each.idle_cpu, 20),
        _share("New resource to Secret, median", "s", pair, lambda each: _median(each.new), 3),
        _share("New resource to Secret, p95", "s", pair, lambda each: _p95(each.new), 3),
        *_rotations(peer, ours, sizes),
        _share("Peak resident memory", "MiB", pair, lambda each: each.peak_mib, 8),
        Row("Replies of 429", "", peer.throttled, ours.throttled),
    ]


def _scale(results: Results, sizes: Sizes) -> list[Row]:
    def growth(small: SyncFigures, large: SyncFigures) -> float | None:
        if small.peak_mib is None or large.peak_mib is None:
            return None
        return (large.peak_mib - small.peak_mib) * 1024 / (sizes.scale_resources - sizes.resources)

    peer, ours = results.scale_peer, results.scale
    floor = (2 * sizes.scale_resources + sizes.namespaces) / _VAULT_REQUESTS_A_SECOND
    further = growth(results.secrets_peer, peer), growth(results.secrets, ours)
    tripled = _times(3, _p95(results.secrets.new))
    return [
        Row("Replies of 429", "", peer.throttled, ours.throttled, "none", 0),
        Row("Start to all Secrets written", "s", peer.start, ours.start, "1.5 x vault's limit", 1.5 * floor),
        Row("Peak resident memory", "MiB", peer.peak_mib, ours.peak_mib),
        Row("Memory for each further resource", "KiB", *further, "at most", 4),
        *_rotations(peer, ours, sizes),
        Row("New resource to Secret, p95", "s", _p95(peer.new), _p95(ours.new), "3 x its own above", tripled),
    ]


def _mounts(peer: MountFigures, ours: MountFigures) -> list[Row]:
    return [
        _share("Slowest of the burst", "s", (peer, ours), lambda each: _worst(each.burst), 5),
        _share("Each later mount, median", "s", (peer, ours), lambda each: _median(each.later), 40),
        Row("Vault requests", "", peer.vault_requests, ours.vault_requests, "at most", 11),
        Row("API writes", "", peer.api_writes, ours.api_writes, "none", 0),
        _share("Peak resident memory", "MiB", (peer, ours), lambda each: each.peak_mib, 5),
    ]


def _restart(ours: RestartFigures, sizes: Sizes) -> list[Row]:
    return [
        Row("Vault requests", "", None, ours.vault_requests, "list + changed", ours.needed_requests),
        Row("  of which list pages", "", None, ours.list_pages),
        Row("Start to rotations and repair", "s", None, ours.seconds, "interval", sizes.interval),
        Row("Writes to unchanged Secrets", "", None, ours.other_writes, "none", 0),
    ]


def _beside_bare(ours: SpreadFigures, target: str, limit: float | None) -> Row:
    return Row("Start, beside the bare writes", "s", ours.bare_writes, ours.start, target, limit)


def _fleet(ours: SpreadFigures) -> list[Row]:
    return [
        _beside_bare(ours, "1.5 x bare", _times(1.5, ours.bare_writes)),
        Row("Replies of 429", "", None, ours.throttled, "none", 0),
        Row("Times the Lease was lost", "", None, ours.terms_lost, "none", 0),
        Row("Peak resident memory", "MiB", None, ours.peak_mib),
    ]


def _vaults(ours: SpreadFigures) -> list[Row]:
    tripled = _times(3, ours.bare_writes)
    return [
        _beside_bare(ours, "3 x bare, or 30 s", None if tripled is None else max(tripled, 30)),
        Row("Peak resident memory", "MiB", None, ours.peak_mib, "at most", 100),
        Row("TLS connections to Azure", "", None, ours.connections),
    ]


def _fanout(ours: CopyFigures) -> list[Row]:
    return [
        Row("Start to all Secrets written", "s", None, ours.start),
        Row("Peak resident memory", "MiB", None, ours.peak_mib, "at most", 40),
        Row("Another team's new Secret", "s", None, ours.newcomer, "at most", 1),
        Row("  with copies still to come", "", None, ours.copies_ahead),
    ]


def _find(ours: CopyFigures) -> list[Row]:
    return [
        Row("Start to all Secrets written", "s", None, ours.start),
        Row("CPU until then", "s", None, ours.cpu, "at most", 8),
        Row("Peak resident memory", "MiB", None, ours.peak_mib),
    ]


def _workloads(ours: DeploymentFigures) -> list[Row]:
    return [
        Row("A list page of Deployments", "MiB", None, ours.page),
        Row("Peak memory over idle", "MiB", None, ours.peak, "at most", 40),
        Row("Memory over idle, at rest", "MiB", None, ours.kept, "at most", 5),
    ]


def _node(ours: NodeFigures) -> list[Row]:
    return [
        Row("Connections to the API server", "", None, ours.connections, "at most", 4),
        Row("Mounts of tiny files refused", "", None, ours.refused, "none", 0),
    ]


def judge(results: Results, sizes: Sizes, scenarios: Collection[str]) -> dict[str, list[Row]]:
    """The rows of each scenario that was run."""
    sections = {
        "secrets": _secrets(results, sizes),
        "scale": _scale(results, sizes),
        "mounts": _mounts(results.mounts_peer, results.mounts),
        "restart": _restart(results.restart, sizes),
        "fleet": _fleet(results.fleet),
        "vaults": _vaults(results.vaults),
        "fanout": _fanout(results.fanout),
        "find": _find(results.find),
        "workloads": _workloads(results.workloads),
        "node": _node(results.node),
    }
    return {name: rows for name, rows in sections.items() if name in scenarios}
