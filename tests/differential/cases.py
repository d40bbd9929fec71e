"""The ExternalSecrets, the objects that they need, and what became of them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.differential import stock
from tests.support import external, manifests, peers
from tests.support.kube import Json, Kube
from tests.support.team import condition
from tests.support.vault import Vault
from tests.support.wait import wait_for

_HERE = Path(__file__).parent
# The operator's Secrets, for the tests that run without it.
RECORDED = _HERE / "recorded.json"


@dataclass(frozen=True)
class Case:
    spec: Json
    refused: str = ""
    fails: bool = False
    random: bool = False
    salted: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    ready: Json
    secret: Json | None

    def content(self) -> Json | None:
        """All that a user of the Secret can tell, less each program's own marks."""
        if self.secret is None:
            return None
        metadata = self.secret["metadata"]
        content = {name: self.secret.get(name) for name in ("type", "immutable")}
        content["data"] = {
            key: value.decode(errors="backslashreplace")
            for key, value in manifests.decode(self.secret).items()
        }
        content["owners"] = [each["kind"] for each in metadata.get("ownerReferences", [])]
        for section in ("labels", "annotations"):
            content[section] = {
                name: value
                for name, value in metadata.get(section, {}).items()
                if not name.startswith(("kvsync.io/", "reconcile.external-secrets.io/"))
            }
        return {name: value for name, value in content.items() if value}


def load() -> dict[str, Case]:
    cases = {}
    fetched = [peers.remote(key, name) for key, name in stock.TEMPLATE_KEYS.items()]
    for file, prefix in (("values.yaml", ""), ("templates.yaml", "template-")):
        for name, given in yaml.safe_load((_HERE / file).read_text()).items():
            notes = {
                each: given.pop(each) for each in ("refused", "fails", "random", "salted") if each in given
            }
            spec = {"data": fetched, "target": {"template": given}} if prefix else given
            cases[prefix + name] = Case({"secretStoreRef": {"name": "shop"}} | spec, **notes)
    return cases


def prepare(kube: Kube, vault: Vault, namespace: str) -> None:
    """Creates the namespace, its templates and the stores."""
    identity = vault.tenant.new_identity()
    vault.grant(identity)
    kube.apply(manifests.namespace(namespace))
    for each in (
        *stock.template_objects(),
        external.credential(identity),
        external.store(vault),
        external.store(vault, "ClusterSecretStore", "shared", namespace=namespace),
        external.store(vault, "ClusterSecretStore", "referent"),
    ):
        kube.apply(each, namespace)


def declare(kube: Kube, namespace: str, cases: dict[str, Case]) -> None:
    for name, case in cases.items():
        kube.create(peers.manifest("external-secrets.io/v1", "ExternalSecret", name, case.spec), namespace)


def outcomes(kube: Kube, namespace: str) -> dict[str, Outcome]:
    """Waits until each ExternalSecret has a status."""

    def conditions() -> dict[str, Json]:
        found = {
            each["metadata"]["name"]: condition(each) for each in kube.list_all("ExternalSecret", namespace)
        }
        assert all(found.values()), [name for name, ready in found.items() if not ready]
        return found

    found = wait_for(conditions, "every status", timeout=180, pause=1)
    secrets = {each["metadata"]["name"]: each for each in kube.list_all("Secret", namespace)}
    return {name: Outcome(ready, secrets.get(name)) for name, ready in found.items()}


def judge(case: Case, theirs: Json | None, ours: Outcome) -> str:
    """One of the verdicts that `__main__` counts, given the content of the operator's Secret."""
    content = ours.content()
    if (theirs is None) != case.fails or ours.ready["status"] != str(content is not None):
        return "differs"
    if content is None:
        named = case.refused and case.refused in ours.ready["message"]
        return "fails in both" if case.fails else "refused by name" if named else "differs"

    def unsalted(whole: Json | None) -> Json | None:
        return whole and whole | {"data": {k: k in case.salted or v for k, v in whole["data"].items()}}

    if case.refused or unsalted(content) != unsalted(theirs):
        return "differs"
    return "same but for salts" if case.salted else "same"


def record(cases: dict[str, Case], theirs: dict[str, Outcome]) -> None:
    lines = [
        f"{json.dumps(name)}: {json.dumps(theirs[name].content(), ensure_ascii=False, sort_keys=True)}"
        for name, case in cases.items()
        if not case.random and not case.refused
    ]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
