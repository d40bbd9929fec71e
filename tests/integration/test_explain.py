"""`kvsync explain`, on resources that the real controller has failed, each in a namespace of its own."""

import datetime
import json
import re
import shlex
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.integration.test_canary import deploy_available
from tests.integration.test_restart import Shop
from tests.support import manifests
from tests.support.cluster import ISSUER
from tests.support.command_line import kvsync
from tests.support.install import NAMESPACE
from tests.support.kube import ApiError
from tests.support.manifests import entries, resource
from tests.support.process import ROOT, clean_environment
from tests.support.team import Team
from tests.support.vault import faults
from tests.support.wait import wait_for

CHAIN = ["resource", "vault reference", "identity", "token", "network", "permission", "object", "Secret"]
VALUE = "the-value-in-the-vault"


@dataclass
class Case:
    """`cause` and `fix` are parts of the message and of a command. With `cures`, that command is run."""

    reason: str
    link: str
    cause: str
    fix: str
    # Breaks a working team, and may return fields for the spec of its resource.
    arrange: Callable[[Team], object]
    cures: bool = False


def inject(fault):
    return lambda team: team.vault.faults.add(fault)


def connect_as(team, **changes):
    team.connect({"clientSecret": team.client_secret_auth()["clientSecret"] | changes})


def connect_unfederated(team):
    team.apply(manifests.service_account("app", team.identity.client_id, team.tenant.id))
    team.identity.federate(ISSUER, "system:serviceaccount:other:app")
    team.connect({"workloadIdentity": {"serviceAccountName": "app"}})


def connect_as_missing_account(team):
    ids = {"clientId": team.identity.client_id, "tenantId": team.tenant.id}
    team.identity.federate(ISSUER, f"system:serviceaccount:{team.namespace}:app")
    team.connect({"workloadIdentity": {"serviceAccountName": "app", **ids}})


def deny_the_second_vault(team):
    second = team.tenant.new_identity()
    team.apply(manifests.secret("second", {"secret": second.new_secret()}))
    login = {"tenantId": team.tenant.id, "clientId": second.client_id}
    team.connect({"clientSecret": login | {"secretRef": {"name": "second", "key": "secret"}}}, name="zweite")
    return {"data": [*entries(DB="db"), {"key": "B", "objectName": "db", "vaultRef": {"name": "zweite"}}]}


def fill_quota(team):
    full = {"secrets": "1"}
    team.apply(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": full}}
    )
    team.kube.patch("ResourceQuota", "q", team.namespace, {"status": {"hard": full, "used": full}}, "status")

    def applies():
        try:
            team.kube.request(
                "POST",
                team.kube.path("Secret", "", team.namespace) + "?dryRun=All",
                manifests.secret("x", {}),
            )
        except ApiError as error:
            return error.status == 403
        return False

    wait_for(applies, "the quota")


def change_the_type(team):
    team.apply(manifests.secret("env", {"DB": "x"}, type="example.com/old"))
    return {"target": {"adopt": True}}


def occupy_the_name(team):
    team.apply(manifests.secret("env", {"THEIRS": "x"}))


def store_wrong_secret(team):
    team.apply(manifests.secret("wrong", {"secret": "not-it"}))
    connect_as(team, secretRef={"name": "wrong", "key": "secret"})


def roll_back(team):
    team.sync("env", data=entries(DB="db"))
    team.vault.set_secret("db", "bad")
    team.refresh("env")
    assert (
        kvsync(
            "rollback", "kvs/env", "-n", team.namespace, env={"KUBECONFIG": str(team.kube.kubeconfig)}
        ).returncode
        == 0
    )


def fail_a_canary(team):
    """An edit changes no version, so there is nothing to roll back."""
    rotation = {"onFailure": "Rollback", "timeout": "1s"}
    team.sync("env", data=entries(DB="db"), rotation=rotation)
    shop = Shop(team, None)
    deploy_available(shop, "app", "Deployment")
    return {"data": entries(DB="db", OTHER="db"), "rotation": rotation}


