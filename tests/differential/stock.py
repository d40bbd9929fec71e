"""What the cases read: the vault's objects, and a namespace's templates."""

import base64
import json

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.support import manifests, pki
from tests.support.kube import Json
from tests.support.vault import Vault

_CREATED = 1_700_000_000
_TEXTS = {
    "user": "shop",
    "password": "p@ss w0rd/<&>'\"+$1",
    "port": "5432",
    "empty": "",
    "windows": "first\r\nsecond\r\n",
    "unicode": "élan Straße ΟΔΟΣ 日本 🔑",
    "words": "The Quick brown fox jumps",
    "url": "https://me:p%40ss@db.example:5432/a%20b/c?x=1&y=%2F#top",
    "binary": "AP8Q++8=",
    "url-safe": "AP8Q--8=",
    "wrapped": "Zmlyc3Qg\r\nc2Vjb25k\n",
    "coded": '{"first": "b25l", "second": "dHdv"}',
    "odd-names": '{"a b": "1", "c/d": "2", "e:f.g": "3", "h$": "4"}',
    "layer-a": '{"region": "north", "size": 1.50}',
    "layer-b": '{"limits": {"b": 1, "a": [true, null]}, "name": "<b>"}',
    "layer-c": '{"region": "south"}',
    "yaml": "db: {host: a, port: 5432}\nenabled: yes\nmode: 0644\nlist:\n- &x 1.10\n- *x\n- ~\n- '2'\n",
    "config": """{"db": {"host": "db.example", "port": 5432}, "ratio": 1.10, "id": 12345678901234567890,
        "debug": false, "nothing": null, "tls.mode": "full", "zones": ["east", "west"],
        "users": [{"name": "api", "token": "t\\u00e9", "quota": 5, "roles": ["read", "write"]},
                  {"name": "web", "token": "t2", "quota": 20, "roles": ["read"]},
                  {"name": "batch", "token": "t3", "quota": 30, "roles": []}]}""",
}
_TEMPLATES = {
    "app.conf": "user={{ .user }}\nport={{ .port }}\n",
    "keys": "{{ .user }}-url: {{ quote .url }}\n",
}

# The vault's object for each key that the template cases fetch.
TEMPLATE_KEYS = {
    **{name: name for name in ("user", "password", "port", "empty", "unicode", "words", "url", "binary")},
    **{name: name for name in ("config", "yaml", "pem", "locked", "sealed")},
    **{"pfx": "site", "jwk": "key/site", "privateJwk": "private-jwk"},
}


def _private_jwk(key: rsa.RSAPrivateKey) -> str:
    own = key.private_numbers()
    numbers = {"n": own.public_numbers.n, "e": own.public_numbers.e, "d": own.d, "p": own.p, "q": own.q}
    numbers |= {"dp": own.dmp1, "dq": own.dmq1, "qi": own.iqmp}
    spelled = {
        name: base64.urlsafe_b64encode(number.to_bytes((number.bit_length() + 7) // 8)).decode().rstrip("=")
        for name, number in numbers.items()
    }
    return json.dumps({"kty": "RSA", **spelled})


def _add_keys(vault: Vault) -> None:
    leaf, intermediate, root = pki.chain("shop.example", "rsa")
    assert isinstance(leaf.key, rsa.RSAPrivateKey)
    locked = pkcs12.serialize_key_and_certificates(
        None,
        leaf.key,
        leaf.certificate,
        [intermediate.certificate, root.certificate],
        serialization.BestAvailableEncryption(_TEXTS["user"].encode()),
    )
    oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    vault.set_certificate("site", leaf, [leaf, intermediate, root])
    vault.set_secret("locked", base64.b64encode(locked).decode())
    vault.set_secret("sealed", base64.b64encode(leaf.key.public_key().encrypt(b"opened", oaep)).decode())
    vault.set_secret("pem", (leaf.key_pem + leaf.pem + intermediate.pem + root.pem).decode())
    vault.set_secret("private-jwk", _private_jwk(leaf.key))
    vault.set_key("signer", pki.new_key())


def fill(vault: Vault) -> None:
    for name, text in _TEXTS.items():
        vault.set_secret(name, text)
    vault.set_secret("app-db-host", "db.example", tags={"team": "shop", "stage": "live"})
    vault.set_secret("app-db-user", "shop", tags={"team": "shop", "stage": "test"})
    vault.set_secret("app-apiKey", "key", tags={"team": "shop", "stage": "live"})
    vault.set_secret("app-off", "old", enabled=False)
    tags = {"owner": "shop <a&b>", "contact": '{"room": "4", "floor": "2"}'}
    vault.set_secret("tagged", "value", tags=tags, expires=4_000_000_000)
    vault.set_secret("rotated", "older")
    vault.set_secret("rotated", "newer")
    vault.objects["secrets"]["rotated"][0].id = f"{1:032}"
    _add_keys(vault)
    for objects in vault.objects.values():
        for versions in objects.values():
            for number, version in enumerate(versions):
                version.created = version.updated = _CREATED + number


def template_objects() -> list[Json]:
    return [manifests.config_map("templates", _TEMPLATES), manifests.secret("templates", _TEMPLATES)]
