"""What the vaults were given, and whether each version of a Secret is whole and no older than the last."""

import hashlib
import threading
from collections import Counter
from collections.abc import Mapping


class Violation(Exception):
    """A promise was broken. Not an AssertionError, which `wait_for` takes to mean "not yet"."""


def value(source: str, key: str, generation: int) -> str:
    """What the vault's object `source` holds for `key`. It names its generation, and no part of it passes."""
    return f"{generation}:" + hashlib.sha512(f"{source} {key} {generation}".encode()).hexdigest()


class Ledger:
    """`sources` gives, for each Secret, the vault object behind each key. `pairs` gives, for some, two
    objects that are always rotated together. Safe to use from any thread."""

    def __init__(self, sources: Mapping[str, Mapping[str, str]], pairs: Mapping[str, tuple[str, str]]):
        self.sources = sources
        self.pairs = pairs
        self.versions_seen = 0
        self.pairs_seen = 0  # Versions that brought a new generation of a pair.
        self._lock = threading.Lock()
        self._issued: Counter[str] = Counter()  # By object, the latest generation.
        self._versions: Counter[str] = Counter()  # By Secret.
        self._held: dict[str, dict[str, int]] = {secret: {} for secret in sources}  # Generations, by object.

    def issue(self, source: str) -> int:
        """The object's next generation. Call this before the vault has it."""
        with self._lock:
            self._issued[source] += 1
            return self._issued[source]

    def issued(self) -> dict[str, int]:
        with self._lock:
            return dict(self._issued)

    def behind(self, wanted: Mapping[str, int]) -> list[str]:
        """The Secrets that have yet to reach these generations of their objects."""
        with self._lock:
            return [
                secret
                for secret, held in self._held.items()
                if any(held.get(each, 0) < wanted.get(each, 0) for each in self.sources[secret].values())
            ]

    def record(self, secret: str, version: int, data: Mapping[str, bytes] | None) -> None:
        """Judges a write, or with no data a deletion. `version` counts a Secret's writes from 1."""
        if secret not in self.sources:
            return
        if data is None:
            raise Violation(f"Secret {secret} is missing: it was deleted")
        with self._lock:
            if version != self._versions[secret] + 1:
                raise Violation(f"the observer missed version {self._versions[secret] + 1} of {secret}")
            held = self._generations(secret, data)
            for source, before in self._held[secret].items():
                if held[source] < before:
                    raise Violation(
                        f"Secret {secret} is older than before: {source} went from generation {before} "
                        f"to {held[source]}"
                    )
            if secret in self.pairs:
                first, second = self.pairs[secret]
                if held[first] != held[second]:
                    raise Violation(
                        f"Secret {secret} holds a mixed pair: generation {held[first]} of {first} "
                        f"beside {held[second]} of {second}"
                    )
                self.pairs_seen += held[first] > self._held[secret].get(first, held[first])
            self._held[secret], self._versions[secret] = held, version
            self.versions_seen += 1

    def _generations(self, secret: str, data: Mapping[str, bytes]) -> dict[str, int]:
        if data.keys() != self.sources[secret].keys():
            raise Violation(f"Secret {secret} is partial: its keys are {sorted(data)}")
        held: dict[str, int] = {}
        for key, source in self.sources[secret].items():
            named = data[key].partition(b":")[0]
            generation = int(named) if named.isdigit() else 0
            if (
                not 0 < generation <= self._issued[source]
                or data[key] != value(source, key, generation).encode()
            ):
                raise Violation(f"Secret {secret} is partial: {source} never held {key}={data[key]!r}")
            if held.setdefault(source, generation) != generation:
                raise Violation(f"Secret {secret} is partial: it mixes two generations of {source}")
        return held
