"""Compares what the two programs make, then swaps one for the other and back."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tests.bench import sandbox
from tests.bench.controllers import ExternalSecrets, KvsyncServing
from tests.bench.lab import HOSTS, Lab, new_lab, say
from tests.bench.options import executable, existing
from tests.differential import cases, stock
from tests.support import external, peers
from tests.support.kube import Json
from tests.support.team import condition
from tests.support.wait import holds, wait_for

_THEIRS, _OURS = "by-operator", "by-kvsync"


def _stored(lab: Lab) -> dict[str, Json]:
    return {
        each["metadata"]["name"]: {"uid": each["metadata"]["uid"], "data": each.get("data")}
        for each in lab.kube.list_all("Secret", _THEIRS)
        if each["metadata"]["name"] != "rotating"
    }


def _require_unchanged(lab: Lab, before: dict[str, Json], but: Sequence[str] = ()) -> None:
    def unchanged() -> bool:
        now = _stored(lab)
        changed = [name for name in before | now if before.get(name) != now.get(name) and name not in but]
        assert not changed, f"these Secrets changed: {changed}"
        return True

    holds(unchanged, "no Secret changes", 10)


def _rotate(lab: Lab, value: str) -> None:
    lab.vault.set_secret("rotating", value)
    wait_for(
        lambda: external.holds(lab.kube, _THEIRS, "rotating", DB=value), f"the value {value!r}", timeout=90
    )


def _compare(all_cases: dict[str, cases.Case], theirs: dict[str, cases.Outcome], lab: Lab) -> bool:
    ours = cases.outcomes(lab.kube, _OURS)
    verdicts: Counter[str] = Counter()
    for name, case in all_cases.items():
        verdict = cases.judge(case, theirs[name].content(), ours[name])
        verdicts[verdict] += 1
        if verdict in ("refused by name", "differs"):
            print(f"{name} {verdict}: {ours[name].ready['message']}")
        if verdict == "differs":
            print(f"  operator: {theirs[name].content()}\n  kvsync:   {ours[name].content()}")
    print(f"{len(all_cases)} ExternalSecrets: " + ", ".join(f"{n} {v}" for v, n in verdicts.most_common()))
    return not verdicts["differs"] and verdicts["same"] >= 0.95 * (len(all_cases) - verdicts["fails in both"])


def _run(lab: Lab, operator: ExternalSecrets, record: bool) -> bool:
    kube, all_cases, kvsync = lab.kube, cases.load(), KvsyncServing()
    their_config, our_config = operator.install(lab), kvsync.install(lab)
    stock.fill(lab.vault)
    for namespace in (_OURS, _THEIRS):
        cases.prepare(kube, lab.vault, namespace)

    running = operator.start(lab, their_config)
    wait_for(
        lambda: all(map(condition, kube.list_all("SecretStore") + kube.list_all("ClusterSecretStore"))),
        "the operator to check the stores",
    )
    cases.declare(kube, _THEIRS, all_cases)
    kube.create(
        peers.external_secret("rotating", data=[peers.remote("DB", "rotating")], refreshInterval="5s"),
        _THEIRS,
    )
    _rotate(lab, "by the operator")
    theirs = cases.outcomes(kube, _THEIRS)
    running.stop()
    before = _stored(lab)
    if record:
        cases.record(all_cases, theirs)

    cases.declare(kube, _OURS, all_cases)
    running = kvsync.start(lab, our_config)
    agreed = _compare(all_cases, theirs, lab)
    _rotate(lab, "by kvsync")
    _require_unchanged(lab, before)
    say("kvsync took over and rotated a value, and no other byte or UID changed")
    running.stop()

    operator.start(lab, their_config)
    _rotate(lab, "by the operator again")
    # The operator salts anew whenever it writes, and runs the functions that kvsync refuses.
    _require_unchanged(lab, before, [name for name, case in all_cases.items() if case.salted or case.refused])
    say("the operator took over again")
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    add = parser.add_argument
    add("--eso", type=executable, required=True, metavar="PROGRAM", help="External Secrets Operator")
    add("--eso-crds", type=existing, required=True, nargs="+", metavar="PATH", help="its CRDs")
    add("--record", action="store_true", help=f"write the operator's Secrets to {cases.RECORDED.name}")
    given = parser.parse_args()
    sandbox.enter(HOSTS)
    with (
        tempfile.TemporaryDirectory(prefix="kvsync-differential-") as directory,
        new_lab(Path(directory)) as lab,
    ):
        return 0 if _run(lab, ExternalSecrets(given.eso, given.eso_crds), given.record) else 1


if __name__ == "__main__":
    sys.exit(main())
