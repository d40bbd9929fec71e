"""The namespaces, credentials and vault objects that every controller is asked to serve."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from tests.bench.api import create_all
from tests.bench.lab import OBJECT_AGE, Lab
from tests.support import manifests
from tests.support.kube import Json
from tests.support.vault import Vault

# Every namespace has a Secret of this name, with these keys. Its resource for the lab's own vault is STORE.
CREDENTIAL, ID_KEY, SECRET_KEY = "credential", "clientid", "clientsecret"
STORE = "vault"
KEYS = 3


@dataclass(frozen=True)
class Item:
    """One resource, and its Secret. `store` names the resource of its vault."""

    namespace: str
    name: str
    store: str = STORE
    keys: int = KEYS

    @property
    def objects(self) -> dict[str, str]:
        """The vault's object for each key."""
        usual = {"USER": f"{self.name}-user", "PASSWORD": f"{self.name}-password", "SHARED": self.namespace}
        return usual | {f"KEY{number}": f"{self.name}-{number}" for number in range(KEYS, self.keys)}


def placed(manifest: Json, namespace: str) -> Json:
    return {**manifest, "metadata": {**manifest["metadata"], "namespace": namespace}}


def new_credential(lab: Lab, vaults: Iterable[Vault]) -> dict[str, str]:
    """The Secret's data for a new identity that may read those vaults."""
    identity = lab.vault.tenant.new_identity()
    for vault in vaults:
        vault.grant(identity)
    return {ID_KEY: identity.client_id, SECRET_KEY: identity.new_secret()}


class Workload:
    """Creates the namespaces and their credentials. Stocks the vaults for `items`, but not for `later`."""

    def __init__(
        self, lab: Lab, namespaces: int, resources: int, later: int = 0, vaults: int = 1, keys: int = KEYS
    ):
        stores = [STORE, *(f"{STORE}-{number}" for number in range(1, vaults))]
        self.vaults = dict(zip(stores, lab.vaults(vaults), strict=True))
        self._values: dict[tuple[str, str], str] = {}  # By store and object.
        self.namespaces = [f"team-{number}" for number in range(min(namespaces, resources))]
        items = [
            Item(
                self.namespaces[number % len(self.namespaces)], f"app-{number}", stores[number % vaults], keys
            )
            for number in range(resources + later)
        ]
        self.items, self.later = items[:resources], items[resources:]
        self.stock(self.items)

        # The vaults that each namespace reads, by store.
        self.stores: dict[str, dict[str, Vault]] = {namespace: {} for namespace in self.namespaces}
        for item in items:
            self.stores[item.namespace][item.store] = self.vaults[item.store]
        self.credentials = {name: new_credential(lab, read.values()) for name, read in self.stores.items()}
        create_all(lab.kube, map(manifests.namespace, self.namespaces))
        create_all(
            lab.kube,
            (placed(manifests.secret(CREDENTIAL, data), name) for name, data in self.credentials.items()),
        )

    def stock(self, items: Iterable[Item]) -> None:
        """Puts their objects in their vaults, unless they are there."""
        wanted = {(item.store, name) for item in items for name in item.objects.values()}
        for store, name in wanted - self._values.keys():
            value = self._values[store, name] = secrets.token_hex(16)
            self.vaults[store].set_secret(name, value, age=OBJECT_AGE)

    def data(self, item: Item) -> dict[str, str]:
        return {key: self._values[item.store, name] for key, name in item.objects.items()}

    def sample(self, count: int) -> list[Item]:
        """Up to `count` items from first to last, over all namespaces, and the same in every run."""
        count = min(count, len(self.items))
        step = len(self.items) // count
        return [self.items[number * step + number % step] for number in range(count)]

    def choose_password(self, item: Item) -> None:
        """Changes `data`, but not yet the vault."""
        self._values[item.store, item.objects["PASSWORD"]] = secrets.token_hex(16)

    def store_password(self, item: Item) -> str:
        """Returns the new version."""
        name = item.objects["PASSWORD"]
        return self.vaults[item.store].set_secret(name, self._values[item.store, name])
