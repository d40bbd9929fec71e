"""`kvsync node` as a process, with the test in the kubelet's place."""

import base64
import json
import os
import re
import stat
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import pytest
import yaml

from tests.bench import csi
from tests.integration.test_provider_class import provider_class
from tests.support import manifests, pki
from tests.support.controller import binary
from tests.support.install import NAMESPACE
from tests.support.kube import ApiError
from tests.support.process import Process, clean_environment
from tests.support.wait import wait_for

OWN_DRIVER, OTHER_DRIVER = "csi.kvsync.io", "secrets-store.csi.k8s.io"
STARTUP = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/kvsync", "effect": "NoSchedule"}
OLD_PROGRAM = "#!/bin/sh\necho the old driver\n"


class Agent:
    def __init__(self, directory, env):
        self.name = manifests.unique("node")
        self.kubelet = directory
        self.flex_program = directory / "flex/azure~kv/kv"
        self.process = None
        self._env = env
        (directory / "plugins_registry").mkdir()

    def start(self, *flags, wrapper=(), **settings):
        config = self.kubelet / "config.yaml"
        config.write_text(yaml.safe_dump({"node": settings}))
        command = [binary(), "node", f"--node-name={self.name}", f"--kubelet-dir={self.kubelet}"]
        command += [f"--config={config}", "--metrics-address=127.0.0.1:0", *flags]
        self.process = Process([*wrapper, *command], self.kubelet / manifests.unique("log"), self._env)
        line = wait_for(
            lambda: (
                self.process.require_running() or re.search(".*serving metrics.*\n", self.process.output())
            ),
            "the node agent",
        )
        self._port = json.loads(line[0])["port"]

    def stop(self):
        if self.process and self.process.running:
            assert self.process.terminate() == 0, self.process.output()

    def probe(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self._port}{path}", timeout=30) as reply:
                return reply.status
        except urllib.error.HTTPError as error:
            with error:
                return error.code

    def register(self, driver, accepted=True):
        address = f"unix://{self.kubelet}/plugins_registry/{driver}-reg.sock"
        with grpc.insecure_channel(address, [("grpc.default_authority", "localhost")]) as channel:
            notify = channel.unary_unary("/pluginregistration.Registration/NotifyRegistrationStatus")
            notify(bytes([1 << 3, accepted]), timeout=30)

    def mount(self, team, attributes, secret, group=""):
        """Returns the volume, as seen in the agent's mount namespace."""
        name = manifests.unique("pod")
        pod = {
            "metadata": {"name": name, "namespace": team.namespace, "uid": name},
            "spec": {"serviceAccountName": "app", "volumes": [{"csi": {"volumeAttributes": attributes}}]},
        }
        target = self.kubelet / f"pods/{name}/volumes/kubernetes.io~csi/files/mount"
        target.parent.mkdir(parents=True)
        with csi.Client(self.kubelet / f"plugins/{OWN_DRIVER}/csi.sock") as client:
            client.publish(csi.publish_request(pod, target, secret, group))
        return Path(f"/proc/{self.process.pid}/root{target}")


@pytest.fixture
def agent(kube, azure, tmp_path_factory):
    # A short path, since it holds sockets.
    directory = tmp_path_factory.mktemp("k")
    made = Agent(directory, clean_environment() | azure.environment() | {"KUBECONFIG": f"{directory}/login"})
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": made.name}}
    kube.create(node | {"spec": {"taints": [STARTUP]}})
    bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Node", "name": made.name}}}
    token = kube.request("POST", kube.path("ServiceAccount", "kvsync-node", NAMESPACE) + "/token", bound)
    kube.write_kubeconfig(directory / "login", {"token": token["status"]["token"]})
    yield made
    made.stop()
    kube.delete("Node", made.name)


def node_event(kube, agent, reason):
    def found():
        about = [each for each in kube.list_all("Event", "default") if each["reason"] == reason]
        return next((each for each in about if each["involvedObject"]["name"] == agent.name), None)

    return wait_for(found, f"an Event {reason} on the Node")


def has_taint(kube, agent):
    return STARTUP in kube.get("Node", agent.name)["spec"].get("taints", [])


def test_it_is_ready_only_while_the_kubelet_has_registered_every_driver(kube, agent):
    agent.start(secretsStoreDriver=True)
    assert (agent.probe("/healthz"), agent.probe("/readyz")) == (200, 503)
    agent.register(OWN_DRIVER)
    assert agent.probe("/readyz") == 503
    assert has_taint(kube, agent)

    agent.register(OTHER_DRIVER)
    assert agent.probe("/readyz") == 200
    wait_for(lambda: not has_taint(kube, agent), "the taint to go")

    agent.register(OWN_DRIVER, accepted=False)
    assert (agent.probe("/healthz"), agent.probe("/readyz")) == (200, 503)


