"""Certificate files as authorities and tools make them, through `kvsync render` and `kvsync import`."""

import base64
import json
import subprocess

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs7, pkcs12

from tests.support import manifests, peers, pki
from tests.support.command_line import kvsync
from tests.support.process import program

TLS = "kubernetes.io/tls"
LEAF, MID, ROOT = pki.chain("shop.example.com")
OLD = pki.issue("Old Root", authority=True)
CROSS = pki.issue("Test Root", OLD, authority=True, key=ROOT.key)
OTHER = pki.issue("Other Intermediate", OLD, authority=True)
TRADITIONAL_KEY = LEAF.key.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
)


def pem(*certificates):
    return b"".join(each.pem for each in certificates)


def block(label, der):
    return f"-----BEGIN {label}-----\n{base64.encodebytes(der).decode()}-----END {label}-----\n".encode()


class Shop:
    """A vault, and a service principal that may read it."""

    def __init__(self, azure):
        self.tenant = azure.new_tenant()
        identity = self.tenant.new_identity()
        self.vault = azure.new_vault(manifests.unique("kv"), self.tenant)
        self.vault.grant(identity)
        self.env = azure.environment()
        self.login = manifests.secret(
            "login", {"clientid": identity.client_id, "clientsecret": identity.new_secret()}
        )
        self.env |= {
            "AZURE_TENANT_ID": self.tenant.id,
            "AZURE_CLIENT_ID": identity.client_id,
            "AZURE_CLIENT_SECRET": identity.new_secret(),
        }

    def render(self, *documents):
        text = yaml.safe_dump_all([*documents, self.login])
        return kvsync("render", "-f", "-", "--show-values", "-o", "json", env=self.env, stdin=text)

    def secrets(self, *documents):
        done = self.render(*documents)
        assert done.returncode == 0, done.stderr
        return {each["metadata"]["name"]: manifests.decode(each) for each in json.loads(done.stdout)["items"]}

    def tls_resources(self, stored):
        self.vault.set_secret("web", stored.decode())
        spec = {"vaultRef": {"name": "vault"}, "dataFrom": [{"tls": {"objectName": "web"}}]}
        return [
            manifests.resource("KeyVault", "vault", url=self.vault.url, auth={"agent": {}}),
            manifests.resource("KeyVaultSecret", "tls", **spec, target={"type": TLS}),
        ]

    def tls(self, stored):
        return self.secrets(*self.tls_resources(stored))["tls"]

    def provider_class(self, files, *secrets):
        return peers.provider_class(files, secrets, keyvaultName=self.vault.name, tenantId=self.tenant.id)

    def imported(self, provider_class):
        return self.secrets(*peers.convert([provider_class], "--credential-secret", "login"))


@pytest.fixture
def shop(azure):
    return Shop(azure)


def test_cross_signed_root_serves_clients_of_the_old_root_and_the_new(shop, tmp_path):
    data = shop.tls(LEAF.key_pem + pem(LEAF, MID, CROSS, ROOT))

    assert data == {"tls.crt": pem(LEAF, MID, CROSS), "tls.key": LEAF.key_pem, "ca.crt": ROOT.pem}
    served = tmp_path / "tls.crt"
    served.write_bytes(data["tls.crt"])
    for root in (OLD, ROOT):
        (tmp_path / "root.crt").write_bytes(root.pem)
        verify = ["verify", "-trusted", tmp_path / "root.crt", "-untrusted", served, served]
        subprocess.run([program("openssl"), *verify], check=True)


@pytest.mark.parametrize("label", ["PKCS7", "TRUSTED CERTIFICATE"])
def test_intermediate_under_another_label_is_delivered(shop, label):
    listed = pkcs7.serialize_certificates([MID.certificate], serialization.Encoding.DER)

    data = shop.tls(LEAF.key_pem + LEAF.pem + block(label, listed if label == "PKCS7" else MID.der))

    assert data["tls.crt"] == pem(LEAF, MID)


