"""Event-driven refresh, against Azurite. Polls are an hour apart unless a test says otherwise."""

import pytest

from tests.support import manifests, pki
from tests.support.azurite import new_version_event
from tests.support.manifests import entries
from tests.support.team import condition
from tests.support.vault.entra import STORAGE_RESOURCE
from tests.support.wait import holds, wait_for


@pytest.fixture
def queue(azurite):
    return azurite.new_queue(manifests.unique("queue"))


def listen(team, url, vault=None):
    spec = {"url": (vault or team.vault).url, "auth": team.client_secret_auth(), "events": {"queueUrl": url}}
    team.apply(manifests.resource("KeyVault", "vault", **spec))


def says(team, text, name="vault", kind="KeyVault"):
    """Waits until the vault is Ready with this in its message."""

    def said():
        ready = condition(team.get(kind, name))
        assert ready.get("status") == "True", ready
        assert text in ready["message"], ready
        return ready["message"]

    return wait_for(said, f"{kind}/{name} to say {text}")


def follow(team, interval="1h", **spec):
    data = team.sync("env", refreshInterval=interval, data=entries(KEY="key"), **spec)
    assert data == {"KEY": b"one"}


def gauge(controller, team):
    return controller.metrics().values("kvsync_event_queue_up", kind="KeyVault", namespace=team.namespace)


def wait_until_empty(queue):
    wait_for(lambda: queue.length() == 0, "the queue to be emptied")


@pytest.fixture
def shop(new_team, queue):
    """A team that listens to the queue, and has the vault's "key" in its Secret "env"."""
    team = new_team()
    team.vault.set_secret("key", "one")
    queue.grant(team.identity)
    listen(team, queue.url)
    says(team, f"listening to {queue.url}")
    follow(team)
    return team


def test_every_form_of_event_delivers_the_new_version(shop, queue, controller):
    for cloud_events, plain in [(False, False), (False, True), (True, False), (True, True)]:
        value = f"{cloud_events} {plain}"
        version = shop.vault.set_secret("key", value)
        queue.send(new_version_event(shop.vault, "KEY", version, cloud_events=cloud_events), plain=plain)
        shop.wait_for_data("env", {"KEY": value.encode()})

    wait_until_empty(queue)
    assert gauge(controller, shop) == [1]
    assert {each["reason"] for each in wait_for(shop.events)} == {"Rotated"}
    assert {token.resource for token in shop.identity.tokens} == {STORAGE_RESOURCE, "https://vault.azure.net"}
    assert not any(token.text in controller.logs() for token in shop.identity.tokens)


def test_broken_events_repeats_and_strangers_are_deleted_and_cost_nothing(
    shop, queue, new_team, controller, audit
):
    def counts():
        metrics = controller.metrics()
        results = ("accepted", "ignored", "malformed")
        return [metrics.total("kvsync_event_notices_total", result=each) for each in results]

    held = new_version_event(shop.vault, "key", shop.status("env")["objects"][0]["version"])
    stranger = new_team().vault
    before = counts()
    shop.vault.requests.reset()
    audit.reset()

    for name in ("<b>tell-tale</b> & é", "{", "x" * 10_000):
        queue.announce(shop.vault, name, "1")
    queue.send(held)
    queue.send(held)
    queue.announce(shop.vault, "unused", "1")
    queue.announce(stranger, "key", "1")
    queue.send(held | {"eventType": "Microsoft.KeyVault.SecretNearExpiry"})
    wait_until_empty(queue)

    assert [now - then for now, then in zip(counts(), before, strict=True)] == [3, 2, 3]
    assert shop.vault.requests.count() == stranger.requests.count() == 0
    assert audit.writes(shop.namespace) == []
    assert "tell-tale" not in controller.logs()


def test_an_applications_queue_is_left_as_it_is(new_team, queue, controller):
    team, orders = (
        new_team(),
        ['{"order": "tell-tale"}', "plain", '{"type": "Microsoft.Storage.BlobCreated"}'],
    )
    for order in orders:
        queue.put(order)
    queue.grant(team.identity)
    listen(team, queue.url)

    message = says(team, "not Key Vault's events")
    wait_for(lambda: team.events("EventQueueFailed"), "a warning")
    assert queue.untouched() == orders
    assert gauge(controller, team) == [0]
    assert "tell-tale" not in message + controller.logs()

    queue.delete()
    queue.create()
    team.refresh("vault", kind="KeyVault")
    says(team, "listening")


