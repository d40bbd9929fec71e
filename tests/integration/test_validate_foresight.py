"""`kvsync validate` on manifests that the API server takes, and that would then fail or mislead."""

import json

import pytest
import yaml

from tests.support.command_line import kvsync
from tests.support.manifests import entries, resource
from tests.support.peers import (
    class_volume,
    convert,
    deployment,
    flex_volume,
    provider_class,
    report,
    secret_object,
)

TLS = "kubernetes.io/tls"
FILES = [{"objectName": "db"}]
CERTIFICATE = {"tls": {"objectName": "web"}}
SHARED = {"kind": "ClusterKeyVault", "name": "shop"}


def placed(document, **metadata):
    return document | {"metadata": document["metadata"] | metadata}


def vault(url="https://shop.vault.azure.net", kind="KeyVault", **spec):
    return resource(kind, "shop", url=url, auth={"agent": {}}, **spec)


def secret(name="env", ns="shop", **spec):
    usual = {"vaultRef": {"name": "shop"}, "data": entries(DB="db")}
    return placed(resource("KeyVaultSecret", name, **usual | spec), namespace=ns)


def everywhere(name="env", selector=None, **spec):
    return resource(
        "ClusterKeyVaultSecret", name, namespaceSelector=selector or {}, secret=secret(**spec)["spec"]
    )


def templated(text, **spec):
    return secret(target={"template": {"data": {"OUT": text}}}, **spec)


def merging(name, key):
    return secret(name, data=entries(**{key: "db"}), target={"name": "both", "policy": "Merge"})


def class_with(name="env", secret_type="Opaque", **fields):
    made = provider_class(FILES, [secret_object(name, secret_type, {"DB": "db"}) | fields])
    return placed(made, namespace="shop")


def shared(*allow):
    return vault(kind="ClusterKeyVault", allow=list(allow))


def validate(documents, *flags):
    done = kvsync("validate", "-f", "-", "-o", "json", *flags, stdin=yaml.safe_dump_all(documents))
    checked = json.loads(done.stdout)
    assert done.returncode == (0 if checked["valid"] else 1)
    return checked


# The one error's field, a part of its message, and the input.
FAULTS = [
    ("spec.url", "not a vault in a configured cloud", vault("https://shop.vault.azure.com")),
    ("spec.url", "not a vault in a configured", vault("https://a.privatelink.vaultcore.azure.net")),
    ("spec.url", "3 to 24", vault(f"https://{'a' * 44}.vault.azure.net")),
    ("spec.url", "3 to 24", vault("https://a--b.vault.azure.cn", "ClusterKeyVault")),
    ("spec.url", "65535", vault("https://shop.vault.azure.net:70000")),
    (
        "spec.events.queueUrl",
        "not a queue",
        vault(events={"queueUrl": "https://a.blob.core.windows.net/abc"}),
    ),
    ("spec.target.labels.a..b/c", "DNS name", secret(target={"labels": {"a..b/c": "x"}})),
    ("spec.secret.target.annotations.a-.b/c", "DNS name", everywhere(target={"annotations": {"a-.b/c": ""}})),
    ("metadata.labels.a", "at most 63", placed(vault(), labels={"a": "two words"})),
    ("metadata.labels.a", "quote it", placed(vault(), labels={"a": 1})),
    ("metadata.namespace", "lower-case", secret(ns="Shop")),
    ("spec.secretObjects[0].labels.a", "at most 63", class_with(labels={"a": "two words"})),
    ("spec.target.template.data[OUT]", 'unknown key "BD"', templated("{{ .BD }}")),
    ("spec.target.template.data[OUT]", 'mean "DB"', templated("{{ if (trim $.DBB) }}a{{ end }}")),
    ("spec.target.template.data[OUT]", '"crt"', templated("{{ .crt }}", dataFrom=[CERTIFICATE])),
    ("spec.target.template.data[OUT]", 'unknown key "typo"', templated('{{ index . "typo" }}')),
    ("spec.target.type", "needs the key tls.crt", secret(target={"type": TLS})),
    (
        "spec.secret.target.type",
        "username or password",
        everywhere(target={"type": "kubernetes.io/basic-auth"}),
    ),
    (
        "spec.target.type",
        "needs the key tls.crt",
        secret(dataFrom=[CERTIFICATE | {"keys": {"prefix": "web-"}}], target={"type": TLS}),
    ),
    (
        "spec.target.type",
        "needs the key tls.key",
        secret(dataFrom=[{"find": {}}], target={"type": TLS, "template": {"data": {"tls.crt": "a"}}}),
    ),
    ("spec.secretObjects[0].type", ".dockerconfigjson", class_with("a", "kubernetes.io/dockerconfigjson")),
    ("spec.parameters.usePodIdentity", "quote it", provider_class(FILES, usePodIdentity=False)),
    ("spec.target.name", "KeyVaultSecret shop/env", secret(), secret("b", target={"name": "env"})),
    ("spec.target.name", "TargetConflict", secret("both"), merging("b", "B")),
    ("spec.target.name", "its key A", merging("a", "A"), merging("b", "A")),
    ("metadata.name", "ClusterKeyVaultSecret env", everywhere(), secret()),
    ("spec.secret.target.name", "TargetConflict", everywhere(), everywhere("b", target={"name": "env"})),
    ("spec.secretObjects[0].secretName", "TargetConflict", secret(), class_with()),
    (
        "spec.vaultRef",
        "does not admit namespace shop",
        shared({"namespaces": ["a"]}),
        secret(vaultRef=SHARED),
    ),
    (
        "spec.vaultRef",
        "objectGlobs",
        shared({"namespaceSelector": {"matchLabels": {"a": "b"}}, "objectGlobs": ["x*"]}),
        secret(vaultRef=SHARED),
    ),
]