def test_unknown_block_is_an_error_that_names_its_label(shop):
    done = shop.render(*shop.tls_resources(LEAF.key_pem + LEAF.pem + block("ISSUER CHAIN", MID.der)))

    assert done.returncode == 1
    assert '"ISSUER CHAIN"' in done.stderr


def test_pfx_that_certutil_wrapped_is_read(shop):
    data = shop.tls(block("CERTIFICATE", LEAF.pfx([ROOT, LEAF, MID])).replace(b"\n", b"\r\n"))

    assert data == {"tls.crt": pem(LEAF, MID), "tls.key": LEAF.key_pem, "ca.crt": ROOT.pem}


def test_class_puts_the_leaf_first_in_a_tls_secret(shop):
    shop.vault.set_certificate("web", LEAF, [ROOT, MID, LEAF], pem=True)
    secret = peers.secret_object("tls", TLS, {"tls.crt": "web", "tls.key": "web"})

    secrets = shop.secrets(shop.provider_class([{"objectName": "web"}], secret))

    assert secrets["tls"] == {"tls.crt": pem(LEAF, MID, ROOT), "tls.key": TRADITIONAL_KEY}


def test_imported_class_opens_the_pfx_of_a_certificate_and_no_other_secret(shop):
    pfx = base64.b64encode(LEAF.pfx([LEAF, MID]))
    shop.vault.set_certificate("web", LEAF, [ROOT, LEAF, MID])
    shop.vault.set_certificate("mixed", LEAF, [LEAF, OTHER, MID])
    shop.vault.set_certificate("text", LEAF, [ROOT, LEAF], pem=True)
    shop.vault.set_secret("plain", pfx.decode())
    shop.vault.set_secret("password", "MIIhunter2")
    expected = {
        "web": LEAF.key_pem + pem(LEAF, MID, ROOT),
        "mixed": LEAF.key_pem + pem(LEAF, OTHER, MID),
        "text": LEAF.key_pem + pem(ROOT, LEAF),
        "plain": pfx,
        "password": b"MIIhunter2",
    }
    files = [{"objectName": name} | ({"objectFormat": "pem"} if name == "web" else {}) for name in expected]
    old = shop.provider_class(files, peers.secret_object("all", "Opaque", {name: name for name in expected}))

    assert shop.secrets(old)["all"] == expected
    assert shop.imported(old)["all"] == expected


@pytest.mark.parametrize("stored_as_pem", [False, True], ids=["pfx", "pem"])
def test_imported_class_gives_the_same_binary_pfx(shop, stored_as_pem):
    shop.vault.set_certificate("web", LEAF, [LEAF, MID], pem=stored_as_pem)
    files = [{"objectName": "web", "objectFormat": "pfx", "objectEncoding": "base64"}]
    old = shop.provider_class(files, peers.secret_object("binary", "Opaque", {"pfx": "web"}))

    data = shop.imported(old)["binary"]

    assert data == shop.secrets(old)["binary"]
    assert pki.private_pem(pkcs12.load_pkcs12(data["pfx"], None).key) == LEAF.key_pem


def test_imported_class_gives_the_same_tls_secrets(shop):
    shop.vault.set_certificate("web", LEAF, [LEAF, ROOT, OTHER, MID], pem=True)
    shop.vault.set_secret("chain", pem(LEAF, MID).hex())
    shop.vault.set_secret("key", LEAF.key_pem.decode())
    old = shop.provider_class(
        [{"objectName": "web"}, {"objectName": "chain", "objectEncoding": "hex"}, {"objectName": "key"}],
        peers.secret_object("one", TLS, {"tls.crt": "web", "tls.key": "web"}),
        peers.secret_object("two", TLS, {"tls.crt": "chain", "tls.key": "key"}),
    )

    for secrets in (shop.secrets(old), shop.imported(old)):
        assert secrets["one"] == {"tls.crt": pem(LEAF, ROOT, OTHER, MID), "tls.key": TRADITIONAL_KEY}
        assert secrets["two"] == {"tls.crt": pem(LEAF, MID), "tls.key": TRADITIONAL_KEY}
