"""The demo's steps: start everything, sync a secret, rotate it, stop a bad value, and show the results."""

import shlex
import textwrap
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.support import manifests
from tests.support.cluster import ISSUER, Cluster
from tests.support.command_line import kvsync
from tests.support.controller import Controller
from tests.support.install import install_without_pods
from tests.support.process import program
from tests.support.vault import LocalAzure, Vault
from tests.support.wait import wait_for

MANIFEST = Path(__file__).with_name("shop.yaml")
NAMESPACE = "shop"
SHOWN_METRICS = (
    "kvsync_resource_ready",
    "kvsync_sync_duration_seconds_count",
    "kvsync_sync_duration_seconds_sum",
    "kvsync_propagation_seconds_sum",
    "kvsync_token_requests_total",
    "kvsync_vault_requests_total",
)


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "   "), flush=True)


class Tour:
    """Whatever it starts is stopped when `stack` closes."""

    def __init__(self, stack: ExitStack, directory: Path):
        heading("Starting etcd and kube-apiserver on loopback")
        self._cluster = stack.enter_context(Cluster(directory / "cluster"))
        self._kube = self._cluster.kube

        heading("Installing the chart's CRDs, RBAC and admission policies")
        kubeconfig = install_without_pods(self._kube, directory / "controller.kubeconfig")
        self._cluster.start_controllers()
        self._kube.apply(manifests.namespace(NAMESPACE))

        heading("Starting a local stand-in for Key Vault and Entra ID")
        self._azure = stack.enter_context(LocalAzure(directory / "azure"))
        self._vault = self._create_vault()

        heading("Starting kvsync controller, as the chart's service account")
        env = self._azure.environment() | {"KUBECONFIG": str(kubeconfig)}
        self._controller = Controller(directory / "controller", env)
        stack.callback(self._controller.stop)
        self._controller.start()

    def sync(self) -> None:
        heading("Storing db-password in the vault, and asking for it")
        self._vault.set_secret("db-password", "correct-horse")
        show(MANIFEST.read_text() + "\n")
        self._kubectl("apply", "-f", str(MANIFEST))
        self._kubectl("wait", "--for=condition=Ready", "keyvault/shop", "keyvaultsecret/shop-env")
        self._kubectl("get", "keyvaults,keyvaultsecrets")
        self._show_value()

    def rotate(self) -> None:
        heading("Rotating db-password in the vault; the next poll brings it")
        version = self._vault.set_secret("db-password", "battery-staple")

        def delivered() -> bool:
            status = self._kube.get("KeyVaultSecret", "shop-env", NAMESPACE)["status"]
            return bool(status["objects"][0]["version"] == version)

        wait_for(delivered, "the new version")
        self._show_value()

    def refuse(self) -> None:
        heading("Storing a value that is too short; the check stops it")
        self._vault.set_secret("db-password", "oops")
        stopped = '--for=jsonpath={.status.conditions[?(@.type=="Ready")].reason}=CheckFailed'
        self._kubectl("wait", stopped, "keyvaultsecret/shop-env")
        self._kubectl("get", "keyvaultsecrets", "-o", "wide")
        self._show_value()

        heading("Storing a good one; it arrives by itself")
        self._vault.set_secret("db-password", "tr0ub4dor-and-3")
        self._kubectl("wait", "--for=condition=Ready", "keyvaultsecret/shop-env")
        self._show_value()
        show(f"$ kvsync history kvs/shop-env -n {NAMESPACE}")
        env = {"KUBECONFIG": str(self._cluster.kubeconfig)}
        show(kvsync("history", "kvs/shop-env", "-n", NAMESPACE, env=env).stdout)

    def report(self) -> None:
        heading("The Secret")
        self._kubectl("get", "secret", "shop-env", "-o", "yaml")
        heading("The KeyVaultSecret's status")
        show(yaml.safe_dump(self._kube.get("KeyVaultSecret", "shop-env", NAMESPACE)["status"]))
        heading("Some of the metrics")
        lines = self._controller.metrics().text.splitlines()
        show("\n".join(line for line in lines if line.startswith(SHOWN_METRICS)))

    def invite(self) -> None:
        heading("Still running. In another terminal:")
        tools = shlex.quote(str(Path(program("kubectl")).parent))
        curl = "curl --noproxy 127.0.0.1"
        secret_url = f"{self._azure.plain_url}/vaults/{self._vault.name}/secrets/db-password"
        commands = f"""\
            export KUBECONFIG={shlex.quote(str(self._cluster.kubeconfig))} PATH={tools}:"$PATH"
            kubectl -n {NAMESPACE} get keyvaultsecrets
            kubectl explain keyvaultsecret.spec

            # Rotate the value, and see it arrive within about 5 seconds:
            {curl} -X PUT --data-binary 'a new value' {secret_url}
            kubectl -n {NAMESPACE} get secret shop-env -o jsonpath='{{.data.DB_PASSWORD}}' | base64 -d

            # The controller's metrics and log:
            {curl} http://127.0.0.1:{self._controller.port}/metrics
            cat {shlex.quote(str(self._controller.directory))}/*.log

            # Ctrl-C here stops everything."""
        show(textwrap.dedent(commands))

    def _create_vault(self) -> Vault:
        """What an administrator does in Azure: an identity that trusts the account, and may read."""
        annotations = next(yaml.safe_load_all(MANIFEST.read_text()))["metadata"]["annotations"]
        tenant = self._azure.new_tenant(tenant_id=annotations["azure.workload.identity/tenant-id"])
        identity = tenant.new_identity(annotations["azure.workload.identity/client-id"])
        identity.federate(ISSUER, f"system:serviceaccount:{NAMESPACE}:shop")
        self._azure.entra.trust_issuer(ISSUER, self._kube.request("GET", "/openid/v1/jwks"))
        vault = self._azure.new_vault("shop-prod", tenant)
        vault.grant(identity)
        return vault

    def _kubectl(self, *args: str) -> None:
        show(f"$ kubectl -n {NAMESPACE} {shlex.join(args)}")
        show(self._kube.run("kubectl", "-n", NAMESPACE, *args))

    def _show_value(self) -> None:
        value = manifests.decode(self._kube.get("Secret", "shop-env", NAMESPACE))["DB_PASSWORD"]
        show(f"Secret shop-env holds DB_PASSWORD={value.decode()}")