CASES = {
    "template": Case(
        "InvalidSpec",
        "resource",
        "spec.target.template.data[OUT]",
        "kubectl edit keyvaultsecret.kvsync.io env -n {ns}",
        lambda _: {"target": {"template": {"data": {"OUT": "{{"}}}},
    ),
    "misspelt vault": Case(
        "VaultRefNotFound",
        "vault reference",
        "KeyVault valut does not exist",
        '"name":"vault"',
        lambda _: {"vaultRef": {"name": "valut"}},
        cures=True,
    ),
    "vault of the other kind": Case(
        "VaultRefNotFound",
        "vault reference",
        "KeyVault {vault} does not exist",
        '"kind":"ClusterKeyVault"',
        lambda team: {"vaultRef": {"name": team.share([{"namespaces": [team.namespace]}])["name"]}},
        cures=True,
    ),
    "not admitted": Case(
        "NotAllowed",
        "vault reference",
        "does not admit namespace {ns}",
        '"objectGlobs":["db"]',
        lambda team: {"vaultRef": team.share(None)},
        cures=True,
    ),
    "object not granted": Case(
        "NotAllowed",
        "vault reference",
        "does not let namespace {ns} read db",
        "/spec/allow/-",
        lambda team: {"vaultRef": team.share([{"namespaces": [team.namespace], "objectGlobs": ["x*"]}])},
        cures=True,
    ),
    "node identity": Case(
        "NotAllowed",
        "identity",
        "nodeIdentity.allow",
        "kubectl edit keyvault.kvsync.io vault -n {ns}",
        lambda team: team.connect({"managedIdentity": {}}),
    ),
    "no Secret": Case(
        "CredentialNotFound",
        "identity",
        "Secret absent does not exist",
        "kubectl create secret generic absent -n {ns} --from-file=secret=FILE",
        lambda team: connect_as(team, secretRef={"name": "absent", "key": "secret"}),
        cures=True,
    ),
    "no key": Case(
        "CredentialNotFound",
        "identity",
        "nothing under the key other",
        "--from-file=other=FILE",
        lambda team: connect_as(team, secretRef={"name": "credential", "key": "other"}),
        cures=True,
    ),
    "no account": Case(
        "CredentialNotFound",
        "identity",
        "service account app does not exist",
        "kubectl create serviceaccount app -n {ns}",
        connect_as_missing_account,
        cures=True,
    ),
    "wrong client secret": Case(
        "CredentialRejected",
        "token",
        "AADSTS7000215",
        "kubectl patch secret wrong -n {ns}",
        store_wrong_secret,
        cures=True,
    ),
    "unknown client": Case(
        "CredentialRejected",
        "token",
        "AADSTS700016",
        "az ad sp show --id 00000000-0000-0000-0000-000000000001",
        lambda team: connect_as(team, clientId="00000000-0000-0000-0000-000000000001"),
    ),
    "federation": Case(
        "IdentityNotReady",
        "token",
        "no federated credential has this subject",
        "--subject system:serviceaccount:{ns}:app",
        connect_unfederated,
    ),
    "no role": Case(
        "AccessDenied",
        "permission",
        "may not read secret db",
        "az role assignment create --assignee {client} --role 'Key Vault Secrets User' "
        '--scope "$(az keyvault show --name {vault} --query id -o tsv)"',
        inject(faults.forbidden()),
    ),
    "no access policy": Case(
        "AccessDenied",
        "permission",
        "Forbidden/AccessDenied",
        "az keyvault set-policy --name {vault} --spn {client} --secret-permissions get list",
        inject(faults.forbidden("AccessDenied")),
    ),
    "firewall": Case(
        "FirewallBlocked",
        "network",
        "ForbiddenByFirewall",
        "az keyvault network-rule add --name {vault}",
        inject(faults.forbidden("ForbiddenByFirewall")),
    ),
    "throttled": Case(
        "Throttled",
        "network",
        "is throttling requests",
        '"refreshInterval":"5m"',
        inject(faults.throttled(1)),
    ),
    "vault down": Case(
        "VaultUnreachable",
        "network",
        "through proxy",
        "nslookup {vault}.vault.azure.net",
        inject(faults.down()),
    ),
    "Entra ID down": Case(
        "VaultUnreachable",
        "token",
        "cannot sign in",
        "nslookup login.microsoftonline.com",
        lambda team: (team.tenant.faults.add(faults.server_error()), store_wrong_secret(team)),
    ),
    "no object": Case(
        "ObjectNotFound",
        "object",
        "secret absent does not exist",
        "az keyvault secret set --vault-name {vault} --name absent --file FILE",
        lambda _: {"data": entries(DB="absent")},
    ),
    "disabled": Case(
        "ObjectDisabled",
        "object",
        "secret db is disabled",
        "az keyvault secret set-attributes --vault-name {vault} --name db --enabled true",
        lambda team: team.vault.update("db", enabled=False),
    ),
    "not JSON": Case(
        "InvalidValue",
        "object",
        "not valid JSON",
        "az keyvault secret set --vault-name {vault} --name db",
        lambda _: {"data": [{"key": "DB", "objectName": "db", "property": "user"}]},
    ),
    "failed check": Case(
        "CheckFailed",
        "object",
        "minLength",
        "az keyvault secret set --vault-name {vault}",
        lambda _: {"rotation": {"checks": [{"key": "DB", "minLength": 99}]}},
    ),
    "rolled back": Case(
        "RolledBack", "object", "a rollback was requested", "kvsync history kvs/env -n {ns}", roll_back
    ),
    "failed canary": Case(
        "RolloutFailed", "object", "There is no rollback", "kvsync history kvs/env -n {ns}", fail_a_canary
    ),
    "foreign Secret": Case(
        "TargetConflict", "Secret", "belongs to something else", '"adopt":true', occupy_the_name, cures=True
    ),
    "other type": Case(
        "TargetConflict",
        "Secret",
        "a type cannot change",
        "kubectl delete secret env -n {ns}",
        change_the_type,
        cures=True,
    ),
    "quota": Case(
        "TargetRejected", "Secret", "exceeded quota", "kubectl edit resourcequota q -n {ns}", fill_quota
    ),
    "bad label": Case(
        "TargetRejected",
        "Secret",
        "metadata.labels",
        "kubectl edit keyvaultsecret.kvsync.io env -n {ns}",
        lambda _: {"target": {"name": "webhook-tls", "labels": {"a..b/team": "shop"}}},
    ),
}
# For the tests that look further.
SPARE = {"unfederated": connect_unfederated, "denied": deny_the_second_vault, "healthy": lambda _: None}


