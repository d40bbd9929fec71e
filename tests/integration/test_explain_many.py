"""`kvsync explain` on what stands for several objects: a workload, a Secret, a namespace or the cluster."""

import json

import pytest

from tests.integration.test_explain import add_agent_event, add_event, add_pod, csi, diagnoses, explain
from tests.integration.test_restart import env_from, workload
from tests.support import manifests
from tests.support.manifests import entries
from tests.support.wait import wait_for

CLASS_VOLUME = {
    "name": "files",
    "csi": {"driver": "csi.kvsync.io", "readOnly": True, "volumeAttributes": {"secretProviderClass": "gone"}},
}


@pytest.fixture
def shop(team, kube):
    """A team whose KeyVaultSecret "env" is ready."""
    team.vault.set_secret("db", "x")
    team.sync("env", data=entries(DB="db"))
    yield team
    kube.raw("DELETE", kube.path("Pod", "", team.namespace) + "?gracePeriodSeconds=0")
    for kind in ("Deployment", "StatefulSet", "DaemonSet", "SecretProviderClass"):
        kube.delete_all(kind, team.namespace)


def add_workload(team, uses, *volumes, kind="Deployment", **options):
    manifest = workload("web", uses, kind, **{"annotations": {}} | options)
    manifest["spec"]["template"]["spec"]["volumes"] = list(volumes)
    return team.apply(manifest)


def add_replica(team, *volumes, **options):
    pod = add_pod(team, *volumes, **options)
    return team.patch("Pod", pod["metadata"]["name"], {"metadata": {"labels": {"app": "web"}}})


def verdicts(found):
    return sorted((each["subject"].partition(", ")[2], each["reason"]) for each in found)


def overview(team, *arguments, **options):
    done = explain(team, *arguments, "-o", "json", **options)
    return done.returncode, json.loads(done.stdout)


def as_reader(team, path, resources):
    """A kubeconfig that may get and list these in the team's namespace."""
    team.apply(manifests.service_account("reader"))
    for arguments in (
        ["role", "reader", "--verb=get,list", f"--resource={resources}"],
        ["rolebinding", "reader", "--role=reader", f"--serviceaccount={team.namespace}:reader"],
    ):
        team.kube.run("kubectl", "-n", team.namespace, "create", *arguments)
    config = team.kube.write_kubeconfig(path, {"token": team.kube.account_token(team.namespace, "reader")})
    wait_for(lambda: explain(team, "kvs/env", kubeconfig=config).returncode == 0, "the role")
    return config


@pytest.mark.parametrize(
    ("kind", "typed"),
    [("Deployment", "deployments.apps"), ("StatefulSet", "sts"), ("DaemonSet", "daemonset")],
)
def test_a_workload_with_no_pods_is_judged_by_its_template(shop, kind, typed):
    add_workload(shop, env_from("env", "enw"), CLASS_VOLUME, csi("good"), kind=kind)

    found = diagnoses(shop, f"{typed}/web")

    assert verdicts(found) == [
        ("Secret env", "Synced"),
        ("Secret enw", "SecretNotFound"),
        ("volume files", "VaultRefNotFound"),
        ("volume good", "NoReport"),
    ]
    assert found[0]["fixes"][-1]["command"] == f"kubectl edit {kind.lower()}/web -n {shop.namespace}"


def test_a_fault_that_replicas_share_is_given_once(shop):
    add_workload(shop, env_from("env"), csi("files"))
    replicas = [add_replica(shop, csi("files"), phase="Running", **env_from("env")) for _ in range(4)]
    stranger = add_pod(shop, csi("files"), phase="Running")
    for pod, reason in zip(
        [*replicas[:3], stranger], ["Throttled", "Throttled", "AccessDenied", "InvalidValue"], strict=True
    ):
        add_agent_event(shop, pod, "files", reason, "it keeps its files", reason)

    found = diagnoses(shop, "deploy/web")

    assert verdicts(found) == [
        ("Secret env", "Synced"),
        ("volume files", "AccessDenied"),
        ("volume files", "Throttled"),
    ]
    [throttled] = [each for each in found if each["reason"] == "Throttled"]
    assert throttled["pods"] == sorted(pod["metadata"]["name"] for pod in replicas[:2])
    assert "Affects 2 pods: " in explain(shop, "deploy/web").stdout


