"""The SecretProviderClass definition, when the Secrets Store CSI Driver is installed after kvsync."""

import shutil

import pytest
import yaml

from tests.support.cluster import Cluster
from tests.support.install import CHART
from tests.support.wait import wait_for

DEFINITION, CLASSES = "CustomResourceDefinition", "secretproviderclasses.secrets-store.csi.x-k8s.io"


@pytest.fixture(scope="module")
def kube(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), audited=False) as cluster:
        yield cluster.kube


@pytest.fixture(scope="module")
def upgrade(kube, tmp_path_factory):
    """Installs or upgrades the chart's part in this, and tells whether the release holds the definition."""
    chart = shutil.copytree(CHART, tmp_path_factory.mktemp("chart") / "kvsync")
    for each in chart.glob("templates/*.yaml"):
        if each.stem not in ("configmap", "crd-provider-class"):
            each.unlink()

    def run(*flags):
        done = kube.run("helm", "upgrade", "--install", "kvsync", chart, "--reset-values", "-o=yaml", *flags)
        return CLASSES in yaml.safe_load(done)["manifest"]

    return run


@pytest.fixture
def theirs(kube, upgrade, tmp_path):
    """A chart that has another definition in crds/. kvsync's definition is in the cluster."""
    definition = yaml.safe_load((CHART / "definitions/compat/provider-class.yaml").read_text())
    definition["metadata"]["annotations"] = {"made-by": "them"}
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "theirs"
    (tmp_path / "crds").mkdir()
    (tmp_path / "crds/class.yaml").write_text(yaml.safe_dump(definition))
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: theirs, version: 1.0.0}")
    assert upgrade()
    yield tmp_path
    if kube.find(DEFINITION, CLASSES):
        kube.delete(DEFINITION, CLASSES)
    wait_for(lambda: not kube.find(DEFINITION, CLASSES), "the definition to go")


def assert_left_alone(kube, upgrade, *flags):
    def state():
        found = kube.get(DEFINITION, CLASSES)
        metadata = found["metadata"]
        assert "deletionTimestamp" not in metadata
        return metadata["uid"], metadata["annotations"]["made-by"], found["spec"]

    before = state()
    upgrade(*flags)
    assert state() == before
    assert not upgrade(*flags)
    assert state() == before


# The driver's chart has the definition in crds/, and applies it with kubectl in a hook as well.
@pytest.mark.parametrize("verb", ["apply", "replace"])
def test_a_definition_that_kubectl_wrote_over_ours_is_left_alone(kube, upgrade, theirs, verb):
    kube.run("kubectl", verb, "--filename", theirs / "crds")
    assert_left_alone(kube, upgrade)


@pytest.mark.parametrize("wanted", ["true", "false"])
def test_a_definition_that_helm_wrote_over_ours_is_not_deleted(kube, upgrade, theirs, wanted):
    kube.run("helm", "install", f"theirs-{wanted}", theirs)
    assert_left_alone(kube, upgrade, f"--set=crds.secretProviderClass={wanted}")


def test_nor_is_it_deleted_from_a_release_that_has_no_record_of_it(kube, upgrade, theirs):
    kube.patch("ConfigMap", "kvsync", "default", {"metadata": {"annotations": None}})
    kube.run("kubectl", "replace", "--filename", theirs / "crds")
    assert_left_alone(kube, upgrade)