@pytest.fixture(scope="module")
def teams(kube, azure, session_controller_slot):
    """Each has the KeyVaultSecret "env". All are declared before any is waited for."""
    session_controller_slot.shared()
    made = {}
    for name, arrange in ({name: case.arrange for name, case in CASES.items()} | SPARE).items():
        team = made[name] = Team(kube, azure)
        team.vault.set_secret("db", VALUE)
        team.connect()
        spec = arrange(team)
        team.declare("env", **{"data": entries(DB="db")} | (spec if isinstance(spec, dict) else {}))
    yield made
    for team in made.values():
        for kind in ("Deployment", "KeyVaultSecret", "KeyVault"):
            kube.delete_all(kind, team.namespace)
        team.vault.faults.clear()
    kube.delete_all("ClusterKeyVault")


def explain(team, *arguments, kubeconfig=None):
    env = {"KUBECONFIG": str(kubeconfig or team.kube.kubeconfig)}
    done = kvsync("explain", *arguments, "-n", team.namespace, env=env)
    assert VALUE not in done.stdout + done.stderr
    assert team.client_secret not in done.stdout + done.stderr
    return done


def diagnoses(team, subject, **options):
    done = explain(team, subject, "-o", "json", **options)
    assert done.stderr == ""
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["healthy"] else 1)
    assert report["healthy"] == all(each["broken"] is None for each in report["diagnoses"])
    return report["diagnoses"]


