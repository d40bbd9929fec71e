"""docs/explanation/security.md must keep up with what the chart grants."""

import re

import pytest

from tests.integration.test_chart import render
from tests.support.process import ROOT


@pytest.fixture(scope="module")
def objects():
    return render({"node": {"enabled": True}})


def rules_of(objects, account):
    bindings = (each for each in objects if each["kind"].endswith("RoleBinding"))
    held = [
        each["roleRef"] for each in bindings if account in (subject["name"] for subject in each["subjects"])
    ]
    names = {(each["kind"], each["name"]) for each in held}
    return [
        rule
        for each in objects
        if (each["kind"], each["metadata"]["name"]) in names
        for rule in each["rules"]
    ]


@pytest.mark.parametrize(
    ("heading", "account"),
    [
        ("The controller", "kvsync"),
        ("A node agent", "kvsync-node"),
        ("The uninstall check", "kvsync-uninstall-check"),
    ],
)
def test_the_page_names_all_that_an_account_may_reach(objects, heading, account):
    section = (
        (ROOT / "docs/explanation/security.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    )
    # kvsync's own kinds are described as a group.
    rules = [rule for rule in rules_of(objects, account) if rule["apiGroups"] != ["kvsync.io"]]
    granted = {resource for rule in rules for resource in rule["resources"]}
    assert granted
    assert granted - set(re.findall(r"`([a-z/]+)`", section)) == set()
