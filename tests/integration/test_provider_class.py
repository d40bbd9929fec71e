"""The secretObjects of a SecretProviderClass. There is no kubelet, so pods are only declared."""

import time

import pytest
from cryptography.hazmat.primitives import serialization

from tests.support import manifests, pki
from tests.support.cluster import Cluster
from tests.support.controller import Controller
from tests.support.install import install_without_pods
from tests.support.vault import faults
from tests.support.wait import holds, wait_for

CLASS = "SecretProviderClass"
ACCOUNT = {"kvsync.io/service-account": "app"}
QUICK = {"kvsync.io/refresh-interval": "5s"}
OLD_DRIVER = "secrets-store.csi.k8s.io"
MANAGED = {"secrets-store.csi.k8s.io/managed": "true"}


@pytest.fixture
def team(new_team, kube):
    """Its service account "app" and its Secret "principal" can both read the vault."""
    made = new_team()
    made.workload_identity_auth("app")
    made.apply(manifests.service_account("stranger"))
    made.apply(
        manifests.secret(
            "principal", {"ClientID": made.identity.client_id, "clientsecret": made.client_secret}
        )
    )
    made.vault.set_secret("alpha", "one")
    made.vault.set_secret("beta", "b")
    yield made
    kube.delete_all(CLASS, made.namespace)
    kube.delete_all("Pod", made.namespace)


def secret_object(name="env", kind="Opaque", **files):
    data = [{"key": key, "objectName": path} for key, path in (files or {"A": "alpha"}).items()]
    return {"secretName": name, "type": kind, "data": data}


def provider_class(team, secrets=(), annotations=None, *, name="shop", objects=(), **parameters):
    listed = objects or [{"objectName": "alpha"}, {"objectName": "beta"}]
    entries = "".join(
        "  - |\n"
        + "".join(f"    {key}: {value}\n" for key, value in ({"objectType": "secret"} | each).items())
        for each in listed
    )
    usual = {"keyvaultName": team.vault.name, "tenantId": team.tenant.id, "objects": "array:\n" + entries}
    return {
        "apiVersion": "secrets-store.csi.x-k8s.io/v1",
        "kind": CLASS,
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {
            "provider": "azure",
            "parameters": usual | parameters,
            "secretObjects": list(secrets) or [secret_object()],
        },
    }


def declare(team, *args, **options):
    return team.apply(provider_class(team, *args, **options))


def mount(team, pod="web", *, account="app", secret="", driver="csi.kvsync.io", owner=None, **attributes):
    csi = {
        "driver": driver,
        "readOnly": True,
        "volumeAttributes": {"secretProviderClass": "shop"} | attributes,
    }
    if secret:
        csi["nodePublishSecretRef"] = {"name": secret}
    spec = {
        "serviceAccountName": account,
        "containers": [{"name": "app", "image": "app"}],
        "volumes": [{"name": "secrets", "csi": csi}],
    }
    metadata = {"name": pod, "ownerReferences": [owner] if owner else []}
    return team.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def workload(team, name="web"):
    """An owner reference for pods. No controller here acts on the ReplicaSet."""
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "app", "image": "app"}]},
    }
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    kind = {"apiVersion": "apps/v1", "kind": "ReplicaSet"}
    made = team.apply(kind | {"metadata": {"name": name}, "spec": spec})
    return kind | {"name": name, "uid": made["metadata"]["uid"], "controller": True}


def owners(team):
    return {each["kind"] for each in team.get("Secret", "env")["metadata"].get("ownerReferences", [])}


def event(team, reason, name="shop"):
    def message():
        about = team.events(reason, about=name)
        return about and about[0]["involvedObject"]["kind"] == CLASS and about[0]["message"]

    return wait_for(message, f"an Event {reason} on {name}")


def catch_up(team):
    """Returns once the controller has dealt with a later pod and a later class."""
    name = manifests.unique("witness")
    mount(team, name, secret="principal", secretProviderClass=name)
    declare(team, [secret_object(name, B="beta")], name=name)
    team.wait_for_data(name, {"B": b"b"})
    return name


