"""A stand-in for AKS's Key Vault add-on: its driver, its definitions, and what disabling it does.

The driver mounts as the Secrets Store CSI Driver does, and gives a class's Secrets the same owners.
"""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import yaml

from tests.support import manifests, protobuf
from tests.support.install import CHART
from tests.support.kube import Json, Kube
from tests.support.protobuf import field

DRIVER = "secrets-store.csi.k8s.io"
_GROUP = "secrets-store.csi.x-k8s.io"
_STATUS = "SecretProviderClassPodStatus"
_KUBELET = Path("/var/lib/kubelet")
_SOCKET = _KUBELET / "plugins/csi-secrets-store/csi.sock"
_REGISTRATION = _KUBELET / f"plugins_registry/{DRIVER}-reg.sock"


def _definitions() -> list[Json]:
    classes: Json = yaml.safe_load((CHART / "definitions/compat/provider-class.yaml").read_text())
    classes["metadata"] = {"name": classes["metadata"]["name"]}
    plural = _STATUS.lower() + "es"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": _GROUP,
        "scope": "Namespaced",
        "names": {"kind": _STATUS, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return [classes, classes | {"metadata": {"name": f"{plural}.{_GROUP}"}, "spec": spec}]


class AddOn:
    """Every volume gets `files`, whatever its class lists."""

    def __init__(self, kube: Kube, files: dict[str, str]):
        self._kube = kube
        self._files = files
        self._server = grpc.server(ThreadPoolExecutor(2))

    def enable(self) -> None:
        for definition in _definitions():
            name = definition["metadata"]["name"]
            self._kube.run("kubectl", "delete", "crd", name, "--ignore-not-found")
            self._kube.create(definition)
            self._kube.run("kubectl", "wait", "--for=condition=Established", "crd", name)
        spec = {"attachRequired": False, "podInfoOnMount": True, "volumeLifecycleModes": ["Ephemeral"]}
        self._kube.create(
            {
                "apiVersion": "storage.k8s.io/v1",
                "kind": "CSIDriver",
                "metadata": {"name": DRIVER},
                "spec": spec,
            }
        )

        plugin = field(1, "CSIPlugin") + field(2, DRIVER) + field(3, str(_SOCKET)) + field(4, "1.0.0")
        self._serve(
            "pluginregistration.Registration",
            GetInfo=lambda _: plugin,
            NotifyRegistrationStatus=lambda _: b"",
        )
        self._serve(
            "csi.v1.Node",
            NodeGetInfo=lambda _: field(1, "node1"),
            NodeGetCapabilities=lambda _: b"",
            NodePublishVolume=self._publish,
        )
        _SOCKET.parent.mkdir(parents=True, exist_ok=True)
        for socket in (_SOCKET, _REGISTRATION):
            self._server.add_insecure_port(f"unix://{socket}")
        self._server.start()

    def az(self, arguments: list[str], _: dict[str, str]) -> str:
        assert arguments[:2] == ["aks", "disable-addons"] and "azure-keyvault-secrets-provider" in arguments
        assert not self._kube.list_all("SecretProviderClass"), "it cannot be disabled while a class exists"
        self.stop()
        # Its records go first, as they do before their definition.
        for status in self._kube.list_all(_STATUS):
            self._kube.run(
                "kubectl",
                "delete",
                _STATUS,
                "--all",
                "--cascade=foreground",
                "-n",
                status["metadata"]["namespace"],
            )
        self._kube.run("kubectl", "delete", "crd", *(each["metadata"]["name"] for each in _definitions()))
        self._kube.delete("CSIDriver", DRIVER)
        return ""

    def stop(self) -> None:
        self._server.stop(None).wait()

    def _serve(self, service: str, **methods: Callable[[bytes], bytes]) -> None:
        def handler(method: Callable[[bytes], bytes]) -> "grpc.RpcMethodHandler[bytes, bytes]":
            return grpc.unary_unary_rpc_method_handler(lambda request, _: method(request))

        handlers = {name: handler(method) for name, method in methods.items()}
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    def _publish(self, request: bytes) -> bytes:
        fields = protobuf.parse(request)
        target = Path(fields[4][0].decode())
        context = {each[1][0].decode(): b"".join(each[2]).decode() for each in map(protobuf.parse, fields[8])}
        if not target.is_mount():
            self._mount(target)
            namespace, pod = (context[f"csi.storage.k8s.io/pod.{each}"] for each in ("namespace", "name"))
            self._write_secrets(
                namespace, self._kube.get("Pod", pod, namespace), context["secretProviderClass"]
            )
        return b""

    def _mount(self, target: Path) -> None:
        target.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", target], check=True)
        data = target / "..2026_01_02_03_04_05.123456789"
        data.mkdir()
        (target / "..data").symlink_to(data.name)
        for name, content in self._files.items():
            (data / name).write_text(content)
            (target / name).symlink_to(f"..data/{name}")

    def _write_secrets(self, namespace: str, pod: Json, class_name: str) -> None:
        def reference(owner: Json) -> Json:
            names = owner.get("metadata", owner)
            return {
                "apiVersion": owner["apiVersion"],
                "kind": owner["kind"],
                "name": names["name"],
                "uid": names["uid"],
            }

        metadata = {
            "name": f"{pod['metadata']['name']}-{namespace}-{class_name}",
            "ownerReferences": [reference(pod)],
        }
        status = self._kube.create(
            {"apiVersion": f"{_GROUP}/v1", "kind": _STATUS, "metadata": metadata}, namespace
        )
        owners = [reference(each) for each in pod["metadata"].get("ownerReferences", [status])]
        for wanted in self._kube.get("SecretProviderClass", class_name, namespace)["spec"]["secretObjects"]:
            data = {each["key"]: self._files[each["objectName"]] for each in wanted["data"]}
            secret = manifests.secret(wanted["secretName"], data)
            secret["metadata"] |= {"labels": {f"{DRIVER}/managed": "true"}, "ownerReferences": owners}
            self._kube.create(secret, namespace)