def command_with(diagnosis, part):
    matching = [each["command"] for each in diagnosis["fixes"] if part in each["command"]]
    assert matching, diagnosis
    return matching[0]


def test_every_reason_has_a_case():
    source = (ROOT / "agent/base/error.cc").read_text()
    assert {case.reason for case in CASES.values()} == set(re.findall(r'"([A-Z][A-Za-z]+)"', source))


@pytest.mark.parametrize("name", CASES)
def test_the_cause_and_a_fix_are_named(teams, tmp_path, name):
    team, case = teams[name], CASES[name]

    def filled(text):
        facts = {"{ns}": team.namespace, "{vault}": team.vault.name, "{client}": team.identity.client_id}
        return re.sub("|".join(map(re.escape, facts)), lambda found: facts[found[0]], text)

    wait_for(lambda: filled(case.cause) in team.wait("env", case.reason), case.cause)

    [found] = diagnoses(team, "kvs/env")

    assert (found["reason"], found["broken"]) == (case.reason, case.link)
    assert [each["link"] for each in found["passed"]] == CHAIN[: CHAIN.index(case.link)]
    assert filled(case.cause) in found["message"]
    command = command_with(found, filled(case.fix))
    subprocess.run(["sh", "-n", "-c", "\n".join(each["command"] for each in found["fixes"])], check=True)
    if case.cures:
        (tmp_path / "FILE").write_text(team.client_secret)
        cache = team.kube.kubeconfig.parent / "kubectl-cache"
        env = clean_environment() | {"KUBECONFIG": str(team.kube.kubeconfig), "KUBECACHEDIR": str(cache)}
        subprocess.run(["sh", "-c", command], env=env, cwd=tmp_path, check=True)
        team.wait("env")


def test_the_federation_that_it_prints_is_the_one_to_register(teams):
    team = teams["unfederated"]
    team.wait("env", "IdentityNotReady")
    team.wait("vault", "IdentityNotReady", "KeyVault")
    wanted = {
        "issuer": ISSUER,
        "subject": f"system:serviceaccount:{team.namespace}:app",
        "audience": "api://AzureADTokenExchange",
    }

    text = explain(team, "keyvaultsecret", "env").stdout
    [found] = diagnoses(team, "kv/vault")

    assert found["federation"] == wanted
    assert all(re.search(rf"^ +{name} +{value}$", text, re.M) for name, value in wanted.items()), text
    assert re.search(r"^ +BROKEN +token .*AADSTS700213", text, re.M), text
    words = shlex.split(command_with(found, "az identity federated-credential create"))
    team.identity.federate(
        *(words[words.index(flag) + 1] for flag in ("--issuer", "--subject", "--audiences"))
    )
    team.refresh("vault", kind="KeyVault")
    team.refresh("env")


def test_of_two_vaults_the_one_at_fault_is_walked(teams):
    team = teams["denied"]
    team.wait("env", "AccessDenied")
    team.wait("zweite", "AccessDenied", "KeyVault")
    client = team.get("KeyVault", "zweite")["spec"]["auth"]["clientSecret"]["clientId"]

    [found] = diagnoses(team, "KeyVaultSecrets.kvsync.io/env")

    assert found["passed"][1]["detail"] == f"KeyVault {team.namespace}/zweite"
    assert command_with(found, f"--assignee {client} ")


def test_the_status_and_its_event_carry_the_cause_and_the_facts(teams):
    team = teams["no role"]
    team.wait("env", "AccessDenied")
    status = team.status("env")
    facts = {"vault": team.vault.host, "client": team.identity.client_id, "code": "ForbiddenByRbac"}
    assert status["cause"] == "RoleMissing"
    assert facts.items() <= status["facts"].items()

    event = wait_for(lambda: team.events("AccessDenied", about="env"), "the Event")[0]
    annotations = event["metadata"]["annotations"]
    assert annotations["kvsync.io/cause"] == "RoleMissing"
    assert json.loads(annotations["kvsync.io/facts"]) == status["facts"]