def test_annotated_class_needs_no_pod_and_costs_one_write(team, audit):
    wanted = secret_object(A="conf/a") | {"labels": {"tier": "web"}, "annotations": {"note": "x"}}
    objects = [{"objectName": "alpha", "objectAlias": "conf/a"}, {"objectName": "only-mounted"}]

    made = declare(team, [wanted], ACCOUNT, objects=objects)

    team.wait_for_data("env", {"A": b"one"})
    metadata = team.get("Secret", "env")["metadata"]
    assert metadata["labels"] == {"tier": "web", "kvsync.io/managed": "true"} | MANAGED
    assert metadata["annotations"]["note"] == "x"
    assert [owner["uid"] for owner in metadata["ownerReferences"]] == [made["metadata"]["uid"]]
    wait_for(lambda: audit.writes(team.namespace), "the audit log")
    holds(lambda: [call.resource for call in audit.writes(team.namespace)] == ["secrets"], "one write")


def test_oldest_pods_account_signs_in_and_the_next_follows_it(team):
    mount(team, "z-older", account="stranger")
    born = time.time()
    wait_for(lambda: int(time.time()) > int(born), "the next second, which is all that timestamps tell apart")
    mount(team, "a-younger")

    declare(team, clientID=team.identity.client_id)

    assert f"{team.namespace}/stranger" in event(team, "IdentityNotReady")
    assert "oldest pod, z-older" in event(team, "IdentityNotReady")
    assert team.find("Secret", "env") is None
    team.delete("Pod", "z-older")
    team.wait_for_data("env", {"A": b"one"})
    assert event(team, "Synced")


def test_pod_that_has_ended_gives_way_to_a_younger_one(team, kube):
    mount(team, "a-job", account="stranger")
    mount(team, "b-server")
    declare(team, clientID=team.identity.client_id)
    assert event(team, "IdentityNotReady")

    kube.patch("Pod", "a-job", team.namespace, {"status": {"phase": "Succeeded"}}, "status")

    team.wait_for_data("env", {"A": b"one"})


def test_annotation_wins_over_pods(team):
    mount(team, account="stranger")

    declare(team, annotations=ACCOUNT, clientID=team.identity.client_id)

    team.wait_for_data("env", {"A": b"one"})


def test_pods_overrides_never_reach_the_secret(team):
    declare(team)
    other = "array: [{objectName: beta, objectType: secret, objectAlias: alpha}]"

    mount(team, secret="principal", objects=other, keyvaultName="elsewhere")

    team.wait_for_data("env", {"A": b"one"})
    assert team.vault.reads("beta") == 0


def test_publish_secret_is_followed_and_only_in_the_pods_namespace(team, kube):
    name = manifests.unique("principal")
    data = {"clientid": team.identity.client_id + "\n", "clientsecret": team.client_secret}
    kube.apply(manifests.secret(name, data), "default")
    declare(team)
    mount(team, secret=name)
    assert f"{name} does not exist in namespace {team.namespace}" in event(team, "CredentialNotFound")

    team.apply(manifests.secret(name, data))

    team.wait_for_data("env", {"A": b"one"})


def test_pod_without_a_credential_is_told_both_fixes(team):
    declare(team)
    mount(team)

    message = event(team, "CredentialNotFound")

    assert "nodePublishSecretRef" in message
    assert "kvsync.io/service-account" in message


def test_class_on_nmi_needs_the_annotation(team):
    declare(team, usePodIdentity="true")
    mount(team)
    assert "kvsync.io/service-account" in event(team, "NotAllowed")

    declare(team, annotations=ACCOUNT, usePodIdentity="true")

    team.wait_for_data("env", {"A": b"one"})


def test_vm_identity_needs_the_administrators_leave(team, azure, own_controller):
    azure.imds.user_assigned.append(team.identity)
    own_controller()
    declare(team, useVMManagedIdentity="true", userAssignedIdentityID=team.identity.client_id)
    mount(team)
    assert "nodeIdentity.allow" in event(team, "NotAllowed")
    assert team.find("Secret", "env") is None

    own_controller({"nodeIdentity": {"allow": [{"namespaces": [team.namespace]}]}})

    team.wait_for_data("env", {"A": b"one"})


def test_another_drivers_classes_are_left_alone_until_its_name_is_served(team, own_controller, audit):
    own_controller()
    theirs = manifests.secret("env", {"A": "theirs"})
    theirs["metadata"]["labels"] = MANAGED
    theirs = team.apply(theirs)
    declare(team)
    declare(team, [secret_object("other")], name="faulty", keyvaultName="")
    mount(team, secret="principal", driver=OLD_DRIVER)

    witness = catch_up(team)

    holds(lambda: {call.name for call in audit.writes(team.namespace)} <= {witness}, "no other write")
    assert team.get("Secret", "env") == theirs
    assert team.vault.reads("alpha") == 0
    own_controller({"node": {"secretsStoreDriver": True}})
    team.wait_for_data("env", {"A": b"one"})


