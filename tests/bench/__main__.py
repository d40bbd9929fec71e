"""Runs the scenarios one after another, and prints the table."""

import math
import os
import shlex
import shutil
import sys
import tempfile
from http.client import HTTPException
from pathlib import Path

from tests.bench import lab, notices, report, sandbox, scenarios, targets
from tests.bench.figures import Results
from tests.bench.options import SCENARIOS, Options, parse
from tests.support.controller import binary
from tests.support.kube import ApiError

_FAILURES = (OSError, HTTPException, RuntimeError, AssertionError, ApiError)


def _measure(options: Options, directory: Path, results: Results) -> list[str]:
    """Returns the scenarios that failed. One failure must not cost the figures of the others."""
    failed = []
    for name in (each for each in SCENARIOS if each in options.scenarios):
        try:
            scenarios.measure(name, options, directory, results)
        except _FAILURES as error:
            lab.say(f"{name} failed: {error}")
            failed.append(name)
        rows = targets.judge(results, options.sizes, [name])
        print(report.as_table(rows), end="\n\n", file=sys.stderr, flush=True)
    return failed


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
    results, keep = Results(), True
    try:
        failed = _measure(options, directory, results)
        sections = targets.judge(results, options.sizes, options.scenarios)
        unfinished = any(row.ours == math.inf for rows in sections.values() for row in rows)
        keep = options.keep_logs or bool(failed) or unfinished or not results.complete
    finally:
        if keep:
            lab.say(f"the logs are in {directory}")
        else:
            shutil.rmtree(directory)
    print(report.as_text(sections, notes))
    if options.json:
        options.json.write_text(report.as_json(sections, notes, options.sizes, results))
    if failed:
        raise RuntimeError(f"could not measure {', '.join(failed)}")
    if not results.complete:
        raise RuntimeError("a controller never wrote all its Secrets; see its log")
    return 1 if report.verdicts(sections)["missed"] else 0


def main() -> int:
    try:
        return _run(parse(sys.argv[1:]))
    except _FAILURES as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