def test_a_healthy_resource_passes_every_link_that_it_can_show(teams):
    team = teams["healthy"]
    team.wait("env")
    team.wait("vault", kind="KeyVault")

    [secret], [vault] = diagnoses(team, "kvs/env"), diagnoses(team, "kv/vault")

    assert (secret["reason"], secret["fixes"]) == ("Synced", [])
    assert [each["link"] for each in secret["passed"]] == CHAIN
    assert [each["link"] for each in vault["passed"]] == CHAIN[:4]


def test_a_viewer_who_may_read_only_the_resource_gets_the_same_fix(teams, kube, tmp_path):
    team = teams["no role"]
    team.wait("env", "AccessDenied")
    team.apply(manifests.service_account("viewer"))
    for arguments in (
        ["role", "viewer", "--verb=get", "--resource=keyvaultsecrets"],
        ["rolebinding", "viewer", "--role=viewer", f"--serviceaccount={team.namespace}:viewer"],
    ):
        kube.run("kubectl", "-n", team.namespace, "create", *arguments)
    config = kube.write_kubeconfig(
        tmp_path / "config", {"token": kube.account_token(team.namespace, "viewer")}
    )
    wait_for(lambda: explain(team, "kvs/env", kubeconfig=config).returncode == 1, "the role")

    [limited], [full] = diagnoses(team, "kvs/env", kubeconfig=config), diagnoses(team, "kvs/env")

    assert limited["fixes"] == full["fixes"]
    assert (
        "whether a controller is running was not checked"
        in explain(team, "kvs/env", kubeconfig=config).stdout
    )
    refused = explain(team, "kv/vault", kubeconfig=config)
    assert (refused.returncode, refused.stdout) == (3, "")
    assert "403 Forbidden" in refused.stderr


def test_a_cluster_wide_resource_is_walked_in_the_namespace_that_fails(teams, kube):
    team = teams["healthy"]
    name = manifests.unique("wide")
    selector = {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}
    team.apply(manifests.secret(name, {"THEIRS": "x"}))
    secret = {"vaultRef": team.share([{"namespaces": [team.namespace]}]), "data": entries(DB="db")}
    kube.apply(resource("ClusterKeyVaultSecret", name, namespaceSelector=selector, secret=secret))
    try:
        team.wait(name, "TargetConflict", "ClusterKeyVaultSecret")

        [found] = diagnoses(team, f"ckvs/{name}")

        assert command_with(found, f"kubectl get secret {name} -n {team.namespace}")
        kube.run(*shlex.split(command_with(found, '"adopt":true')))
        team.wait(name, kind="ClusterKeyVaultSecret")
    finally:
        kube.delete("ClusterKeyVaultSecret", name)


@pytest.mark.parametrize(
    ("subject", "code", "said"),
    [
        ("kvs/enw", 3, "did you mean env?"),
        ("keyvaultsecrte/env", 2, "did you mean KeyVaultSecret?"),
        ("env", 2, "KIND/NAME"),
        ("kvs/", 2, "KIND/NAME"),
    ],
)
def test_a_slip_in_the_subject_is_pointed_out(teams, subject, code, said):
    done = explain(teams["healthy"], subject)
    assert (done.returncode, done.stdout) == (code, "")
    assert said in done.stderr


# Pods. There is no kubelet, so these tests write its Events and statuses.


def add_pod(team, *volumes, phase="Pending", **container):
    name = manifests.unique("web")
    team.apply(manifests.service_account("web"))
    spec = {
        "serviceAccountName": "web",
        "nodeName": "node-1",
        "containers": [{"name": "app", "image": "app", **container}],
        "volumes": list(volumes),
    }
    team.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    return team.kube.patch("Pod", name, team.namespace, {"status": {"phase": phase}}, "status")


def add_event(team, pod, reason, message, component="kubelet", kind="Warning", annotations=None):
    about = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
    fields = {"reason": reason, "message": message, "type": kind, "source": {"component": component}}
    metadata = {"name": manifests.unique("event"), "annotations": annotations or {}}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about, **fields}
    team.kube.create(event, team.namespace)


