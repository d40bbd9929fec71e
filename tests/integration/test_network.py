"""Clouds, proxies and certificate authorities. Every host here is the local Azure under another name."""

import math
import time

import pytest

from tests.integration.test_provider_class import ACCOUNT, CLASS, declare, secret_object
from tests.support import manifests, pki
from tests.support.cluster import ISSUER
from tests.support.manifests import entries
from tests.support.process import free_ports
from tests.support.vault import CHINA, US_GOVERNMENT, Cloud, faults
from tests.support.vault.messages import json_reply


def cloud_settings(cloud):
    described = {
        "name": "private",
        "vaultSuffix": cloud.vault_suffix,
        "authority": f"https://{cloud.login_host}",
        "vaultResource": cloud.resource,
        "tokenAudience": cloud.token_audience,
    }
    return {"clouds": [described]}


def assert_syncs(team):
    team.vault.set_secret("db", "one")
    assert team.sync("env", data=entries(DB="db")) == {"DB": b"one"}


@pytest.mark.parametrize("cloud", [US_GOVERNMENT, CHINA], ids=["us-government", "china"])
def test_vault_url_selects_a_national_cloud(new_team, azure, cloud):
    team = new_team(tenant=azure.new_tenant(cloud))
    team.connect(team.workload_identity_auth())

    assert_syncs(team)


@pytest.mark.parametrize("cloud", [US_GOVERNMENT, CHINA], ids=["us-government", "china"])
def test_a_national_cloud_takes_the_audience_of_other_tools_too(new_team, azure, cloud):
    team = new_team(tenant=azure.new_tenant(cloud))
    auth = team.workload_identity_auth()
    subject = team.identity.federations.pop().subject
    team.connect(auth)
    assert cloud.token_audience in team.wait("vault", "IdentityNotReady", kind="KeyVault")

    team.identity.federate(ISSUER, subject, "api://AzureADTokenExchange")

    team.refresh("vault", kind="KeyVault")
    assert_syncs(team)


@pytest.mark.parametrize("host", CHINA.login_hosts)
def test_the_agent_signs_in_at_either_of_chinas_hosts_and_other_clouds_keep_theirs(
    new_team, own_controller, azure, host
):
    chinese, public = new_team(tenant=azure.new_tenant(CHINA)), new_team()
    logins = azure.tunnels[host]
    variables = {
        "AZURE_AUTHORITY_HOST": f"https://{host}/",
        "AZURE_CLIENT_ID": chinese.identity.client_id,
        "AZURE_CLIENT_SECRET": chinese.client_secret,
    }
    own_controller(
        {"azure": {"tenantId": chinese.tenant.id}, "nodeIdentity": {"allow": [{"namespaces": ["*"]}]}},
        variables,
    )
    chinese.connect({"agent": {}})
    public.connect()

    assert_syncs(chinese)
    assert_syncs(public)
    assert azure.tunnels[host] > logins


def test_the_settings_give_the_cloud_and_the_tenant_that_manifests_leave_out(new_team, own_controller, azure):
    team = new_team(tenant=azure.new_tenant(US_GOVERNMENT))
    auth = team.client_secret_auth()
    del auth["clientSecret"]["tenantId"]
    team.connect(auth)
    team.workload_identity_auth()
    team.apply(manifests.service_account("app", team.identity.client_id))
    team.connect({"workloadIdentity": {"serviceAccountName": "app"}}, name="federated")
    team.vault.set_secret("alpha", "a")
    declare(team, [secret_object("from-class")], ACCOUNT, tenantId="")
    own_controller()
    assert "azure.tenantId" in team.wait("vault", "CredentialNotFound", kind="KeyVault")

    own_controller({"azure": {"cloud": "AzureUSGovernment", "tenantId": team.tenant.id}})

    assert_syncs(team)
    team.wait("federated", kind="KeyVault")
    team.wait_for_data("from-class", {"A": b"a"})
    team.delete(CLASS, "shop")


