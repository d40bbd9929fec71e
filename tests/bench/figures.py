"""What is measured. None means not measured, and infinity that a delivery never came.

A figure that starts as infinity stays so unless its scenario finishes: work left undone meets no target.
"""

import math
from dataclasses import dataclass, field


@dataclass
class SyncFigures:
    """Of one controller. Times are in seconds, and idle figures are for a minute."""

    start: float | None = None
    start_cpu: float | None = None
    start_harness_cpu: float | None = None  # The local vault's and the watch's.
    start_vault_requests: int | None = None
    start_connections: int | None = None
    idle_vault_requests: float | None = None
    idle_direct_reads: float | None = None
    idle_token_requests: float | None = None
    idle_api_writes: float | None = None
    idle_cpu: float | None = None
    new: list[float] = field(default_factory=list)
    rotations: list[float] = field(default_factory=list)
    event_rotations: list[float] = field(default_factory=list)
    peak_mib: float | None = None
    throttled: int | None = None


@dataclass
class MountFigures:
    """Of one node's programs together. Times are in seconds."""

    burst: list[float] = field(default_factory=list)
    later: list[float] = field(default_factory=list)
    vault_requests: int | None = None
    api_writes: int | None = None
    peak_mib: float | None = None


@dataclass
class RestartFigures:
    """From a second start, with some objects rotated and one Secret edited since the first."""

    seconds: float = math.inf
    vault_requests: float = math.inf
    list_pages: int | None = None
    needed_requests: int | None = None  # One list, and the objects of the resources that changed.
    other_writes: float = math.inf


@dataclass
class SpreadFigures:
    """Of a start with many vaults."""

    bare_writes: float | None = None
    start: float = math.inf
    throttled: float = math.inf
    terms_lost: float = math.inf
    peak_mib: float = math.inf
    connections: int | None = None


@dataclass
class CopyFigures:
    """Of one resource for many namespaces."""

    start: float = math.inf
    cpu: float = math.inf
    peak_mib: float = math.inf
    newcomer: float | None = math.inf  # None if it came too late to meet the copies.
    copies_ahead: int | None = None  # Those still to come when the newcomer was created.


@dataclass
class DeploymentFigures:
    """In MiB. Memory is counted over that of the same controller without the Deployments."""

    page: float | None = None
    peak: float = math.inf
    kept: float = math.inf


@dataclass
class NodeFigures:
    connections: float = math.inf
    refused: float = math.inf


@dataclass
class Results:
    secrets: SyncFigures = field(default_factory=SyncFigures)
    secrets_peer: SyncFigures = field(default_factory=SyncFigures)
    bare_writes: float | None = None
    scale: SyncFigures = field(default_factory=SyncFigures)
    scale_peer: SyncFigures = field(default_factory=SyncFigures)
    mounts: MountFigures = field(default_factory=MountFigures)
    mounts_peer: MountFigures = field(default_factory=MountFigures)
    restart: RestartFigures = field(default_factory=RestartFigures)
    fleet: SpreadFigures = field(default_factory=SpreadFigures)
    vaults: SpreadFigures = field(default_factory=SpreadFigures)
    fanout: CopyFigures = field(default_factory=CopyFigures)
    find: CopyFigures = field(default_factory=CopyFigures)
    workloads: DeploymentFigures = field(default_factory=DeploymentFigures)
    node: NodeFigures = field(default_factory=NodeFigures)

    @property
    def complete(self) -> bool:
        """Whether every controller in `secrets` and `scale` wrote all its Secrets."""
        runs = (self.secrets, self.secrets_peer, self.scale, self.scale_peer)
        return all(each.start != math.inf for each in runs)
