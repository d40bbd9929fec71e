"""Manifests with variables that Flux fills in, such as ${VAULT_URL}."""

import json

import pytest
import yaml

from tests.support.command_line import kvsync
from tests.support.manifests import entries, resource
from tests.support.peers import (
    akv_secret,
    class_volume,
    convert,
    deployment,
    external_secret,
    flex_volume,
    provider_class,
    remote,
    report,
    secret_object,
    store,
)

VALUES = {
    "${VAULT_URL}": "https://shop.vault.azure.net",
    "${VAULT}": "shop",
    "${TENANT}": "my-tenant",
    "${CLIENT}": "my-client",
    "${ENV:=prod}": "prod",
    "${EVERY}": "2h",
    "${VERSION}": "0123456789abcdef0123456789abcdef",
    "${KEY}": "PASSWORD",
}
SOURCES = {
    "store": [store(vaultUrl="${VAULT_URL}", authType="ManagedIdentity", identityId="${CLIENT}")],
    "part of a URL": [
        store(vaultUrl="https://${VAULT}-${ENV:=prod}.vault.azure.net", authType="ManagedIdentity")
    ],
    "external secret": [
        external_secret(
            "env-${ENV:=prod}",
            refreshInterval="${EVERY}",
            data=[remote("${KEY}", "db-${ENV:=prod}", version="${VERSION}", property="${ENV:=prod}.host")],
            target={"template": {"data": {"${KEY}_URL": "${HOME} {{ .${KEY} }}"}}},
        )
    ],
    "rewrite": [
        external_secret(
            dataFrom=[
                {
                    "find": {"name": {"regexp": "."}},
                    "rewrite": [{"regexp": {"source": "(?P<rest>.*)", "target": "${KEY}_${rest}_${1}"}}],
                }
            ]
        )
    ],
    "akv2k8s": [
        akv_secret(
            "a",
            {"name": "db-${ENV:=prod}", "type": "secret"},
            "${VAULT}",
            secret={"name": "a", "dataKey": "A"},
        )
    ],
    "class": [
        provider_class(
            [{"objectName": "db-${ENV:=prod}", "objectVersion": "${VERSION}"}],
            [secret_object("env-${ENV:=prod}", "Opaque", {"${KEY}": "db-${ENV:=prod}"})],
            keyvaultName="${VAULT}-${ENV:=prod}",
            tenantId="${TENANT}",
            clientID="${CLIENT}",
        ),
        deployment(class_volume()),
    ],
    "FlexVolume": [deployment(flex_volume(keyvaultname="${VAULT}", tenantid="${TENANT}"))],
}


def filled(documents):
    text = json.dumps(documents)
    for variable, value in VALUES.items():
        text = text.replace(variable, value)
    return json.loads(text)


def validate(*documents):
    done = kvsync("validate", "-f", "-", "-o", "json", stdin=yaml.safe_dump_all(documents))
    return json.loads(done.stdout)


@pytest.mark.parametrize("documents", SOURCES.values(), ids=SOURCES)
def test_filling_in_after_an_import_gives_the_same_as_before_it(documents):
    converted = convert(documents)

    assert filled(converted) != converted
    assert filled(converted) == convert(filled(documents))
    checked = validate(*converted)
    assert checked["valid"], checked
    assert "cannot judge" in checked["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("field", "documents"),
    [
        ("spec.target.creationPolicy", [external_secret(target={"creationPolicy": "${POLICY}"})]),
        (
            "spec.secretObjects[0].type",
            [
                provider_class([{"objectName": "a"}], [secret_object("s", "${TYPE}", {"A": "a"})]),
                deployment(class_volume()),
            ],
        ),
        (
            "spec.output.secret.type",
            [
                akv_secret(
                    "a",
                    {"name": "a", "type": "secret"},
                    secret={"name": "a", "dataKey": "A", "type": "${TYPE}"},
                )
            ],
        ),
    ],
)
def test_a_variable_that_decides_the_conversion_is_an_error(field, documents):
    imported = report(documents)

    [problem] = imported["problems"]
    assert "adopt" not in json.dumps(imported["manifests"])
    assert problem["field"] == field
    assert "fill it in first" in problem["message"]


def secret(**spec):
    return resource("KeyVaultSecret", "env", **{"vaultRef": {"name": "shop"}, "data": entries(A="a")} | spec)


@pytest.mark.parametrize(
    ("document", "field"),
    [
        (resource("KeyVault", "shop", url="${VAULT_URL}", auth={"agent": {}}), "spec.url"),
        (secret(refreshInterval="${EVERY}"), "spec.refreshInterval"),
        (secret(target={"policy": "${POLICY}", "type": "kubernetes.io/tls"}), "spec.target.policy"),
        (secret(data=[{"key": "A", "objectName": "a", "optional": "${X}"}]), "spec.data[0].optional"),
        (
            secret(
                data=[{"key": "${KEY}", "objectName": "a"}], target={"template": {"data": {"B": "{{ .A }}"}}}
            ),
            "spec.data[0].key",
        ),
        (provider_class([{"objectName": "a"}], tenantId="${TENANT}"), "spec.parameters.tenantId"),
        (provider_class([{"objectName": "a", "objectType": "${TYPE}"}]), "spec.parameters.objects"),
    ],
)
def test_validate_names_the_field_that_it_cannot_judge(document, field):
    checked = validate(document)

    assert checked["valid"], checked
    assert [(each["field"], "cannot judge" in each["message"]) for each in checked["warnings"]] == [
        (field, True)
    ]


def test_validate_judges_the_fields_beside_a_variable():
    [error] = validate(secret(refreshInterval="${EVERY}", data=entries(A="no_such_name")))["errors"]

    assert error["field"] == "spec.data[0].objectName"


def test_a_dollar_that_is_no_variable_is_judged_as_it_is():
    def rewrite(replacement):
        rule = {"regex": "(?P<NAME>.*)", "replacement": replacement}
        return secret(dataFrom=[{"find": {}, "keys": {"rewrite": [rule]}}])

    script = secret(target={"template": {"data": {"run": "cd ${HOME}"}}, "annotations": {"a": "${B}"}})
    for document in (script, rewrite("${NAME}_${1}")):
        checked = validate(document)
        assert (checked["valid"], checked["warnings"]) == (True, [])
    for document in (rewrite("${nmae}"), secret(data=entries(A="$${ESCAPED}"))):
        assert not validate(document)["valid"]
