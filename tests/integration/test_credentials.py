"""Every way to sign in, and what Entra ID's refusals look like."""

import json
import os
import time

import pytest

from tests.support import manifests, pki
from tests.support.cluster import ISSUER
from tests.support.manifests import entries
from tests.support.process import free_ports
from tests.support.vault import faults
from tests.support.vault.entra import RefusedError
from tests.support.vault.jwt import Jwt
from tests.support.wait import wait_for

AUDIENCE = "api://AzureADTokenExchange"


@pytest.fixture
def team(new_team):
    """With no KeyVault yet."""
    made = new_team()
    made.vault.set_secret("db", "one")
    return made


def assert_syncs(team, **spec):
    assert team.sync("env", data=entries(DB="db"), **spec) == {"DB": b"one"}


def assert_syncs_as_agent(team):
    assert_syncs(team, vaultRef=team.share([{"namespaces": [team.namespace]}], {"agent": {}}))


def ids(team):
    return {"AZURE_TENANT_ID": team.tenant.id, "AZURE_CLIENT_ID": team.identity.client_id}


def test_workload_identity_exchanges_a_token_of_the_named_account(team):
    team.connect(team.workload_identity_auth("reader"))

    assert_syncs(team)

    [assertion] = map(Jwt.parse, team.identity.assertions)
    assert assertion.claims["sub"] == f"system:serviceaccount:{team.namespace}:reader"
    assert assertion.audiences == [AUDIENCE]


def test_ids_in_the_spec_beat_the_accounts_annotations(team):
    auth = team.workload_identity_auth()
    stranger = team.tenant.new_identity()
    team.apply(manifests.service_account("app", stranger.client_id, "other.onmicrosoft.com"))
    auth["workloadIdentity"] |= {"clientId": team.identity.client_id, "tenantId": team.tenant.id}
    team.connect(auth)

    assert_syncs(team)


def test_account_is_followed_as_it_appears_is_annotated_and_goes(team):
    team.connect({"workloadIdentity": {"serviceAccountName": "app"}})
    assert "app" in team.fails("env", "CredentialNotFound", refreshInterval="1h", data=entries(DB="db"))

    team.apply(manifests.service_account("app"))
    wait_for(lambda: "azure.workload.identity/client-id" in team.wait("env", "CredentialNotFound"))

    team.identity.federate(ISSUER, f"system:serviceaccount:{team.namespace}:app")
    team.workload_identity_auth()
    team.wait("env")

    team.delete("ServiceAccount", "app")
    team.wait("env", "CredentialNotFound")
    assert team.data("env") == {"DB": b"one"}


def test_federated_credential_that_is_still_propagating_recovers_by_itself(team):
    auth = team.workload_identity_auth()
    federation = team.identity.federations.pop()
    team.connect(auth)

    message = team.fails("env", "IdentityNotReady", data=entries(DB="db"))

    assert "AADSTS70021" in message
    assert federation.subject in message
    team.identity.federations.append(federation)
    team.wait("env")
    team.wait("vault", kind="KeyVault")


def test_ids_may_come_from_the_credential_secret(team):
    keys = {"tenantIdRef": team.tenant.id, "clientIdRef": team.identity.client_id}
    keys["secretRef"] = team.client_secret
    team.apply(manifests.secret("azure", keys))
    team.connect({"clientSecret": {key: {"name": "azure", "key": key} for key in keys}})

    assert_syncs(team)


def test_client_secret_saved_with_a_line_ending_works(team):
    auth = team.client_secret_auth()
    team.apply(manifests.secret("credential", {"secret": team.client_secret + "\r\n"}))
    team.connect(auth)

    assert_syncs(team)


def test_missing_key_of_the_credential_secret_is_named(team):
    auth = team.client_secret_auth()
    auth["clientSecret"]["secretRef"]["key"] = "mistyped"
    team.connect(auth)

    assert "mistyped" in team.wait("vault", "CredentialNotFound", kind="KeyVault")


