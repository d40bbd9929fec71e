"""What the chart renders from its values."""

import json
import subprocess

import pytest
import yaml

from tests.support import manifests, pki
from tests.support.install import CHART
from tests.support.kube import ApiError
from tests.support.process import ROOT, clean_environment, program

ROOT_PEM = pki.issue("Company Root", authority=True).pem.decode()
CLOUD = {"name": "stack", "vaultSuffix": "vault.stack.example", "authority": "https://login.stack.example"}
AUDIENCES = [f"api://AzureADTokenExchange{each}" for each in ("", "USGov", "China")] + [
    "api://AKSIdentityBinding"
]
POLICY_KINDS = {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}


def helm_template(values, *flags, release="kvsync"):
    command = [program("helm"), "template", release, CHART, "--namespace=tools", "--values=-", *flags]
    env = clean_environment()
    return subprocess.run(command, input=json.dumps(values), env=env, capture_output=True, text=True)


def render(values, *flags, **options):
    """Without the node agent, unless `values` has a word on it."""
    result = helm_template({"node": {"enabled": False}} | values, *flags, **options)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.load_all(result.stdout, yaml.CSafeLoader) if each]


def one(objects, kind):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def kinds(objects):
    return {each["kind"] for each in objects}


def pod(objects):
    return one(objects, "Deployment")["spec"]["template"]


def container(objects):
    return pod(objects)["spec"]["containers"][0]


def environment(objects):
    return {each["name"]: each.get("value") for each in container(objects)["env"] or []}


@pytest.fixture(scope="module")
def defaults():
    return render({})


def test_definitions_are_rendered_unchanged_and_kept_on_uninstall(defaults):
    lists = [yaml.safe_load(path.read_text()) for path in sorted(CHART.glob("definitions/*.yaml"))]
    rendered = [each for each in defaults if each["kind"] == "CustomResourceDefinition"]
    foreign = yaml.safe_load((CHART / "definitions/compat/provider-class.yaml").read_text())
    assert rendered == [foreign, *(item for each in lists for item in each["items"])]
    assert [each["metadata"]["annotations"]["helm.sh/resource-policy"] for each in rendered] == ["keep"] * 6


@pytest.mark.parametrize(
    ("switch", "removed"),
    [
        ("crds", {"CustomResourceDefinition"}),
        ("admissionPolicies", POLICY_KINDS),
        ("podDisruptionBudget", {"PodDisruptionBudget"}),
    ],
)
def test_a_switch_removes_only_its_own_objects(defaults, switch, removed):
    assert kinds(defaults) - kinds(render({switch: {"enabled": False}})) == removed


@pytest.mark.parametrize(
    ("version", "accepted"), [("1.29.14", False), ("v1.30.0", True), ("v1.30.4-gke.1348000", True)]
)
def test_a_cluster_from_before_admission_policies_is_refused(version, accepted):
    result = helm_template({}, f"--kube-version={version}")
    assert (result.returncode == 0, ">=1.30" in result.stderr) == (accepted, not accepted)


def test_a_cluster_that_has_turned_admission_policies_off_is_refused():
    served = "--api-versions=apps/v1/Deployment"
    policies = "--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
    assert "does not serve ValidatingAdmissionPolicy" in helm_template({}, served).stderr
    assert kinds(render({}, served, policies)) >= POLICY_KINDS


def authors_policy(objects):
    named = [each for each in objects if each["metadata"]["name"].endswith("kvsync-authors")]
    return one(named, "ValidatingAdmissionPolicy")["spec"]