def test_old_drivers_secret_is_taken_over_and_outlives_its_old_owner(team):
    pod = mount(team, secret="principal")
    theirs = manifests.secret("env", {"A": "stale", "DROPPED": "x"})
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": pod["metadata"]["uid"]}
    theirs["metadata"] |= {"labels": MANAGED, "ownerReferences": [owner]}
    theirs = team.kube.create(theirs, team.namespace)

    declare(team)

    wait_for(lambda: CLASS in owners(team), "the class to own the Secret")
    team.delete("Pod", "web")
    wait_for(lambda: owners(team) == {CLASS}, "the old owner to go")
    assert team.data("env") == {"A": b"one"}
    assert team.get("Secret", "env")["metadata"]["uid"] == theirs["metadata"]["uid"]


def test_hand_made_secret_is_left_alone(team):
    theirs = team.apply(manifests.secret("env", {"A": "old", "UNRELATED": "x"}))

    declare(team, annotations=ACCOUNT)

    assert "secretName" in event(team, "TargetConflict")
    assert team.get("Secret", "env") == theirs


def test_second_class_does_not_take_the_firsts_secret(team):
    declare(team, annotations=ACCOUNT)
    team.wait_for_data("env", {"A": b"one"})
    before = team.get("Secret", "env")

    declare(team, [secret_object(B="beta")], ACCOUNT, name="second")

    assert f"{CLASS}/shop" in event(team, "TargetConflict", "second")
    assert team.get("Secret", "env") == before


def test_new_key_reaches_the_secret_with_old_pods_running_and_polling_off(team):
    never = {"kvsync.io/refresh-interval": "0s"}
    mount(team, secret="principal")
    declare(team, annotations=never)
    team.wait_for_data("env", {"A": b"one"})

    declare(team, [secret_object(A="alpha", B="beta")], never)

    team.wait_for_data("env", {"A": b"one", "B": b"b"})


def test_new_pod_or_the_refresh_annotation_brings_the_secret_up_to_date(team):
    hourly = {"kvsync.io/refresh-interval": "1h"}
    mount(team, "first", secret="principal")
    declare(team, annotations=hourly)
    team.wait_for_data("env", {"A": b"one"})

    team.vault.set_secret("alpha", "two")
    mount(team, "second", secret="principal")
    team.wait_for_data("env", {"A": b"two"})

    team.vault.set_secret("alpha", "three")
    declare(team, annotations=hourly | {"kvsync.io/refresh": "now"})
    team.wait_for_data("env", {"A": b"three"})


def test_stream_of_new_pods_does_not_starve_a_slow_read(team):
    team.vault.latency = 6
    declare(team)

    def another_pod_finds_the_secret():
        mount(team, manifests.unique("web"), secret="principal")
        return team.find("Secret", "env")

    wait_for(another_pod_finds_the_secret, "the Secret")
    assert team.vault.reads("alpha") <= 2


def test_secret_keeps_refreshing_with_no_pod_left_even_after_a_restart(team, controller):
    mount(team, secret="principal")
    declare(team, annotations=QUICK)
    team.wait_for_data("env", {"A": b"one"})

    team.delete("Pod", "web")
    team.vault.set_secret("alpha", "two")
    team.wait_for_data("env", {"A": b"two"})

    controller.stop()
    team.vault.set_secret("alpha", "three")
    controller.start()
    team.wait_for_data("env", {"A": b"three"})


def test_secret_is_made_again_at_once_and_goes_only_with_its_class(team):
    mount(team, secret="principal")
    declare(team)
    team.wait_for_data("env", {"A": b"one"})
    team.delete("Pod", "web")

    team.delete("Secret", "env")
    team.wait_for_data("env", {"A": b"one"})

    team.delete(CLASS, "shop")
    wait_for(lambda: team.find("Secret", "env") is None, "the Secret to go")


