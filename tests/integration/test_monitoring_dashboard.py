"""Every dashboard query, against a Prometheus that scrapes a controller, its standby and `kvsync mount`."""

import json
import re
import time
from dataclasses import dataclass

import pytest
import yaml

from tests.integration.test_monitoring import RULES
from tests.support import manifests, pods
from tests.support.controller import Controller, binary
from tests.support.manifests import entries, resource
from tests.support.process import ROOT, Process, clean_environment, free_ports
from tests.support.prometheus import Prometheus
from tests.support.vault import faults
from tests.support.wait import wait_for

DASHBOARD = json.loads((ROOT / "metrics/dashboard.json").read_text())
PANELS = {each["title"]: each for each in DASHBOARD["panels"] if each["type"] != "row"}
VARIABLES = {each["name"]: each for each in DASHBOARD["templating"]["list"] if each["type"] == "query"}
DAY = 86400


@dataclass
class Viewer:
    """Does what Grafana does with a query."""

    prometheus: Prometheus

    def expand(self, text, **chosen):
        values = {name: each["allValue"] for name, each in VARIABLES.items()} | {"__rate_interval": "5m"}
        return re.sub(r"\$(\w+)", lambda match: (values | chosen)[match[1]], text)

    def series(self, target, **chosen):
        found = self.prometheus.query(self.expand(target["expr"], **chosen))
        for labels, _ in found:
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= set(labels), target
        return found

    def panel(self, title, **chosen):
        return self.series(PANELS[title]["targets"][0], **chosen)

    def legend(self, title):
        """The labels of every series that Grafana names, even one whose values are all NaN."""
        queries = [{"query": self.expand(each["expr"])} for each in PANELS[title]["targets"]]
        return [each["metric"] for query in queries for each in self.prometheus.get("query", query)["result"]]

    def empty_panels(self):
        return {title for title, panel in PANELS.items() if not all(map(self.series, panel["targets"]))}

    def choices(self, variable):
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", VARIABLES[variable]["query"]).groups()
        return self.prometheus.get(f"label/{label}/values", {"match[]": self.expand(selector)})


@pytest.fixture
def sidecar(new_team, azure, tmp_path):
    """Returns its metrics port, and the outage of its vault that holds its mount back."""
    team = new_team()
    team.vault.set_secret("db", "one")
    outage = team.vault.faults.add(faults.server_error())
    documents = [
        resource("KeyVault", "vault", url=team.vault.url, auth=team.client_secret_auth()),
        resource("KeyVaultSecret", "files", vaultRef={"name": "vault"}, data=entries(DB="db")),
        manifests.secret("credential", {"secret": team.client_secret}),
    ]
    (tmp_path / "files.yaml").write_text(yaml.safe_dump_all(documents))
    (port,) = free_ports(1)
    flags = [
        "-f",
        tmp_path / "files.yaml",
        "--dir",
        tmp_path / "files",
        f"--metrics-address=127.0.0.1:{port}",
    ]
    env = clean_environment() | azure.environment()
    process = Process([binary(), "mount", *flags], tmp_path / "mount.log", env)
    yield port, outage
    assert process.terminate() == 0, process.output()


@pytest.fixture
def replicas(own_controller, team, tmp_path):
    leader = own_controller()
    standby = Controller(tmp_path / "standby", leader.env)
    standby.start()
    yield [leader.port, standby.port]
    standby.stop()


