"""The demo's story: sync a secret, rotate it, stop a bad value, and roll back."""

from demo.sandbox import MANIFEST, NAMESPACE, Sandbox
from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.kube import Json
from tests.support.team import condition
from tests.support.wait import wait_for

_RESOURCE = "shop-env"


class Tour:
    """Prints each step, and under it what the cluster then holds."""

    def __init__(self, sandbox: Sandbox):
        self._sandbox = sandbox

    def run(self) -> None:
        print('1. Store "correct-horse" in the vault, and apply demo/shop.yaml')
        version = self._store("correct-horse")
        self._sandbox.kube.run("kubectl", "apply", "-n", NAMESPACE, "-f", MANIFEST)
        self._show_when("Synced", version)

        print('2. Rotate it to "battery-staple"')
        good = self._store("battery-staple")
        self._show_when("Synced", good)

        print('3. Store "oops", which is too short')
        self._store("oops")
        print(f"   {self._show_when('CheckFailed', good)}")

        print('4. Store "wrong-password", which passes the check')
        self._show_when("Synced", self._store("wrong-password"))

        print(f"5. Run `kvsync rollback kvs/{_RESOURCE}`")
        env = self._sandbox.azure_variables | {"KUBECONFIG": str(self._sandbox.cluster.kubeconfig)}
        done = kvsync("rollback", f"kvs/{_RESOURCE}", "-n", NAMESPACE, env=env)
        if done.returncode != 0:
            raise RuntimeError(f"the rollback failed:\n{done.stdout}{done.stderr}")
        self._show_when("RolledBack", good)

    def _store(self, value: str) -> str:
        return self._sandbox.vault.set_secret("db-password", value)

    def _show_when(self, reason: str, version: str) -> str:
        """Waits for a status with that reason and delivered version, and returns its message."""
        kube = self._sandbox.kube

        def reached() -> Json:
            resource = kube.get("KeyVaultSecret", _RESOURCE, NAMESPACE)
            ready = condition(resource)
            assert ready.get("reason") == reason, ready
            assert resource["status"]["objects"][0]["version"] == version, resource["status"]
            return ready

        ready = wait_for(reached, f"{_RESOURCE} to be {reason}")
        value = manifests.decode(kube.get("Secret", _RESOURCE, NAMESPACE))["DB_PASSWORD"].decode()
        print(f"   {ready['reason']:<13}Secret {_RESOURCE} has DB_PASSWORD={value}")
        return str(ready["message"])