def test_a_corrected_dns_record_is_followed_although_the_old_address_answers(team):
    team.vault.set_secret("db", "one")
    team.vault.private_since = math.inf
    # Polls this frequent never let a connection expire.
    team.fails("env", "FirewallBlocked", refreshInterval="5s", data=entries(DB="db"))
    assert team.status("env")["cause"] == "PublicAccessOff"

    team.vault.private_since = time.monotonic()

    team.wait_for_data("env", {"DB": b"one"})


def test_an_https_proxy_is_checked_against_the_extra_roots_and_an_unneeded_one_is_ignored(
    team, own_controller, azure
):
    variables = {
        "HTTPS_PROXY": azure.tls_proxy_url,
        "HTTP_PROXY": "socks5://unused.test",
        "SSL_CERT_FILE": None,
    }
    own_controller(env=variables)
    assert "at the proxy itself" in team.wait("vault", "VaultUnreachable", kind="KeyVault")

    own_controller({"caFile": str(azure.ca_file)}, variables)

    assert_syncs(team)


def test_private_cloud_works_once_the_administrator_defines_it(new_team, own_controller, azure):
    cloud = Cloud("vault.stack.test", "login.stack.test")
    team = new_team(tenant=azure.new_tenant(cloud))
    team.connect(team.workload_identity_auth())
    own_controller()
    assert "clouds" in team.wait("vault", "NotAllowed", kind="KeyVault")

    own_controller(cloud_settings(cloud))

    assert_syncs(team)


def test_custom_ca_and_proxy_both_apply_to_token_and_vault_calls(team, own_controller, azure):
    logins = azure.tunnels["login.microsoftonline.com"]
    own_controller({"caFile": str(azure.ca_file)}, {"SSL_CERT_FILE": None})

    assert_syncs(team)

    assert azure.tunnels["login.microsoftonline.com"] > logins
    assert azure.tunnels[team.vault.host] > 0


def test_no_proxy_exempts_only_its_hosts(new_team, own_controller, azure):
    cloud = Cloud("vault.split.test", f"localhost:{azure.address[1]}")
    team = new_team(tenant=azure.new_tenant(cloud))
    team.connect()
    own_controller(cloud_settings(cloud))

    assert_syncs(team)

    assert azure.connections["localhost"] > 0
    assert azure.tunnels["localhost"] == azure.tunnels["127.0.0.1"] == 0
    assert azure.tunnels[team.vault.host] > 0


def test_dead_proxy_is_named_without_its_password(team, own_controller):
    proxy = f"127.0.0.1:{free_ports(1)[0]}"
    controller = own_controller({"logLevel": "debug"}, {"HTTPS_PROXY": f"http://user:swordfish@{proxy}"})

    message = team.wait("vault", "VaultUnreachable", kind="KeyVault")

    assert "login.microsoftonline.com" in message
    assert proxy in message
    assert "swordfish" not in message + controller.logs()


def test_server_under_an_unknown_authority_gets_no_credential(team, own_controller, tmp_path):
    (tmp_path / "other.pem").write_bytes(pki.issue("Another Root", authority=True).pem)
    own_controller(env={"SSL_CERT_FILE": str(tmp_path / "other.pem")})

    assert "certificate" in team.wait("vault", "VaultUnreachable", kind="KeyVault")
    assert team.tenant.requests.count() == 0


def test_redirects_and_next_links_cannot_lead_a_token_elsewhere(team, azure):
    elsewhere = azure.new_vault(manifests.unique("kv"), team.tenant)
    link = f"{elsewhere.url}:443/secrets?api-version=7.4"
    team.vault.faults.add(faults.redirect(link), operation="get")
    team.vault.faults.add(faults.answer(json_reply(200, {"value": [], "nextLink": link})), operation="list")

    team.fails("named", "VaultUnreachable", data=entries(DB="db"))
    team.fails("found", "VaultUnreachable", dataFrom=[{"find": {"nameRegex": "."}}])

    assert azure.tunnels[elsewhere.host] == 0
