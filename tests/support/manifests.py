"""Builders for the manifests that tests apply. Keyword arguments are spec fields, spelled as in YAML."""

import base64
import secrets
from collections.abc import Mapping
from typing import Any

from tests.support.kube import Json


def unique(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(4)}"


def encode(data: Mapping[str, str | bytes]) -> dict[str, str]:
    return {
        key: base64.b64encode(value.encode() if isinstance(value, str) else value).decode()
        for key, value in data.items()
    }


def decode(secret: Json) -> dict[str, bytes]:
    return {key: base64.b64decode(value) for key, value in secret.get("data", {}).items()}


def namespace(name: str, labels: Mapping[str, str] | None = None) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}


def secret(name: str, data: Mapping[str, str | bytes], **fields: Any) -> Json:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encode(data), **fields}


def service_account(name: str, client_id: str = "", tenant_id: str = "") -> Json:
    ids = {"azure.workload.identity/client-id": client_id, "azure.workload.identity/tenant-id": tenant_id}
    metadata = {"name": name, "annotations": {key: value for key, value in ids.items() if value}}
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}


def resource(kind: str, name: str, **spec: Any) -> Json:
    return {"apiVersion": "kvsync.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def entries(**objects: str) -> list[Json]:
    """`data` entries from KEY="object-name" pairs."""
    return [{"key": key, "objectName": name} for key, name in objects.items()]


def config_map(name: str, data: Mapping[str, str]) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