def add_agent_event(team, pod, volume, reason, message, failure=None, cause=None, **facts):
    """A Warning if there is a `failure`, which is its reason."""
    notes = {"volume": volume}
    if failure:
        notes |= {"reason": failure, "cause": cause or failure, "facts": json.dumps(facts)}
    annotations = {f"kvsync.io/{name}": value for name, value in notes.items()}
    add_event(team, pod, reason, message, "kvsync", "Warning" if failure else "Normal", annotations)


def of_pod(team, pod):
    found = diagnoses(team, f"pod/{pod['metadata']['name']}")
    return {each["subject"].partition(", ")[2]: each for each in found}


def csi(name, source="env"):
    fields = {"driver": "csi.kvsync.io", "readOnly": True, "volumeAttributes": {"keyVaultSecret": source}}
    return {"name": name, "csi": fields}


@pytest.fixture
def pods(teams, kube):
    """Gives a team by name, and removes its pods afterwards."""
    used = []
    yield lambda name: used.append(teams[name]) or used[-1]
    for team in used:
        kube.raw("DELETE", kube.path("Pod", "", team.namespace) + "?gracePeriodSeconds=0")


def test_each_volume_of_a_pod_gets_its_own_cause(pods):
    team = pods("healthy")
    team.wait("env")
    cause = f"secret db does not exist in vault {team.vault.host} (HTTP 404 SecretNotFound)"
    flex = {"name": "old", "flexVolume": {"driver": "azure/kv"}}
    pod = add_pod(team, csi("files"), flex, csi("early"), csi("silent"), {"name": "tmp", "emptyDir": {}})
    facts = {"vault": team.vault.host, "objectType": "secret", "object": "db"}
    for volume in ("files", "old"):
        add_agent_event(team, pod, volume, "NotMounted", cause, "ObjectNotFound", **facts)
    for volume, error in {
        "files": f"rpc error: code = NotFound desc = ObjectNotFound: KeyVaultSecret x/env: {cause}",
        "old": f"mount command failed, status: Failure, reason: ObjectNotFound: FlexVolume: {cause}",
        "early": "driver name csi.kvsync.io not found in the list of registered CSI drivers",
    }.items():
        add_event(team, pod, "FailedMount", f'MountVolume.SetUp failed for volume "{volume}" : {error}')

    found = of_pod(team, pod)

    assert {name: (each["reason"], each["broken"]) for name, each in found.items()} == {
        "volume files": ("ObjectNotFound", "object"),
        "volume old": ("ObjectNotFound", "object"),
        "volume early": ("FailedMount", "volume"),
        "volume silent": ("Pending", "volume"),
    }
    for volume in ("volume files", "volume old"):
        assert command_with(
            found[volume], f"az keyvault secret recover --vault-name {team.vault.name} --name db"
        )
    assert command_with(found["volume early"], "spec.nodeName=node-1")


def test_a_binary_value_in_a_volumes_secret_is_to_be_stored_as_base64(pods):
    team = pods("healthy")
    volume = csi("files")
    volume["csi"]["nodePublishSecretRef"] = {"name": "login"}
    pod = add_pod(team, volume)
    error = "code = Internal desc = grpc: error while marshaling: string field contains invalid UTF-8"
    add_event(team, pod, "FailedMount", f'MountVolume.SetUp failed for volume "files" : rpc error: {error}')

    found = of_pod(team, pod)["volume files"]

    assert (found["reason"], found["broken"]) == ("CredentialNotFound", "identity")
    assert "store it as base64" in found["message"]
    assert command_with(found, f"kubectl patch secret login -n {team.namespace}")


