"""Ways for a vault, a tenant or the metadata service to misbehave: `vault.faults.add(faults.down())`."""

import copy
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Self

from tests.support.vault.messages import Reply, vault_error


@dataclass(frozen=True)
class Fault:
    reply: Callable[[], Reply] | None = None  # Given in place of the true reply.
    delay: float = 0
    hang: bool = False
    truncate: bool = False
    stale: bool = False
    down: bool = False
    lose: bool = False


def down() -> Fault:
    """Resets connections, and makes the proxy refuse new ones."""
    return Fault(lambda: Reply(0), down=True)


def reset() -> Fault:
    """Resets the connection before the request is carried out."""
    return answer(Reply(0))


def lost_reply() -> Fault:
    """Resets the connection after the request has been carried out."""
    return Fault(lose=True)


def hang() -> Fault:
    """Holds each reply until the fault is lifted."""
    return Fault(hang=True)


def slow(seconds: float) -> Fault:
    return Fault(delay=seconds)


def truncated() -> Fault:
    """Closes the connection half-way through the body."""
    return Fault(truncate=True)


def stale() -> Fault:
    """Answers with the version before the latest, as a lagging replica would."""
    return Fault(stale=True)


def answer(reply: Reply) -> Fault:
    return Fault(lambda: copy.deepcopy(reply))


def garbage(body: bytes = b"<html><body>Sign in to the guest network</body></html>") -> Fault:
    return answer(Reply(200, body, {"Content-Type": "text/html"}))


def redirect(location: str) -> Fault:
    return answer(Reply(307, headers={"Location": location}))


def server_error(status: int = 503) -> Fault:
    return answer(vault_error(status, "InternalError", "The service could not answer."))


def throttled(retry_after: int | None = 1) -> Fault:
    return Fault(lambda: throttled_reply(retry_after))


def forbidden(inner_code: str = "ForbiddenByRbac") -> Fault:
    """Also AccessDenied, ForbiddenByFirewall, ForbiddenByConnection and ForbiddenByNsp."""
    return Fault(lambda: forbidden_reply(inner_code))


def throttled_reply(retry_after: int | None) -> Reply:
    reply = vault_error(429, "Throttled", "Too many requests. Reason: VaultRequestTypeLimitReached")
    if retry_after is not None:
        reply.headers["Retry-After"] = str(retry_after)
    return reply


def forbidden_reply(inner_code: str) -> Reply:
    # Like the real ones, the message spans lines and differs each time.
    message = f"The caller may not do this.\r\nRequest: {uuid.uuid4()}\r\n"
    return vault_error(403, "Forbidden", message, inner_code)


@dataclass
class Injection:
    """A fault in force. Lift it by hand, or use it in a `with`."""

    fault: Fault
    name: str | None
    operation: str | None
    remaining: int | None
    when: Callable[[], bool] | None = None
    hits: int = 0
    lifted: Future[None] = field(default_factory=Future)

    def lift(self) -> None:
        if not self.lifted.done():
            self.lifted.set_result(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.lift()

    def covers(self, operation: str, name: str) -> bool:
        live = self.remaining != 0 and not self.lifted.done()
        matches = live and self.operation in (None, operation) and self.name in (None, name)
        return matches and (self.when is None or self.when())


class Faults:
    def __init__(self) -> None:
        self._injections: list[Injection] = []

    def add(
        self,
        fault: Fault,
        *,
        name: str | None = None,
        operation: str | None = None,
        times: int | None = None,
        when: Callable[[], bool] | None = None,
    ) -> Injection:
        """Limited, if wanted, to one object, one operation (such as "get" or "set"), a number of requests, or
        those of them for which `when` returns true."""
        self._injections.append(Injection(fault, name and name.lower(), operation, times, when))
        return self._injections[-1]

    def clear(self) -> None:
        injections, self._injections = self._injections, []
        for injection in injections:
            injection.lift()

    @property
    def down(self) -> bool:
        return any(each.fault.down and each.covers("", "") for each in self._injections)

    def apply(self, operation: str, name: str, true_reply: Callable[[bool], Reply]) -> Reply:
        """The reply under the first fault that covers the request. `true_reply` is told whether to lag."""
        injection = next((each for each in self._injections if each.covers(operation, name)), None)
        if injection is None:
            return true_reply(False)
        fault = injection.fault
        reply = fault.reply() if fault.reply else true_reply(fault.stale)
        if fault.lose:
            reply = Reply(0)
        reply.delay, reply.truncated = fault.delay, fault.truncate
        reply.held_until = injection.lifted if fault.hang else None
        injection.hits += 1
        if injection.remaining:
            injection.remaining -= 1
        return reply
