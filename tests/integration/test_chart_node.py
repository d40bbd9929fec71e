"""What the chart renders for the node agent, and how it treats other installers' objects."""

import pytest
import yaml

from tests.integration.test_chart import AUDIENCES, CLOUD, ROOT_PEM, one, render
from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.install import CHART
from tests.support.wait import wait_for

CLASSES = "secretproviderclasses.secrets-store.csi.x-k8s.io"


def component(name, node=None, **values):
    objects = render({"node": node or {}, **values})
    return [
        each
        for each in objects
        if each["metadata"].get("labels", {}).get("app.kubernetes.io/component") == name
    ]


def agent(objects):
    return one(objects, "DaemonSet")["spec"]["template"]["spec"]


def settings(objects):
    return yaml.safe_load(one(objects, "ConfigMap")["data"]["config.yaml"])


def host_paths(objects):
    """By the path on the host, the path in the container."""
    mounts = {each["name"]: each["mountPath"] for each in agent(objects)["containers"][0]["volumeMounts"]}
    return {
        each["hostPath"]["path"]: mounts[each["name"]]
        for each in agent(objects)["volumes"]
        if "hostPath" in each
    }


def test_the_default_agent_runs_on_every_linux_node_with_the_quota_for_its_priority():
    objects = component("node")
    pod = agent(objects)
    assert (pod["tolerations"], pod["nodeSelector"]) == (
        [{"operator": "Exists"}],
        {"kubernetes.io/os": "linux"},
    )
    (scope,) = one(objects, "ResourceQuota")["spec"]["scopeSelector"]["matchExpressions"]
    assert scope["values"] == [pod["priorityClassName"]] == ["system-node-critical"]
    assert "hostNetwork" not in pod
    assert one(objects, "CSIDriver")["metadata"]["name"] == "csi.kvsync.io"


def test_without_the_agent_nothing_of_it_is_left():
    assert component("node", {"enabled": False}) == component("uninstall-check", {"enabled": False}) == []


def test_the_kubelets_directory_has_the_same_path_in_the_container():
    objects = component("node", {"kubeletDir": "/data/my kubelet/"}, flexVolume={"enabled": False})
    paths = [f"/data/my kubelet/{each}" for each in ("pods", "plugins_registry", "plugins/csi.kvsync.io")]
    assert host_paths(objects) == {each: each for each in paths}
    assert agent(objects)["containers"][0]["args"][-2:] == ["--kubelet-dir", "/data/my kubelet"]
    assert settings(objects)["node"]["flexPluginDir"] == ""


@pytest.mark.parametrize(
    ("directory", "mounted"),
    [("/usr/lib/flex", "/usr"), ("/home/kubernetes/flexvolume/", "/home/kubernetes/flexvolume")],
)
def test_no_volume_has_to_be_created_under_usr(directory, mounted):
    objects = component("node", flexVolume={"pluginDir": directory})
    assert host_paths(objects)[mounted] == f"/host{mounted}"
    assert settings(objects)["node"]["flexPluginDir"] == f"/host{directory.rstrip('/')}"


def test_pod_identity_moves_the_agent_to_the_hosts_network_and_off_a_common_port():
    config = {"metricsAddress": "[::]:9100", "node": {"nmiPort": 2600}}
    objects = component("node", {"podIdentity": True}, config=config)
    pod = agent(objects)
    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert pod["containers"][0]["ports"] == [{"name": "metrics", "containerPort": 19808}]
    assert settings(objects)["metricsAddress"] == "[::]:19808"
    assert settings(objects)["node"].items() >= {"podIdentity": True, "nmiPort": 2600}.items()


@pytest.mark.parametrize("enabled", [True, False])
def test_the_controller_takes_on_the_other_drivers_pods_only_if_the_nodes_do(enabled):
    objects = component("controller", {"enabled": enabled, "secretsStoreDriver": True})
    assert settings(objects).get("node", {}).get("secretsStoreDriver", False) == enabled