def test_a_running_pod_is_judged_by_its_latest_event(pods):
    team = pods("healthy")
    team.wait("env")
    pod = add_pod(team, csi("files"), phase="Running")
    add_event(team, pod, "FailedMount", 'failed for volume "files" : rpc error: desc = Throttled: long ago')
    assert of_pod(team, pod)["volume files"]["reason"] == "Mounted"

    add_agent_event(
        team, pod, "files", "AccessDenied", "volume files keeps its last good files: no", "AccessDenied"
    )
    add_agent_event(team, pod, "files", "Rotated", "volume files has a new version of another object")
    assert of_pod(team, pod)["volume files"]["broken"] == "permission"

    add_agent_event(team, pod, "files", "Synced", "volume files is up to date again")
    assert of_pod(team, pod)["volume files"]["broken"] is None


def test_a_pod_is_followed_to_the_resources_behind_its_secrets_and_volumes(pods):
    team = pods("disabled")
    team.wait("env", "ObjectDisabled")
    references = [
        {"name": "env"},
        {"name": "enw"},
        {"name": "credential"},
        {"name": "spare", "optional": True},
    ]
    pod = add_pod(team, csi("files"), phase="Running", envFrom=[{"secretRef": each} for each in references])

    found = of_pod(team, pod)

    assert {name: each["reason"] for name, each in found.items()} == {
        "volume files": "ObjectDisabled",
        "Secret env": "ObjectDisabled",
        "Secret enw": "SecretNotFound",
    }
    assert "did you mean env?" in found["Secret enw"]["message"]


def test_a_key_that_a_synced_secret_lacks_is_named(pods, kube):
    team = pods("healthy")
    team.wait("env")
    pod = add_pod(team, env=[{"name": "X", "valueFrom": {"secretKeyRef": {"name": "env", "key": "X"}}}])
    assert of_pod(team, pod)["Secret env"]["reason"] == "Synced"
    message = f"couldn't find key X in Secret {team.namespace}/env"
    state = {"waiting": {"reason": "CreateContainerConfigError", "message": message}}
    status = {"name": "app", "image": "app", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    kube.patch(
        "Pod", pod["metadata"]["name"], team.namespace, {"status": {"containerStatuses": [status]}}, "status"
    )

    found = of_pod(team, pod)["Secret env"]

    assert (found["reason"], found["message"]) == ("KeyNotFound", message)


def test_text_from_an_event_stays_text(pods):
    team = pods("healthy")
    pod = add_pod(team, csi("files"), phase="Running")
    issuer = "https://x/$(id)'`id`;"
    message = f"volume files \x1b[2J\nforged with issuer {issuer}, subject s and audience a"
    failure = ("IdentityNotReady", "FederatedCredentialMissing")
    add_agent_event(
        team, pod, "files", failure[0], message, *failure, issuer=issuer, subject="s", audience="a"
    )

    text = explain(team, f"pod/{pod['metadata']['name']}").stdout
    command = command_with(of_pod(team, pod)["volume files"], "--issuer")

    assert "\x1b" not in text
    assert "\nforged" not in text
    words = subprocess.run(
        ["sh", "-c", "printf '%s\\n' " + command], capture_output=True, text=True, check=True
    )
    assert issuer in words.stdout.splitlines()


def test_a_class_is_explained_by_the_controllers_events(teams, kube):
    team = teams["healthy"]
    team.workload_identity_auth()
    objects = "array:\n- |\n  objectName: absent\n  objectType: secret\n"
    parameters = {"keyvaultName": team.vault.name, "tenantId": team.tenant.id, "objects": objects}
    wanted = {"secretName": "from-class", "type": "Opaque", "data": [{"key": "A", "objectName": "absent"}]}
    team.apply(
        {
            "apiVersion": "secrets-store.csi.x-k8s.io/v1",
            "kind": "SecretProviderClass",
            "metadata": {"name": "class", "annotations": {"kvsync.io/service-account": "app"}},
            "spec": {
                "provider": "azure",
                "parameters": parameters | {"clientID": team.identity.client_id},
                "secretObjects": [wanted],
            },
        }
    )
    try:
        wait_for(lambda: team.events("ObjectNotFound"), "the class's Event")

        [found] = diagnoses(team, "spc/class")

        assert command_with(found, f"az keyvault secret set --vault-name {team.vault.name} --name absent")
    finally:
        team.delete("SecretProviderClass", "class")


def test_a_stopped_controller_is_suspected(teams, session_controller_slot):
    team = teams["healthy"]
    team.sync("gone", data=entries(DB="db"))
    session_controller_slot.current.stop()
    try:
        team.delete("Secret", "gone")
        team.declare("unseen", data=entries(DB="db"))

        for name, link in {"gone": "Secret", "unseen": "resource"}.items():
            [found] = diagnoses(team, f"kvs/{name}")
            assert (found["reason"], found["broken"]) == ("Pending", link)
            assert command_with(found, "app.kubernetes.io/component=controller")
    finally:
        session_controller_slot.shared()


@pytest.fixture
def stopped(teams, session_controller_slot):
    """The healthy team, once the controller has stopped and given up its Lease."""
    teams["healthy"].wait("env")
    for name in ("no role", "firewall", "vault down"):
        teams[name].wait("env", CASES[name].reason)
    session_controller_slot.current.stop()
    yield teams["healthy"]
    hold_lease(teams["healthy"].kube, None)
    session_controller_slot.shared()


def hold_lease(kube, holder, seconds=15, age=0):
    renewed = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=age)
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds}
    kube.patch("Lease", "kvsync", NAMESPACE, {"spec": spec | {"renewTime": f"{renewed:%FT%T.%fZ}"}})


