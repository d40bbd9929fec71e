"""What the demo runs on: a control plane, a stand-in for Azure and the controller, all on loopback."""

from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.support import manifests
from tests.support.cluster import ISSUER, Cluster
from tests.support.controller import Controller
from tests.support.install import install_without_pods
from tests.support.vault import PUBLIC, LocalAzure

MANIFEST = Path(__file__).with_name("shop.yaml")
NAMESPACE = "shop"
# These two let a reader rehearse a migration from External Secrets.
_CLUSTER_PUSH_SECRETS = Path(__file__).with_name("cluster-push-secrets.yaml")
_SETTINGS = {"externalSecrets": {"enabled": True}}


class Sandbox:
    """An empty vault, and a namespace whose service account may use it. It stops when `stack` closes."""

    def __init__(self, stack: ExitStack, directory: Path):
        self.directory = directory
        self.cluster = stack.enter_context(Cluster(directory / "cluster", audited=False))
        self.kube = self.cluster.kube
        self.kube.apply(yaml.safe_load(_CLUSTER_PUSH_SECRETS.read_text()))
        values = {"config": _SETTINGS, "crds": {"externalSecrets": True}}
        kubeconfig = install_without_pods(self.kube, directory / "controller.kubeconfig", values=values)
        self.cluster.start_controllers()

        self.azure = stack.enter_context(LocalAzure(directory / "azure"))
        self.azure.entra.trust_issuer(ISSUER, self.kube.request("GET", "/openid/v1/jwks"))

        # What an administrator does in Azure: an identity that trusts the account, and has a role.
        account = next(yaml.safe_load_all(MANIFEST.read_text()))
        name, annotations = account["metadata"]["name"], account["metadata"]["annotations"]
        self.kube.apply(manifests.namespace(NAMESPACE))
        self.kube.apply(account, NAMESPACE)
        tenant = self.azure.new_tenant(tenant_id=annotations["azure.workload.identity/tenant-id"])
        identity = tenant.new_identity(annotations["azure.workload.identity/client-id"])
        identity.federate(ISSUER, f"system:serviceaccount:{NAMESPACE}:{name}")
        self.vault = self.azure.new_vault("shop-prod", tenant)
        self.vault.grant(identity, write=True)

        token = directory / "azure-token"
        token.write_text(self.kube.account_token(NAMESPACE, name, PUBLIC.token_audience))
        # With an identity in its variables, kvsync never asks `az` for the user's own.
        self.azure_variables = self.azure.environment() | {
            "AZURE_TENANT_ID": tenant.id,
            "AZURE_CLIENT_ID": identity.client_id,
            "AZURE_FEDERATED_TOKEN_FILE": str(token),
        }

        env = self.azure_variables | {"KUBECONFIG": str(kubeconfig)}
        self.controller = Controller(directory / "controller", env, _SETTINGS)
        stack.callback(self.controller.stop)
        self.controller.start()
