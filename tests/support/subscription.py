"""A stand-in for an Azure subscription, as `az` shows it to scripts/smoke-azure."""

import itertools
import shutil
from pathlib import Path

from tests.support.cluster import ISSUER
from tests.support.vault import LocalAzure, Vault


class Subscription:
    """Its one AKS cluster is that of `kubeconfig`. The command `failing`, such as "acr create", fails."""

    def __init__(self, azure: LocalAzure, kubeconfig: Path, failing: str = ""):
        self._azure = azure
        self._kubeconfig = kubeconfig
        self._failing = failing
        self._tenant = azure.new_tenant()
        self._identity = self._tenant.new_identity()
        self.commands: list[str] = []
        self.groups: set[str] = set()
        self.vaults: dict[str, Vault] = {}  # Those that are deleted but not purged, too.

    def az(self, arguments: list[str], variables: dict[str, str]) -> str:
        command = " ".join(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
        flags = dict(itertools.pairwise(arguments))
        self.commands.append(command)
        assert command != self._failing, "Azure says no"
        assert "-g" not in flags or flags["-g"] in self.groups, "no such resource group"
        name, query = flags.get("-n", ""), flags.get("--query", "")
        match command, query:
            case "account show", "[id, name]":
                return "0000\nTests\n"
            case ("ad signed-in-user show", "id") | ("acr login", "accessToken"):
                return "test\n"
            case "group exists", "":
                return f"{str(name in self.groups).lower()}\n"
            case "group create", "":
                self.groups.add(name)
            case "group delete", "":
                assert flags["--subscription"] == "0000"
                self.groups.remove(name)
            case "acr create" | "aks create" | "aks update" | "identity create", "":
                pass
            case "aks get-credentials", "":
                shutil.copy(self._kubeconfig, variables["KUBECONFIG"])
            case "aks show", "oidcIssuerProfile.issuerUrl":
                return ISSUER
            case "identity show", _:
                return {
                    "principalId": "principal",
                    "clientId": self._identity.client_id,
                    "tenantId": self._tenant.id,
                }[query]
            case "identity federated-credential create", "":
                self._identity.federate(flags["--issuer"], flags["--subject"], flags["--audiences"])
            case "keyvault create", "id":
                self.vaults[name] = self._azure.new_vault(name, self._tenant)
                return name
            case "keyvault show", "id":
                return self.vaults[name].name
            case "keyvault purge", "":
                del self.vaults[name]
            case "keyvault secret set", "":
                self.vaults[flags["--vault-name"]].set_secret(name, flags["--value"])
            case "role assignment create", "":
                if (flags["--assignee-object-id"], flags["--role"]) == (
                    "principal",
                    "Key Vault Secrets User",
                ):
                    self.vaults[flags["--scope"]].grant(self._identity)
            case _:
                raise NotImplementedError(arguments)
        return ""