def test_the_last_word_on_a_restart_stands(shop):
    web = add_workload(shop, env_from("unrelated"), annotations={"kvsync.io/restart-on-change": "true"})
    shop.apply(manifests.secret("unrelated", {}))

    def after(reason):
        about = {"kind": "Deployment", **{key: web["metadata"][key] for key in ("name", "namespace", "uid")}}
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": manifests.unique("event")}}
        event |= {"involvedObject": about, "reason": reason, "source": {"component": "kvsync"}}
        shop.kube.create(event | {"lastTimestamp": "2100-01-01T00:00:00Z"}, shop.namespace)
        return [(each["reason"], each["broken"]) for each in diagnoses(shop, "deploy/web")]

    assert after("RestartFailed") == [("RestartFailed", "restart")]
    assert after("WaitingForCanary") == [("WaitingForCanary", None)]
    assert after("SecretChanged") == [("NoReport", None)]


def test_a_secret_is_judged_by_its_writers_whether_or_not_it_exists(shop):
    shop.fails("writer", "ObjectNotFound", data=entries(A="absent"), target={"name": "late"})
    shop.fails("invalid", "InvalidSpec", data=entries(DB="db"), target={"template": {"data": {"OUT": "{{"}}})

    found = {
        name: diagnoses(shop, f"secret/{name}") for name in ("env", "late", "invalid", "credential", "lat")
    }

    assert {name: verdicts(each) for name, each in found.items()} == {
        "env": [("written by KeyVaultSecret env", "Synced")],
        "late": [("written by KeyVaultSecret writer", "ObjectNotFound")],
        "invalid": [("written by KeyVaultSecret invalid", "InvalidSpec")],
        "credential": [("", "NoReport")],
        "lat": [("", "SecretNotFound")],
    }
    assert "did you mean late?" in found["lat"][0]["message"]


def test_a_namespaces_faults_are_grouped_by_cause(shop, new_team):
    other = new_team()
    other.fails("elsewhere", "VaultRefNotFound", data=entries(DB="db"))
    shop.wait("vault", kind="KeyVault")
    assert explain(shop).stdout == f"Checked 2 objects in namespace {shop.namespace}. Nothing is failing.\n"
    names = [f"lost-{number}" for number in range(7)]
    for name in names:
        shop.declare(name, data=entries(A="absent"))
    for name in names:
        shop.wait(name, "ObjectNotFound")
    add_pod(shop, csi("files"), phase="Running")
    add_pod(shop, CLASS_VOLUME, phase="Running")
    add_pod(shop, CLASS_VOLUME, phase="Succeeded")
    add_event(shop, add_pod(shop, csi("files")), "FailedMount", 'failed for volume "files" : no driver')

    done, (code, report), (_, everywhere) = explain(shop), overview(shop), overview(shop, "-A")

    assert (done.returncode, code, report["healthy"], report["unchecked"]) == (1, 1, False, [])
    assert [(each["reason"], each["cause"], len(each["subjects"])) for each in report["groups"]] == [
        ("ObjectNotFound", "", 7),
        ("FailedMount", "", 1),
        ("VaultRefNotFound", "ResourceMissing", 1),
    ]
    assert done.stdout.count("az keyvault secret recover") == 1
    assert "and 2 more" in done.stdout
    here, all_over = ({each["subject"] for each in found["diagnoses"]} for found in (report, everywhere))
    assert here | {f"KeyVaultSecret {other.namespace}/elsewhere"} <= all_over


def test_cluster_kinds_are_checked_with_all_namespaces(shop):
    name = shop.declare_for_namespaces(
        {"kubernetes.io/metadata.name": shop.namespace}, data=entries(A="absent")
    )
    shop.wait(name, "ObjectNotFound", "ClusterKeyVaultSecret")

    assert f"ClusterKeyVaultSecret {name}" in [
        each["subject"] for each in overview(shop, "-A")[1]["diagnoses"]
    ]


