"""Syncs and rotates a secret with a real Kubernetes API server and a local vault. Needs no root."""

import argparse
import os
import shlex
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from demo.sandbox import Sandbox
from demo.terminal import offer_terminal
from demo.tour import Tour
from tests.support.controller import binary
from tests.support.process import ROOT

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def ignore_stop_signals() -> None:
    """So that a second Ctrl-C cannot cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def run(keep: bool, env_file: Path) -> int:
    binary()  # Complains now, rather than after the cluster has started.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    status = 130
    with ExitStack() as stack:
        try:
            print("Starting a Kubernetes API server, a stand-in for Key Vault, and kvsync...\n", flush=True)
            directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="kvsync-demo-"))
            sandbox = Sandbox(stack, Path(directory))
            if keep:
                stack.enter_context(offer_terminal(sandbox, env_file))
                status = 0
                print("Ready. Follow docs/tutorial.md in a second terminal, starting with:\n")
                print(f"    source {shlex.quote(os.path.relpath(env_file))}\n")
                print("Ctrl-C here stops the demo and removes its files.", flush=True)
                signal.pause()
            else:
                Tour(sandbox).run()
                status = 0
                print("\nTo try it yourself, run `make demo KEEP=1` and follow docs/tutorial.md.")
        except KeyboardInterrupt:
            pass
        finally:
            ignore_stop_signals()
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="skip the tour, and stay up for the tutorial")
    parser.add_argument(
        "--env-file",
        type=Path,
        default=ROOT / "build" / "demo.env",
        help="where --keep writes the file that a second terminal sources (default: build/demo.env)",
    )
    options = parser.parse_args()
    try:
        return run(options.keep, options.env_file)
    except (AssertionError, OSError, RuntimeError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