def test_a_vacant_lease_is_said_first(stopped, teams, pods):
    pod = add_pod(pods("healthy"), csi("files"), phase="Running", envFrom=[{"secretRef": {"name": "env"}}])

    for subject in ("kvs/env", "kv/vault", f"pod/{pod['metadata']['name']}"):
        done = explain(stopped, subject)
        assert done.returncode == 1
        assert "no controller holds the Lease kvsync/kvsync" in done.stdout.splitlines()[0]
        assert "matches the vault" not in done.stdout
    assert [each["reason"] for each in of_pod(stopped, pod).values()] == ["NoController", "Mounted"]
    [failing] = diagnoses(teams["no role"], "kvs/env")
    assert (failing["reason"], failing["broken"]) == ("NoController", "controller")
    assert "AccessDenied" in failing["message"]
    everything = explain(stopped)
    assert (everything.returncode, everything.stdout.partition(":")[0]) == (1, "NoController")


def test_a_lease_that_its_holder_has_let_expire_is_vacant(stopped):
    hold_lease(stopped.kube, "crashed", seconds=2, age=60)

    assert diagnoses(stopped, "kvs/env")[0]["reason"] == "NoController"


def test_a_lease_that_is_renewed_is_held_whatever_the_clocks_say(stopped):
    with ThreadPoolExecutor() as pool:
        hold_lease(stopped.kube, "elsewhere", age=3600)
        asked = pool.submit(diagnoses, stopped, "kvs/env")
        wait_for(lambda: hold_lease(stopped.kube, "elsewhere", age=3600) or asked.done(), "the explanation")

    assert asked.result()[0]["reason"] == "Synced"


def test_a_vault_that_its_readers_have_failed_changes_no_advice(stopped, teams):
    hold_lease(stopped.kube, "elsewhere", seconds=600)
    for name in ("no role", "firewall", "vault down"):
        team, case = teams[name], CASES[name]
        message = team.wait("env", case.reason)
        [before] = diagnoses(team, "kvs/env")
        ready = {"type": "Ready", "status": "False", "reason": case.reason, "message": message}
        status = {name: team.status("env")[name] for name in ("cause", "facts")} | {"conditions": [ready]}
        team.kube.patch("KeyVault", "vault", team.namespace, {"status": status}, "status")

        [secret], [vault] = diagnoses(team, "kvs/env"), diagnoses(team, "kv/vault")

        for found in (secret, vault):
            assert (found["reason"], found["broken"]) == (case.reason, case.link)
            assert found["fixes"] == before["fixes"]
