"""ClusterKeyVault: one credential for many namespaces, under the administrator's rules."""

import re

import pytest

from tests.support import manifests
from tests.support.install import NAMESPACE
from tests.support.kube import ApiError
from tests.support.manifests import entries


@pytest.fixture
def platform(new_team):
    made = new_team()
    for name in ("shop-db", "shop-key", "billing-db"):
        made.vault.set_secret(name, name)
    return made


@pytest.fixture
def team(new_team):
    return new_team()


def test_admits_nobody_without_allow_rules(platform):
    reference = platform.share(None)

    assert "allow" in platform.fails("env", "NotAllowed", vaultRef=reference, data=entries(DB="shop-db"))
    assert platform.vault.requests.count() == 0


def test_admits_only_the_named_namespaces_even_to_a_cached_value(platform, team, new_team):
    reference = platform.share([{"namespaces": [team.namespace]}])
    assert team.sync("env", vaultRef=reference, data=entries(DB="shop-db")) == {"DB": b"shop-db"}

    outsider = new_team()

    assert outsider.namespace in outsider.fails(
        "env", "NotAllowed", vaultRef=reference, data=entries(DB="shop-db")
    )
    assert outsider.find("Secret", "env") is None


def test_is_used_only_when_the_reference_says_so(platform, team):
    reference = platform.share([{"namespaces": [team.namespace]}])

    team.fails("env", "VaultRefNotFound", vaultRef={"name": reference["name"]}, data=entries(DB="shop-db"))


def test_selector_follows_the_namespaces_labels_and_the_last_data_stays(platform, team, kube):
    label = {"tier": manifests.unique("apps")}
    reference = platform.share([{"namespaceSelector": {"matchLabels": label}}])
    team.fails("env", "NotAllowed", vaultRef=reference, refreshInterval="1h", data=entries(DB="shop-db"))

    kube.apply(manifests.namespace(team.namespace, label))
    team.wait("env")

    kube.apply(manifests.namespace(team.namespace))
    team.wait("env", "NotAllowed")
    platform.vault.set_secret("shop-db", "rotated")
    team.refresh("env", "NotAllowed")
    assert team.data("env") == {"DB": b"shop-db"}


def test_globs_limit_named_objects_and_filter_find(platform, team):
    reference = platform.share(
        [
            {"namespaces": [team.namespace], "objectGlobs": ["shop-*"]},
            {"namespaces": [platform.namespace]},
        ]
    )
    everything = {"vaultRef": reference, "dataFrom": [{"find": {"nameRegex": "."}}]}
    assert len(platform.sync("all", **everything)) == 3

    assert team.sync("found", **everything).keys() == {"shop-db", "shop-key"}
    assert "billing" not in str(team.status("found"))
    assert team.sync("named", vaultRef=reference, data=entries(DB="SHOP-DB")) == {"DB": b"shop-db"}
    for spec in (
        {"data": entries(DB="billing-db")},
        {"data": [{"key": "DB", "objectName": "billing-db", "optional": True}]},
        {"dataFrom": [{"extract": {"objectName": "billing-db"}}]},
        {"dataFrom": [{"tls": {"objectName": "billing-db"}}]},
    ):
        assert "billing-db" in team.fails("denied", "NotAllowed", vaultRef=reference, **spec)


def test_narrowed_globs_apply_at_once(platform, team):
    reference = platform.share([{"namespaces": [team.namespace]}])
    team.sync("env", vaultRef=reference, refreshInterval="1h", data=entries(DB="billing-db"))

    platform.share([{"namespaces": [team.namespace], "objectGlobs": ["shop-*"]}])

    team.wait("env", "NotAllowed")


@pytest.mark.parametrize(
    "entry",
    [{"objectName": "shop-db/../billing-db"}, {"objectName": "shop-db", "objectVersion": "../billing-db"}],
)
def test_name_cannot_be_a_path_around_the_globs(team, entry):
    with pytest.raises(ApiError, match="422"):
        team.declare("env", data=[{"key": "DB", **entry}])


def test_credential_is_looked_up_in_the_stated_namespace_which_errors_name(platform, team):
    auth = platform.client_secret_auth(cluster_wide=True)
    platform.delete("Secret", "credential")
    team.apply(manifests.secret("credential", {"secret": platform.client_secret}))
    reference = platform.share([{"namespaces": [team.namespace]}], auth)

    team.fails("env", "CredentialNotFound", vaultRef=reference, data=entries(DB="shop-db"))

    assert platform.namespace in platform.wait(
        reference["name"], "CredentialNotFound", kind="ClusterKeyVault"
    )
    platform.client_secret_auth()
    platform.wait(reference["name"], kind="ClusterKeyVault")
    team.wait("env")


def test_credential_with_no_namespace_is_looked_up_in_the_controllers_own(platform):
    reference = platform.share([{"namespaces": [platform.namespace]}], platform.client_secret_auth())

    message = platform.fails("env", "CredentialNotFound", vaultRef=reference, data=entries(DB="shop-db"))

    assert re.search(rf"(namespace {NAMESPACE}|{NAMESPACE}/credential)\b", message), message


def test_a_star_gives_each_namespace_its_own_service_account(platform, new_team):
    auth = {"workloadIdentity": {"serviceAccountName": "app", "namespace": "*"}}
    spec = {"vaultRef": platform.share([{"namespaceSelector": {}}], auth), "data": entries(DB="shop-db")}
    granted, other, bare = (new_team(tenant=platform.tenant) for _ in range(3))
    for each in (granted, other):
        each.workload_identity_auth()
    platform.vault.grant(granted.identity)

    assert granted.sync("env", **spec) == {"DB": b"shop-db"}
    other.fails("env", "AccessDenied", **spec)
    assert bare.namespace in bare.fails("env", "CredentialNotFound", **spec)
    platform.wait(platform.vault.name, kind="ClusterKeyVault")
