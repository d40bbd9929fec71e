"""Mounts that cannot succeed yet, or at all, and what the pod's owner is told."""

import pytest

from tests.e2e.app import PODS, csi
from tests.support import manifests, pki
from tests.support.vault import faults
from tests.support.wait import holds

pytestmark = pytest.mark.side_by_side
by_each_backend = pytest.mark.parametrize("backend", ["csi", "flex"])


def first_failure(app, pod):
    """The message of the pod's FailedMount Event, which must be the only one so far."""
    message = app.wait_for_event(pod, "FailedMount")["message"]
    assert [each["message"] for each in app.events("FailedMount", about=pod)] == [message]
    assert "deadline exceeded" not in message.lower()
    assert not app.has_started(pod)
    # The kubelet logs the arguments of a FlexVolume call that exits with an error.
    log = app.kube.kubeconfig.with_name("kubelet.log").read_text()
    assert app.client_secret not in log
    assert app.principal["data"]["clientsecret"] not in log
    return message


@by_each_backend
def test_a_pod_whose_identity_takes_20_seconds_to_arrive_starts_with_no_warning(app, backend):
    app.azure.nmi.assign(app.namespace, "web", app.identity, delay=20)
    if backend == "csi":
        app.run("web", app.class_volume(usePodIdentity="true"))
    else:
        app.run("web", app.flex_volume(usepodidentity="true"))

    assert app.files_at_start("web") == {"password": "one"}
    assert app.azure.nmi.requests.count(name=f"{app.namespace}/web", status=403) > 1
    assert [each for each in app.events(about="web") if each["type"] == "Warning"] == []


@by_each_backend
def test_a_hanging_vault_is_named_before_the_kubelets_deadline(app, backend):
    app.vault.faults.add(faults.hang())
    app.run("web", app.volume(backend))

    message = first_failure(app, "web")
    assert "VaultUnreachable: " in message
    assert app.vault.host in message


@by_each_backend
def test_a_vault_of_another_tenant_is_named_as_the_cause(app, backend):
    app.vault.tenant = app.azure.new_tenant()
    app.run("web", app.volume(backend))

    message = first_failure(app, "web")
    assert "CredentialRejected: " in message
    assert app.vault.tenant.id in message


@by_each_backend
def test_a_deleted_key_is_named_and_an_event_follows_once_the_mount_succeeds(app, backend):
    app.run("web", app.volume(backend, {"objectName": "signing-key", "objectType": "key"}))

    message = first_failure(app, "web")
    assert "ObjectNotFound: " in message
    assert "signing-key" in message

    app.vault.set_key("signing-key", pki.new_key("rsa"))
    assert list(app.files_at_start("web")) == ["signing-key"]
    assert app.wait_for_event("web", "Mounted")["type"] == "Normal"


@pytest.mark.parametrize("missing", ["class", "resource", "vault", "CSI credential", "flex credential"])
def test_a_namesake_in_default_is_not_used_and_the_event_says_where_it_looked(app, missing):
    name = manifests.unique("namesake")
    data = {"data": manifests.entries(password="password"), "target": {"policy": "None"}}
    if missing == "class":
        namesake, volume = app.provider_class(), csi(secret="principal", secretProviderClass=name)
    elif missing == "resource":
        app.connect(app.auth)
        namesake = manifests.resource("KeyVaultSecret", name, vaultRef={"name": "vault"}, **data)
        volume = csi(keyVaultSecret=name)
    elif missing == "vault":
        app.declare("files", vaultRef={"name": name}, **data)
        namesake = manifests.resource("KeyVault", name, url=app.vault.url, auth=app.auth)
        volume = csi(keyVaultSecret="files")
    elif missing == "CSI credential":
        app.class_volume()
        namesake, volume = app.principal, csi(secret=name, secretProviderClass="files")
    else:
        namesake, volume = app.principal, app.flex_volume()
        volume["flexVolume"]["secretRef"]["name"] = name
    namesake = namesake | {"metadata": {"name": name}}
    app.kube.apply(namesake, "default")

    app.run("web", volume)

    message = first_failure(app, "web")
    assert name in message
    assert app.namespace in message
    assert app.vault.reads() == 0
    app.kube.delete(namesake["kind"], name, "default")


def test_a_replacement_pod_starts_from_the_cache_in_an_outage_but_not_after_a_refusal(app):
    volume = app.class_volume(interval="5s")
    app.run("first", volume)
    assert app.files_at_start("first") == {"password": "one"}
    outage = app.vault.faults.add(faults.down())
    app.remove("first")
    served = app.vault.requests.count(status=200)
    holds(lambda: app.vault.requests.count(status=200) == served, "no read for a refresh interval", seconds=6)

    app.run("second", volume)
    assert app.files_at_start("second") == {"password": "one"}
    assert app.wait_for_event("second", "ServedFromCache")["type"] == "Warning"

    app.vault.revoke(app.identity)
    outage.lift()
    app.wait_for_event("second", "AccessDenied")
    app.vault.faults.add(faults.down())
    app.run("third", volume)
    first_failure(app, "third")
    assert app.shell("second", "cat /mnt/password") == "one"


@by_each_backend
@pytest.mark.parametrize("folder", ["../../..", str(PODS)], ids=["relative", "absolute"])
def test_an_alias_that_leaves_the_volume_is_refused(app, backend, folder):
    name = manifests.unique("escaped")
    app.run("web", app.volume(backend, {"objectName": "password", "objectAlias": f"{folder}/{name}"}))

    message = first_failure(app, "web")
    assert "InvalidSpec: " in message
    assert "must be a relative path" in message
    uid = app.get("Pod", "web")["metadata"]["uid"]
    assert [*PODS.glob(name), *(PODS / uid).rglob(name)] == []


def test_a_key_that_the_vaults_content_chooses_cannot_leave_the_volume(app):
    name = manifests.unique("escaped")
    app.vault.set_secret("settings", f'{{"../../../{name}": "text"}}')
    app.connect(app.auth)
    app.declare("files", dataFrom=[{"extract": {"objectName": "settings"}}], target={"policy": "None"})
    pod = app.run("web", csi(keyVaultSecret="files"))

    assert "InvalidValue: " in first_failure(app, "web")
    assert list((PODS / pod["metadata"]["uid"]).rglob(name)) == []
