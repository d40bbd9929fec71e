"""Syncs and rotates a secret with a real Kubernetes API server and a local vault. Needs no root."""

import argparse
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from demo.tour import Tour, heading
from tests.support.controller import binary

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def ignore_stop_signals() -> None:
    """So that a second Ctrl-C cannot cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def run(keep: bool) -> int:
    binary()  # Complains now, rather than after the cluster has started.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    status = 130
    with ExitStack() as stack:
        try:
            directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="kvsync-demo-"))
            tour = Tour(stack, Path(directory))
            tour.sync()
            tour.rotate()
            tour.refuse()
            tour.report()
            status = 0
            if keep:
                tour.invite()
                signal.pause()
        except KeyboardInterrupt:
            pass
        finally:
            ignore_stop_signals()
    heading("Stopped, and removed the temporary files")
    if status == 0 and not keep:
        print("   `make demo KEEP=1` stays up for you to try kubectl.")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay up afterwards, until Ctrl-C")
    try:
        return run(parser.parse_args().keep)
    except (AssertionError, OSError, RuntimeError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
