"""What each scenario runs, and where its figures go."""

from pathlib import Path

from tests.bench import bare_writes, copying, crowding, deployments, mounting, restarting, spreading, syncing
from tests.bench.controllers import Controller, ExternalSecrets, Kvsync, KvsyncServing
from tests.bench.drivers import KvsyncNode, SecretsStore
from tests.bench.figures import Results, SpreadFigures, SyncFigures
from tests.bench.options import PHASES, Options
from tests.bench.workload import KEYS


def measure(scenario: str, options: Options, directory: Path, results: Results) -> None:
    sizes, wrapper = options.sizes, options.wrapper(scenario)
    phases = set(PHASES) - set(options.skip)
    our_folder, peer_folder, bare_folder = (
        directory / f"{scenario}-{each}" for each in ("kvsync", "peer", "bare")
    )

    def ours(resources: int, phases: set[str]) -> SyncFigures:
        controller: Controller = Kvsync(wrapper)
        if options.external_secrets:
            controller = KvsyncServing(wrapper, options.eso_crds)
            phases = phases - {"events"}  # A store names no queue.
        return syncing.measure(our_folder, controller, sizes, resources, phases)

    def peer(resources: int, phases: set[str]) -> SyncFigures:
        if not options.eso:
            return SyncFigures()
        controller = ExternalSecrets(options.eso, options.eso_crds)
        return syncing.measure(peer_folder, controller, sizes, resources, phases - {"events"})

    def spread(figures: SpreadFigures, resources: int, vaults: int, keys: int) -> None:
        if "bare" in phases:
            figures.bare_writes = bare_writes.measure(bare_folder, sizes, resources, vaults, keys)
        spreading.measure(our_folder, Kvsync(wrapper), sizes, figures, resources, vaults, keys)

    match scenario:
        case "secrets":
            if "bare" in phases:
                results.bare_writes = bare_writes.measure(bare_folder, sizes, sizes.resources)
            results.secrets = ours(sizes.resources, phases)
            results.secrets_peer = peer(sizes.resources, phases)
        case "scale":
            results.scale = ours(sizes.scale_resources, phases - {"idle"})
            if options.eso_at_scale:
                results.scale_peer = peer(sizes.scale_resources, phases - {"idle"})
        case "mounts":
            results.mounts = mounting.measure(our_folder, KvsyncNode(wrapper), sizes.mounts)
            if options.csi_driver and options.csi_provider:
                driver = SecretsStore(options.csi_driver, options.csi_provider, options.csi_crds)
                results.mounts_peer = mounting.measure(peer_folder, driver, sizes.mounts)
        case "restart":
            restarting.measure(our_folder, Kvsync(wrapper), sizes, results.restart)
        case "fleet":
            spread(results.fleet, sizes.fleet_resources, sizes.fleet_vaults, KEYS)
        case "vaults":
            spread(results.vaults, sizes.vaults, sizes.vaults, sizes.vault_keys)
        case "fanout":
            copying.measure_large(our_folder, Kvsync(wrapper), sizes, results.fanout)
        case "find":
            copying.measure_find(our_folder, Kvsync(wrapper), sizes, results.find)
        case "workloads":
            deployments.measure(our_folder, Kvsync(wrapper), sizes, results.workloads)
        case "node":
            crowding.measure(our_folder, KvsyncNode(wrapper), sizes, results.node)
