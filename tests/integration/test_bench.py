"""The benchmark's verdicts, and a tiny run of it. Counts are asserted, and times never."""

import json
import math
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.bench import options, sandbox, targets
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


def test_a_tiny_run_of_the_other_shapes(tmp_path):
    """Each costs a control plane, so `fleet`, `find` and `workloads` are left out."""
    sizes = "--changed 1 --vaults 3 --vault-keys 4 --copies 4 --copy-kb 30"
    sizes += " --node-resources 3 --node-pods 2 --node-files 4"
    scenarios = ["restart", "vaults", "fanout", "node"]
    figures = tiny_run(tmp_path, "--scenarios", *scenarios, *sizes.split())
    for name in scenarios:
        assert "never" not in figures[name].values(), name
    restart, vaults, node = figures["restart"], figures["vaults"], figures["node"]
    assert (restart["needed_requests"], restart["other_writes"]) == (1 + 2 * 3, 0)
    assert restart["vault_requests"] >= 1
    assert vaults["connections"] >= 3 and vaults["throttled"] == 0
    assert node["connections"] >= 1 and node["refused"] == 0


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


@pytest.mark.parametrize(("excess", "expected"), [(0, "met"), (0.01, "missed")])
def test_the_shares_of_the_peers_memory_and_burst(excess, expected):
    results = Results(
        secrets=SyncFigures(peak_mib=10 + excess),
        secrets_peer=SyncFigures(peak_mib=80),
        mounts=MountFigures(burst=[1 + excess], peak_mib=16 + excess),
        mounts_peer=MountFigures(burst=[5], peak_mib=80),
    )
    assert verdict(results, "secrets", "Peak resident memory") == expected
    assert verdict(results, "mounts", "Peak resident memory") == expected
    assert verdict(results, "mounts", "Slowest of the burst") == expected


START = "Start, beside the bare writes"


@pytest.mark.parametrize(
    ("scenario", "title", "figures", "figure", "limit"),
    [
        ("restart", "Vault requests", RestartFigures(needed_requests=100), "vault_requests", 100),
        ("restart", "Start to rotations and repair", RestartFigures(), "seconds", 60),
        ("restart", "Writes to unchanged Secrets", RestartFigures(), "other_writes", 0),
        ("fleet", START, SpreadFigures(bare_writes=100), "start", 150),
        ("fleet", "Replies of 429", SpreadFigures(), "throttled", 0),
        ("fleet", "Times the Lease was lost", SpreadFigures(), "terms_lost", 0),
        ("vaults", START, SpreadFigures(bare_writes=2), "start", 30),
        ("vaults", START, SpreadFigures(bare_writes=20), "start", 60),
        ("vaults", "Peak resident memory", SpreadFigures(), "peak_mib", 100),
        ("fanout", "Peak resident memory", CopyFigures(), "peak_mib", 40),
        ("fanout", "Another team's new Secret", CopyFigures(), "newcomer", 1),
        ("find", "CPU until then", CopyFigures(), "cpu", 8),
        ("workloads", "Peak memory over idle", DeploymentFigures(), "peak", 40),
        ("workloads", "Memory over idle, at rest", DeploymentFigures(), "kept", 5),
        ("node", "Connections to the API server", NodeFigures(), "connections", 4),
        ("node", "Mounts of tiny files refused", NodeFigures(), "refused", 0),
    ],
)
def test_a_shape_meets_a_target_only_if_it_finishes_within_the_limit(scenario, title, figures, figure, limit):
    def judged(**measured):
        return verdict(Results(**{scenario: replace(figures, **measured)}), scenario, title)

    assert judged(**{figure: limit}) == "met"
    assert judged(**{figure: limit + 0.01}) == "missed"
    assert judged() == "missed"


@pytest.mark.parametrize("scenario", ["fleet", "vaults"])
def test_a_start_is_not_judged_without_the_bare_writes(scenario):
    assert verdict(Results(**{scenario: SpreadFigures(start=1)}), scenario, START) == "not judged"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--resources", "0"], "not a whole number above zero"),
        (["--resources", "10000"], "must be more than --resources"),
        (["--resources", "5"], "--changed must be less than --resources"),
        (["--vault-keys", "2"], "must be at least 3"),
        (["--find-among", "100"], "must be at most --find-among"),
        (["--eso", sys.executable], "give all of --eso, --eso-crds"),
        (["--csi-driver", __file__], "is not a program"),
    ],
)
def test_bad_options_are_refused(arguments, complaint, capsys):
    with pytest.raises(SystemExit):
        options.parse(arguments)
    assert complaint in capsys.readouterr().err