@pytest.mark.parametrize("case", FAULTS, ids=[each[0] for each in FAULTS])
def test_a_certain_failure_is_an_error(case):
    field, words, *documents = case

    checked = validate(documents)

    [error] = checked["errors"]
    assert (error["field"], words in error["message"]) == (field, True), error
    assert error["line"] > 0
    assert len(checked["passed"]) == len(documents) - 1


SOUND = {
    "a key from extract": [templated("{{ .user }}", dataFrom=[{"extract": {"objectName": "a"}}])],
    "the operator's index": [templated('{{ index . "a" }}', dialect="ExternalSecrets")],
    "a default": [templated('{{ index . "a" | default "b" }}')],
    "another dot": [templated("{{ with fromJson .DB }}{{ .a }}{{ end }}{{ range . }}{{ .b }}{{ end }}")],
    "tls": [secret(dataFrom=[CERTIFICATE], target={"type": TLS})],
    "tls from find": [secret(dataFrom=[{"find": {}}], target={"type": TLS})],
    "tls from another writer": [secret(target={"type": TLS, "policy": "Merge"})],
    "two namespaces": [secret(), secret(ns="other")],
    "one resource twice": [secret(), secret()],
    "separate keys": [merging("a", "A"), merging("b", "B")],
    "files only": [secret(), secret("b", target={"name": "env", "policy": "None"})],
    "unknown labels": [everywhere(selector={"matchLabels": {"a": "b"}}), secret()],
    "a selector may admit": [
        shared({"namespaceSelector": {"matchLabels": {"a": "b"}}}),
        secret(vaultRef=SHARED),
    ],
    "old parameters": [provider_class(FILES, resourceGroup="a", subscriptionId="b")],
}


@pytest.mark.parametrize("documents", SOUND.values(), ids=SOUND)
def test_what_may_work_passes(documents):
    checked = validate(documents)

    assert (checked["errors"], checked["warnings"]) == ([], [])


@pytest.mark.parametrize(
    ("words", "documents"),
    [
        ('unknown key "BD"', [templated("{{ if .DB }}{{ .BD }}{{ end }}")]),
        ('unknown key "BD"', [templated("{{ or .DB .BD }}")]),
        ("if both go to one namespace", [secret(ns=""), secret("b", target={"name": "env"})]),
        ("the driver ignores", [provider_class(FILES, syncSecret="true")]),
        ("did you mean objectAlias?", [provider_class([{"objectName": "db", "objectAlais": "a"}])]),
    ],
)
def test_a_doubt_is_a_warning(words, documents):
    checked = validate(documents)

    [warning] = checked["warnings"]
    assert checked["valid"]
    assert words in warning["message"]


def test_folders_that_kustomize_may_place_apart_get_only_a_warning(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "env.yaml").write_text(yaml.safe_dump(secret(name, "", target={"name": "env"})))
    assert kvsync("validate", "-Rf", tmp_path).returncode == 1

    (tmp_path / "a/kustomization.yaml").write_text("namespace: a\n")
    done = kvsync("validate", "-Rf", tmp_path)

    assert done.returncode == 0
    assert "if both go to one namespace" in done.stderr


def test_settings_decide_on_clouds_and_node_identities(tmp_path):
    cloud = {"name": "Own", "vaultSuffix": "vault.own.test", "authority": "https://login.own.test"}
    settings = {"clouds": [cloud], "nodeIdentity": {"allow": [{"namespaces": ["shop"]}]}}
    (config := tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
    own = vault("https://a.vault.own.test")

    assert validate([placed(own, namespace="shop")], "--config", config)["errors"] == []
    [error] = validate([placed(own, namespace="other")], "--config", config)["errors"]
    assert (error["field"], "nodeIdentity.allow" in error["message"]) == ("spec.auth", True)


@pytest.mark.parametrize(
    ("name", "documents"),
    [
        ("syncSecret", [provider_class(FILES, syncSecret="true"), deployment(class_volume())]),
        ("objectAlais", [provider_class([FILES[0] | {"objectAlais": "a"}]), deployment(class_volume())]),
        ("syncSecret", [provider_class(FILES), deployment(class_volume(syncSecret="true"))]),
        ("keyvaultobjectalias", [deployment(flex_volume(keyvaultobjectalias="a"))]),
    ],
    ids=["parameter", "object", "attribute", "FlexVolume"],
)
def test_import_notes_what_the_driver_ignores_and_converts_the_rest(name, documents):
    plain = (
        [provider_class(FILES), deployment(class_volume())]
        if len(documents) > 1
        else [deployment(flex_volume())]
    )

    imported = report(documents)

    assert (imported["problems"], imported["manifests"]) == ([], convert(plain))
    [note] = (each for each in imported["notes"] if "the driver ignores" in each["message"])
    assert name in note["message"]


def test_a_class_is_held_to_the_node_identities_of_the_settings(tmp_path):
    source = provider_class([{"objectName": "db"}], useVMManagedIdentity="true")
    source["metadata"]["namespace"] = "shop"
    for allowed, status in [("shop", 0), ("other", 1)]:
        (tmp_path / "settings.yaml").write_text(f"nodeIdentity: {{allow: [{{namespaces: [{allowed}]}}]}}")
        done = kvsync(
            "validate", "-f", "-", "--config", tmp_path / "settings.yaml", stdin=yaml.safe_dump(source)
        )
        assert (done.returncode, "nodeIdentity.allow" in done.stderr) == (status, bool(status)), done.stderr