def test_authors_are_judged_only_for_what_the_release_serves():
    config = {"scope": {"namespaces": ["shop", "123"]}, "providerClasses": {"syncSecrets": False}}
    match = authors_policy(render({"config": config}))["matchConstraints"]
    assert [each["resources"] for each in match["resourceRules"]] == [["keyvaultsecrets"]]
    assert match["namespaceSelector"]["matchExpressions"] == [
        {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop", "123"]}
    ]


@pytest.mark.parametrize(
    "peers", [[], [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]], ids=len
)
def test_the_network_policy_admits_only_the_named_peers_to_every_pod(kube, defaults, peers):
    assert "NetworkPolicy" not in kinds(defaults)
    objects = render({"networkPolicy": {"enabled": True, "from": peers}, "node": {"enabled": True}})
    kube.apply(manifests.namespace("tools"))
    path = kube.path("NetworkPolicy", "", "tools") + "?dryRun=All&fieldValidation=Strict"
    spec = kube.request("POST", path, one(objects, "NetworkPolicy"))["spec"]

    rule = {"from": peers, "ports": [{"port": "metrics", "protocol": "TCP"}]}
    assert (spec["policyTypes"], spec.get("ingress")) == (["Ingress"], [rule] if peers else None)
    assert spec["podSelector"]["matchLabels"]["app.kubernetes.io/instance"] == "kvsync"
    for kind in ("Deployment", "DaemonSet"):
        template = one(objects, kind)["spec"]["template"]
        assert spec["podSelector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
        assert template["spec"]["containers"][0]["ports"][0]["name"] == "metrics"


def test_policies_follow_the_account_of_any_release():
    objects = render({}, release="secrets")
    user = f"system:serviceaccount:tools:{pod(objects)['spec']['serviceAccountName']}"
    policies = [each["spec"] for each in objects if each["kind"] == "ValidatingAdmissionPolicy"]
    conditions = [each["matchConditions"][0]["expression"] for each in policies if "matchConditions" in each]
    assert [each for each in conditions if "userInfo.username ==" in each] == [
        f'request.userInfo.username == "{user}"'
    ] * 3


def test_a_clouds_audience_joins_those_that_the_policy_allows():
    clouds = [CLOUD, CLOUD | {"name": "other", "tokenAudience": 'api://a"b'}]
    (policy, _) = (
        each for each in render({"config": {"clouds": clouds}}) if "tokens" in each["metadata"]["name"]
    )
    allowed = json.loads(policy["spec"]["validations"][0]["expression"].rpartition(" in ")[2])
    assert allowed == [*AUDIENCES, 'api://a"b']


def test_without_restarts_the_controller_has_no_access_to_workloads():
    objects = render({"config": {"restart": {"enabled": False}}})
    role = one([each for each in objects if each["metadata"]["name"] == "kvsync"], "ClusterRole")
    assert "apps" not in {group for rule in role["rules"] for group in rule["apiGroups"]}


def test_the_pod_meets_restricted_pod_security_with_a_read_only_root(kube, defaults):
    namespace = manifests.unique("restricted")
    kube.create(manifests.namespace(namespace, {"pod-security.kubernetes.io/enforce": "restricted"}))
    kube.create(manifests.service_account("kvsync"), namespace)
    spec = pod(defaults)["spec"]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "controller"}}
    with pytest.raises(ApiError, match="violates PodSecurity"):
        kube.create(manifest | {"spec": spec | {"securityContext": {}}}, namespace)
    created = kube.create(manifest | {"spec": spec}, namespace)
    assert created["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_two_replicas_are_spread_and_disrupted_one_at_a_time(defaults):
    deployment, budget = one(defaults, "Deployment")["spec"], one(defaults, "PodDisruptionBudget")["spec"]
    (spread,) = pod(defaults)["spec"]["topologySpreadConstraints"]
    assert deployment["replicas"] == 2
    assert budget["maxUnavailable"] == deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 1
    assert budget["selector"] == spread["labelSelector"] == deployment["selector"]


def test_a_single_replica_is_replaced_before_it_stops_and_blocks_no_drain():
    objects = render({"replicaCount": 1})
    assert one(objects, "Deployment")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert "PodDisruptionBudget" not in kinds(objects)


def test_an_install_for_named_namespaces_grants_nothing_outside_them_but_its_lease_and_key():
    objects = render({"config": {"scope": {"namespaces": ["shop", "123", "shop"]}}})
    assert not kinds(objects) & {"ClusterRole", "ClusterRoleBinding"}
    assert kinds(objects) >= POLICY_KINDS
    roles = [
        (each["metadata"]["namespace"], each["metadata"]["name"])
        for each in objects
        if each["kind"] == "Role"
    ]
    assert sorted(roles) == [
        ("123", "kvsync"),
        ("shop", "kvsync"),
        ("tools", "kvsync-lease"),
        ("tools", "kvsync-restart-key"),
    ]


@pytest.mark.parametrize("values", [{"config": {"logLevel": "debug"}}, {"caBundle": ROOT_PEM}], ids=list)
def test_a_change_of_settings_or_roots_rolls_the_controller(defaults, values):
    assert pod(render(values))["metadata"]["annotations"] != pod(defaults)["metadata"]["annotations"]


def test_roots_reach_the_controller_as_they_were_saved():
    saved = "# Company roots\r\n" + ROOT_PEM.replace("\n", "\r\n")
    objects = render({"caBundle": saved})
    assert one(objects, "ConfigMap")["data"]["ca.crt"] == saved
    assert environment(objects)["KVSYNC_CA_FILE"] == "/etc/kvsync/ca.crt"


def test_the_environment_does_not_override_the_settings(defaults):
    assert list(environment(defaults)) == ["KVSYNC_NAMESPACE"]
    assert environment(render({"config": {"namespace": "elsewhere"}})) == {}


def setting_names(schema, prefix=""):
    schema = schema.get("items", schema)
    for name, member in schema.get("properties", {}).items():
        yield prefix + name
        yield from setting_names(member, f"{prefix}{name}.")


def test_the_chart_accepts_the_same_settings_as_the_controller():
    chart = json.loads((CHART / "values.schema.json").read_text())["definitions"]["settings"]
    controller = yaml.safe_load((ROOT / "config/settings.schema.yaml").read_text())
    assert set(setting_names(chart)) == set(setting_names(controller))


def test_the_annotated_settings_file_serves_as_the_config_value():
    settings = yaml.safe_load((ROOT / "config/kvsync.yaml").read_text())
    objects = render({"config": settings, "caBundle": ROOT_PEM})
    settings["lease"]["name"] = "kvsync"
    assert yaml.safe_load(one(objects, "ConfigMap")["data"]["config.yaml"]) == settings
    assert list(environment(objects)) == ["KVSYNC_NAMESPACE", "KVSYNC_CA_FILE"]


@pytest.mark.parametrize("address", [":9100", "0.0.0.0:9100", "[::]:9100"])
def test_the_probes_follow_the_metrics_address(address):
    found = container(render({"config": {"metricsAddress": address}}))
    assert found["ports"] == [{"name": "metrics", "containerPort": 9100}]
    assert found["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
    assert found["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "metrics"}


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "Job"])
def test_no_affinity_lets_a_pod_onto_a_node_that_cannot_run_it(kind):
    pool, named = (
        {"key": "pool", "operator": "Exists"},
        {"key": "metadata.name", "operator": "In", "values": ["a"]},
    )
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    apart = {required: [{"topologyKey": "zone"}]}
    terms = [{"matchExpressions": [pool]}, {"matchFields": [named]}]
    own = {"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}, "podAntiAffinity": apart}}
    objects = render({**own, "node": own, "image": {"architectures": ["arm64"]}})

    affinity = one(objects, kind)["spec"]["template"]["spec"]["affinity"]
    first, second = affinity["nodeAffinity"][required]["nodeSelectorTerms"]
    assert first["matchExpressions"] == [pool, *second["matchExpressions"]]
    assert second["matchExpressions"][:3] == [
        {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]},
        {"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]},
        {"key": "type", "operator": "NotIn", "values": ["virtual-kubelet"]},
    ]
    assert (second["matchFields"], affinity["podAntiAffinity"]) == ([named], apart)


def test_a_misspelt_node_affinity_is_left_for_the_api_server_to_refuse():
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    for typed, kept in [({"nodeSelectorTerm": []}, {"nodeSelectorTerm"}), (None, set())]:
        rendered = pod(render({"affinity": {"nodeAffinity": {required: typed}}}))["spec"]["affinity"]
        assert set(rendered["nodeAffinity"][required]) == {"nodeSelectorTerms", *kept}


def test_the_values_for_aks_automatic_pass_the_restricted_level_and_its_safeguards(kube):
    namespace = manifests.unique("restricted")
    kube.create(manifests.namespace(namespace, {"pod-security.kubernetes.io/enforce": "restricted"}))

    def admit(workload):
        spec = workload["spec"]["template"]["spec"]
        kube.apply(manifests.service_account(spec["serviceAccountName"]), namespace)
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        kube.request("POST", kube.path("Pod", "", namespace) + "?dryRun=All", manifest)

    objects = render({"node": {}} | yaml.safe_load((CHART / "values-aks-automatic.yaml").read_text()))

    (workload,) = (each for each in objects if "template" in each.get("spec", {}))
    admit(workload)
    assert {"livenessProbe", "readinessProbe"} <= container(objects).keys()
    assert container(objects)["resources"]["requests"] == {"cpu": "100m", "memory": "100Mi"}
    assert pod(objects)["spec"]["topologySpreadConstraints"]
    assert "tolerations" not in pod(objects)["spec"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        admit(one(render({"node": {}}), "DaemonSet"))


def test_placement_and_identity_values_reach_a_deployment_that_the_api_server_accepts(kube):
    placement = {
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["shop.vault.azure.net"]}],
        "imagePullSecrets": [{"name": "registry"}],
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "system"},
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "topologySpreadConstraints": [
            {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        ],
    }
    account = {"annotations": {"azure.workload.identity/client-id": "id"}}
    objects = render(
        {
            **placement,
            "image": {"repository": "registry.example/kvsync", "tag": "1.10"},
            "extraEnv": [{"name": "HTTPS_PROXY", "value": "http://proxy.example:3128"}],
            "extraVolumes": [{"name": "login", "secret": {"secretName": "login"}}],
            "extraVolumeMounts": [{"name": "login", "mountPath": "/login"}],
            "podAnnotations": {"team": "platform"},
            "podLabels": {"azure.workload.identity/use": "true"},
            "serviceAccount": account,
        }
    )
    path = kube.path("Deployment", "", "tools") + "?dryRun=All&fieldValidation=Strict"
    kube.apply(manifests.namespace("tools"))
    accepted = [kube.request("POST", path, one(objects, "Deployment"))]

    assert pod(accepted)["spec"].items() >= placement.items()
    assert pod(accepted)["metadata"]["labels"]["azure.workload.identity/use"] == "true"
    assert pod(accepted)["metadata"]["annotations"]["team"] == "platform"
    assert container(accepted)["image"] == "registry.example/kvsync:1.10"
    assert container(accepted)["volumeMounts"][-1]["mountPath"] == "/login"
    assert environment(accepted)["HTTPS_PROXY"] == "http://proxy.example:3128"
    assert one(objects, "ServiceAccount")["metadata"]["annotations"] == account["annotations"]


def test_the_service_monitor_is_optional_and_selects_the_service(defaults):
    assert "ServiceMonitor" not in kinds(defaults)
    objects = render({"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}})
    monitor, service = one(objects, "ServiceMonitor"), one(objects, "Service")
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicaCount": -1}, "replicaCount"),
        ({"config": {"scope": {"namespaces": ["shop"]}}}, "set node.enabled=false"),
        ({"node": {"kubeletDir": "var/lib/kubelet"}}, "kubeletDir"),
        ({"flexVolume": {"pluginDir": "/"}}, "pluginDir"),
        ({"config": {"node": {"podIdentity": True}}}, "set the value node.podIdentity"),
        ({"tolerationz": []}, "tolerationz"),
        ({"config": {"restart": {"reloaderAnnotation": True}}}, "reloaderAnnotation"),
        ({"config": {"maxStale": "soon"}}, "maxStale"),
        ({"config": {"metricsAddress": "127.0.0.1:8080"}}, "the kubelet cannot probe"),
        ({"caBundle": "/etc/ssl/company.pem"}, "--set-file"),
        ({"caBundle": ROOT_PEM + pki.private_pem(pki.new_key()).decode()}, "private key"),
        ({"caBundle": ROOT_PEM, "config": {"caFile": "/roots.pem"}}, "set only one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_refused_by_name(values, cause):
    result = helm_template(values)
    assert result.returncode != 0
    assert cause in result.stderr