def test_a_cluster_vaults_queue_renews_a_certificate_that_another_identity_reads(team, new_team, queue):
    team.vault.set_certificate("cert", pki.issue("old"))
    team.sync("tls", refreshInterval="1h", dataFrom=[{"tls": {"objectName": "cert"}}])
    platform = new_team(tenant=team.tenant)
    queue.grant(platform.identity)
    auth, events = platform.client_secret_auth(cluster_wide=True), {"queueUrl": queue.url}
    platform.apply(
        manifests.resource("ClusterKeyVault", "events", url=team.vault.url, auth=auth, events=events)
    )
    says(platform, "listening", "events", "ClusterKeyVault")

    leaf, intermediate, _ = pki.chain("shop.example.com")
    version = team.vault.set_certificate("cert", leaf, [leaf, intermediate])
    queue.send(new_version_event(team.vault, "cert", version, kind="Certificate"))

    team.wait_for_data("tls", {"tls.crt": leaf.pem + intermediate.pem, "tls.key": leaf.key_pem})


def test_a_tenants_queue_causes_no_read_of_a_vault_that_it_does_not_use(team, new_team, queue):
    team.vault.set_secret("key", "one")
    follow(team)
    other = new_team()
    queue.grant(other.identity)
    listen(other, queue.url, team.vault)
    says(other, "listening")
    team.vault.requests.reset()

    queue.announce(team.vault, "key", "1")
    wait_until_empty(queue)

    holds(lambda: team.vault.requests.count() == 0, "the vault is left alone", 0.5)


def test_a_failing_queue_is_shown_while_polling_goes_on(new_team, queue, controller):
    team = new_team()
    team.vault.set_secret("key", "one")
    listen(team, queue.url)
    follow(team, "5s")

    assert "Storage Queue Data Message Processor" in says(team, "event queue fails: AccessDenied")
    assert gauge(controller, team) == [0]
    wait_for(lambda: team.events("EventQueueFailed"), "a warning")
    team.vault.set_secret("key", "two")
    team.wait_for_data("env", {"KEY": b"two"})

    queue.delete()
    queue.grant(team.identity)
    team.refresh("vault", kind="KeyVault")
    says(team, "HTTP 404 QueueNotFound")

    queue.create()
    team.refresh("vault", kind="KeyVault")
    says(team, "listening")
    assert gauge(controller, team) == [1]
    wait_for(lambda: team.events("EventQueueRecovered"), "word of the recovery")


def test_a_revoked_token_is_replaced(shop, queue):
    shop.identity.revoke_tokens()
    queue.announce(shop.vault, "key", shop.vault.set_secret("key", "two"))
    shop.wait_for_data("env", {"KEY": b"two"})
    assert queue.requests.count(status=401) > 0


def test_a_queue_outside_the_cloud_gets_no_token(new_team, azure, controller):
    team, host = new_team(), "shopevents.queue.example"
    azure.add_hosts(host)
    team.vault.set_secret("key", "one")
    listen(team, f"https://{host}/cluster")
    follow(team)

    says(team, f"NotAllowed: {host} is not a queue in the vault's cloud")
    assert gauge(controller, team) == [0]
    assert azure.tunnels[host] == 0
    assert STORAGE_RESOURCE not in {token.resource for token in team.identity.tokens}


def test_a_restart_writes_nothing_and_dropping_the_queue_ends_listening(shop, queue, controller, audit):
    audit.reset()
    controller.restart()
    wait_for(lambda: gauge(controller, shop) == [1], "listening to resume")
    holds(lambda: audit.writes(shop.namespace) == [], "nothing is written", 0.5)

    shop.connect()
    assert "listening" not in shop.wait("vault", kind="KeyVault")
    assert gauge(controller, shop) == []
    queue.announce(shop.vault, "key", "1")
    holds(lambda: queue.length() == 1, "the message stays", 1.5)


def test_a_queue_that_never_hears_of_changes_is_reported_until_it_does(shop, queue, controller):
    for value in ("two", "three", "four"):
        shop.vault.set_secret("key", value)
        shop.refresh("env")

    # The controller waits half a minute for late events.
    wait_for(lambda: shop.events("EventQueueFailed"), "the Event", timeout=90)
    assert "system-assigned identity" in says(shop, "no event")
    assert gauge(controller, shop) == [0]
    controller.restart()
    shop.refresh("env")
    assert shop.status("vault", "KeyVault")["facts"]["eventQueue"] == "silent"

    queue.announce(shop.vault, "key", shop.vault.set_secret("key", "five"))

    says(shop, "listening to")
