"""Imported resources give the bytes that the other tools give, and take Secrets over in place.

Those tools do not run here. What they write is computed from the vault's contents, by their rules.
"""

import base64
import json
import os
import re
import stat
import subprocess

import pytest
import yaml
from cryptography.hazmat.primitives import serialization

from tests.differential import cases, stock
from tests.support import manifests, peers, pki
from tests.support.controller import binary
from tests.support.peers import akv_secret, external_secret, remote
from tests.support.process import ROOT, clean_environment, program
from tests.support.vault.jwt import rsa_key
from tests.support.wait import wait_for

BINARY = bytes(range(256))
SETTINGS = '{"user": "shop", "db": {"hosts": ["a", "b"], "port": 5432}, "a.b": "dot", "x/y z": true}'
TLS = "kubernetes.io/tls"


class Stocked:
    """A team whose vault holds one of everything, with its service principal in the Secret "login"."""

    def __init__(self, team):
        self.team = team
        self.leaf, *issuers = pki.chain("shop.example.com", "rsa")
        self.chain = b"".join(each.pem for each in (self.leaf, *issuers))
        self.old_key = self.leaf.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        self.modulus = self.leaf.key.public_key().public_numbers().n.to_bytes(self.leaf.key.key_size // 8)
        self.first_version = team.vault.set_secret("db", "old", age=60)
        for name, value in {
            "db": " p@ss\n",
            "settings": SETTINGS,
            "flat": '{"A": "1", "B": "two"}',
            "flat-yaml": "A: '1'\nB: two\n",
            "blob": base64.b64encode(BINARY).decode(),
            "url-blob": base64.urlsafe_b64encode(BINARY).decode(),
            "hex": BINARY.hex(),
            "pair": "shop:pass",
            "APP-upper": "other case",
        }.items():
            team.vault.set_secret(name, value)
        team.vault.set_secret("app-api-key", "key", tags={"env": "prod"})
        team.vault.set_secret("app-token", "token")
        team.vault.set_certificate("pfx", self.leaf, [self.leaf, *issuers])
        team.vault.set_certificate("pem", self.leaf, [self.leaf, *issuers], pem=True)
        self.login = manifests.secret(
            "login", {"clientid": team.identity.client_id, "clientsecret": team.client_secret}
        )
        team.apply(self.login)

    def store(self, kind="SecretStore"):
        keys = {"clientId": "clientid", "clientSecret": "clientsecret"}
        place = {"name": "login", "namespace": self.team.namespace}
        references = {field: place | {"key": key} for field, key in keys.items()}
        return peers.store(
            kind, vaultUrl=self.team.vault.url, tenantId=self.team.tenant.id, authSecretRef=references
        )

    def deliver(self, resources):
        """Applies them, and returns the data of each Secret that they write."""
        for each in resources:
            self.team.apply(each)
        secrets = {}
        for each in resources:
            name, target = each["metadata"]["name"], each["spec"].get("target", {})
            self.team.wait(name, kind=each["kind"])
            if each["kind"] == "KeyVaultSecret" and target.get("policy") != "None":
                secrets[target.get("name", name)] = self.team.data(target.get("name", name))
        return secrets

    def mount(self, documents, azure, directory):
        """The content and mode of each file that `kvsync mount` writes."""
        text = yaml.safe_dump_all([*documents, self.login])
        command = [binary(), "mount", "-f", "-", "--dir", directory, "--once"]
        env = clean_environment() | azure.environment()
        done = subprocess.run(command, input=text, env=env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        files = (directory / "..data").iterdir()
        return {each.name: (each.read_bytes(), stat.S_IMODE(each.stat().st_mode)) for each in files}


@pytest.fixture
def shop(new_team):
    return Stocked(new_team())


def test_external_secrets_give_the_same_bytes(shop):
    values = [
        remote("plain", "db"),
        remote("pinned", "secret/db", version=shop.first_version),
        remote("path", "settings", property="db.hosts.1"),
        remote("object", "settings", property="db"),
        remote("dotted", "settings", property=r"a\.b"),
        remote("blob", "blob", decodingStrategy="Base64"),
        remote("url", "url-blob", decodingStrategy="Base64URL"),
        remote("der", "cert/pfx"),
        remote("jwk", "key/pfx"),
    ]
    apps = {"name": {"regexp": "^app-"}}
    as_variable = 'X_{{ .value | trimPrefix "app-" | upper | replace "-" "_" }}'
    found = [
        {"find": apps, "rewrite": [{"regexp": {"source": "app-(.*)", "target": "${1}.txt"}}]},
        {"find": apps, "rewrite": [{"transform": {"template": as_variable}}]},
        {"find": {"tags": {"env": "prod"}}},
        {"find": {"name": {"regexp": "^APP-"}}},
    ]
    opened = {"tls.crt": "{{ .pfx | b64dec | pkcs12cert }}", "tls.key": "{{ .pfx | b64dec | pkcs12key }}"}
    shop.team.apply(manifests.config_map("texts", {"conf": "[db]\n  password = {{ .DB | trim | quote }}\n"}))
    from_map = [{"configMap": {"name": "texts", "items": [{"key": "conf"}]}}]
    documents = [
        shop.store(),
        external_secret("values", data=values),
        external_secret(
            "extract", dataFrom=[{"extract": {"key": "settings"}}], data=[remote("user", "app-token")]
        ),
        external_secret("found", dataFrom=found),
        external_secret(
            "tls", data=[remote("pfx", "secret/pfx")], target={"template": {"type": TLS, "data": opened}}
        ),
        external_secret("merged", target={"template": {"mergePolicy": "Merge", "templateFrom": from_map}}),
        external_secret(
            "gone", data=[remote("A", "app-token"), remote("B", "absent")], target={"deletionPolicy": "Merge"}
        ),
    ]

    secrets = shop.deliver(peers.convert(documents))

    database = b'{"hosts": ["a", "b"], "port": 5432}'
    assert rsa_key(json.loads(secrets["values"].pop("jwk"))) == shop.leaf.key.public_key()
    assert secrets == {
        "values": {
            "plain": b" p@ss\n",
            "pinned": b"old",
            "path": b"b",
            "object": database,
            "dotted": b"dot",
            "blob": BINARY,
            "url": BINARY,
            "der": shop.leaf.der,
        },
        "extract": {"user": b"token", "db": database, "a.b": b"dot", "x_y_z": b"true"},
        "found": {
            "api-key.txt": b"key",
            "token.txt": b"token",
            "X_API_KEY": b"key",
            "X_TOKEN": b"token",
            "app-api-key": b"key",
            "APP-upper": b"other case",
        },
        "tls": {"tls.crt": shop.chain, "tls.key": shop.leaf.key_pem},
        "merged": {"DB": b" p@ss\n", "conf": b'[db]\n  password = "p@ss"\n'},
        "gone": {"A": b"token"},
    }
    assert shop.team.get("Secret", "tls")["type"] == TLS


def test_cluster_kinds_reach_the_same_namespaces(shop, new_team):
    chosen = new_team()
    everywhere = peers.cluster_external_secret(namespaces=[chosen.namespace], externalSecretName="shared")

    shop.deliver(peers.convert([shop.store("ClusterSecretStore"), everywhere]))

    assert chosen.data("shared") == {"DB": b" p@ss\n"}
    assert shop.team.find("Secret", "shared") is None


def test_akv2k8s_secrets_give_the_same_bytes(shop):
    def akv(name, source, kind="secret", transform=(), content=None, **secret):
        source = {"name": source, "type": kind, "contentType": content}
        output = {"secret": {"name": name} | secret, "transform": list(transform)}
        return akv_secret(manifests.unique(name), source, shop.team.vault.name, **output)

    vault, *resources = peers.convert(
        [
            akv("shared", "db", dataKey="plain"),
            akv("shared", "db", transform=["trim", "base64encode"], dataKey="encoded"),
            akv("shared", "blob", transform=["base64decode"], dataKey="blob"),
            akv("shared", "pfx", "key", dataKey="modulus"),
            akv("shared", "pfx", "certificate", dataKey="leaf"),
            akv("bundles", "pem", "certificate", dataKey="pem", type="Opaque"),
            akv("bundles", "pfx", "certificate", dataKey="pfx", type="Opaque"),
            akv("bundles", "pfx", dataKey="stored"),
            akv("json", "flat", "multi-key-value-secret", content="application/x-json"),
            akv("yaml", "flat-yaml", "multi-key-value-secret", content="application/x-yaml"),
            akv("basic", "pair", type="kubernetes.io/basic-auth"),
            akv("registry", "flat", type="kubernetes.io/dockerconfigjson"),
            akv("tls", "pem", "certificate", type=TLS, chainOrder="ensureserverfirst"),
            akv("tls-secret", "pfx", type=TLS),
        ]
    )
    assert vault["spec"] == {"url": shop.team.vault.url, "auth": {"agent": {}}}
    vault["spec"]["auth"] = shop.team.client_secret_auth()

    secrets = shop.deliver([vault, *resources])

    bundles = secrets.pop("bundles")
    assert bundles["pem"] == shop.leaf.key_pem + shop.chain
    assert bundles["pfx"] == base64.b64decode(bundles["stored"])
    assert secrets == {
        "shared": {
            "plain": b" p@ss\n",
            "encoded": base64.b64encode(b"p@ss"),
            "blob": BINARY,
            "modulus": shop.modulus,
            "leaf": shop.leaf.pem,
        },
        "json": {"A": b"1", "B": b"two"},
        "yaml": {"A": b"1", "B": b"two"},
        "basic": {"username": b"shop", "password": b"pass"},
        "registry": {".dockerconfigjson": b'{"A": "1", "B": "two"}'},
        "tls": {"tls.crt": shop.chain, "tls.key": shop.old_key},
        "tls-secret": {"tls.crt": shop.chain, "tls.key": shop.old_key},
    }


def test_a_class_gives_the_same_files_and_secrets(shop, azure, tmp_path):
    files = [
        {"objectName": "db", "objectAlias": "password", "filePermission": "0400"},
        {"objectName": "db", "objectAlias": "old", "objectVersion": shop.first_version},
        {"objectName": "hex", "objectEncoding": "hex"},
        {"objectName": "pfx", "filePermission": "0440"},
        {"objectName": "pem"},
        {"objectName": "pfx", "objectAlias": "text.pfx", "objectFormat": "pfx"},
        {"objectName": "pfx", "objectAlias": "binary.pfx", "objectFormat": "pfx", "objectEncoding": "base64"},
        {"objectName": "pfx", "objectAlias": "leaf", "objectType": "cert"},
        {"objectName": "pfx", "objectAlias": "public", "objectType": "key"},
    ]
    secrets = [
        peers.secret_object("env", "Opaque", {"DB": "password", "BUNDLE": "pfx"}),
        peers.secret_object("tls", TLS, {"tls.crt": "pfx", "tls.key": "pfx"}),
        peers.secret_object("leaf-tls", TLS, {"tls.crt": "leaf", "tls.key": "pfx"}),
        peers.secret_object("pem-tls", TLS, {"tls.crt": "pem", "tls.key": "pem"}),
    ]
    old = peers.provider_class(
        files, secrets, keyvaultName=shop.team.vault.name, tenantId=shop.team.tenant.id
    )

    resources = peers.convert([old, peers.deployment(peers.class_volume())])

    mounted = shop.mount(resources[:2], azure, tmp_path / "new")
    assert mounted == shop.mount([old], azure, tmp_path / "old")
    assert len(mounted) == len(files)
    assert shop.deliver(resources) == {
        "env": {"DB": b" p@ss\n", "BUNDLE": shop.leaf.key_pem + shop.chain},
        "tls": {"tls.crt": shop.chain, "tls.key": shop.old_key},
        "leaf-tls": {"tls.crt": shop.leaf.pem, "tls.key": shop.old_key},
        "pem-tls": {"tls.crt": shop.chain, "tls.key": shop.old_key},
    }


def test_a_flex_volume_gives_the_same_files(shop, azure, tmp_path):
    volume = peers.flex_volume(
        keyvaultname=shop.team.vault.name,
        tenantid=shop.team.tenant.id,
        keyvaultobjectnames="db;db;pfx;pfx",
        keyvaultobjecttypes="secret;secret;cert;key",
        keyvaultobjectversions=f";{shop.first_version};;",
        keyvaultobjectaliases="new;old;der;modulus",
    )

    printed = peers.report([peers.deployment(volume)])

    modulus = base64.urlsafe_b64encode(shop.modulus).rstrip(b"=")
    expected = {"new": b" p@ss\n", "old": b"old", "der": shop.leaf.der, "modulus": modulus}
    mounted = shop.mount(printed["manifests"], azure, tmp_path / "files")
    assert mounted == {name: (content, 0o644) for name, content in expected.items()}
    assert shop.deliver(printed["manifests"]) == {}
    [note] = printed["notes"]
    assert yaml.safe_load(note["message"].removeprefix("replace this with "))["csi"] == {
        "driver": "csi.kvsync.io",
        "readOnly": True,
        "volumeAttributes": {"keyVaultSecret": printed["manifests"][1]["metadata"]["name"]},
        "nodePublishSecretRef": {"name": "login"},
    }


def test_documented_hand_over_keeps_the_secret_in_place(serving_kubeconfig, shop, kube, tmp_path):
    team, data = shop.team, {"DB": b" p@ss\n"}
    team.apply(shop.store())
    old = team.apply(
        external_secret("shop-env", target={"creationPolicy": "Owner", "deletionPolicy": "Delete"})
    )
    owner = {"apiVersion": old["apiVersion"], "kind": old["kind"], "name": "shop-env"}
    owner |= {"uid": old["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}
    for name in ("shop-env", "left-behind"):
        labels = {"reconcile.external-secrets.io/managed": "true"}
        metadata = {"name": name, "ownerReferences": [owner], "labels": labels}
        kube.create(manifests.secret(name, data, metadata=metadata), team.namespace)
    before = team.get("Secret", "shop-env")["metadata"]
    page = (ROOT / "docs/how-to/import.md").read_text()
    section = re.search(r"## Hand a Secret over\n(.*?)\n## ", page, re.DOTALL)[1]
    steps = "".join(re.findall(r"```sh\n(.*?) *```", section, re.DOTALL))
    env = clean_environment() | {"KUBECONFIG": str(kube.kubeconfig), "KUBECACHEDIR": str(tmp_path / "cache")}
    env["PATH"] = f"{binary().parent}{os.pathsep}{env['PATH']}"

    script = steps.replace("-n shop ", f"-n {team.namespace} ")
    command = [program("bash"), "-e", "-o", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)

    assert done.returncode == 0, done.stderr
    wait_for(lambda: not team.find("Secret", "left-behind"), "the old owner's Secrets to be collected", 90)
    query = "watch=1&timeoutSeconds=1&fieldSelector=metadata.name=shop-env"
    query += f"&resourceVersion={before['resourceVersion']}"
    history = kube.raw("GET", f"{kube.path('Secret', '', team.namespace)}?{query}").splitlines()
    assert history
    for change in map(json.loads, history):
        assert (change["type"], manifests.decode(change["object"])) == ("MODIFIED", data)
    after = team.get("Secret", "shop-env")["metadata"]
    assert after["uid"] == before["uid"]
    assert [each["kind"] for each in after["ownerReferences"]] == ["KeyVaultSecret"]
    team.vault.set_secret("db", "rotated")
    team.refresh("shop-env")
    assert team.data("shop-env") == {"DB": b"rotated"}


def test_a_class_that_kvsync_serves_hands_its_secret_over(shop):
    team = shop.team
    team.workload_identity_auth("app")
    ids = {"tenantId": team.tenant.id, "clientID": team.identity.client_id}
    secrets = [peers.secret_object("env", "Opaque", {"DB": "db"})]
    old = peers.provider_class([{"objectName": "db"}], secrets, keyvaultName=team.vault.name, **ids)
    old["metadata"]["annotations"] = {"kvsync.io/service-account": "app"}
    resources = peers.convert([team.apply(old)])
    before = wait_for(lambda: team.find("Secret", "env"), "the class's Secret")

    team.patch("SecretProviderClass", "files", {"spec": {"secretObjects": None}})
    shop.deliver(resources)
    team.delete("SecretProviderClass", "files")

    after = team.get("Secret", "env")
    assert (after["metadata"]["uid"], after["data"]) == (before["metadata"]["uid"], before["data"])
    assert [each["kind"] for each in after["metadata"]["ownerReferences"]] == ["KeyVaultSecret"]


def test_what_the_differential_cases_import_as_gives_the_operators_bytes(shop):
    for name in list(shop.team.vault.names["secrets"]):
        shop.team.vault.delete(name)
    stock.fill(shop.team.vault)
    for each in stock.template_objects():
        shop.team.apply(each)
    recorded = {name: content for name, content in json.loads(cases.RECORDED.read_text()).items() if content}
    documents = [
        external_secret(name) | {"spec": case.spec}
        for name, case in cases.load().items()
        if name in recorded and "ClusterSecretStore" not in str(case.spec)
    ]
    for name, data in shop.deliver(peers.convert([shop.store(), *documents])).items():
        assert {key: value.decode(errors="backslashreplace") for key, value in data.items()} == recorded[
            name
        ]["data"], name


def test_akv2k8s_config_maps_and_injected_variables(shop):
    def akv(name, **output):
        return akv_secret(name, {"name": "db", "type": "secret"}, shop.team.vault.name, **output)

    container = {"name": "app", "env": [{"name": "PASSWORD", "value": "injected@azurekeyvault"}]}
    documents = [
        akv("settings", configMap={"name": "settings", "dataKey": "DB"}, transform=["trim"]),
        akv("injected"),
        peers.deployment({}, containers=[container]),
    ]
    report = peers.report(documents)
    assert any("/secrets/.exec" in each["message"] for each in report["notes"]) and not report["problems"]
    vault, *resources = report["manifests"]
    vault["spec"]["auth"] = shop.team.client_secret_auth()
    for each in (vault, *resources):
        shop.team.apply(each)
        shop.team.wait(each["metadata"]["name"], kind=each["kind"])
    assert shop.team.get("ConfigMap", "settings")["data"] == {"DB": "p@ss"}
    launched = shop.team.get("KeyVaultSecret", "web-app")["spec"]
    assert (launched["data"], launched["target"]) == (manifests.entries(PASSWORD="db"), {"policy": "None"})
