"""Text in vault values, templates and manifests arrives whole, or the resource says why it does not."""

import pytest

from tests.support import manifests, peers
from tests.support.command_line import kvsync
from tests.support.manifests import entries
from tests.support.peers import akv_secret, external_secret, remote


def extract(text_format):
    return {"dataFrom": [{"extract": {"objectName": "app", "format": text_format}}]}


def apply_imported(team, document):
    """The imported resource reads through the team's own KeyVault."""
    resource = peers.convert([document])[-1]
    resource["spec"]["vaultRef"] = {"name": "vault"}
    team.apply(resource)


def test_a_yaml_password_that_reads_as_syntax_leaves_the_last_one(team):
    team.vault.set_secret("app", "user: app\npass: first\n")
    team.sync("env", **extract("yaml"))

    for password in ("!Secr3t", "&Secr3t", "#Secr3t"):
        team.vault.set_secret("app", f"user: app\npass: {password}\n")
        message = team.refresh("env", "InvalidValue")
        assert "line 2" in message and "quote" in message and "Secr3t" not in message
        assert team.data("env") == {"user": b"app", "pass": b"first"}

    team.vault.set_secret("app", "user: app\npass: '!Secr3t'\n")
    team.refresh("env")
    assert team.data("env") == {"user": b"app", "pass": b"!Secr3t"}


@pytest.mark.parametrize("text", ["!important", "&more"])
def test_a_manifest_value_that_reads_as_a_tag_or_an_anchor_is_refused(text):
    manifest = (
        "apiVersion: kvsync.io/v1\nkind: KeyVaultSecret\nmetadata: {name: env}\nspec:\n"
        "  vaultRef: {name: vault}\n  data: [{key: A, objectName: a}]\n"
        "  target:\n    annotations:\n      note: "
    )

    done = kvsync("validate", "-f", "-", stdin=f"{manifest}{text}\n")

    assert done.returncode == 1
    assert "quote it" in done.stdout + done.stderr
    assert kvsync("validate", "-f", "-", stdin=f"{manifest}'{text}'\n").returncode == 0


def test_flattened_dotenv_is_refused(team):
    team.vault.set_secret("app", "db_user=app\ndb_pass=x\n")
    team.sync("env", **extract("dotenv"))

    for line in ("db_user=app db_pass=x", "A=1 # db B=2 C=3"):
        team.vault.set_secret("app", line)
        assert "flattened" in team.refresh("env", "InvalidValue")
        assert team.data("env") == {"db_user": b"app", "db_pass": b"x"}


def test_a_connection_string_may_be_the_only_dotenv_line(team):
    team.vault.set_secret("app", "DB=Server=x;User ID=a;Password=p")

    assert team.sync("env", **extract("dotenv")) == {"DB": b"Server=x;User ID=a;Password=p"}


def test_a_missing_key_in_a_template_needs_a_default(team):
    team.vault.set_secret("db", "p")

    def spec(text):
        return {"data": entries(DB="db"), "target": {"template": {"data": {"out": text}}}}

    assert 'unknown key "typo"' in team.fails("env", "InvalidValue", **spec('{{ index . "typo" }}'))
    assert team.find("Secret", "env") is None
    assert team.sync("env", **spec('{{ index . "typo" | default .DB }}')) == {"out": b"p"}


@pytest.mark.parametrize("text", ["a\x85b", "a\x7f\x92\ufeff\uffff \u2028 é😀"], ids=["folded", "refused"])
def test_annotations_keep_every_character(team, text):
    team.vault.set_secret("db", "p")
    spec = {"vaultRef": {"name": "vault"}, "data": entries(DB="db"), "target": {"annotations": {"a": text}}}

    # The harness's own apply would be read as YAML too.
    team.kube.create(manifests.resource("KeyVaultSecret", "env", **spec), team.namespace)
    team.wait("env")

    assert team.get("Secret", "env")["metadata"]["annotations"]["a"] == text


def test_import_keeps_every_character():
    text = "a\x85\xa0\x7f\u2028à"

    [resource] = peers.convert([external_secret(target={"template": {"data": {"A": text}}})])

    assert resource["spec"]["target"]["template"]["data"] == {"A": text}


def test_an_imported_external_secret_gives_the_operators_bytes(team):
    team.vault.set_secret("app", '{"none": null, "name": "café", "price": 1.10}')
    texts = {"upper": "{{ .name | upper }}", "absent": '[{{ index . "absent" }}]'}
    old = external_secret(
        dataFrom=[{"extract": {"key": "app"}}],
        data=[remote("null", "app", property="none"), remote("float", "app", property="price")],
        target={"template": {"mergePolicy": "Merge", "data": texts}},
    )

    apply_imported(team, old)
    team.wait("env")

    assert {key: value.decode() for key, value in team.data("env").items()} == {
        "none": "",
        "name": "café",
        "price": "1.10",
        "null": "",
        "float": "1.1",
        "upper": "CAFÉ",
        "absent": "[]",
    }


@pytest.mark.parametrize(
    ("target", "optional"),
    [
        ({}, None),
        ({"deletionPolicy": "Merge"}, True),
        ({"deletionPolicy": "Delete"}, True),
        ({"deletionPolicy": "Delete", "creationPolicy": "Orphan"}, None),
    ],
)
def test_import_lets_keys_go_only_where_the_operator_does(target, optional):
    old = external_secret(dataFrom=[{"find": {"tags": {"a": "b"}}}], data=[remote("A", "a")], target=target)

    [spec] = (each["spec"] for each in peers.convert([old]))

    assert [spec["data"][0].get("optional"), spec["dataFrom"][0]["find"].get("optional")] == [optional] * 2


def test_an_imported_key_stays_when_only_its_property_goes(team):
    team.vault.set_secret("app", '{"a": "1", "b": "2"}')
    data = [remote(name, "app", property=name) for name in "ab"]
    apply_imported(team, external_secret(data=data, target={"deletionPolicy": "Merge"}))
    team.wait("env")

    team.vault.set_secret("app", '{"a": "1"}')

    assert 'no property "b"' in team.refresh("env", "InvalidValue")
    assert team.data("env") == {"a": b"1", "b": b"2"}


def test_an_imported_multi_key_secret_gives_null_as_empty(team):
    team.vault.set_secret("app", "a: ~\nb: x\n")
    source = {"name": "app", "type": "multi-key-value-secret", "contentType": "application/x-yaml"}

    apply_imported(team, akv_secret("env", source, secret={"name": "env"}))
    team.wait("env")

    assert team.data("env") == {"a": b"", "b": b"x"}


def test_an_imported_basic_auth_value_with_two_colons_says_what_to_do(team):
    team.vault.set_secret("login", "bob:pa:ss")
    output = {"name": "env", "type": "kubernetes.io/basic-auth"}

    apply_imported(team, akv_secret("env", {"name": "login", "type": "secret"}, secret=output))

    message = team.wait("env", "InvalidValue")
    assert "the secret login must be USERNAME:PASSWORD, with exactly one colon" in message
    assert "bob" not in message