def test_a_refusal_to_remove_the_taint_is_an_event_and_the_agent_keeps_trying(kube, agent):
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": agent.name}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["nodes"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule | {"resourceNames": [agent.name]}]},
        "validations": [{"expression": "false", "message": "the taint belongs to the pool"}],
    }
    kube.create(head | {"kind": "ValidatingAdmissionPolicy", "spec": spec})
    binding = {"policyName": agent.name, "validationActions": ["Deny"]}
    kube.create(head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def refused():
        try:
            kube.patch("Node", agent.name, "", {"metadata": {"labels": {"try": manifests.unique("a")}}})
        except ApiError:
            return True
        return False

    wait_for(refused, "the policy")
    agent.start()
    agent.register(OWN_DRIVER)

    event = node_event(kube, agent, "TaintRemovalRefused")
    assert event["type"] == "Warning"
    assert "--node-init-taints" in event["message"]
    assert "the taint belongs to the pool" in event["message"]
    for kind in ("ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"):
        kube.delete(kind, agent.name)
    wait_for(lambda: not has_taint(kube, agent), "the taint to go", timeout=60)


def test_another_flex_driver_is_replaced_only_when_asked_and_comes_back(kube, agent):
    program = agent.flex_program
    program.parent.mkdir(parents=True)
    program.write_text(OLD_PROGRAM)
    program.chmod(0o750)
    settings = {"flexPluginDir": str(program.parents[1])}

    def assert_untouched():
        assert (program.read_bytes()[:100], stat.S_IMODE(program.stat().st_mode)) == (
            OLD_PROGRAM.encode(),
            0o750,
        )
        assert list(program.parent.iterdir()) == [program]

    agent.start(**settings)
    assert_untouched()
    assert "flexVolume.replaceExisting" in node_event(kube, agent, "FlexDriverKept")["message"]
    agent.stop()

    agent.start("--replace-flex-driver", **settings)
    assert json.loads(subprocess.check_output([program, "init"]))["status"] == "Success"
    agent.stop()
    assert_untouched()


@pytest.fixture
def mounter(agent):
    """The agent, in a mount namespace that ends with it."""
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs root and the right to mount")
    agent.start(wrapper=["unshare", "--mount"])
    return agent


def test_under_a_group_a_classs_files_have_exactly_their_modes_and_a_resources_are_readable(team, mounter):
    team.vault.set_secret("alpha", "one")
    modes = {"key": "0600", "shared": "0440", "usual": ""}
    objects = [
        {"objectName": "alpha", "objectAlias": name, "filePermission": f"'{mode}'"}
        for name, mode in modes.items()
    ]
    manifest = provider_class(team, objects=objects)
    del manifest["spec"]["secretObjects"]
    team.apply(manifest)
    team.declare(
        "files", data=[{"key": "key", "objectName": "alpha", "mode": 0o600}], target={"policy": "None"}
    )
    login = {
        "clientid": team.identity.client_id,
        "clientsecret": team.client_secret,
        "secret": team.client_secret,
    }

    def found(attributes):
        files = mounter.mount(team, attributes, login, group="2000").glob("[a-z]*")
        return {each.name: (stat.S_IMODE(each.stat().st_mode), each.stat().st_gid) for each in files}

    assert found({"secretProviderClass": "shop"}) == {
        "key": (0o600, 2000),
        "shared": (0o440, 2000),
        "usual": (0o644, 2000),
    }
    assert found({"keyVaultSecret": "files"}) == {"key": (0o640, 2000)}


def test_a_volume_signs_in_with_a_pfx_in_base64(team, mounter):
    team.vault.set_secret("alpha", "one")
    leaf, intermediate, _ = pki.chain("client", "rsa")
    team.identity.certificates.append(leaf.certificate)
    team.connect({"clientCertificate": team.client_secret_auth()["clientSecret"]})
    # In lines, as the program base64 writes it.
    secret = {"secret": base64.encodebytes(leaf.pfx([leaf, intermediate])).decode()}
    team.apply(manifests.secret("credential", secret))
    team.sync("env", data=manifests.entries(A="alpha"))

    assert (mounter.mount(team, {"keyVaultSecret": "env"}, secret) / "A").read_text() == "one"


def test_a_volume_is_kept_out_of_swap_where_the_kernel_can(team, mounter, tmp_path):
    probe = ["unshare", "--mount", "mount", "-t", "tmpfs", "-o", "noswap", "tmpfs", tmp_path]
    offered = subprocess.run(probe, capture_output=True).returncode == 0
    team.vault.set_secret("alpha", "one")
    team.declare("files", data=manifests.entries(A="alpha"), target={"policy": "None"})

    mounter.mount(team, {"keyVaultSecret": "files"}, {"secret": team.client_secret})

    mounts = Path(f"/proc/{mounter.process.pid}/mounts").read_text().splitlines()
    (line,) = (each for each in mounts if f" {mounter.kubelet}/pods/" in each)
    assert (",noswap" in line) == offered


def test_more_watches_than_one_connection_carries_share_a_few(team, mounter, cluster):
    team.vault.set_secret("alpha", "one")
    names = [f"files-{number}" for number in range(120)]
    for name in names:
        team.declare(name, data=manifests.entries(A="alpha"), target={"policy": "None"})
    volumes = [
        mounter.mount(team, {"keyVaultSecret": name}, {"secret": team.client_secret}) for name in names
    ]

    for name in (names[0], names[-1]):
        team.patch("KeyVaultSecret", name, {"spec": {"data": manifests.entries(B="alpha")}})
    wait_for(lambda: (volumes[0] / "B").exists() and (volumes[-1] / "B").exists(), "the edits to arrive")

    sockets = subprocess.check_output(["ss", "-Htnp", f"dport = :{cluster.api_port}"], text=True)
    assert 1 <= sockets.count(f"pid={mounter.process.pid},") <= 4
