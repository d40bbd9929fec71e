"""Signing in through an AKS identity binding. tests/e2e covers pods that find the proxy by themselves."""

import json
import subprocess

import pytest

from tests.integration.test_provider_class import ACCOUNT, CLASS, declare, mount
from tests.support import manifests, peers, pki
from tests.support.cluster import CLUSTER_ID
from tests.support.command_line import kvsync
from tests.support.identity_binding import bind
from tests.support.manifests import entries
from tests.support.process import clean_environment
from tests.support.vault.jwt import Jwt
from tests.support.vault.token_proxy import AUDIENCE

LOGIN = "login.microsoftonline.com"


@pytest.fixture
def team(new_team, kube):
    made = new_team()
    made.vault.set_secret("alpha", "one")
    made.vault.set_secret("beta", "b")
    yield made
    kube.delete_all(CLASS, made.namespace)
    kube.delete_all("Pod", made.namespace)


def assert_syncs(team, **spec):
    assert team.sync("env", data=entries(A="alpha"), **spec) == {"A": b"one"}


def test_a_secret_is_read_with_no_federated_credential_and_no_call_to_entra(
    team, own_controller, token_proxy, azure
):
    logins = azure.tunnels[LOGIN]
    own_controller(env=token_proxy)
    team.connect(bind(team))

    assert_syncs(team)

    assert Jwt.parse(team.identity.assertions[0]).audiences == [AUDIENCE]
    assert azure.tunnels[LOGIN] == logins


def test_another_account_gets_nothing_until_the_printed_roles_are_made(
    team, new_team, own_controller, token_proxy, kube
):
    own_controller(env=token_proxy)
    team.connect(bind(team))
    assert_syncs(team)
    other = new_team()
    other.apply(manifests.service_account("app", team.identity.client_id, team.tenant.id))
    other.connect({"identityBinding": {"serviceAccountName": "app"}}, url=team.vault.url)
    assert "use-managed-identity" in other.fails("env", "IdentityNotReady", data=entries(A="alpha"))
    env = {"KUBECONFIG": str(kube.kubeconfig)}
    fixes = json.loads(kvsync("explain", "kvs/env", "-n", other.namespace, "-o", "json", env=env).stdout)[
        "diagnoses"
    ][0]["fixes"]

    subprocess.run(["bash", "-c", fixes[-1]["command"]], env=clean_environment() | env, check=True)

    other.refresh("env")
    assert other.data("env") == {"A": b"one"}


def test_an_identity_that_is_not_bound_is_not_told_to_federate(team, own_controller, token_proxy):
    own_controller(env=token_proxy)
    auth = bind(team)
    team.identity.bound_clusters.remove(CLUSTER_ID)
    team.connect(auth)

    assert "bound to this cluster" in team.wait("vault", "IdentityNotReady", kind="KeyVault")
    assert team.status("vault", "KeyVault")["cause"] == "IdentityBindingRefused"


def test_a_proxy_under_another_ca_gets_no_token_until_the_file_has_that_ca(
    team, own_controller, token_proxy, cluster, tmp_path
):
    roots = tmp_path / "ca.crt"
    roots.write_bytes(pki.issue("Old cluster CA", authority=True).pem)
    own_controller(env=token_proxy | {"AZURE_KUBERNETES_CA_FILE": str(roots)})
    team.connect(bind(team))
    assert "unknown authority" in team.wait("vault", "IdentityNotReady", kind="KeyVault")
    assert team.identity.assertions == []

    roots.write_bytes(cluster.authority.pem)

    team.refresh("vault", kind="KeyVault")


def test_without_the_variables_the_name_comes_from_the_api_servers_certificate(team, token_proxy):
    team.connect(bind(team))

    # Nothing at this API server's address answers to that name, as on a cluster with no binding.
    message = team.wait("vault", "IdentityNotReady", kind="KeyVault")

    assert f"it does not list {token_proxy['AZURE_KUBERNETES_SNI_NAME']}" in message
    assert team.status("vault", "KeyVault")["cause"] == "TokenProxyUnreachable"


@pytest.mark.parametrize("by", ["pod", "annotation"])
def test_a_class_with_use_azure_token_proxy_gets_its_secret(team, own_controller, token_proxy, by):
    own_controller(env=token_proxy)
    bind(team)
    if by == "pod":
        mount(team)

    declare(
        team,
        annotations=ACCOUNT if by == "annotation" else {},
        useAzureTokenProxy="true",
        clientID=team.identity.client_id,
    )

    team.wait_for_data("env", {"A": b"one"})


def test_import_turns_such_a_class_into_an_identity_binding():
    source = peers.provider_class([{"objectName": "db"}], useAzureTokenProxy="true", clientID="client")
    vault = next(
        each for each in peers.convert([source], "--service-account=app") if each["kind"] == "KeyVault"
    )
    assert vault["spec"]["auth"] == {
        "identityBinding": {"clientId": "client", "tenantId": "tenant", "serviceAccountName": "app"}
    }


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({}, ""),
        ({"AZURE_KUBERNETES_TOKEN_PROXY": "http://127.0.0.1:1"}, "must be an https URL"),
        ({"AZURE_KUBERNETES_CA_FILE": "ca.crt"}, "set only one of"),
        ({"AZURE_KUBERNETES_SNI_NAME": "other.ests.aks"}, "token proxy"),
    ],
    ids=["good", "no-tls", "two-cas", "other-name"],
)
def test_the_agents_own_identity_follows_the_variables(
    team, token_proxy, cluster, azure, tmp_path, variables, problem
):
    bind(team)
    (tmp_path / "token").write_text(team.kube.account_token(team.namespace, "app", AUDIENCE))
    env = (
        azure.environment()
        | token_proxy
        | {
            "AZURE_KUBERNETES_CA_FILE": "",
            "AZURE_KUBERNETES_CA_DATA": cluster.authority.pem.decode(),
            "AZURE_CLIENT_ID": team.identity.client_id,
            "AZURE_TENANT_ID": team.tenant.id,
            "AZURE_FEDERATED_TOKEN_FILE": str(tmp_path / "token"),
        }
    )
    documents = [
        manifests.resource("KeyVault", "vault", url=team.vault.url, auth={"agent": {}}),
        manifests.resource("KeyVaultSecret", "env", vaultRef={"name": "vault"}, data=entries(A="alpha")),
    ]

    done = kvsync(
        "exec",
        "-f",
        "-",
        "--timeout=3s" if problem else "--timeout=60s",
        "--",
        "printenv",
        "A",
        env=env | variables,
        stdin="\n---\n".join(map(json.dumps, documents)),
    )

    assert done.stdout == ("" if problem else "one\n"), done.stderr
    assert problem in done.stderr
    assert len(team.identity.assertions) == (0 if problem else 1)