def test_a_kind_that_may_not_be_listed_is_not_taken_as_healthy(shop, tmp_path, audit):
    config = as_reader(shop, tmp_path / "config", "keyvaultsecrets,keyvaults,events")
    for number in range(12):
        shop.declare(f"more-{number}", data=entries(DB="db"))
    for number in range(12):
        shop.wait(f"more-{number}")
    shop.wait("vault", kind="KeyVault")
    audit.reset()

    code, report = overview(shop, kubeconfig=config)

    unchecked = {each["kind"] for each in report["unchecked"]}
    assert (code, report["healthy"], report["diagnoses"], report["secretsUnseen"]) == (3, False, [], True)
    assert {"Pod", "KeyVaultPush"} <= unchecked
    assert not {"KeyVault", "KeyVaultSecret"} & unchecked
    for resource in ("keyvaults", "keyvaultsecrets"):
        calls = wait_for(lambda resource=resource: audit.calls(shop.namespace, resource))
        assert [call.verb for call in calls] == ["list"]
    assert "\n  KeyVaultPush: cannot read" in explain(shop, kubeconfig=config).stdout


def failing(team, **options):
    code, report = overview(team, **options)
    assert code == (1 if report["diagnoses"] else 0), report
    return sorted(
        (each["subject"].replace(f"{team.namespace}/", ""), each["reason"]) for each in report["diagnoses"]
    )


def test_a_cluster_resource_with_an_invalid_spec_is_still_its_secrets_writer(shop, new_team):
    kind = "ClusterKeyVaultSecret"
    name = shop.declare_for_namespaces(
        {"kubernetes.io/metadata.name": shop.namespace}, data=entries(DB="db"), target={"name": "shared"}
    )
    shop.wait(name, kind=kind)
    shop.wait("vault", kind="KeyVault")
    add_workload(shop, env_from("shared"))
    assert failing(shop) == []

    checks = [{"key": "DBB", "minLength": 1}]
    shop.kube.patch(kind, name, "", {"spec": {"secret": {"rotation": {"checks": checks}}}})
    shop.wait(name, "InvalidSpec", kind)

    for subject in ("secret/shared", "deploy/web"):
        assert [each["reason"] for each in diagnoses(shop, subject)] == ["InvalidSpec"]
    assert failing(shop) == [(f"{kind} {name}", "InvalidSpec")]
    other = new_team()
    assert [each["reason"] for each in diagnoses(other, "secret/shared")] == ["SecretNotFound"]
    assert name not in explain(other).stdout


def test_a_cluster_resource_is_listed_only_where_it_fails(shop, new_team):
    other, labels = new_team(), {"group": manifests.unique("group")}
    other.apply(manifests.secret("shared", {"DB": "theirs"}))
    for team in (shop, other):
        shop.kube.patch("Namespace", team.namespace, "", {"metadata": {"labels": labels}})
    name = shop.declare_for_namespaces(labels, data=entries(DB="db"), target={"name": "shared"})
    shop.wait(name, "TargetConflict", "ClusterKeyVaultSecret")
    wait_for(lambda: shop.kube.get("ClusterKeyVaultSecret", name, "")["status"]["readyNamespaces"] == 1)

    assert (f"ClusterKeyVaultSecret {name}", "TargetConflict") in failing(other)
    assert name not in explain(shop).stdout


