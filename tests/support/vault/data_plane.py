"""Key Vault's REST interface, shaped after recordings of the real service."""

import os
import re
import time
from collections import defaultdict, deque
from email.utils import formatdate
from functools import lru_cache

from tests.support.vault.changes import change
from tests.support.vault.entra import Entra
from tests.support.vault.faults import forbidden_reply, throttled_reply
from tests.support.vault.identities import Token
from tests.support.vault.jwt import from_base64url, to_base64url
from tests.support.vault.messages import Json, Reply, Request, json_reply, vault_error
from tests.support.vault.store import Vault, Version

_ROUTE = re.compile(r"/(secrets|keys|certificates)(?:/([0-9a-z-]{1,127})(?:/([0-9a-z]+))?)?/?")
_API_VERSION = re.compile(r"7\.[0-6]|20\d\d-\d\d-\d\d")
_NOUNS = {"secrets": "Secret", "keys": "Key", "certificates": "Certificate"}
_PAGE_SIZE = 25
_WINDOW_SECONDS = 10


@lru_cache(maxsize=1)
def _common_headers(second: int) -> dict[str, str]:
    return {
        "Cache-Control": "no-cache",
        "Pragma": "no-cache",
        "Expires": "-1",
        "x-ms-keyvault-region": "local",
        "x-ms-keyvault-network-info": "conn_type=Ipv4;addr=127.0.0.1;act_addr_fam=InterNetwork;",
        "X-Content-Type-Options": "nosniff",
        "Strict-Transport-Security": "max-age=31536000;includeSubDomains",
        "Date": formatdate(second, usegmt=True),
    }


def _challenge(vault: Vault, message: str) -> Reply:
    reply = vault_error(401, "Unauthorized", message)
    # The real challenge names this old host, not the authority that clients are configured with.
    authority = f"https://login.windows.net/{vault.tenant.id}"
    resource = vault.tenant.cloud.resource
    reply.headers["WWW-Authenticate"] = f'Bearer authorization="{authority}", resource="{resource}"'
    return reply


def _metadata(version: Version) -> Json:
    attributes: Json = {"enabled": version.enabled}
    if version.not_before is not None:
        attributes["nbf"] = version.not_before
    if version.expires is not None:
        attributes["exp"] = version.expires
    attributes |= {"created": version.created, "updated": version.updated or version.created}
    attributes |= {"recoveryLevel": "Recoverable+Purgeable", "recoverableDays": 90}
    return {**version.summary, "attributes": attributes} | ({"tags": version.tags} if version.tags else {})


def _get(vault: Vault, collection: str, name: str, version_id: str, stale: bool) -> Reply:
    versions = vault.objects[collection].get(name, [])
    if version_id:
        versions = [each for each in versions if each.id == version_id]
    noun = _NOUNS[collection]
    if not versions:
        message = f"A {noun.lower()} with (name/id) {name} was not found in this key vault."
        return vault_error(404, f"{noun}NotFound", message)
    version = versions[-2] if stale and len(versions) > 1 else versions[-1]
    if not version.enabled and collection == "secrets":
        return vault_error(403, "Forbidden", "A disabled secret cannot be read.", "SecretDisabled")
    return _describe(vault, collection, version)


def _describe(vault: Vault, collection: str, version: Version) -> Reply:
    url = f"{vault.url}/{collection}/{version.name}/{version.id}"
    if collection == "keys":
        return json_reply(200, {"key": {"kid": url, **version.content["key"]}, **_metadata(version)})
    return json_reply(200, {**version.content, "id": url, **_metadata(version)})


def _list(vault: Vault, request: Request, collection: str, name: str) -> Reply:
    """A page of the collection, or of the versions of `name`."""
    objects = vault.objects[collection]
    try:
        size = int(request.query.get("maxresults", _PAGE_SIZE))
        step = int(from_base64url(request.query.get("$skiptoken", "MA")))
    except ValueError:
        size = step = -1
    if not 1 <= size <= _PAGE_SIZE or step < 0:
        return vault_error(400, "BadParameter", "maxresults or $skiptoken is not valid.")
    page, filled = divmod(step, 2) if vault.empty_pages else (step, 1)
    span = slice(page * size, (page + filled) * size)
    if name:
        versions = sorted(objects.get(name, []), key=lambda each: each.id)
        items, total = versions[span], len(versions)
    else:
        names = vault.names[collection]
        items, total = [found[-1] for each in names[span] if (found := objects.get(each))], len(names)
    id_member = "kid" if collection == "keys" else "id"
    value = [
        {id_member: f"{vault.url}/{collection}/{each.name}" + (f"/{each.id}" if name else "")}
        | _metadata(each)
        for each in items
    ]
    link = None
    if span.stop < total:
        skip = to_base64url(str(step + 1).encode())
        query = f"api-version={request.query['api-version']}&$skiptoken={skip}&maxresults={size}"
        link = f"{vault.url}:443{request.path}?{query}"
    return json_reply(200, {"value": value, "nextLink": link})


