"""The controller's connections to the API server, when they die silently or trail each other."""

import asyncio
import contextlib

import pytest
import yaml

from tests.faults.relay import Relay
from tests.support.manifests import entries
from tests.support.stalling_relay import StallingRelay
from tests.support.team import condition
from tests.support.wait import holds, wait_for


class StallingProxy(StallingRelay):
    """Its tunnels all lead to the API server."""

    async def _serve(self, from_client, client):
        with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await from_client.readuntil(b"\r\n\r\n")
            client.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await super()._serve(from_client, client)


@pytest.fixture
def relay(cluster, request):
    """On IPv6, as the API server is in an IPv6 cluster."""
    with getattr(request, "param", StallingRelay)(cluster.api_port, "::1") as running:
        yield running


@pytest.fixture
def relayed(relay, own_controller, controller_kubeconfig, tmp_path):
    config = yaml.safe_load(controller_kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= {
        "server": f"https://[::1]:{relay.port}",
        "tls-server-name": "localhost",
    }
    if isinstance(relay, StallingProxy):
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://[::1]:{relay.port}"
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(config))
    controller = own_controller(env={"KUBECONFIG": str(kubeconfig), "NO_PROXY": "::1,127.0.0.1"})
    yield controller
    controller.stop()


def test_a_controllers_watches_and_calls_share_a_connection(team, relayed, relay):
    team.vault.set_secret("db", "one")
    team.sync("env", data=entries(DB="db"))

    assert len(relay.links) == 1


@pytest.mark.parametrize("relay", [StallingRelay, StallingProxy], indirect=True)
def test_connections_that_stop_passing_bytes_are_replaced(team, relayed, relay):
    team.vault.set_secret("db", "one")
    team.sync("before", data=entries(DB="db"))

    relay.stall(*relay.links.copy())
    team.declare("after", data=entries(DB="db"))

    team.wait("after", timeout=45)
    assert team.data("after") == {"DB": b"one"}
    wait_for(lambda: relayed.get("/readyz")[0] == 200, "readiness")


def test_a_leader_whose_watches_cannot_connect_is_not_ready(
    own_controller, cluster, controller_kubeconfig, tmp_path
):
    with Relay(cluster.api_port) as relay:
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(
            controller_kubeconfig.read_text().replace(f":{cluster.api_port}", f":{relay.port}")
        )
        # The term outlasts the cut, so only the watches can tell.
        controller = own_controller({"lease": {"duration": "10m"}}, {"KUBECONFIG": str(kubeconfig)})
        try:
            with relay.cut():
                wait_for(lambda: controller.get("/readyz")[0] == 503, "it to be unready")
                assert controller.get("/healthz")[0] == 200
            wait_for(lambda: controller.get("/readyz")[0] == 200, "it to be ready again")
        finally:
            controller.stop()


# Through a proxy, each watch has a connection of its own.
@pytest.mark.parametrize("relay", [StallingProxy], indirect=True)
def test_a_vault_whose_watch_is_behind_is_not_reported_missing(team, relayed, relay):
    team.vault.set_secret("db", "one")
    team.wait("vault", kind="KeyVault")
    # The connection that carries a large edit of a KeyVault is their watch.
    size = 200_000
    before = {link: link.received for link in relay.links.copy()}
    team.connect(name="marker")
    team.wait("marker", kind="KeyVault")
    team.patch("KeyVault", "marker", {"metadata": {"annotations": {"padding": "x" * size}}})
    watch = wait_for(
        lambda: [link for link in relay.links.copy() if link.received > before.get(link, 0) + size]
    )

    relay.stall(*watch)
    team.connect(name="late")
    team.declare("env", vaultRef={"name": "late"}, data=entries(DB="db"))
    team.fails("typo", "VaultRefNotFound", vaultRef={"name": "absent"}, data=entries(DB="db"))

    holds(lambda: condition(team.get("KeyVaultSecret", "env")).get("status") != "False", "no failure")
    relay.resume(*watch)
    team.wait("env")
    assert [each["involvedObject"]["name"] for each in team.events("VaultRefNotFound")] in ([], ["typo"])
