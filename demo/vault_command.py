"""`demo-vault`, the stand-in for `az keyvault secret`. The shell posts its arguments here."""

import re

from tests.support.vault import Vault
from tests.support.vault.messages import Reply, Request

HOST = "demo-vault.test"

_USAGE = """\
demo-vault stands in for `az keyvault secret`, and changes only the demo's vault.

  demo-vault set NAME VALUE            adds a version, and prints its id
  demo-vault disable NAME [VERSION]    disables a version, by default the latest
  demo-vault enable NAME [VERSION]     enables it again
  demo-vault list                      lists each secret's versions, oldest first"""


class UsageError(Exception):
    pass


def serve(vault: Vault, request: Request) -> Reply:
    """The body holds the arguments, each followed by a NUL."""
    try:
        status, text = 200, _run(vault, request.body.decode().split("\0")[:-1])
    except UnicodeDecodeError:
        status, text = 400, "demo-vault: a vault holds UTF-8 text; store binary data as base64"
    except UsageError as error:
        status, text = 400, str(error)
    return Reply(status, text.encode())


def _run(vault: Vault, arguments: list[str]) -> str:
    match arguments:
        case ["set", name, value]:
            if not re.fullmatch(r"[0-9A-Za-z][0-9A-Za-z-]{0,126}", name):
                raise UsageError(
                    f"demo-vault: {name!r} is not a name of up to 127 letters, digits and dashes"
                )
            return vault.set_secret(name, value)
        case ["disable" | "enable" as verb, name]:
            return _switch(vault, verb, name, None)
        case ["disable" | "enable" as verb, name, version]:
            return _switch(vault, verb, name, version)
        case ["list"]:
            return _list(vault)
        case ["help" | "--help" | "-h"]:
            return _USAGE
    raise UsageError(_USAGE)


def _switch(vault: Vault, verb: str, name: str, version: str | None) -> str:
    found = [each.id for each in vault.versions(name) if version in (None, each.id)]
    if not found:
        raise UsageError("demo-vault: there is no such secret or version; see `demo-vault list`")
    vault.update(name, version=found[-1], enabled=verb == "enable")
    return f"{name} {found[-1]} is {verb}d"


def _list(vault: Vault) -> str:
    rows = [("NAME", "VERSION", "ENABLED")]
    for name in vault.names["secrets"]:
        rows += [(name, each.id, str(each.enabled).lower()) for each in vault.versions(name)]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:<{width}}   {version:<32}   {enabled}" for name, version, enabled in rows)