@pytest.mark.parametrize("cascade", ["background", "foreground"])
def test_secret_outlives_its_class_for_as_long_as_any_drivers_pods_mount_that(team, controller, cascade):
    declare(team, annotations=ACCOUNT)
    team.wait_for_data("env", {"A": b"one"})
    uid = team.get("Secret", "env")["metadata"]["uid"]
    mount(team, "bare", driver=OLD_DRIVER)
    with team.vault.faults.add(faults.down()):
        mount(team, owner=workload(team))
        wait_for(lambda: owners(team) == {CLASS, "Pod", "ReplicaSet"}, "the pods to hold the Secret")
    controller.stop()

    team.kube.run("kubectl", "delete", CLASS, "shop", "-n", team.namespace, f"--cascade={cascade}")

    wait_for(lambda: owners(team) == {"Pod", "ReplicaSet"}, "the garbage collector")
    team.delete("ReplicaSet", "web")
    wait_for(lambda: owners(team) == {"Pod"}, "the garbage collector")
    assert team.get("Secret", "env")["metadata"]["uid"] == uid
    team.delete("Pod", "bare")
    wait_for(lambda: team.find("Secret", "env") is None, "the Secret to go")


def test_an_orphaned_secret_outlives_the_pods_too(team):
    mount(team, secret="principal")
    declare(team)
    team.wait_for_data("env", {"A": b"one"})

    team.kube.run("kubectl", "delete", CLASS, "shop", "-n", team.namespace, "--cascade=orphan")

    wait_for(lambda: not owners(team), "the Secret to have no owner")


def test_a_workload_that_has_stopped_mounting_the_class_lets_its_secret_go(team):
    mount(team, secret="principal", owner=workload(team))
    declare(team)
    team.wait_for_data("env", {"A": b"one"})
    assert owners(team) == {CLASS, "ReplicaSet"}

    team.delete("Pod", "web")

    # The controller waits half a minute for the pod's successor.
    wait_for(lambda: owners(team) == {CLASS}, "the ReplicaSet to let go", timeout=90)


@pytest.mark.parametrize("name", ["shop", "renamed"])
def test_a_later_class_takes_up_the_secret_that_pods_have_kept(team, name):
    mount(team, secret="principal")
    declare(team)
    team.wait_for_data("env", {"A": b"one"})
    team.delete(CLASS, "shop")
    wait_for(lambda: owners(team) == {"Pod"}, "the garbage collector")
    team.vault.set_secret("alpha", "two")

    declare(team, annotations=ACCOUNT, name=name)

    team.wait_for_data("env", {"A": b"two"})
    wait_for(lambda: CLASS in owners(team), "the class to own the Secret")


def test_a_stream_of_bare_pods_is_not_taken_for_another_writer(team):
    declare(team, annotations=ACCOUNT)
    team.wait_for_data("env", {"A": b"one"})
    for number in range(13):
        uid = mount(team, f"job-{number}")["metadata"]["uid"]
        wait_for(
            lambda uid=uid: uid in str(team.get("Secret", "env")["metadata"]), "the pod to hold the Secret"
        )
    assert team.events("TargetConflict") == []


def test_deleted_object_keeps_the_last_good_data_and_is_named(team, controller):
    declare(team, [secret_object(A="alpha", B="beta")], ACCOUNT | QUICK)
    team.wait_for_data("env", {"A": b"one", "B": b"b"})

    team.vault.delete("beta")

    assert "objects.array[1] (beta): secret beta does not exist" in event(team, "ObjectNotFound")
    assert team.data("env") == {"A": b"one", "B": b"b"}
    ready = f'kvsync_resource_ready{{kind="{CLASS}",name="shop",namespace="{team.namespace}"}} 0'
    assert ready in controller.get("/metrics")[1]


def test_tls_secret_has_the_chain_leaf_first_and_a_traditional_key(team):
    leaf, intermediate, root = pki.chain("shop.example", "rsa")
    team.vault.set_certificate("web", leaf, [root, leaf, intermediate])
    wanted = secret_object("tls", "kubernetes.io/tls", **{"tls.crt": "web", "tls.key": "web"})

    declare(team, [wanted], ACCOUNT, objects=[{"objectName": "web"}])

    key = leaf.key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    team.wait_for_data("tls", {"tls.crt": leaf.pem + intermediate.pem + root.pem, "tls.key": key})


