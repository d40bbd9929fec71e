"""A real one-node cluster that runs pods. It works only inside node-sandbox."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Self

from tests.support.cluster import Cluster
from tests.support.kube import Json
from tests.support.process import Process, program
from tests.support.wait import wait_for

# Where pods reach the servers that a test starts.
NODE_IP = "10.88.0.1"
NODE = "node1"
BUSYBOX = "docker.io/local/busybox:1"

_CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": "cni0",
            "isGateway": True,
            "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "10.96.0.0/24"}]},
        }
    ],
}

_CONTAINERD = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{sandbox_image}"
  restrict_oom_score_adj = true  # Lowering it needs CAP_SYS_RESOURCE.
  disable_apparmor = true
  disable_hugetlb_controller = true
  cni = {{ bin_dir = "{plugins}", conf_dir = "{directory}" }}
  registry = {{ config_path = "/run/registries" }}
"""

_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    # So that a container which a test kills several times returns at once.
    "crashLoopBackOff": {"maxContainerRestartPeriod": "1s"},
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
    "enforceNodeAllocatable": [],
    "evictionHard": {},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
}


def in_sandbox() -> bool:
    return "KVSYNC_NODE_SANDBOX" in os.environ


def _ctr(*args: str | Path) -> str:
    return subprocess.check_output([program("ctr"), "--namespace=k8s.io", *args], text=True)


class NodeCluster(Cluster):
    """The control plane with all its controllers, a scheduler, containerd, a kubelet and kube-proxy."""

    def __init__(self, directory: Path):
        assert in_sandbox(), "a kubelet would take over this machine: use tests/support/node-sandbox"
        super().__init__(directory)

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            self.start_controllers()
            self._start_containerd()
            self._start_kubelet()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if kubelet := self._processes.pop("kubelet", None):
                kubelet.kill()
                # A container that only dies with the sandbox leaves its cgroups on the machine.
                for task in _ctr("tasks", "list", "--quiet").split():
                    command = [program("ctr"), "--namespace=k8s.io", "tasks", "delete", "--force", task]
                    subprocess.run(command, capture_output=True, check=False)
        finally:
            super().__exit__()

    def load_image(self, archive: Path) -> None:
        _ctr("images", "import", archive)

    def name_image(self, name: str) -> None:
        """Gives kvsync's image another name, as if it had been pushed there."""
        _ctr("images", "tag", "--force", "docker.io/library/kvsync:dev", name)

    def trust_registry(self, host: str, ca_file: Path) -> None:
        folder = Path("/run/registries", host)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(ca_file, folder / "ca.crt")

    def process_id(self, container: Json) -> int:
        """Takes one of a pod's `containerStatuses`."""
        tasks = dict(line.split()[:2] for line in _ctr("tasks", "list").splitlines())
        return int(tasks[container["containerID"].removeprefix("containerd://")])

    def restart_kubelet(self) -> None:
        self._processes["kubelet"].kill()
        self._launch_kubelet()

    def start_controllers(self) -> None:
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self._start("kube-controller-manager", *common, f"--root-ca-file={self.directory}/ca.crt")
        self._start("kube-scheduler", *common)

    def _start(self, name: str, *args: str) -> Process:
        if name == "kube-apiserver":  # Of two values for a flag, the later wins.
            args += (
                "--bind-address=0.0.0.0",
                f"--advertise-address={NODE_IP}",
                "--endpoint-reconciler-type=lease",
                "--kubelet-preferred-address-types=InternalIP",
            )
        return super()._start(name, *args)

    def _start_containerd(self) -> None:
        plugins = Path(os.environ["KVSYNC_CACHE"]) / "debian/containernetworking-plugins/usr/lib/cni"
        networks = self.directory / "cni"
        networks.mkdir()
        (networks / "pods.conflist").write_text(json.dumps(_CNI))
        config = self.directory / "containerd.toml"
        config.write_text(_CONTAINERD.format(sandbox_image=BUSYBOX, plugins=plugins, directory=networks))
        containerd = self._start("containerd", f"--config={config}")
        archive = self._build_busybox()

        def serving() -> bool:
            containerd.require_running()
            return Path("/run/containerd/containerd.sock").exists()

        wait_for(serving, "containerd")
        self.load_image(archive)

    def _build_busybox(self) -> Path:
        """An image for test pods, which also stands in for the pause image."""
        work = self.directory / "busybox"
        (work / "bin").mkdir(parents=True)
        shutil.copy(program("busybox"), work / "bin")
        for applet in ("cat", "sh", "sleep"):
            (work / "bin" / applet).symlink_to("busybox")
        image = f"--image=oci:{BUSYBOX}"
        for command in (
            ["tar", "--create", "--file=layer.tar", "--mode=a+rX", "bin"],
            ["umoci", "init", "--layout=oci"],
            ["umoci", "new", image],
            ["umoci", "raw", "add-layer", image, "layer.tar"],
            ["umoci", "config", image, "--config.env=PATH=/bin", "--config.cmd=sleep", "--config.cmd=86400"],
            ["tar", "--create", "--file=image.tar", "--directory=oci", "."],
        ):
            subprocess.run(command, cwd=work, check=True)
        return work / "image.tar"

    def _launch_kubelet(self) -> Process:
        config = self.directory / "kubelet.json"
        config.write_text(json.dumps(_KUBELET))
        kubeconfig = f"--kubeconfig={self.kubeconfig}"
        return self._start("kubelet", kubeconfig, f"--config={config}", f"--node-ip={NODE_IP}")

    def _start_kubelet(self) -> None:
        kubelet = self._launch_kubelet()

        def schedulable() -> bool:
            kubelet.require_running()
            nodes = self.kube.list_all("Node")
            conditions: list[Json] = nodes[0]["status"]["conditions"] if nodes else []
            ready = any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
            return ready and not nodes[0]["spec"].get("taints")

        wait_for(schedulable, f"the node (see {kubelet.log})", timeout=120)
        # The zeros keep it from changing settings of the whole machine.
        self._start(
            "kube-proxy",
            f"--kubeconfig={self.kubeconfig}",
            "--proxy-mode=iptables",
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
            "--oom-score-adj=0",
        )
