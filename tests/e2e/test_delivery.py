"""From the vault to a pod, through the shipped image."""

import json
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import manifests, pki
from tests.support.install import NAMESPACE
from tests.support.old_pfx import store_old_pfx
from tests.support.process import Process, free_ports, program
from tests.support.wait import wait_for


def test_a_pod_reads_the_value_and_a_new_pod_reads_the_rotated_one(team, shop):
    shop.install()
    shop.wait_for_output("first one", "first one")

    team.vault.set_secret("db-password", "two")
    team.wait_for_data("shop-env", {"DB_PASSWORD": b"two"})
    team.patch("Deployment", "shop", {"spec": {"replicas": 3}})

    shop.wait_for_output("first one", "first one", "first two")
    assert shop.rollouts() == 0


@pytest.fixture
def query(kube, kvsync, tmp_path):
    """Asks a Prometheus that scrapes each endpoint of the chart's Service."""

    def endpoints():
        (found,) = kube.list_all("EndpointSlice", NAMESPACE, "kubernetes.io/service-name=kvsync")
        ready = [each["addresses"][0] for each in found["endpoints"] if each["conditions"]["ready"]]
        assert len(ready) == 2, found
        return [f"{address}:{found['ports'][0]['port']}" for address in ready]

    targets = wait_for(endpoints, "both replicas")
    job = {"job_name": "kvsync", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    flags = [
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={address}",
    ]
    prometheus = Process([program("prometheus"), *flags], tmp_path / "prometheus.log")

    def ask(expression):
        prometheus.require_running()
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=10) as reply:
                return [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]
        except OSError as error:
            raise AssertionError(error) from error

    yield ask
    prometheus.kill()


def test_prometheus_answers_a_query_on_sync_duration(team, query):
    team.vault.set_secret("db-password", "one")
    team.sync("app", data=manifests.entries(DB_PASSWORD="db-password"))

    # With no observations the quantile is NaN, which the comparison drops.
    p99 = "histogram_quantile(0.99, sum by (le) (kvsync_sync_duration_seconds_bucket)) > 0"
    assert len(wait_for(lambda: query(p99), "a quantile", timeout=60)) == 1
    ready = f'kvsync_resource_ready{{kind="KeyVaultSecret", namespace="{team.namespace}", name="app"}}'
    wait_for(lambda: query(ready) == [1], "the resource's gauge")
    wait_for(lambda: sorted(query("kvsync_leader")) == [0, 1], "a leader and a standby")


def test_a_pfx_encrypted_with_40_bit_rc2_becomes_a_tls_secret(team):
    leaf, intermediate, root = pki.chain("shop.example", "rsa")
    store_old_pfx(team.vault, "old-cert", leaf.key_pem + leaf.pem + intermediate.pem + root.pem)

    data = team.sync(
        "tls", dataFrom=[{"tls": {"objectName": "old-cert"}}], target={"type": "kubernetes.io/tls"}
    )

    assert data == {"tls.crt": leaf.pem + intermediate.pem, "tls.key": leaf.key_pem, "ca.crt": root.pem}
    assert team.get("Secret", "tls")["type"] == "kubernetes.io/tls"
