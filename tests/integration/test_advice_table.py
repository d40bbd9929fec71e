"""explain's table of advice keeps up with the agent's causes."""

import re

import yaml

from tests.support.process import ROOT

TABLE = yaml.safe_load((ROOT / "agent/explain/advice.yaml").read_text())


def test_every_reason_has_a_row():
    source = (ROOT / "agent/base/error.cc").read_text()
    assert list(TABLE) == re.findall(r'"([A-Z][A-Za-z]+)"', source)


def test_the_causes_and_the_rows_are_the_same_and_under_the_same_reasons():
    source = (ROOT / "agent/base/causes.h").read_text()
    declared = re.findall(r'constexpr Cause k\w+(?:\{| =\s+\w+\()\s*"(\w+)"(?:,\s+Reason::k(\w+))?', source)
    assert len(declared) == source.count("inline constexpr Cause")

    rows = {(cause, reason) for reason, row in TABLE.items() for cause in row.get("causes", {})}

    # A refusal to sign in that states no reason has this one.
    assert rows == {(cause, reason or "CredentialRejected") for cause, reason in declared}
    for row in TABLE.values():
        assert {name for name in row.get("except", {}) if name[0].isupper()} <= set(row.get("causes", {}))