def test_what_pods_wait_for_is_listed_once_and_judged_from_lists(shop, tmp_path, audit):
    shop.wait("vault", kind="KeyVault")
    shop.fails("late", "ObjectNotFound", data=entries(A="absent"))
    web = add_workload(shop, env_from("env", "enw", "late"))
    add_workload(shop, {}, CLASS_VOLUME, kind="StatefulSet")
    add_workload(shop, {}, {"name": "tls", "secret": {"secretName": "tls"}}, kind="DaemonSet")
    owner = {key: web[key] for key in ("apiVersion", "kind")} | {"name": "web", "uid": web["metadata"]["uid"]}
    replica = add_pod(shop, **env_from("enw"))["metadata"]["name"]
    shop.patch("Pod", replica, {"metadata": {"ownerReferences": [owner | {"controller": True}]}})
    bare = add_pod(shop, env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "enw", "key": "A"}}}])
    add_pod(shop, envFrom=[{"secretRef": {"name": "extra", "optional": True}}])
    add_pod(shop, phase="Succeeded", **env_from("old"))
    kinds = "keyvaultsecrets,keyvaults,events,secrets,pods,deployments,statefulsets,daemonsets"
    config = as_reader(shop, tmp_path / "config", kinds + ",secretproviderclasses")
    audit.reset()

    assert failing(shop, kubeconfig=config) == [
        ("DaemonSet web, Secret tls", "SecretNotFound"),
        ("Deployment web, Secret enw", "SecretNotFound"),
        ("KeyVaultSecret late", "ObjectNotFound"),
        (f"Pod {bare['metadata']['name']}, Secret enw", "SecretNotFound"),
        ("StatefulSet web, volume files", "VaultRefNotFound"),
    ]
    calls = wait_for(lambda: audit.calls(shop.namespace, "secrets"))
    assert [call.verb for call in calls] == ["list"]
    text = explain(shop).stdout
    assert "did you mean env?" in text
    assert f"kubectl edit deployment/web -n {shop.namespace}" in text


def test_a_secret_that_a_mounted_class_will_write_is_not_missing(shop):
    shop.wait("vault", kind="KeyVault")
    secrets = [{"secretName": "made", "type": "Opaque", "data": [{"objectName": "db", "key": "DB"}]}]
    head = {"apiVersion": "secrets-store.csi.x-k8s.io/v1", "kind": "SecretProviderClass"}
    shop.apply(head | {"metadata": {"name": "gone"}, "spec": {"provider": "vault", "secretObjects": secrets}})
    add_workload(shop, env_from("made"), CLASS_VOLUME)
    add_workload(shop, env_from("made"), kind="StatefulSet")

    assert failing(shop) == [("StatefulSet web, Secret made", "SecretNotFound")]


def test_a_namespaces_viewer_gets_an_all_clear_with_notes(shop, tmp_path):
    shop.wait("vault", kind="KeyVault")
    add_workload(shop, env_from("env"), CLASS_VOLUME)
    kinds = shop.kube.run("kubectl", "api-resources", "--namespaced", "--verbs=list", "-o", "name").split()
    allowed = [kind for kind in kinds if kind.partition(".")[0] not in ("secrets", "secretproviderclasses")]
    config = as_reader(shop, tmp_path / "config", ",".join(allowed))

    code, report = overview(shop, kubeconfig=config)

    unseen = ["SecretProviderClass", "ClusterKeyVaultSecret"]
    assert (code, report["secretsUnseen"], report["kindsUnseen"]) == (0, True, unseen)
    assert f"as you may not read them: {', '.join(unseen)}\n" in explain(shop, kubeconfig=config).stdout


def test_an_external_secret_with_an_invalid_spec_is_still_its_secrets_writer(tenant, serve):
    serve()
    tenant.declare(data=[{"secretKey": "DB", "remoteRef": {"key": "db"}}])
    tenant.wait()
    add_workload(tenant.team, env_from("env"))

    tenant.declare(data=[{"secretKey": "DB", "remoteRef": {"key": "d_b"}}])
    tenant.wait(reason="SecretSyncedError")

    for subject in ("secret/env", "deploy/web"):
        assert [each["broken"] for each in diagnoses(tenant.team, subject)] == ["resource"]


def test_a_mistyped_namespace_is_not_taken_as_healthy(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shop, "namespace", "kube-sistem")
        done = explain(shop)

    assert (done.returncode, done.stdout) == (3, "")
    assert "did you mean kube-system?" in done.stderr