def deploy_app(team):
    labels = {"app": "app"}
    container = {"name": "app", "image": "app", "envFrom": [{"secretRef": {"name": "env"}}]}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    metadata = {"name": "app", "annotations": {"kvsync.io/restart-on-change": "true"}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    team.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    wait_for(lambda: "kvsync.io/secret-digests" in team.get("Deployment", "app")["metadata"]["annotations"])


def assert_the_manual_has_the_labels(prometheus):
    rows = re.findall(
        r"^\| `(\w+)` \|(.*?)\|", (ROOT / "docs/reference/metrics.md").read_text(), re.MULTILINE
    )
    documented = {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    seen = {}
    for labels, _ in prometheus.query('{__name__=~"(kvsync|process)_.+"}'):
        name = re.sub("_(bucket|count|sum)$", "", labels.pop("__name__"))
        seen.setdefault(name, set()).update(labels.keys() - {"job", "instance", "le"})
    assert seen == {name: documented.get(name) for name in seen}


def assert_the_tables_order_every_column(viewer):
    """Grafana's own order is alphabetical with the value last, where a narrow panel hides it."""
    for title in (title for title, panel in PANELS.items() if panel["type"] == "table"):
        options = PANELS[title]["transformations"][0]["options"]
        columns = {"Time", "Value"}.union(*viewer.legend(title)) - options["excludeByName"].keys()
        assert options["indexByName"].keys() == columns, title
        assert options["indexByName"].get("Value", 0) == 0, title


@pytest.mark.parametrize("title", ["Syncs", "Mounts", "Sign-ins"])
def test_failures_are_red_and_success_is_green(title):
    """Grafana's own palette goes by a series' position, and can make success red."""
    config = PANELS[title]["fieldConfig"]
    overrides = {each["matcher"]["options"]: each["properties"][0]["value"] for each in config["overrides"]}
    assert config["defaults"]["color"] == {"mode": "fixed", "fixedColor": "red"}
    assert overrides["/.*success/"] == {"mode": "fixed", "fixedColor": "green"}


def test_every_query_of_the_dashboard_has_data(replicas, team, sidecar, tmp_path):
    port, outage = sidecar
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))
    deploy_app(team)
    pods.run(team, "old", pods.env_from("env"))
    pods.wait_for_next_second()
    team.vault.set_secret("frozen", "one")
    team.sync("frozen", suspend=True, data=entries(DB="frozen"))

    with Prometheus(tmp_path, {"kvsync": replicas, "sidecar": [port]}) as prometheus:
        viewer = Viewer(prometheus)
        # A rate sees only what happens after the first scrape.
        wait_for(lambda: len(prometheus.query("kvsync_build_info")) == 3, "all to be scraped")
        outage.lift()
        team.vault.set_secret("db", "two", expires=int(time.time()) + 10 * DAY)
        team.refresh("env")
        team.fails("broken", "ObjectNotFound", data=entries(KEY="missing"))

        def filled():
            assert not (empty := viewer.empty_panels()), sorted(empty)
            return True

        wait_for(filled, "every panel to have data", timeout=90, pause=1)

        host = team.vault.url.removeprefix("https://").rstrip("/")
        assert viewer.choices("job") == ["kvsync", "sidecar"]
        assert team.namespace in viewer.choices("namespace")
        assert host in viewer.choices("vault")

        ours = {"namespace": team.namespace, "vault": host}
        assert viewer.panel("Leaders") == [({}, 1)]
        assert viewer.panel("Leaders", job="sidecar") == []
        assert viewer.panel("Ready", **ours) == [({}, 3)]
        outdated = {"namespace": team.namespace, "workload": "Pod/old", "object": "db"}
        assert viewer.panel("Workloads on an older version", **ours) == [(outdated, 1)]
        assert viewer.panel("Not ready", **ours) == [({}, 1)]
        failing = viewer.panel("Resources that are not ready", **ours)
        assert [each["name"] for each, _ in failing] == ["broken"]
        assert viewer.panel("Next expiry", **ours) == [({}, pytest.approx(10, abs=0.1))]
        assert [days for _, days in viewer.panel("First to expire", **ours)] == [pytest.approx(10, abs=0.1)]
        for title in ("Mount latency", "Mounts"):
            assert {each["backend"] for each in viewer.legend(title)} == {"directory"}
        assert_the_tables_order_every_column(viewer)
        assert viewer.panel("Volumes", job="kvsync") == []
        assert_the_manual_has_the_labels(prometheus)

        # The alerts' own cases have made-up series. These have the labels that kvsync really gives.
        met = {name for name, rule in RULES.items() if prometheus.query(rule["expr"])}
        assert {"KvsyncResourceNotReady", "KvsyncObjectExpiresSoon"} <= met
        assert not {"KvsyncNoController", "KvsyncNoLeader", "KvsyncSecretStale", "KvsyncObjectExpired"} & met
