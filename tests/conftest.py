"""Fixtures: one control plane and one local Azure a session, fresh namespaces and vaults a test."""

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.support import external
from tests.support.audit import AuditLog
from tests.support.azurite import Azurite
from tests.support.cluster import ISSUER, Cluster
from tests.support.controller import Controller, ControllerSlot
from tests.support.identity_binding import start_token_proxy
from tests.support.install import CHART, install_without_pods
from tests.support.kube import Kube
from tests.support.team import Team
from tests.support.vault import LocalAzure


def _forbid_skip(report: pytest.TestReport | pytest.CollectReport) -> None:
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped when CI=true: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _forbid_skip(report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _forbid_skip(report)
    slot = getattr(item, "funcargs", {}).get("controller_slot")
    if report.failed and slot:
        report.sections.append(("end of the controller's log", slot.current.logs()[-3000:]))
    return report


@pytest.fixture(scope="session")
def azure(tmp_path_factory: pytest.TempPathFactory) -> Iterator[LocalAzure]:
    with LocalAzure(tmp_path_factory.mktemp("azure")) as running:
        yield running


@pytest.fixture(scope="session")
def azurite(tmp_path_factory: pytest.TempPathFactory, azure: LocalAzure) -> Iterator[Azurite]:
    with Azurite(tmp_path_factory.mktemp("azurite"), azure) as running:
        yield running


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory, azure: LocalAzure) -> Iterator[Cluster]:
    """A control plane that has everything of the chart but its pods, and whose tokens Azure can check."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        install_without_pods(running.kube, running.directory / "controller.kubeconfig")
        running.start_controllers()
        azure.entra.trust_issuer(ISSUER, running.kube.request("GET", "/openid/v1/jwks"))
        yield running


@pytest.fixture(scope="session")
def kube(cluster: Cluster) -> Kube:
    """The cluster's administrator."""
    return cluster.kube


@pytest.fixture
def token_proxy(cluster: Cluster, azure: LocalAzure) -> dict[str, str]:
    """Starts the cluster's token proxy, and gives the variables by which AKS leads a pod to it."""
    return {
        "AZURE_KUBERNETES_TOKEN_PROXY": f"https://{azure.address[0]}:{azure.address[1]}",
        "AZURE_KUBERNETES_SNI_NAME": start_token_proxy(cluster, azure).name,
        "AZURE_KUBERNETES_CA_FILE": str(cluster.directory / "ca.crt"),
    }


@pytest.fixture(scope="session")
def controller_kubeconfig(cluster: Cluster) -> Path:
    """Signs in as the chart's service account."""
    return cluster.directory / "controller.kubeconfig"


@pytest.fixture
def audit(cluster: Cluster) -> AuditLog:
    """The controller's API calls since this test began."""
    return cluster.audit()


@pytest.fixture(scope="session")
def session_controller_slot(
    tmp_path_factory: pytest.TempPathFactory, azure: LocalAzure, controller_kubeconfig: Path
) -> Iterator[ControllerSlot]:
    env = azure.environment() | {"KUBECONFIG": str(controller_kubeconfig)}
    slot = ControllerSlot(tmp_path_factory.mktemp("controller"), env)
    yield slot
    slot.current.stop()


@pytest.fixture
def controller_slot(session_controller_slot: ControllerSlot) -> Iterator[ControllerSlot]:
    yield session_controller_slot
    session_controller_slot.end_test()


@pytest.fixture
def controller(controller_slot: ControllerSlot) -> Controller:
    """The shared controller, on default settings. A test may stop or restart it."""
    return controller_slot.shared()


@pytest.fixture
def own_controller(controller_slot: ControllerSlot) -> Callable[..., Controller]:
    """`own_controller(settings, env)` starts a controller in place of the shared one, for this test."""
    return controller_slot.own


@pytest.fixture
def new_team(
    request: pytest.FixtureRequest, kube: Kube, azure: LocalAzure, controller_slot: ControllerSlot
) -> Iterator[Callable[..., Team]]:
    """Makes Teams, with no KeyVault yet. The shared controller runs, unless the test has its own."""
    if "own_controller" in request.fixturenames:
        controller_slot.current.stop()
    else:
        controller_slot.shared()
    teams: list[Team] = []

    def make(**options: Any) -> Team:
        teams.append(Team(kube, azure, **options))
        return teams[-1]

    yield make
    # Deleting the namespaces would cost more CPU than most tests do. Without resources they are inert.
    kube.delete_all("ClusterKeyVaultSecret")
    for each in teams:
        kube.delete_all("KeyVaultSecret", each.namespace)
        kube.delete_all("KeyVaultPush", each.namespace)
        kube.delete_all("KeyVault", each.namespace)
        each.vault.faults.clear()
    kube.delete_all("ClusterKeyVault")


@pytest.fixture
def team(new_team: Callable[..., Team]) -> Team:
    """A Team whose KeyVault signs in with a client secret."""
    made = new_team()
    made.connect()
    return made


@pytest.fixture
def officer(team: Team) -> Team:
    """A Team whose identity may also write to its vault."""
    team.vault.grant(team.identity, write=True)
    return team


@pytest.fixture(scope="session")
def serving_kubeconfig(cluster: Cluster) -> Path:
    """Signs in as a second release, which serves External Secrets' kinds and has installed their CRDs."""
    path = cluster.directory / "serving.kubeconfig"
    values = {
        "config": external.SETTINGS | {"lease": {"name": "kvsync"}},
        "crds": {"enabled": False},
        "node": {"enabled": False},
    }
    cluster.kube.run(
        "kubectl", "apply", "--server-side", "-f", CHART / "definitions/compat/external-secrets.yaml"
    )
    install_without_pods(cluster.kube, path, "serving", values)
    cluster.kube.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
    cluster.start_controllers()
    return path


@pytest.fixture
def serve(own_controller: Callable[..., Controller], serving_kubeconfig: Path) -> Callable[..., Controller]:
    """`serve(**settings)` starts that release's controller."""
    env = {"KUBECONFIG": str(serving_kubeconfig)}
    return lambda **settings: own_controller(external.SETTINGS | settings, env)


@pytest.fixture
def tenant(serve: Callable[..., Controller], new_team: Callable[..., Team]) -> Iterator[external.Tenant]:
    """A Team that has the SecretStore "shop". No controller runs yet."""
    made = external.Tenant(new_team())
    yield made
    made.clean_up()
