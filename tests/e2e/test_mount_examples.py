"""The examples in config/examples/ that have pods."""

import pytest
import yaml

from tests.e2e.releases import scrape
from tests.support.node import BUSYBOX, NODE_IP
from tests.support.process import ROOT
from tests.support.vault import PUBLIC

pytestmark = pytest.mark.side_by_side


def apply(app, name, edit=lambda pod: None):
    """Applies an example with the test's own vault, identity and images, and returns when its pod runs."""
    text = (ROOT / "config/examples" / name).read_text()
    for example, actual in {
        "shop-prod": app.vault.name,
        "11111111-1111-1111-1111-111111111111": app.identity.client_id,
        "22222222-2222-2222-2222-222222222222": app.tenant.id,
        "registry.example.com/shop:1": BUSYBOX,
        "registry.example.com/kvsync:0.2.0": "kvsync:dev",
    }.items():
        text = text.replace(example, actual)
    app.vault.set_secret("db-password", "one")
    app.connect(app.workload_identity_auth("shop"), name="shop")
    for manifest in yaml.safe_load_all(text):
        if manifest["kind"] == "Pod":
            edit(manifest["spec"])
            lead_to_local_azure(app, manifest["spec"])
            manifest["spec"]["terminationGracePeriodSeconds"] = 1
        app.apply(manifest)
    app.wait_for_start("shop")


def lead_to_local_azure(app, pod):
    roots = {"roots.pem": app.azure.ca_file.read_text()}
    app.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "roots"}, "data": roots})
    pod["hostAliases"] = [{"ip": NODE_IP, "hostnames": [app.vault.host, PUBLIC.login_host]}]
    pod["volumes"] = [*pod["volumes"], {"name": "roots", "configMap": {"name": "roots"}}]
    env = {"SSL_CERT_FILE": "/roots/roots.pem", "AZURE_POD_IDENTITY_AUTHORITY_HOST": app.azure.imds_url}
    for each in pod.get("initContainers", []) + pod["containers"]:
        each["env"] = each.get("env", []) + [{"name": name, "value": value} for name, value in env.items()]
        each["volumeMounts"] = [*each["volumeMounts"], {"name": "roots", "mountPath": "/roots"}]


def test_a_mounted_resource(app):
    apply(app, "mounted-files.yaml")
    assert app.shell("shop", "cat /secrets/db-password") == "one"


def test_a_provider_class(app):
    apply(app, "provider-class.yaml")
    assert app.shell("shop", 'cat /secrets/db-password; echo " $DB_PASSWORD"') == "one one\n"


def test_a_sidecar_fills_and_rotates_a_directory_in_a_restricted_namespace_and_reports_the_mount(app):
    app.patch(
        "Namespace",
        app.namespace,
        {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
    )
    apply(app, "sidecar.yaml")
    assert app.shell("shop", "cat /secrets/db-password") == "one"

    app.vault.set_secret("db-password", "two")

    app.wait_for_file("shop", "/secrets/db-password", "two")
    metrics = scrape(app.get("Pod", "shop"), 9090)
    assert metrics.total("kvsync_mount_duration_seconds_count", backend="directory", result="success") >= 1


def test_a_plain_init_container_fills_a_directory(app):
    def once(pod):
        (container,) = pod["initContainers"]
        del container["restartPolicy"], container["startupProbe"]
        container["args"].append("--once")

    apply(app, "sidecar.yaml", once)

    assert app.shell("shop", "cat /secrets/db-password") == "one"
    assert app.get("Pod", "shop")["status"]["initContainerStatuses"][0]["restartCount"] == 0
