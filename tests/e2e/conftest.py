"""Fixtures: the shipped image and chart on a real kubelet. These replace the loopback ones."""

import inspect
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.app import VAULTS, App
from tests.e2e.releases import Kvsync, Shop, printed
from tests.support import manifests
from tests.support.cluster import ISSUER
from tests.support.identity_binding import start_token_proxy
from tests.support.install import NAMESPACE
from tests.support.kube import Json, Kube
from tests.support.node import NODE_IP, NodeCluster, in_sandbox
from tests.support.process import ROOT
from tests.support.team import Team
from tests.support.vault import PUBLIC, LocalAzure
from tests.support.vault.token_proxy import SERVICE_HOST

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}
# hostAliases has no wildcards, so each test's vault has the same name.
VAULT = "shop-prod"


@pytest.fixture(scope="session")
def azure(tmp_path_factory: pytest.TempPathFactory) -> Iterator[LocalAzure]:
    if not in_sandbox():
        pytest.skip("real pods need root: run these under tests/support/node-sandbox")
    with LocalAzure(tmp_path_factory.mktemp("azure"), (NODE_IP, 443)) as running:
        yield running


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory, azure: LocalAzure) -> Iterator[NodeCluster]:
    with NodeCluster(tmp_path_factory.mktemp("node")) as running:
        running.load_image(Path(os.environ.get("KVSYNC_IMAGE", ROOT / "build/kvsync-image.tar")))
        running.kube.apply(manifests.namespace(NAMESPACE, PRIVILEGED))
        azure.entra.trust_issuer(ISSUER, running.kube.request("GET", "/openid/v1/jwks"))
        start_token_proxy(running, azure)
        yield running


@pytest.fixture(scope="session")
def kube(cluster: NodeCluster) -> Kube:
    return cluster.kube


@pytest.fixture(scope="session")
def release(kube: Kube, azure: LocalAzure) -> Kvsync:
    hosts = [f"{name}.{PUBLIC.vault_suffix}" for name in [VAULT, *VAULTS]]
    values = {
        "hostAliases": [{"ip": NODE_IP, "hostnames": [*hosts, PUBLIC.login_host, SERVICE_HOST]}],
        "caBundle": azure.ca_file.read_text(),
        "extraEnv": [{"name": "AZURE_POD_IDENTITY_AUTHORITY_HOST", "value": azure.imds_url}],
        "config": {"node": {"nmiPort": azure.nmi_port}},
    }
    return Kvsync(kube, values)


@pytest.fixture
def kvsync(kube: Kube, release: Kvsync) -> Iterator[Kvsync]:
    """The release, installed again if an earlier test changed or removed it."""
    try:
        release.restore()
        yield release
    finally:
        # pytest shows this only for a test that failed.
        print(*(printed(kube, pod)[-3000:] for pod in release.pods()))
    for pod in release.pods():
        restarts = [each["restartCount"] for each in pod["status"]["containerStatuses"]]
        assert restarts == [release.kills[pod["metadata"]["uid"]]], pod["status"]


@pytest.fixture
def app(
    azure: LocalAzure, kube: Kube, kvsync: Kvsync, request: pytest.FixtureRequest
) -> Iterator[App | None]:
    if request.node.get_closest_marker("side_by_side"):
        yield None  # Its thread makes one.
    else:
        with App(kube, azure) as made:
            yield made


_STARTED = pytest.StashKey[Future[None]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "side_by_side: runs in a thread, at the same time as the others so marked"
    )


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keeps side-by-side tests together, so that no other test disturbs the release while they run."""
    items.sort(key=lambda item: item.get_closest_marker("side_by_side") is not None)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """The first side-by-side test starts them all. They may take parameters, `app` and `kvsync`."""
    if not pyfuncitem.get_closest_marker("side_by_side"):
        return None
    shared: Json = pyfuncitem.funcargs

    def run(item: pytest.Function, kube: Kube, azure: LocalAzure, kvsync: Kvsync) -> None:
        with App(kube, azure) as made:
            known = {"app": made, "kvsync": kvsync} | (
                item.callspec.params if hasattr(item, "callspec") else {}
            )
            item.function(**{name: known[name] for name in inspect.signature(item.function).parameters})

    if _STARTED not in pyfuncitem.stash:
        pool = ThreadPoolExecutor(len(VAULTS))
        for item in pyfuncitem.session.items:
            if isinstance(item, pytest.Function) and item.get_closest_marker("side_by_side"):
                item.stash[_STARTED] = pool.submit(
                    run, item, shared["kube"], shared["azure"], shared["kvsync"]
                )
        pool.shutdown(wait=False)
    pyfuncitem.stash[_STARTED].result()
    return True


@pytest.fixture
def team(kube: Kube, azure: LocalAzure, kvsync: Kvsync) -> Iterator[Team]:
    """A Team whose KeyVault signs in with workload identity."""
    made = Team(kube, azure, labels=RESTRICTED)
    made.vault = azure.new_vault(VAULT, made.tenant)
    made.vault.grant(made.identity)
    made.connect(made.workload_identity_auth())
    yield made
    kube.delete("Namespace", made.namespace)


@pytest.fixture
def shop(team: Team) -> Shop:
    team.vault.set_secret("db-password", "one")
    return Shop(team)
