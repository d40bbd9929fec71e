"""PKCS#12 files with passwords, judged by Java, and other output that has a salt."""

import base64
import subprocess

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.support import pki
from tests.support.manifests import entries
from tests.support.process import program

PASSWORD = "store pass"


def keytool(directory, store, *arguments, password=PASSWORD):
    (directory / "store.p12").write_bytes(store)
    command = [program("keytool"), *arguments, "-keystore", directory / "store.p12", "-storepass", password]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def fingerprint(certified):
    return certified.certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def test_java_opens_the_stores_and_only_their_inputs_change_them(team, controller, tmp_path):
    leaf, intermediate, root = chain = pki.chain("shop.example", "rsa")
    team.vault.set_certificate("site", leaf, [root, leaf, intermediate])
    team.vault.set_secret("partners", (intermediate.pem + root.pem).decode())
    team.vault.set_secret("pw", PASSWORD)
    locked = {"passwordObjectName": "pw"}
    stores = [
        {"keystore": {"objectName": "site", "key": "key.p12", "alias": "shop"} | locked},
        {"truststore": {"objectName": "partners", "key": "trust.p12"} | locked},
    ]
    template = {"mode": "Merge", "data": {"auth": '{{ htpasswd "me" .PW }}'}}
    first = team.sync("java", dataFrom=stores, data=entries(PW="pw"), target={"template": template})

    listed = keytool(tmp_path, first["key.p12"], "-list", "-v").stdout
    assert "Alias name: shop" in listed and "PrivateKeyEntry" in listed
    assert sorted(chain, key=lambda each: listed.index(fingerprint(each))) == list(chain)
    assert "CERTIFICATE REQUEST" in keytool(tmp_path, first["key.p12"], "-certreq", "-alias", "shop").stdout
    listed = keytool(tmp_path, first["trust.p12"], "-list").stdout
    assert listed.count("trustedCertEntry") == 2
    assert fingerprint(intermediate) in listed and fingerprint(root) in listed
    assert keytool(tmp_path, first["key.p12"], "-list", password="another").returncode != 0

    # A successor has only the vault to go by.
    controller.kill()
    team.delete("Secret", "java")
    controller.start()
    team.wait_for_data("java", first)
    controller.restart()
    team.refresh("java")
    assert team.data("java") == first

    team.vault.set_secret("pw", "another")
    team.refresh("java")
    assert all(value != first[key] for key, value in team.data("java").items())
    assert keytool(tmp_path, team.data("java")["key.p12"], "-list", password="another").returncode == 0


def test_a_stored_pfx_is_opened_with_its_password(team):
    leaf, intermediate, _ = pki.chain("shop.example")
    encryption = serialization.BestAvailableEncryption(PASSWORD.encode())
    pfx = pkcs12.serialize_key_and_certificates(
        None, leaf.key, leaf.certificate, [intermediate.certificate], encryption
    )
    team.vault.set_secret("site", base64.b64encode(pfx).decode())
    team.vault.set_secret("pw", PASSWORD)
    source = {"objectName": "site", "passwordObjectName": "pw"}
    data = team.sync("tls", dataFrom=[{"tls": source}], data=[source | {"key": "leaf", "part": "leaf"}])
    assert data == {"tls.crt": leaf.pem + intermediate.pem, "tls.key": leaf.key_pem, "leaf": leaf.pem}

    team.vault.set_secret("pw", "MARKER-wrong")
    message = team.refresh("tls", "InvalidValue")
    assert "password" in message and "MARKER" not in message and team.data("tls") == data
