"""How the commands that a person runs reach the API server."""

import json
import os
import pty
import subprocess

import pytest

from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.controller import binary
from tests.support.process import clean_environment, free_ports

# Each command, with what it says once the API server has let it in.
COMMANDS = {
    "explain": (["explain", "kvs/absent"], "there is no KeyVaultSecret absent"),
    "check-uninstall": (["check-uninstall", "--driver", "absent.example"], "No pod mounts"),
}
PROMPT = "To sign in, enter the code ABC123"


@pytest.fixture
def with_plugin(kube, tmp_path):
    """Gives an environment whose kubeconfig's plugin runs a script, and then signs in as an administrator."""
    name = manifests.unique("person")
    kube.apply(manifests.service_account(name), "default")
    binding = ["clusterrolebinding", name, "--clusterrole=cluster-admin", f"--serviceaccount=default:{name}"]
    kube.run("kubectl", "create", *binding)
    version = "client.authentication.k8s.io/v1"
    status = {"token": kube.account_token("default", name)}
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})

    def make(script, mode):
        plugin = {
            "apiVersion": version,
            "command": "sh",
            "args": ["-c", f'{script} && echo "$0"', credential],
            "interactiveMode": mode,
        }
        config = kube.write_kubeconfig(tmp_path / "config", {"exec": plugin})
        return clean_environment() | {"KUBECONFIG": str(config)}

    yield make
    kube.delete("ClusterRoleBinding", name)


@pytest.mark.parametrize(("arguments", "answer"), COMMANDS.values(), ids=COMMANDS)
def test_a_plugins_prompt_is_shown_while_the_plugin_waits(with_plugin, tmp_path, arguments, answer):
    os.mkfifo(browser := tmp_path / "browser")
    env = with_plugin(f"echo '{PROMPT}' >&2 && timeout 20 cat {browser}", "IfAvailable")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    with subprocess.Popen([binary(), *arguments], env=env, text=True, **pipes) as command:
        assert command.stdout.readline() == PROMPT + "\n"
        browser.write_text("")

        assert answer in command.stdout.read()


def test_a_plugin_can_read_from_the_terminal(with_plugin):
    script = """echo "$KUBERNETES_EXEC_INFO" >&2 && read -r code && [ "$code" = ABC123 ]"""
    arguments, answer = COMMANDS["explain"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"ABC123\n")
    try:
        done = subprocess.run(
            [binary(), *arguments],
            env=with_plugin(script, "Always"),
            stdin=terminal,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)

    assert '"interactive":true' in done.stderr
    assert answer in done.stderr


@pytest.mark.parametrize(("arguments", "answer"), COMMANDS.values(), ids=COMMANDS)
def test_a_loopback_api_server_is_reached_without_the_proxy(kube, arguments, answer):
    env = {"KUBECONFIG": str(kube.kubeconfig), "HTTPS_PROXY": f"http://127.0.0.1:{free_ports(1)[0]}"}

    done = kvsync(*arguments, env=env)

    assert answer in done.stdout + done.stderr
