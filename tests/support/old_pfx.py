"""A PFX that only OpenSSL's legacy provider opens. It shows whether a package of kvsync is whole."""

import base64
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from tests.support import manifests, pki
from tests.support.checkout import attempt
from tests.support.vault import LocalAzure, Vault


def store_old_pfx(vault: Vault, name: str, key_and_chain: bytes) -> None:
    rc2 = ["-legacy", "-certpbe", "PBE-SHA1-RC2-40", "-keypbe", "PBE-SHA1-RC2-40"]
    with tempfile.NamedTemporaryFile() as pem:
        pem.write(key_and_chain)
        pem.flush()
        pfx = subprocess.check_output(
            ["openssl", "pkcs12", "-export", *rc2, "-in", pem.name, "-passout", "pass:"]
        )
    opened = subprocess.run(
        ["openssl", "pkcs12", "-noenc", "-passin", "pass:"], input=pfx, capture_output=True
    )
    assert b"RC2-40-CBC" in opened.stderr, "OpenSSL's default provider should not be able to open it"
    vault.set_secret(name, base64.b64encode(pfx).decode(), content_type="application/x-pkcs12")


def check_render(kvsync: Sequence[str | Path], azure: LocalAzure, **env: str) -> str:
    """Has that command render a Secret from such a PFX, and returns its standard error."""
    tenant = azure.new_tenant()
    identity = tenant.new_identity()
    vault = azure.new_vault(manifests.unique("kv"), tenant)
    vault.grant(identity)
    site = pki.issue("shop.example", key_type="rsa")
    store_old_pfx(vault, "site", site.key_pem + site.pem)
    documents = [
        manifests.resource("KeyVault", "vault", url=vault.url, auth={"agent": {}}),
        manifests.resource(
            "KeyVaultSecret", "tls", vaultRef={"name": "vault"}, dataFrom=[{"tls": {"objectName": "site"}}]
        ),
    ]
    login = {
        "AZURE_TENANT_ID": tenant.id,
        "AZURE_CLIENT_ID": identity.client_id,
        "AZURE_CLIENT_SECRET": identity.new_secret(),
    }
    command = [*kvsync, "render", "--filename=-", "--show-values", "--output=json"]
    done = attempt(
        *command, env=azure.environment() | login | env, input=yaml.safe_dump_all(documents), cwd="/"
    )
    assert done.returncode == 0, done.stderr[-4000:]
    data = manifests.decode(json.loads(done.stdout)["items"][0])
    assert (data["tls.crt"], data["tls.key"]) == (site.pem, site.key_pem)
    return done.stderr
