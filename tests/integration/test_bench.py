"""The benchmark's verdicts, and a tiny run of it. Counts are asserted, and times never."""

import json
import math
import subprocess
import sys

import pytest

from tests.bench import options, sandbox, targets
from tests.bench.figures import MountFigures, Results, SyncFigures
from tests.support.process import ROOT


def tiny_run(tmp_path, *flags):
    if not sandbox.available():
        pytest.skip("needs root, or user namespaces")
    sizes = "--resources 6 --namespaces 2 --interval 5 --idle 1 --spread 1 --new 2 --rotations 2 --mounts 3"
    command = [sys.executable, "-m", "tests.bench", *flags, *sizes.split()]
    command += ["--skip", "bare", "--json", tmp_path / "bench.json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, 1), done.stderr  # A busy machine may miss a timed target.
    assert "not the run that the targets are stated for" in done.stdout
    return json.loads((tmp_path / "bench.json").read_text())["figures"]


def test_a_tiny_run_on_the_operators_resources(tmp_path):
    secrets = tiny_run(tmp_path, "--scenarios", "secrets", "--external-secrets")["secrets"]
    assert (secrets["idle_token_requests"], secrets["idle_api_writes"]) == (0, 0)
    assert len(secrets["rotations"]) == 2 and "never" not in secrets["rotations"]


def test_a_tiny_run_counts_what_happened(tmp_path):
    figures = tiny_run(tmp_path, "--scenarios", "secrets", "mounts")
    secrets, mounts = figures["secrets"], figures["mounts"]
    assert secrets["start_vault_requests"] >= 2 * 6 + 2
    assert (secrets["idle_token_requests"], secrets["idle_api_writes"], secrets["throttled"]) == (0, 0, 0)
    for phase in ("new", "rotations", "event_rotations"):
        assert len(secrets[phase]) == 2 and "never" not in secrets[phase], phase
    assert (len(mounts["burst"]), len(mounts["later"])) == (3, 3)
    assert (mounts["vault_requests"], mounts["api_writes"]) == (10, 0)


def verdict(results, scenario, title):
    rows = targets.judge(results, options.Sizes(), [scenario])[scenario]
    return next(row.verdict for row in rows if row.title == title)


@pytest.mark.parametrize(
    ("peer", "ours", "expected"),
    [
        (12, 3.9, "met"),
        (12, 4.1, "missed"),
        (None, 1, "not judged"),
        (math.inf, 1, "not judged"),
        (None, math.inf, "missed"),
    ],
)
def test_a_share_is_judged_only_against_a_peer_that_finished(peer, ours, expected):
    results = Results(secrets=SyncFigures(start=ours), secrets_peer=SyncFigures(start=peer))
    assert verdict(results, "secrets", "Start to all Secrets written") == expected


def test_one_bad_sample_misses_a_worst_case():
    results = Results(
        secrets=SyncFigures(rotations=[1] * 49 + [66.1]),
        mounts=MountFigures(burst=[0.1] * 29 + [0.3]),
        mounts_peer=MountFigures(burst=[1] * 30),
    )
    assert verdict(results, "secrets", "Rotation by polling, worst") == "missed"
    assert verdict(results, "mounts", "Slowest of the burst") == "missed"


@pytest.mark.parametrize(("peak_mib", "expected"), [(55, "met"), (56, "missed")])
def test_memory_growth_is_taken_between_the_two_sizes(peak_mib, expected):
    results = Results(secrets=SyncFigures(peak_mib=20), scale=SyncFigures(peak_mib=peak_mib))
    assert verdict(results, "scale", "Memory for each further resource") == expected


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--resources", "0"], "not a whole number above zero"),
        (["--resources", "10000"], "must be more than --resources"),
        (["--eso", sys.executable], "give all of --eso, --eso-crds"),
        (["--csi-driver", __file__], "is not a program"),
    ],
)
def test_bad_options_are_refused(arguments, complaint, capsys):
    with pytest.raises(SystemExit):
        options.parse(arguments)
    assert complaint in capsys.readouterr().err
