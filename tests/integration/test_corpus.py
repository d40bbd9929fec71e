"""The API server, with the chart's definitions, and the agent's decoder give each manifest one verdict."""

import json
import re
import subprocess

import pytest
import yaml

from tests.support.controller import binary
from tests.support.process import ROOT, clean_environment


def corpus(name):
    documents = (ROOT / "tests/corpus" / name).read_text().split("---\n")[1:]
    return [pytest.param(text, id=yaml.safe_load(text)["metadata"]["name"]) for text in documents]


def validate(path):
    command = [binary(), "validate", "-f", path]
    return subprocess.run(command, env=clean_environment(), capture_output=True, text=True, timeout=30)


def submit(kube, text):
    return kube.run("kubectl", "create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=text)


@pytest.mark.parametrize("text", corpus("good.yaml"))
def test_both_accept(kube, tmp_path, text):
    assert "created" in submit(kube, text)
    (tmp_path / "m.yaml").write_text(text)
    (tmp_path / "m.json").write_text(json.dumps(yaml.safe_load(text), indent="\t"))
    for name in ("m.yaml", "m.json"):
        result = validate(tmp_path / name)
        assert (result.returncode, result.stderr) == (0, "")
        assert "is valid" in result.stdout


@pytest.mark.parametrize("text", corpus("bad.yaml"))
def test_both_refuse(kube, tmp_path, text):
    with pytest.raises(RuntimeError, match=r"is invalid|strict decoding error"):
        submit(kube, text)
    (tmp_path / "m.yaml").write_text(text)
    result = validate(tmp_path / "m.yaml")
    assert result.returncode == 1
    field = re.match(r"# fault: (.*)", text)[1]
    assert re.search(rf"m\.yaml: line \d+: {re.escape(field)}: ", result.stderr), result.stderr


def undescribed(schema, path):
    for name, child in schema.get("properties", {}).items():
        if "description" not in child and name not in ("apiVersion", "kind", "metadata"):
            yield f"{path}.{name}"
        yield from undescribed(child.get("items", child), f"{path}.{name}")


def test_kubectl_explain_has_words_for_every_field(kube):
    for definition in kube.list_all("CustomResourceDefinition"):
        if definition["spec"]["group"] == "kvsync.io":
            schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
            assert not list(undescribed(schema, definition["spec"]["names"]["kind"]))
    assert "at least 5s" in " ".join(
        kube.run("kubectl", "explain", "keyvaultsecret.spec.refreshInterval").split()
    )
