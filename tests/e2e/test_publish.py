"""`make publish` to a real registry, and the published chart on the kubelet."""

import base64
import json
import re

import pytest
import yaml

from tests.support import manifests
from tests.support.checkout import ARCH, attempt, run
from tests.support.install import NAMESPACE
from tests.support.node import NODE_IP
from tests.support.process import ROOT
from tests.support.registry import PASSWORD, USER, Registry


class Publisher:
    """Someone with a release in dist/, a signing key, and a home of their own."""

    def __init__(self, home, registry):
        self.dist = home / "dist"
        self.home = home
        self.host = registry.host
        self.env = {
            "DOCKER_CONFIG": str(home / "docker"),
            "HELM_CONFIG_HOME": str(home / "helm"),
            "HELM_CACHE_HOME": str(home / "helm"),
            "SSL_CERT_FILE": str(registry.ca_file),
            "COSIGN_PASSWORD": "a 'long' $password",
        }
        run(ROOT / "scripts/release", self.dist, "build")
        self.version = next(self.dist.glob("*.tgz")).stem.removeprefix("kvsync-")
        for name in ("cosign", "stranger"):
            self.run("cosign", "generate-key-pair", f"--output-key-prefix={name}")
        self.run("oras", "login", self.host, f"--username={USER}", "--password-stdin", input=PASSWORD)

    def run(self, *command, **options):
        return run(*command, env=self.env, cwd=self.home, **options)

    def publish(self, path, **env):
        env = self.env | {"REGISTRY": f"{self.host}/{path}", "KEY": str(self.home / "cosign.key")} | env
        return attempt(ROOT / "scripts/publish", self.dist, env=env)

    def verifies(self, command, *arguments, key="dist/cosign.pub"):
        flags = [f"--key={key}", "--private-infrastructure"]
        return attempt("cosign", command, *flags, *arguments, env=self.env, cwd=self.home)

    def repositories(self):
        return self.run("oras", "repo", "list", self.host).split()


@pytest.fixture(scope="module")
def publisher(cluster, tmp_path_factory):
    home = tmp_path_factory.mktemp("publisher")
    with Registry(home / "registry", NODE_IP) as registry:
        cluster.trust_registry(registry.host, registry.ca_file)
        yield Publisher(home, registry)


def check_signatures(publisher, image, chart):
    checksums = ["--signature=dist/SHA256SUMS.sig", "dist/SHA256SUMS"]
    platform = f"{image}@" + publisher.run("oras", "resolve", f"--platform=linux/{ARCH}", image).strip()
    sbom = ["--type=spdxjson", platform]
    for command in (
        ["verify", image],
        ["verify", chart],
        ["verify-blob", *checksums],
        ["verify-attestation", *sbom],
    ):
        assert publisher.verifies(*command, key="stranger.pub").returncode != 0
        verified = publisher.verifies(*command)
        assert verified.returncode == 0, verified.stderr
    statement = json.loads(base64.b64decode(json.loads(verified.stdout)["payload"]))
    assert "libssl3" in [each["name"] for each in statement["predicate"]["packages"]]


def test_a_published_chart_is_signed_and_gives_a_pod_its_variable(publisher, kube, kvsync, shop):
    done = publisher.publish("platform")
    assert done.returncode == 0, done.stderr
    registry, version = f"{publisher.host}/platform", publisher.version
    check_signatures(publisher, f"{registry}/kvsync:{version}", f"{registry}/charts/kvsync:{version}")

    login = {".dockerconfigjson": (publisher.home / "docker/config.json").read_text()}
    kube.apply(manifests.secret("registry", login, type="kubernetes.io/dockerconfigjson"), NAMESPACE)
    kvsync.uninstall()
    install = re.search(r"helm upgrade .*", done.stdout)[0].split()
    values = yaml.safe_dump(kvsync.values | {"imagePullSecrets": [{"name": "registry"}]})
    publisher.run(*install, f"--kubeconfig={kube.kubeconfig}", "--values=-", input=values)

    digest = (publisher.dist / f"kvsync-{version}-image.digest").read_text().strip()
    running = [pod["status"]["containerStatuses"][0]["imageID"] for pod in kvsync.pods()]
    assert running == [f"{registry}/kvsync@{digest}"] * 3
    shop.install()
    shop.wait_for_output("first one", "first one")


def test_publishing_again_is_harmless_and_replaces_no_other_content_unasked(publisher):
    chart = f"{publisher.host}/again/charts/kvsync:{publisher.version}"
    publisher.run("oras", "push", chart, "cosign.pub")
    other = publisher.run("oras", "resolve", chart)

    refused = publisher.publish("again")
    assert refused.returncode == 1 and "REPLACE=1" in refused.stderr
    assert publisher.run("oras", "resolve", chart) == other
    assert "again/kvsync" not in publisher.repositories()

    assert publisher.publish("again", REPLACE="1").returncode == 0
    ours = publisher.run("oras", "resolve", chart)
    assert publisher.publish("again").returncode == 0
    assert publisher.run("oras", "resolve", chart) == ours != other


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"COSIGN_PASSWORD": "wrong"}, "decryption failed"),
        ({"DOCKER_CONFIG": "/nonexistent"}, "oras login"),
        ({"REGISTRY": "refused"}, "must be a host"),
        ({"KEY": ""}, "usage"),
    ],
)
def test_nothing_is_pushed_unless_all_can_be_signed_and_pushed(publisher, env, said):
    done = publisher.publish("refused", **env)
    assert done.returncode != 0 and said in done.stderr
    assert [each for each in publisher.repositories() if each.startswith("refused")] == []


def test_a_release_that_was_changed_is_not_signed(publisher):
    sbom = next(publisher.dist.glob("*.spdx.json"))
    original = sbom.read_bytes()
    sbom.write_bytes(original + b" ")
    try:
        assert "has changed" in publisher.publish("changed").stderr
    finally:
        sbom.write_bytes(original)
    assert "changed/kvsync" not in publisher.repositories()
