"""The JSON schemas, under kubeconform."""

import json
import sys

import pytest
import yaml

from tests.support.checkout import attempt, run
from tests.support.manifests import entries, resource
from tests.support.process import ROOT

LOCATIONS = ["{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json", "kvsync.json"]


@pytest.fixture(scope="module", params=LOCATIONS, ids=["by kind", "for editors"])
def kubeconform(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    run(sys.executable, ROOT / "scripts/json_schemas.py", folder)

    def judge(*documents):
        flags = [f"-schema-location={folder}/{request.param}", "-strict", "-verbose", "-output=json"]
        done = attempt("kubeconform", *flags, input=yaml.safe_dump_all(documents))
        return json.loads(done.stdout)["resources"]

    return judge


def test_they_accept_what_the_api_server_accepts(kubeconform):
    files = [ROOT / "tests/corpus/good.yaml", *(ROOT / "config/examples").glob("*.yaml")]
    documents = [each for path in files for each in yaml.safe_load_all(path.read_text()) if each]
    ours = [each for each in documents if each["apiVersion"] == "kvsync.io/v1"]
    ours.append(
        resource("KeyVaultSecret", "empty-field", vaultRef={"name": "a"}, data=entries(A="a"), target=None)
    )
    verdicts = kubeconform(*ours)
    assert [each for each in verdicts if each["status"] != "statusValid"] == []
    assert len(verdicts) == len(ours) and len({each["kind"] for each in verdicts}) == 5


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"data": [{"key": "A", "objectName": "a", "objectversion": "active"}]}, "objectversion"),
        ({"data": [{"key": "A"}]}, "objectName"),
        ({"data": entries(A="a"), "target": {"policy": "merge"}}, "policy"),
        ({"data": entries(A="a"), "suspend": "yes please"}, "suspend"),
    ],
)
def test_they_name_a_mistake(kubeconform, spec, named):
    (verdict,) = kubeconform(resource("KeyVaultSecret", "env", vaultRef={"name": "vault"}, **spec))
    assert verdict["status"] == "statusInvalid"
    assert named in json.dumps(verdict)
