"""The file that a second terminal sources to work with the kept demo."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import yaml

from demo import vault_command
from demo.sandbox import NAMESPACE, Sandbox
from tests.support.controller import binary
from tests.support.process import program

_SCRIPT = Path(__file__).with_name("terminal.sh")


@contextmanager
def offer_terminal(sandbox: Sandbox, path: Path) -> Iterator[None]:
    """`path` exists while the `with` block lasts."""
    sandbox.azure.add_hosts(vault_command.HOST)
    sandbox.azure.services[vault_command.HOST] = partial(vault_command.serve, sandbox.vault)
    exports = "\n".join(f"export {name}={shlex.quote(value)}" for name, value in _variables(sandbox).items())
    text = _SCRIPT.read_text().replace("# EXPORTS", exports)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_text(text)
        yield
    finally:
        # A demo that started later may have taken the path over.
        if path.is_file() and path.read_text() == text:
            path.unlink()


def _variables(sandbox: Sandbox) -> dict[str, str]:
    config = yaml.safe_load(sandbox.cluster.kubeconfig.read_text())
    context = config["contexts"][0]["context"] | {"namespace": NAMESPACE}
    config |= {"contexts": [{"name": "kvsync-demo", "context": context}], "current-context": "kvsync-demo"}
    kubeconfig = sandbox.directory / "kubeconfig"
    kubeconfig.touch(mode=0o600)
    kubeconfig.write_text(yaml.safe_dump(config))
    scratch = sandbox.directory / "scratch"
    scratch.mkdir()
    return sandbox.azure_variables | {
        "AZURE_CONFIG_DIR": str(sandbox.directory / "az"),  # Hides the user's login from `az`.
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(sandbox.directory / "kubectl-cache"),
        # Once the kubeconfig is gone, Kubernetes' clients use this in place of localhost:8080.
        "KUBERNETES_MASTER": config["clusters"][0]["cluster"]["server"],
        "DEMO_DIR": str(scratch),
        "DEMO_KUBECONFIG": str(kubeconfig),
        "DEMO_KUBECTL": program("kubectl"),
        "DEMO_KVSYNC": str(binary()),
        "DEMO_PROXY": sandbox.azure.proxy_url,
        "DEMO_VAULT_URL": f"https://{vault_command.HOST}/",
        "DEMO_LOG": str(sandbox.controller.directory / "run-0.log"),
        "DEMO_METRICS": f"http://127.0.0.1:{sandbox.controller.port}/metrics",
    }