def test_each_driver_asks_for_a_token_for_each_cloud():
    clouds = [CLOUD | {"tokenAudience": "api://stack"}]
    objects = component("node", {"secretsStoreDriver": True}, config={"clouds": clouds})
    drivers = {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == "CSIDriver"}
    assert set(drivers) == {"csi.kvsync.io", "secrets-store.csi.k8s.io"}
    audiences = [*AUDIENCES, "api://stack"]
    for spec in drivers.values():
        assert [each["audience"] for each in spec["tokenRequests"]] == audiences


@pytest.mark.parametrize(("version", "known"), [("1.34.9", None), ("v1.35.0-eks-1", True), ("1.36.1", True)])
def test_tokens_travel_as_secrets_where_the_cluster_knows_how(version, known):
    objects = render({"node": {"secretsStoreDriver": True}}, f"--kube-version={version}")
    drivers = [each["spec"] for each in objects if each["kind"] == "CSIDriver"]
    assert [each.get("serviceAccountTokenInSecrets") for each in drivers] == [known, known]


def test_the_agent_is_told_to_replace_another_flex_driver_only_when_asked():
    for values, asked in (({}, False), ({"replaceExisting": True}, True)):
        arguments = agent(component("node", flexVolume=values))["containers"][0]["args"]
        assert ("--replace-flex-driver" in arguments) == asked


@pytest.mark.parametrize("values", [{"config": {"maxStale": "5m"}}, {"caBundle": ROOT_PEM}], ids=list)
def test_a_change_of_settings_or_roots_rolls_the_agent(values):
    before, after = (one(component("node", **each), "DaemonSet")["spec"]["template"] for each in ({}, values))
    assert before["metadata"]["annotations"] != after["metadata"]["annotations"]


def test_the_agents_service_monitor_leads_to_its_pods():
    objects = component("node", serviceMonitor={"enabled": True})
    service, pod = one(objects, "Service"), one(objects, "DaemonSet")["spec"]["template"]
    assert (
        one(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"].items()
        <= service["metadata"]["labels"].items()
    )
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()


def test_the_uninstall_check_meets_restricted_pod_security(kube):
    objects = component("uninstall-check")
    namespace = manifests.unique("restricted")
    kube.create(manifests.namespace(namespace, {"pod-security.kubernetes.io/enforce": "restricted"}))
    spec = one(objects, "Job")["spec"]["template"]["spec"]
    kube.create(manifests.service_account(spec["serviceAccountName"]), namespace)
    assert kube.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "check"}, "spec": spec}, namespace
    )


@pytest.mark.parametrize("version", ["v1", "v1alpha1"])
def test_a_class_is_stored_whole_in_either_version(kube, version):
    example = next(yaml.safe_load_all((CHART.parents[1] / "config/examples/provider-class.yaml").read_text()))
    example["apiVersion"] = f"secrets-store.csi.x-k8s.io/{version}"
    path = f"/apis/{example['apiVersion']}/namespaces/default/secretproviderclasses?dryRun=All"
    assert kube.request("POST", path, example)["spec"] == example["spec"]


def test_another_installers_definition_and_driver_are_left_alone_and_ours_is_upgraded(tmp_path):
    with Cluster(tmp_path) as cluster:
        kube = cluster.kube

        def install(*flags):
            kube.run("helm", "upgrade", "--install", "kvsync", CHART, *flags)
            return kube.run("helm", "get", "manifest", "kvsync")

        theirs = yaml.safe_load((CHART / "definitions/compat/provider-class.yaml").read_text())
        theirs["spec"]["names"]["shortNames"] = ["theirs"]
        kube.create(theirs)
        driver = {"name": "secrets-store.csi.k8s.io"}
        kube.create({"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": driver, "spec": {}})

        assert CLASSES not in install()
        assert kube.get("CustomResourceDefinition", CLASSES)["spec"]["names"]["shortNames"] == ["theirs"]
        with pytest.raises(RuntimeError, match="another installation serves the CSI driver secrets-store"):
            install("--set=node.secretsStoreDriver=true")

        kube.delete("CustomResourceDefinition", CLASSES)
        wait_for(lambda: not kube.find("CustomResourceDefinition", CLASSES), "the definition to go")
        for _ in ("missing", "ours"):
            assert CLASSES in install()