@pytest.mark.parametrize("container", ["pem", "pfx"])
def test_client_certificate_signs_an_assertion(team, container):
    leaf, intermediate, _ = pki.chain("client", "rsa")
    stored = (
        intermediate.pem + leaf.key_pem + leaf.pem if container == "pem" else leaf.pfx([intermediate, leaf])
    )
    auth = {"clientCertificate": team.client_secret_auth()["clientSecret"]}
    team.apply(manifests.secret("credential", {"secret": stored}))
    team.connect(auth)
    assert "AADSTS700027" in team.wait("vault", "CredentialRejected", kind="KeyVault")

    team.identity.certificates.append(leaf.certificate)

    team.refresh("vault", kind="KeyVault")
    assert_syncs(team)


def protected_pfx_auth(team, pfx, password):
    """The password is left out if it is None."""
    fields = team.client_secret_auth()["clientSecret"]
    team.apply(manifests.secret("credential", {"secret": pfx, "password": password or "unused"}))
    reference = {"passwordRef": {"name": "credential", "key": "password"}} if password else {}
    return {"clientCertificate": fields | reference}


def test_a_protected_pfx_signs_in_only_for_those_who_have_its_password(team, new_team):
    signer, password = pki.issue("client", key_type="rsa"), "pässword "
    team.identity.certificates.append(signer.certificate)
    pfx = signer.pfx(password=password)
    team.connect(protected_pfx_auth(team, pfx, password + "\r\n"))
    assert_syncs(team)

    for guess, problem in [(None, "give a PFX's password in passwordRef"), ("wrong", "does not open")]:
        other = new_team()
        other.tenant, other.identity = team.tenant, team.identity
        other.connect(protected_pfx_auth(other, pfx, guess), url=team.vault.url)
        message = other.fails("env", "CredentialNotFound", data=entries(DB="db"))
        assert problem in message
        assert "passwordObjectName" not in message


def test_a_renewed_certificate_signs_in_by_its_subject_name(team):
    leaf, intermediate, root = pki.chain("client.example", "rsa")
    team.connect(protected_pfx_auth(team, leaf.pfx([intermediate, leaf]), None))
    team.wait("vault", "CredentialRejected", kind="KeyVault")

    team.identity.trusted_subjects["CN=client.example"] = root.certificate

    team.refresh("vault", kind="KeyVault")


@pytest.mark.parametrize(
    ("code", "cause"),
    [(501661, "IssuerUnreachable"), (7000272, "IssuerKeyUnknown"), (7002138, "SubjectCaseDiffers")],
)
def test_each_refusal_of_a_federated_token_has_its_own_cause(team, code, cause):
    team.tenant.faults.add(faults.answer(RefusedError(code, "Refused.").reply()))
    team.connect(team.workload_identity_auth())

    assert f"AADSTS{code}" in team.wait("vault", "IdentityNotReady", kind="KeyVault")
    status = team.status("vault", "KeyVault")
    assert (status["cause"], status["facts"]["issuer"]) == (cause, ISSUER)


@pytest.mark.parametrize(
    ("code", "advice"),
    [(7000215, "secret"), (7000222, "credential reset --append"), (700016, "application"), (90002, "tenant")],
)
def test_refusal_of_a_client_secret_has_its_code_and_a_plain_cause(team, code, advice):
    team.tenant.faults.add(faults.answer(RefusedError(code, "Refused.").reply()))
    team.connect()

    message = team.wait("vault", "CredentialRejected", kind="KeyVault")

    assert f"AADSTS{code}" in message
    assert advice in message
    assert team.identity.client_id in message
    assert "Trace ID" not in message


@pytest.mark.parametrize(("field", "code"), [("issuer", 700211), ("audience", 700212), ("subject", 700213)])
def test_federated_credential_that_does_not_match_shows_what_it_should_say(team, field, code):
    auth = team.workload_identity_auth()
    right = team.identity.federations.pop()
    team.identity.federations.append(right._replace(**{field: "https://mistyped.test"}))
    team.connect(auth)

    message = team.wait("vault", "IdentityNotReady", kind="KeyVault")

    assert f"AADSTS{code}" in message
    assert getattr(right, field) in message


def test_managed_identity_comes_from_the_metadata_service_once_assigned(team, azure):
    auth = {"managedIdentity": {"clientId": team.identity.client_id}}
    reference = team.share([{"namespaces": [team.namespace]}], auth)
    message = team.fails("env", "IdentityNotReady", vaultRef=reference, data=entries(DB="db"))
    assert team.identity.client_id in message

    azure.imds.user_assigned.append(team.identity)

    team.refresh("env")
    assert team.data("env") == {"DB": b"one"}


