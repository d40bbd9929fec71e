"""The command line."""

import argparse
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from tests.bench.workload import KEYS

SCENARIOS = (
    "secrets",
    "scale",
    "mounts",
    "restart",
    "fleet",
    "vaults",
    "fanout",
    "find",
    "workloads",
    "node",
)
PHASES = ("bare", "idle", "new", "rotation", "events")


@dataclass(frozen=True)
class Sizes:
    """The defaults are those that the targets are stated for."""

    resources: int = field(default=1000, metadata={"help": "resources in `secrets` and `restart`"})
    scale_resources: int = field(default=10_000, metadata={"help": "resources in `scale`"})
    namespaces: int = field(default=50, metadata={"help": "namespaces, each with its own credential"})
    interval: int = field(default=60, metadata={"help": "seconds of refresh interval"})
    idle: int = field(default=120, metadata={"help": "seconds of idling; use whole intervals"})
    spread: int = field(default=60, metadata={"help": "seconds that new resources and rotations span"})
    new: int = field(default=100, metadata={"help": "resources to add while running"})
    rotations: int = field(default=50, metadata={"help": "objects to rotate, by polling and by event"})
    mounts: int = field(default=30, metadata={"help": "mounts at once, and then in turn"})
    changed: int = field(default=5, metadata={"help": "objects rotated during the stop in `restart`"})
    fleet_resources: int = field(default=50_000, metadata={"help": "resources in `fleet`"})
    fleet_vaults: int = field(default=10, metadata={"help": "vaults in `fleet`"})
    vaults: int = field(default=1000, metadata={"help": "vaults in `vaults`, each with one resource"})
    vault_keys: int = field(default=16, metadata={"help": "keys of each of those resources"})
    copies: int = field(default=1500, metadata={"help": "namespaces in `fanout` and `find`"})
    copy_kb: int = field(default=150, metadata={"help": "KB of the Secret in `fanout`"})
    find_among: int = field(default=10_000, metadata={"help": "secrets of the vault in `find`"})
    find_matches: int = field(default=200, metadata={"help": "those of them that match"})
    deployments: int = field(default=100, metadata={"help": "Deployments in `workloads`"})
    variables: int = field(default=2200, metadata={"help": "environment variables of each Deployment"})
    rest: int = field(default=10, metadata={"help": "seconds that `workloads` allows to give memory back"})
    node_resources: int = field(default=100, metadata={"help": "distinct resources mounted in `node`"})
    node_pods: int = field(default=110, metadata={"help": "pods of one namespace in `node`"})
    node_files: int = field(default=100, metadata={"help": "files of each of those pods"})

    def unusual(self) -> list[str]:
        """The flags that differ from the defaults."""
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return [f"{_flag(name)} {getattr(self, name)}" for name in changed]


@dataclass(frozen=True)
class Options:
    scenarios: list[str]
    skip: list[str]
    sizes: Sizes
    eso: Path | None
    eso_crds: list[Path]
    eso_at_scale: bool
    external_secrets: bool
    csi_driver: Path | None
    csi_provider: Path | None
    csi_crds: list[Path]
    wrap: list[str]
    json: Path | None
    keep_logs: bool

    def wrapper(self, scenario: str) -> list[str]:
        return [word.replace("{}", scenario) for word in self.wrap]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text!r} does not exist")
    return Path(text).absolute()


def executable(text: str) -> Path:
    if not existing(text).is_file() or not os.access(text, os.X_OK):
        raise argparse.ArgumentTypeError(f"{text!r} is not a program")
    return Path(text).absolute()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tests.bench",
        description="Measures kvsync, and any peer given, against a real API server and the local vault. "
        "Exits with 1 if a target is missed, and with 2 if it cannot measure.",
    )
    add = parser.add_argument
    add("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), help="default: all")
    add("--skip", nargs="+", choices=PHASES, default=[], help="phases to leave out")
    add(
        "--wrap",
        type=shlex.split,
        default=[],
        metavar="COMMAND",
        help="run kvsync under this, with {} for the scenario, as in 'perf record -g -o {}.perf'",
    )
    add("--external-secrets", action="store_true", help="give kvsync the operator's resources, not its own")
    add("--json", type=Path, metavar="FILE", help="also write the table and every sample here")
    add("--keep-logs", action="store_true", help="keep the programs' logs, as after a failure")

    add = parser.add_argument_group("peers").add_argument
    add("--eso", type=executable, metavar="PROGRAM", help="External Secrets Operator")
    add("--eso-crds", type=existing, nargs="+", default=[], metavar="PATH", help="its CRDs")
    add("--eso-at-scale", action="store_true", help="measure it in `scale` too")
    add("--csi-driver", type=executable, metavar="PROGRAM", help="Secrets Store CSI Driver")
    add("--csi-provider", type=executable, metavar="PROGRAM", help="its Azure provider")
    add("--csi-crds", type=existing, nargs="+", default=[], metavar="PATH", help="the driver's CRDs")

    add = parser.add_argument_group("sizes").add_argument
    for size in fields(Sizes):
        text = f"{size.metadata['help']} ({size.default})"
        add(_flag(size.name), type=_positive, default=size.default, metavar="N", help=text)
    return parser


def parse(arguments: Sequence[str]) -> Options:
    parser = _parser()
    given = vars(parser.parse_args(arguments))
    sizes = Sizes(**{size.name: given.pop(size.name) for size in fields(Sizes)})
    for together in (("eso", "eso_crds"), ("csi_driver", "csi_provider", "csi_crds")):
        if len({bool(given[name]) for name in together}) > 1:
            parser.error(f"give all of {', '.join(map(_flag, together))}, or none")
    options = Options(sizes=sizes, **given)
    if options.eso_at_scale and not options.eso:
        parser.error("--eso-at-scale needs --eso")
    if sizes.interval < 5:
        parser.error("--interval must be at least 5, as a refresh interval must")
    if "scale" in options.scenarios and sizes.scale_resources <= sizes.resources:
        parser.error("--scale-resources must be more than --resources")
    if "restart" in options.scenarios and sizes.changed >= sizes.resources:
        parser.error("--changed must be less than --resources")
    if min(sizes.vault_keys, sizes.node_files) < KEYS:
        parser.error(f"--vault-keys and --node-files must be at least {KEYS}")
    if sizes.find_matches > sizes.find_among:
        parser.error("--find-matches must be at most --find-among")
    if options.wrap and not shutil.which(options.wrap[0]):
        parser.error(f"--wrap: {options.wrap[0]!r} is not on PATH")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json: {str(options.json)!r} must be a file in a folder that exists")
    return options
