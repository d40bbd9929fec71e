"""The alert rules, and how the chart offers them and the dashboard."""

import re
import subprocess

import yaml

from tests.integration.test_chart import helm_template, one, render
from tests.support.process import ROOT, program

ALERTS = ROOT / "metrics/alerts.yaml"
DASHBOARD = ROOT / "metrics/dashboard.json"
CASES = ROOT / "tests/alerts/cases.yaml"
RULES = {
    rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
}
METRIC = r"(?:kvsync|process)_\w+"
DEFINED = {
    name for path in ROOT.glob("metrics/*.cc") for name in re.findall(f'"({METRIC})"', path.read_text())
}


def test_alerts_fire_and_stay_silent_as_their_cases_say():
    done = subprocess.run([program("promtool"), "test", "rules", CASES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_has_a_firing_and_a_silent_case():
    checks = [each for case in yaml.safe_load(CASES.read_text())["tests"] for each in case["alert_rule_test"]]
    covered = {(each["alertname"], bool(each.get("exp_alerts"))) for each in checks}
    assert covered == {(name, firing) for name in RULES for firing in (True, False)}


def test_alerts_use_only_metrics_that_exist():
    used = {name for rule in RULES.values() for name in re.findall(METRIC, rule["expr"])}
    assert used
    assert {re.sub("_(bucket|count)$", "", name) for name in used} - DEFINED == set()


def test_each_alert_has_a_reason_and_links_to_its_entry_in_the_runbook():
    entries = re.findall(r"^### (Kvsync\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert entries == list(RULES)
    objects = render({"prometheusRule": {"enabled": True, "runbookUrl": "https://wiki.example/kvsync"}})
    for rule in one(objects, "PrometheusRule")["spec"]["groups"][0]["rules"]:
        assert rule["annotations"]["reason"]
        assert rule["annotations"]["runbook_url"] == f"https://wiki.example/kvsync#{rule['alert'].lower()}"


def test_the_chart_offers_both_files_unchanged_and_only_when_asked():
    values = {
        "prometheusRule": {"enabled": True, "labels": {"release": "prometheus"}},
        "dashboard": {"enabled": True, "namespace": "grafana", "annotations": {"grafana_folder": "Platform"}},
    }
    default = render({})
    added = [each for each in render(values) if each not in default]
    assert len(added) == 2

    rule, dashboard = one(added, "PrometheusRule"), one(added, "ConfigMap")
    assert rule["spec"] == yaml.safe_load(ALERTS.read_text())
    assert rule["metadata"]["labels"]["release"] == "prometheus"
    assert dashboard["data"] == {"kvsync.json": DASHBOARD.read_text()}
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert dashboard["metadata"]["namespace"] == "grafana"
    assert dashboard["metadata"]["annotations"] == {"grafana_folder": "Platform"}


def test_an_alert_can_be_left_out_and_a_misspelt_one_is_refused():
    objects = render({"prometheusRule": {"enabled": True, "without": ["KvsyncDown"]}})
    (group,) = one(objects, "PrometheusRule")["spec"]["groups"]
    assert group["rules"] == [rule for name, rule in RULES.items() if name != "KvsyncDown"]

    refused = helm_template({"prometheusRule": {"enabled": True, "without": ["KvsyncDwon"]}})
    assert refused.returncode != 0
    assert 'there is no alert "KvsyncDwon"' in refused.stderr