def test_a_blocked_metadata_service_is_told_from_a_missing_identity(team, own_controller):
    own_controller(env={"AZURE_POD_IDENTITY_AUTHORITY_HOST": f"http://127.0.0.1:{free_ports(1)[0]}"})
    reference = team.share([{"namespaces": [team.namespace]}], {"managedIdentity": {}})

    assert "IMDS restriction" in team.fails(
        "env", "IdentityNotReady", vaultRef=reference, data=entries(DB="db")
    )
    assert team.status("env")["cause"] == "MetadataUnreachable"


def test_agent_uses_a_client_secret_from_the_environment(team, own_controller):
    own_controller(env=ids(team) | {"AZURE_CLIENT_SECRET": team.client_secret})
    assert_syncs_as_agent(team)


@pytest.mark.parametrize("password", ["", "secret"], ids=["pem", "protected-pfx"])
def test_agent_uses_a_certificate_from_the_environment(team, own_controller, tmp_path, password):
    signer = pki.issue("client", key_type="rsa")
    team.identity.certificates.append(signer.certificate)
    (tmp_path / "client").write_bytes(
        signer.pfx(password=password) if password else signer.key_pem + signer.pem
    )
    variables = {
        "AZURE_CLIENT_CERTIFICATE_PATH": str(tmp_path / "client"),
        "AZURE_CLIENT_CERTIFICATE_PASSWORD": password,
    }

    own_controller(env=ids(team) | variables)

    assert_syncs_as_agent(team)


def test_agent_reads_its_projected_token_again_for_each_exchange(team, own_controller, kube, tmp_path):
    team.workload_identity_auth()

    def project(version):
        """Swaps the token in as the kubelet does."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "token").write_text(kube.account_token(team.namespace, "app", AUDIENCE))
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    project("..1")
    token_file = tmp_path / "token"
    token_file.symlink_to("..data/token")
    authority = {"AZURE_AUTHORITY_HOST": "https://login.microsoftonline.com/"}
    own_controller(env=ids(team) | authority | {"AZURE_FEDERATED_TOKEN_FILE": str(token_file)})
    assert_syncs_as_agent(team)

    project("..2")
    team.identity.revoke_tokens()
    team.refresh("env")

    assert team.identity.assertions[0] != team.identity.assertions[-1] == token_file.read_text()


def test_agent_falls_back_to_the_azure_clis_login(team, own_controller, azure, tmp_path):
    token = azure.entra.issue(team.identity, team.tenant.cloud.resource)
    reply = {
        "accessToken": token.text,
        "expiresOn": time.strftime("%Y-%m-%d %H:%M:%S.000000", time.localtime(token.expires)),
        "expires_on": int(token.expires),
        "tenant": team.tenant.id,
        "tokenType": "Bearer",
    }
    az = tmp_path / "az"
    az.write_text(f"#!/bin/sh\necho \"$@\" >> {tmp_path}/calls\necho '{json.dumps(reply)}'\n")
    az.chmod(0o755)
    own_controller(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    assert_syncs_as_agent(team)

    [call] = (tmp_path / "calls").read_text().splitlines()
    assert call.startswith("account get-access-token")
    assert "https://vault.azure.net" in call


def test_one_account_reaches_vaults_in_two_tenants(team, azure):
    team.connect(team.workload_identity_auth())
    partner = azure.new_tenant()
    guest = partner.new_identity(team.identity.client_id)
    guest.federations = team.identity.federations
    vault = azure.new_vault(manifests.unique("kv"), partner)
    vault.grant(guest)
    vault.set_secret("db", "partner's")
    auth = {"workloadIdentity": {"serviceAccountName": "app", "tenantId": partner.id}}
    team.connect(auth, name="partner", url=vault.url)

    data = [*entries(OURS="db"), {"key": "THEIRS", "objectName": "db", "vaultRef": {"name": "partner"}}]

    assert team.sync("env", data=data) == {"OURS": b"one", "THEIRS": b"partner's"}


def test_vault_in_another_tenant_than_the_credentials_says_which(team, azure):
    partner = azure.new_tenant()
    team.connect(url=azure.new_vault(manifests.unique("kv"), partner).url)

    assert partner.id in team.fails("env", "CredentialRejected", data=entries(DB="db"))
