"""Every file in config/examples/, applied as it is and checked for what it promises."""

import base64
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.support import manifests, pki
from tests.support.cluster import CLUSTER_ID, ISSUER
from tests.support.controller import binary
from tests.support.manifests import entries
from tests.support.process import ROOT
from tests.support.wait import wait_for

EXAMPLES = ROOT / "config" / "examples"
CLIENT_ID = "11111111-1111-1111-1111-111111111111"
TENANT_ID = "22222222-2222-2222-2222-222222222222"


def apply(team, name):
    for manifest in yaml.safe_load_all((EXAMPLES / name).read_text()):
        team.apply(manifest)


@pytest.fixture
def shop(new_team):
    """A namespace that has the KeyVault which the examples refer to."""
    made = new_team()
    made.connect(name="shop")
    return made


@pytest.fixture
def identity(azure):
    """The identity that the examples name, with the right to read the vaults that they name."""
    made = azure.new_tenant(tenant_id=TENANT_ID).new_identity(CLIENT_ID)
    for name in ("shop-prod", "platform-prod"):
        vault = azure.new_vault(name, made.tenant)
        vault.grant(made)
        for secret in ("shop-key", "billing-key", "common-telemetry-key"):
            vault.set_secret(secret, secret)
    return made


def assert_reads(team, **reference):
    assert team.sync("env", vaultRef=reference, data=entries(KEY="shop-key")) == {"KEY": b"shop-key"}


def test_every_example_has_a_test():
    tests = Path(__file__).read_text() + (ROOT / "tests/e2e/test_mount_examples.py").read_text()
    tested = set(re.findall(r'"([a-z-]+(?:\.yaml)?)"', tests))
    assert {each.name for each in EXAMPLES.iterdir()} - tested == set()