def _change(
    vault: Vault, request: Request, operation: str, collection: str, name: str, version: str
) -> Reply:
    """The reply is the object, as it is afterwards or, if it goes, as it was."""
    version = version if operation == "update" else ""
    found = [each for each in vault.versions(name, collection) if version in ("", each.id)]
    if operation != "set" and not found:
        return _get(vault, collection, name, version, False)
    spelled = request.path.split("/")[2]
    if refusal := change(vault, operation, collection, spelled, version, request.body):
        return refusal
    return _describe(
        vault, collection, (vault.versions(name, collection) if operation == "set" else found)[-1]
    )


def _operation(method: str, collection: str, name: str, version: str) -> str:
    """Empty for a call that the service lacks."""
    if method == "GET":
        return "versions" if version == "versions" else "get" if name else "list"
    adds = (method, version) == (("POST", "import") if collection == "certificates" else ("PUT", ""))
    return "" if not name else "set" if adds else {"PATCH": "update", "DELETE": "delete"}.get(method, "")


class DataPlane:
    def __init__(self, entra: Entra):
        self._entra = entra
        self._admitted: defaultdict[tuple[Vault, bool], deque[float]] = defaultdict(deque)

    def serve(self, vault: Vault, request: Request) -> Reply:
        route = _ROUTE.fullmatch(request.path.lower())
        collection, name, version = route.groups("") if route else ("", "", "")
        operation = _operation(request.method, collection, name, version)
        token = self._entra.token(request.headers.get("authorization", "").removeprefix("Bearer "))

        def true_reply(stale: bool) -> Reply:
            if refusal := self._refusal(vault, request, token):
                return refusal
            if not route:
                return vault_error(400, "BadParameter", "The request URI contains an invalid name.")
            if not operation:
                return vault_error(405, "MethodNotAllowed", "The path does not take this method.")
            if not token or not _permitted(vault, token, operation, name):
                return forbidden_reply("ForbiddenByRbac")
            if operation == "get":
                return _get(vault, collection, name, version, stale)
            if operation in ("list", "versions"):
                return _list(vault, request, collection, name)
            if operation == "set" and not self._within_limit(vault, writing=True):
                return throttled_reply(None)
            return _change(vault, request, operation, collection, name, version)

        reply = vault.faults.apply(operation, name, true_reply)
        reply.delay += vault.latency
        reply.headers |= _common_headers(int(time.time()))
        reply.headers["x-ms-request-id"] = os.urandom(16).hex()
        vault.requests.record(
            token.identity.client_id if token else "", operation, collection, name, reply.status
        )
        return reply

    def _refusal(self, vault: Vault, request: Request, token: Token | None) -> Reply | None:
        if "authorization" not in request.headers:
            return _challenge(vault, "AKV10000: Request is missing a Bearer or PoP token.")
        if token is None or token.expires <= time.time():
            return _challenge(vault, "The token is not valid, or has expired.")
        if token.resource != vault.tenant.cloud.resource:
            return _challenge(vault, "AKV10022: Invalid audience.")
        if token.identity.tenant is not vault.tenant:
            return _challenge(vault, "AKV10032: Invalid issuer.")
        if vault.private_since is not None and request.connected_at < vault.private_since:
            return forbidden_reply("ForbiddenByConnection")
        if not self._within_limit(vault):
            return throttled_reply(None)
        if not _API_VERSION.fullmatch(request.query.get("api-version", "")):
            return vault_error(400, "BadParameter", "api-version must be specified.")
        return None

    def _within_limit(self, vault: Vault, *, writing: bool = False) -> bool:
        now, admitted = time.monotonic(), self._admitted[vault, writing]
        while admitted and admitted[0] <= now - _WINDOW_SECONDS:
            admitted.popleft()
        if len(admitted) >= (vault.write_limit if writing else vault.request_limit):
            return False
        admitted.append(now)
        return True


def _permitted(vault: Vault, token: Token, operation: str, name: str) -> bool:
    permission = vault.permissions.get(token.identity)
    if permission is None:
        return False
    if operation in ("list", "versions"):
        return permission.list
    return (permission.get if operation == "get" else permission.write) and (
        permission.names is None or name in permission.names
    )
