"""The kubelet's side of NodePublishVolume."""

import contextlib
import queue
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import grpc

from tests.support.kube import Json
from tests.support.protobuf import field, text_map

_DEADLINE_SECONDS = 120
_READ_ONLY = b"\x30\x01"
_SINGLE_NODE_WRITER = b"\x08\x01"


def publish_request(pod: Json, target: Path, secret: Mapping[str, str], group: str = "") -> bytes:
    """For the pod's one inline volume. `group` is its fsGroup."""
    metadata, spec = pod["metadata"], pod["spec"]
    facts = {
        "ephemeral": "true",
        "pod.name": metadata["name"],
        "pod.namespace": metadata["namespace"],
        "pod.uid": metadata["uid"],
        "serviceAccount.name": spec["serviceAccountName"],
    }
    context = spec["volumes"][0]["csi"]["volumeAttributes"] | {
        f"csi.storage.k8s.io/{key}": value for key, value in facts.items()
    }
    capability = field(2, field(3, group) if group else b"") + field(3, _SINGLE_NODE_WRITER)
    head = field(1, f"csi-{metadata['uid']}") + field(4, str(target)) + field(5, capability)
    return head + _READ_ONLY + text_map(7, secret) + text_map(8, context)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise RuntimeError(f"the driver failed a call: {error}") from None


class Client:
    """One connection to a driver, opened before the `with` block begins."""

    def __init__(self, socket: Path):
        self._channel = grpc.insecure_channel(f"unix://{socket}", [("grpc.default_authority", "localhost")])
        self._publish: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(
            "/csi.v1.Node/NodePublishVolume"
        )

    def __enter__(self) -> Self:
        probe: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(
            "/csi.v1.Identity/Probe"
        )
        with _explained():
            probe(b"", timeout=_DEADLINE_SECONDS, wait_for_ready=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def publish(self, request: bytes) -> float:
        """Returns the seconds taken."""
        began = time.monotonic()
        with _explained():
            self._publish(request, timeout=_DEADLINE_SECONDS)
        return time.monotonic() - began

    def publish_together(self, requests: Sequence[bytes]) -> list[float]:
        """Returns the seconds from the first call to each reply."""
        ended: queue.SimpleQueue[float] = queue.SimpleQueue()
        calls = []
        began = time.monotonic()
        for request in requests:
            calls.append(self._publish.future(request, timeout=_DEADLINE_SECONDS))
            calls[-1].add_done_callback(lambda _: ended.put(time.monotonic()))
        seconds = [ended.get() - began for _ in calls]
        with _explained():
            for call in calls:
                call.result()
        return seconds