def test_history_follows_new_versions_across_pages(team):
    for number in range(30):
        team.vault.set_secret("sign", f"v{number}", age=100 - number)
    objects = [{"objectName": "sign", "objectVersionHistory": 2}]
    declare(team, [secret_object(NEW="sign/0", OLD="sign/1")], ACCOUNT | QUICK, objects=objects)
    team.wait_for_data("env", {"NEW": b"v29", "OLD": b"v28"})

    team.vault.set_secret("sign", "v30")

    team.wait_for_data("env", {"NEW": b"v30", "OLD": b"v29"})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"type": "kubernetes.io/service-account-token"}, "grant access to the cluster"),
        ({"annotations": {"kvsync.io/owner": "KeyVaultSecret/x"}}, "outside the prefix kvsync.io/"),
    ],
)
def test_refused_secret_is_named_and_the_others_are_written(team, fields, words):
    declare(team, [secret_object("refused") | fields, secret_object()], ACCOUNT)

    assert words in event(team, "InvalidSpec")
    assert team.data("env") == {"A": b"one"}
    assert team.find("Secret", "refused") is None


def test_annotated_class_of_another_provider_is_told_so(team):
    other = provider_class(team, annotations=ACCOUNT)
    other["spec"]["provider"] = "aws"

    team.apply(other)

    assert '"aws"' in event(team, "InvalidSpec")


def test_outage_is_reported_and_so_is_its_end(team):
    with team.vault.faults.add(faults.server_error()):
        declare(team, annotations=ACCOUNT)
        assert event(team, "VaultUnreachable")

    assert event(team, "Synced")
    assert team.data("env") == {"A": b"one"}


def test_polls_pods_and_restarts_write_nothing(team, controller, audit):
    owner = workload(team)
    mount(team, secret="principal", owner=owner)
    declare(team, annotations=QUICK)
    team.wait_for_data("env", {"A": b"one"})
    wait_for(lambda: audit.writes(team.namespace), "the audit log")
    audit.reset()

    controller.restart()
    mount(team, "second", secret="principal", owner=owner)
    team.delete("Pod", "web")
    reads = team.vault.reads()

    wait_for(lambda: team.vault.reads() >= reads + 2, "two more reads")
    assert audit.writes(team.namespace) == []


def test_pods_are_watched_only_while_a_class_has_secret_objects(team, own_controller, audit, kube):
    def watches():
        lines = kube.raw("GET", "/metrics").decode().splitlines()
        open_now = [each for each in lines if each.startswith("apiserver_longrunning_requests{")]
        return sum(int(each.split()[-1]) for each in open_now if 'resource="pods"' in each)

    plain = provider_class(team)
    del plain["spec"]["secretObjects"]
    team.apply(plain)
    audit.reset()
    own_controller()
    wait_for(lambda: any(c.verb == "watch" for c in audit.calls(resource="secretproviderclasses")), "classes")
    holds(lambda: not audit.calls(resource="pods"), "no call about pods")
    others = watches()

    declare(team)
    wait_for(lambda: watches() == others + 1, "a watch on pods")
    team.apply(plain)
    wait_for(lambda: watches() == others, "its end")


def test_setting_turns_classes_off(team, own_controller, audit):
    declare(team, annotations=ACCOUNT)
    audit.reset()

    own_controller({"providerClasses": {"syncSecrets": False}})

    holds(lambda: not audit.calls(resource="secretproviderclasses"), "no call about classes", 2)
    assert team.find("Secret", "env") is None


def test_controller_is_quiet_without_the_definition_and_notices_its_arrival(azure, tmp_path):
    name = "secretproviderclasses.secrets-store.csi.x-k8s.io"
    with Cluster(tmp_path / "cluster") as cluster:
        kube, audit = cluster.kube, cluster.audit()
        kubeconfig = install_without_pods(kube, tmp_path / "kubeconfig")
        definition = kube.get("CustomResourceDefinition", name)
        kube.delete("CustomResourceDefinition", name)
        wait_for(lambda: kube.find("CustomResourceDefinition", name) is None, "the definition to go")
        controller = Controller(
            tmp_path / "controller", azure.environment() | {"KUBECONFIG": str(kubeconfig)}
        )
        controller.start()
        try:
            wait_for(lambda: len(audit.calls(resource="secretproviderclasses")) >= 2, "a second look")
            assert "secretproviderclasses" not in controller.logs()

            kube.create(definition | {"metadata": {"name": name}})

            wait_for(
                lambda: any(c.verb == "watch" for c in audit.calls(resource="secretproviderclasses")),
                "a watch",
            )
        finally:
            controller.stop()