def test_every_example_passes_kvsync_validate():
    for path in [*EXAMPLES.glob("*.yaml"), *EXAMPLES.glob("*/templates/*.yaml"), ROOT / "demo" / "shop.yaml"]:
        done = subprocess.run([binary(), "validate", "-f", path], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_workload_identity(new_team, identity):
    team = new_team()
    identity.federate(ISSUER, f"system:serviceaccount:{team.namespace}:shop")
    apply(team, "auth-workload-identity.yaml")
    assert_reads(team, name="shop")


def test_identity_binding(new_team, identity, own_controller, token_proxy):
    team = new_team(namespace="shop")
    own_controller(env=token_proxy)
    identity.bound_clusters.add(CLUSTER_ID)
    apply(team, "auth-identity-binding.yaml")
    assert_reads(team, name="shop")


def test_client_secret(new_team, identity):
    team = new_team()
    team.apply(manifests.secret("shop-azure", {"client-secret": identity.new_secret()}))
    apply(team, "auth-client-secret.yaml")
    assert_reads(team, name="shop")


def test_client_certificate(new_team, identity):
    team, signer = new_team(), pki.issue("shop", key_type="rsa")
    identity.certificates.append(signer.certificate)
    team.apply(manifests.secret("shop-azure", {"certificate": signer.key_pem + signer.pem}))
    apply(team, "auth-client-certificate.yaml")
    assert_reads(team, name="shop")


def test_managed_identity(new_team, identity, azure):
    team = new_team(namespace="shop")
    azure.imds.user_assigned.append(identity)
    apply(team, "auth-managed-identity.yaml")
    assert_reads(team, kind="ClusterKeyVault", name="shop")


def test_agent_identity(new_team, identity, own_controller):
    team = new_team(namespace="shop")
    ids = {"AZURE_TENANT_ID": TENANT_ID, "AZURE_CLIENT_ID": CLIENT_ID}
    own_controller(env=ids | {"AZURE_CLIENT_SECRET": identity.new_secret()})
    apply(team, "auth-agent.yaml")
    assert_reads(team, kind="ClusterKeyVault", name="shop")


def test_shared_vault_and_one_secret_in_every_namespace(new_team, identity):
    platform, team = new_team(namespace="platform"), new_team(namespace="shop")
    apps = [new_team(labels={"example.com/tier": "apps"}) for _ in range(2)]
    identity.federate(ISSUER, "system:serviceaccount:platform:vault-reader")
    reference = {"kind": "ClusterKeyVault", "name": "platform"}

    apply(platform, "shared-vault.yaml")
    apply(platform, "every-namespace.yaml")

    assert_reads(team, **reference)
    team.fails("denied", "NotAllowed", vaultRef=reference, data=entries(KEY="billing-key"))
    for each in apps:
        each.wait_for_data("telemetry", {"TELEMETRY_KEY": b"common-telemetry-key"})
    assert team.find("Secret", "telemetry") is None


def test_event_refresh(new_team, identity, azure, azurite):
    team, vault = new_team(), azure.vaults["shop-prod.vault.azure.net"]
    identity.federate(ISSUER, f"system:serviceaccount:{team.namespace}:shop")
    queue = azurite.new_queue("my-cluster")
    queue.grant(identity)
    vault.set_secret("db-password", "one")
    apply(team, "event-refresh.yaml")
    team.wait_for_data("shop-db", {"DB_PASSWORD": b"one"})

    queue.announce(vault, "db-password", vault.set_secret("db-password", "two"))

    team.wait_for_data("shop-db", {"DB_PASSWORD": b"two"})


def test_database_password(shop):
    shop.vault.set_secret("db-password", "p@ss/w o+rd")
    apply(shop, "database-password.yaml")
    url = b"postgres://shop:p%40ss%2Fw%20o%2Brd@db/shop"
    shop.wait_for_data("shop-db", {"DB_PASSWORD": b"p@ss/w o+rd", "DATABASE_URL": url})


def test_app_environment(shop):
    shop.vault.set_secret("app-settings", '{"LOG_LEVEL": "info", "WORKERS": 4}')
    shop.vault.set_secret("shop-env-api-key", "key")
    shop.vault.set_secret("shop-cert", "another example's private key")

    apply(shop, "app-environment.yaml")

    [container] = shop.get("Deployment", "shop")["spec"]["template"]["spec"]["containers"]
    expected = {"LOG_LEVEL": b"info", "WORKERS": b"4", "API_KEY": b"key"}
    shop.wait_for_data(container["envFrom"][0]["secretRef"]["name"], expected)
    shop.delete("Deployment", "shop")


def test_ingress_tls(shop):
    leaf, intermediate, _ = pki.chain("shop.example.com")
    shop.vault.set_certificate("shop-cert", leaf, [intermediate, leaf])

    apply(shop, "ingress-tls.yaml")

    name = shop.get("Ingress", "shop")["spec"]["tls"][0]["secretName"]
    shop.wait_for_data(name, {"tls.crt": leaf.pem + intermediate.pem, "tls.key": leaf.key_pem})
    assert shop.get("Secret", name)["type"] == "kubernetes.io/tls"


def test_registry_login(shop):
    password = 'quote" and \\slash'
    shop.vault.set_secret("registry-username", "puller")
    shop.vault.set_secret("registry-password", password)

    apply(shop, "registry-login.yaml")
    shop.wait("registry")

    auth = base64.b64encode(f"puller:{password}".encode()).decode()
    login = {"username": "puller", "password": password, "auth": auth}
    assert json.loads(shop.data("registry")[".dockerconfigjson"]) == {
        "auths": {"registry.example.com": login}
    }


def test_azure_file_storage_key(shop):
    shop.vault.set_secret("storage-key", "a2V5+/==")
    apply(shop, "azure-file.yaml")
    expected = {"azurestorageaccountname": b"shopfiles", "azurestorageaccountkey": b"a2V5+/=="}
    shop.wait_for_data("shop-files", expected)


def test_helm_hooks_secret_outlives_the_hooks_recreation(shop, kube):
    shop.vault.set_secret("db-password", "one")
    command = ["upgrade", "--install", "shop", EXAMPLES / "helm-hook", "-n", shop.namespace, "--timeout=40s"]
    now = "2030-01-01T00:00:00Z"
    conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
    finished = {"status": {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}}

    def release():
        """Runs helm, standing in for the Job's pod, and returns the UIDs of the resource and its Secret."""
        with ThreadPoolExecutor() as pool:
            helm = pool.submit(kube.run, "helm", *command)
            wait_for(lambda: helm.done() or (shop.find("Job", "migration") or {}).get("status") == {})
            shop.wait_for_data("migration", {"DB_PASSWORD": b"one"})
            kube.patch("Job", "migration", shop.namespace, finished, "status")
            helm.result()
        shop.wait("migration")
        return [shop.get(kind, "migration")["metadata"]["uid"] for kind in ("KeyVaultSecret", "Secret")]

    (first_resource, first_secret), (second_resource, second_secret) = release(), release()

    assert first_resource != second_resource
    assert first_secret == second_secret


def test_generated_password(shop):
    shop.vault.grant(shop.identity, write=True)
    apply(shop, "generated-password.yaml")
    shop.wait("shop-generated")
    data = shop.data("shop-generated")
    assert [data["DB_PASSWORD"].decode()] == shop.vault.values("db-password")
    assert data["id_ed25519.pub"].startswith(b"ssh-ed25519 ")


def test_push_certificate(shop):
    shop.vault.grant(shop.identity, write=True)
    leaf = pki.issue("shop.example")
    shop.apply(manifests.secret("shop-tls", {"tls.crt": leaf.pem, "tls.key": leaf.key_pem, "ca.crt": b""}))
    apply(shop, "push-certificate.yaml")
    shop.wait("shop-tls", kind="KeyVaultPush")
    assert base64.b64decode(shop.vault.versions("shop-cert", "certificates")[0].content["cer"]) == leaf.der
