"""Runs the scenarios one after another, and prints the table."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from tests.bench import bare_writes, lab, mounting, notices, report, sandbox, syncing, targets
from tests.bench.controllers import Controller, ExternalSecrets, Kvsync, KvsyncServing
from tests.bench.drivers import KvsyncNode, SecretsStore
from tests.bench.figures import Results, SyncFigures
from tests.bench.options import PHASES, Options, parse
from tests.support.controller import binary
from tests.support.kube import ApiError


def _measure(options: Options, directory: Path) -> Results:
    sizes, results = options.sizes, Results()
    phases = set(PHASES) - set(options.skip)

    def ours(scenario: str, resources: int, phases: set[str]) -> SyncFigures:
        controller: Controller = Kvsync(options.wrapper(scenario))
        if options.external_secrets:
            controller = KvsyncServing(options.wrapper(scenario), options.eso_crds)
            phases = phases - {"events"}  # A store names no queue.
        return syncing.measure(directory / f"{scenario}-kvsync", controller, sizes, resources, phases)

    def peer(scenario: str, resources: int, phases: set[str]) -> SyncFigures:
        if not options.eso:
            return SyncFigures()
        controller = ExternalSecrets(options.eso, options.eso_crds)
        return syncing.measure(
            directory / f"{scenario}-peer", controller, sizes, resources, phases - {"events"}
        )

    if "secrets" in options.scenarios:
        if "bare" in phases:
            results.bare_writes = bare_writes.measure(directory / "secrets-bare", sizes)
        results.secrets = ours("secrets", sizes.resources, phases)
        results.secrets_peer = peer("secrets", sizes.resources, phases)
    if "scale" in options.scenarios:
        results.scale = ours("scale", sizes.scale_resources, phases - {"idle"})
        if options.eso_at_scale:
            results.scale_peer = peer("scale", sizes.scale_resources, phases - {"idle"})
    if "mounts" in options.scenarios:
        node = KvsyncNode(options.wrapper("mounts"))
        results.mounts = mounting.measure(directory / "mounts-kvsync", node, sizes.mounts)
        if options.csi_driver and options.csi_provider:
            driver = SecretsStore(options.csi_driver, options.csi_provider, options.csi_crds)
            results.mounts_peer = mounting.measure(directory / "mounts-peer", driver, sizes.mounts)
    return results


def _notes(options: Options, load: float) -> list[str]:
    notes = [f"Machine: {report.machine()}. Load average before the run: {load:.1f}."]
    if options.external_secrets:
        notes.append("kvsync served ExternalSecrets.")
    unusual = options.sizes.unusual()
    if options.skip:
        unusual.append(shlex.join(["--skip", *options.skip]))
    if options.wrap:
        unusual.append(shlex.join(["--wrap", shlex.join(options.wrap)]))
    if unusual:
        notes.append(f"This is not the run that the targets are stated for: {' '.join(unusual)}")
    return notes


def _run(options: Options) -> int:
    binary()
    sandbox.enter([*lab.HOSTS, notices.HOST])
    sys.setswitchinterval(
        0.0005
    )  # The vault and the watch are threads, and must not wait long for each other.
    notes = _notes(options, os.getloadavg()[0])
    directory = Path(tempfile.mkdtemp(prefix="kvsync-bench-"))
    keep = True
    try:
        results = _measure(options, directory)
        keep = options.keep_logs or not results.complete
    finally:
        if keep:
            lab.say(f"the logs are in {directory}")
        else:
            shutil.rmtree(directory)
    sections = targets.judge(results, options.sizes, options.scenarios)
    print(report.as_text(sections, notes))
    if options.json:
        options.json.write_text(report.as_json(sections, notes, options.sizes, results))
    if not results.complete:
        raise RuntimeError("a controller never wrote all its Secrets; see its log")
    return 1 if report.verdicts(sections)["missed"] else 0


def main() -> int:
    try:
        return _run(parse(sys.argv[1:]))
    except (OSError, RuntimeError, AssertionError, ApiError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
