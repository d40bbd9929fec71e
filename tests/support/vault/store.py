"""What one vault holds, and who may read and write it."""

import base64
import bisect
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from tests.support.pki import Certified, PrivateKey
from tests.support.vault.faults import Faults
from tests.support.vault.identities import Identity, Tenant
from tests.support.vault.journal import Journal
from tests.support.vault.jwt import to_base64url
from tests.support.vault.messages import Json

COLLECTIONS = ("secrets", "keys", "certificates")


@dataclass
class Version:
    name: str
    content: Json  # The members that only a direct read returns.
    summary: Json = field(default_factory=dict)  # The members that a list returns too.
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    tags: dict[str, str] = field(default_factory=dict)
    enabled: bool = True
    not_before: int | None = None
    expires: int | None = None
    created: int = field(default_factory=lambda: int(time.time()))
    updated: int | None = None  # None until an attribute is edited.


@dataclass(frozen=True)
class Permission:
    get: bool
    list: bool
    names: frozenset[str] | None
    write: bool = False


def _public_jwk(key: object) -> Json:
    def number(value: int, size: int = 0) -> str:
        return to_base64url(value.to_bytes(size or (value.bit_length() + 7) // 8))

    if isinstance(key, rsa.RSAPublicKey):
        public = key.public_numbers()
        return {"kty": "RSA", "key_ops": ["sign", "verify"], "n": number(public.n), "e": number(public.e)}
    assert isinstance(key, ec.EllipticCurvePublicKey)
    point, size = key.public_numbers(), (key.key_size + 7) // 8
    coordinates = {"x": number(point.x, size), "y": number(point.y, size)}
    return {"kty": "EC", "key_ops": ["sign", "verify"], "crv": f"P-{key.key_size}", **coordinates}


class Vault:
    """Safe to change from a test's thread while the server reads it."""

    def __init__(self, name: str, tenant: Tenant):
        self.name = name
        self.tenant = tenant
        self.host = f"{name}.{tenant.cloud.vault_suffix}".lower()
        self.url = f"https://{self.host}"
        self.faults = Faults()
        self.requests = Journal()
        self.request_limit = 4000  # In any 10 seconds.
        self.write_limit = 300  # Of those, the ones that add a version.
        self.latency = 0.0
        self.empty_pages = False  # Puts an empty page before each page of a list.
        # With public access off: since when, by time.monotonic, its name has led to its private endpoint.
        self.private_since: float | None = None
        self.permissions: dict[Identity, Permission] = {}
        self.objects: dict[str, dict[str, list[Version]]] = {each: {} for each in COLLECTIONS}
        # What can be recovered, by name and collection.
        self.deleted: dict[str, dict[str, list[Version]]] = {}
        # Kept sorted, so that a page of a list costs the same in a vault of any size.
        self.names: dict[str, list[str]] = {each: [] for each in COLLECTIONS}

    def grant(
        self,
        identity: Identity,
        *,
        get: bool = True,
        list: bool = True,
        write: bool = False,
        names: Iterable[str] | None = None,
    ) -> None:
        """A grant that is scoped to `names` does not permit listing."""
        scope = None if names is None else frozenset(name.lower() for name in names)
        self.permissions[identity] = Permission(get, list and scope is None, scope, write)

    def revoke(self, identity: Identity) -> None:
        del self.permissions[identity]

    def set_secret(
        self,
        name: str,
        value: str,
        *,
        content_type: str = "",
        tags: dict[str, str] | None = None,
        enabled: bool = True,
        not_before: int | None = None,
        expires: int | None = None,
        age: int = 0,
    ) -> str:
        """Adds a version, created `age` seconds ago, and returns its id."""
        summary = {"contentType": content_type} if content_type else {}
        version = Version(name, {"value": value}, summary, tags=tags or {}, enabled=enabled, expires=expires)
        version.not_before = not_before
        version.created -= age
        return self._add("secrets", version)

    def set_key(
        self, name: str, key: PrivateKey, *, enabled: bool = True, tags: dict[str, str] | None = None
    ) -> str:
        return self._add(
            "keys", Version(name, {"key": _public_jwk(key.public_key())}, tags=tags or {}, enabled=enabled)
        )

    def set_certificate(
        self,
        name: str,
        leaf: Certified,
        order: Sequence[Certified] = (),
        *,
        pem: bool = False,
        exportable: bool = True,
    ) -> str:
        """Adds a certificate with its backing secret and key. `order` is the whole chain, as uploaded."""
        if pem:
            stored = (leaf.key_pem if exportable else b"") + b"".join(each.pem for each in order or [leaf])
        else:
            stored = base64.b64encode(leaf.pfx(order, with_key=exportable))
        return self.add_certificate(name, leaf.certificate, stored.decode(), pem=pem, exportable=exportable)

    def add_certificate(
        self,
        name: str,
        leaf: x509.Certificate,
        stored: str,
        *,
        pem: bool,
        exportable: bool = True,
        tags: dict[str, str] | None = None,
    ) -> str:
        """`stored` is the value of the backing secret."""
        content_type = {"contentType": "application/x-pem-file" if pem else "application/x-pkcs12"}
        version, expires = secrets.token_hex(16), int(leaf.not_valid_after_utc.timestamp())
        links = {"kid": f"{self.url}/keys/{name}/{version}", "sid": f"{self.url}/secrets/{name}/{version}"}
        policy = {"key_props": {"exportable": exportable}, "secret_props": content_type}
        thumbprint = to_base64url(leaf.fingerprint(hashes.SHA1()))
        parts: list[tuple[str, Json, Json]] = [
            ("secrets", {"value": stored, "kid": links["kid"]}, {**content_type, "managed": True}),
            ("keys", {"key": _public_jwk(leaf.public_key())}, {"managed": True}),
            (
                "certificates",
                {
                    **links,
                    "cer": base64.b64encode(leaf.public_bytes(Encoding.DER)).decode(),
                    "policy": policy,
                },
                {"x5t": thumbprint},
            ),
        ]
        for collection, content, summary in parts:
            self._add(collection, Version(name, content, summary, version, tags or {}, expires=expires))
        return version

    def request_certificate(self, name: str) -> str:
        """Adds a version of a certificate that its issuer has yet to sign."""
        return self._add("certificates", Version(name, {"policy": {}}, enabled=False))

    def update(
        self,
        name: str,
        *,
        version: str = "",
        enabled: bool | None = None,
        tags: dict[str, str] | None = None,
        not_before: int | None = None,
        expires: int | None = None,
    ) -> None:
        """Edits a version, by default the latest, of every object of that name. It moves `updated` only."""
        for objects in self.objects.values():
            for found in [each for each in objects.get(name.lower(), []) if version in ("", each.id)][-1:]:
                found.enabled = found.enabled if enabled is None else enabled
                found.tags = found.tags if tags is None else tags
                found.not_before = found.not_before if not_before is None else not_before
                found.expires = found.expires if expires is None else expires
                found.updated = int(time.time())

    def delete(self, name: str, *, purge: bool = True) -> None:
        """Without `purge`, the name stays taken until it is recovered."""
        kept = self.deleted.setdefault(name.lower(), {})
        for collection, objects in self.objects.items():
            if versions := objects.pop(name.lower(), None):
                self.names[collection].remove(name.lower())
                kept[collection] = versions
        if purge:
            del self.deleted[name.lower()]

    def recover(self, name: str) -> None:
        for collection, versions in self.deleted.pop(name.lower()).items():
            self.objects[collection][name.lower()] = versions
            bisect.insort(self.names[collection], name.lower())

    def versions(self, name: str, collection: str = "secrets") -> list[Version]:
        """Oldest first."""
        return self.objects[collection].get(name.lower(), [])

    def values(self, name: str) -> list[str]:
        return [each.content["value"] for each in self.versions(name)]

    def writes(self) -> int:
        """How many requests have asked for a change."""
        return sum(self.requests.count(operation=each) for each in ("set", "update", "delete"))

    def reads(self, name: str | None = None) -> int:
        """How many direct reads there have been, of one object or of all."""
        return self.requests.count(operation="get", name=name and name.lower())

    def _add(self, collection: str, version: Version) -> str:
        objects, key = self.objects[collection], version.name.lower()
        objects[key] = [*objects.get(key, []), version]
        if len(objects[key]) == 1:
            bisect.insort(self.names[collection], key)
        return version.id
