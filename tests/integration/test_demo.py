"""`python -m demo`, as `make demo` runs it, and docs/tutorial.md."""

import os
import re
import select
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.kube import write_kubeconfig
from tests.support.process import ROOT, clean_environment
from tests.support.wait import wait_for


@contextmanager
def demo(directory, *args):
    """Runs the demo, and afterwards checks that it left no file and no process behind."""
    with subprocess.Popen(
        [sys.executable, "-m", "demo", *args],
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(directory)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert list(directory.iterdir()) == []


def read_until(process, text):
    output = ""
    for line in process.stdout:
        output += line
        if text in line:
            return output
    raise AssertionError(f"it ended before {text!r}:\n{output}")


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


@contextmanager
def terminal(env):
    """One bash, as a function that runs commands in it and returns all that they print."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["bash"], cwd=ROOT, env=env, text=True, **pipes) as shell:

        def run(commands):
            print(commands, r"printf '\0\n'", sep="\n", file=shell.stdin, flush=True)
            return read_until(shell, "\0").removesuffix("\0\n")

        yield run


def readers_environment(home, address):
    """As if `address` were the reader's cluster, proxy and metadata service, and they were signed in."""
    url = "http://{}:{}".format(*address)
    (home / ".kube").mkdir()
    return clean_environment() | {
        "HOME": str(home),
        "KUBECONFIG": str(write_kubeconfig(home / ".kube/config", {"server": url}, {})),
        "KUBERNETES_MASTER": url,
        "KUBERNETES_SERVICE_HOST": address[0],
        "KUBERNETES_SERVICE_PORT": str(address[1]),
        "https_proxy": url,
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": url,
        "AZURE_CLIENT_SECRET": "the reader's own",
    }


class Generalizer:
    """Drops what differs between runs. Ids are numbered as they appear, so they must still correspond."""

    def __init__(self):
        self._ids = {}

    def __call__(self, output):
        output = re.sub(r"\b[0-9a-f]{15,32}\b", self._number, output)
        output = re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME", output)
        output = re.sub(r" (\d+[ms])+$", " AGE", output, flags=re.MULTILINE)
        return [" ".join(line.split()) for line in output.splitlines()]

    def _number(self, found):
        return self._ids.setdefault(found[0], f"ID{len(self._ids)}")


def test_demo_syncs_rotates_stops_a_bad_value_and_rolls_back(tmp_path):
    with demo(tmp_path) as process:
        output = process.stdout.read()
        assert process.wait() == 0, output

    assert re.findall(r"(\w+) +Secret shop-env has DB_PASSWORD=(.*)", output) == [
        ("Synced", "correct-horse"),
        ("Synced", "battery-staple"),
        ("CheckFailed", "battery-staple"),
        ("Synced", "wrong-password"),
        ("RolledBack", "battery-staple"),
    ]
    assert re.search(r"\$ make demo\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1] in output


def test_the_tutorial_gives_its_output_and_its_terminal_reaches_only_the_demo(tmp_path, tmp_path_factory):
    page = (ROOT / "docs/tutorial.md").read_text()
    steps = re.findall(r"^```sh\n([^`]*)```\n\n```text\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert len(steps) == page.count("```sh") > 0, "each block of commands must be followed by its output"
    home = tmp_path_factory.mktemp("home")
    env_file = home / "demo.env"
    printed, shown = Generalizer(), Generalizer()

    with (
        socket.create_server(("127.0.0.1", 0)) as readers_own,
        demo(tmp_path, "--keep", "--env-file", env_file) as process,
        terminal(readers_environment(home, readers_own.getsockname())) as run,
    ):
        read_until(process, "Ctrl-C")
        started = children(process)

        for commands, output in steps:
            got = run(commands.replace("build/demo.env", shlex.quote(str(env_file))))
            assert printed(got) == shown(output), commands

        # The first step of the guide to leaving the operator.
        kinds = "ss,css,es,ces,pushsecrets,clusterpushsecrets"
        assert "billing is valid" in run(f"kubectl get {kinds} -A -o yaml | kvsync validate -f -")
        first = run("demo-vault set other one").strip()
        second = run("demo-vault set other two").strip()
        run(f"demo-vault disable other {first}")
        listed = run("demo-vault list | grep ^other").split()
        assert listed == ["other", first, "false", "other", second, "true"]
        for wrong in ("", "set a/b value", r"set a $'\xff'", "disable absent", "enable other 0"):
            assert run(f"demo-vault {wrong} 2>/dev/null; echo $?") == "1\n", wrong
        assert '"msg"' in run('cat "$DEMO_LOG"')
        assert "kvsync_leader 1" in run('curl --silent "$DEMO_METRICS"')
        assert run("type -t az") == "function\n"
        # As direnv might.
        assert "shop-env" in run("KUBECONFIG=~/.kube/config kubectl get kvs")

        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

        for command in ("kubectl get secrets", "kvsync history kvs/shop-env", "demo-vault list"):
            assert "The demo has stopped" in run(command)
        # Programs that the shell does not wrap inherit nothing that leads there either.
        inherited = run("env")
        assert f":{readers_own.getsockname()[1]}\n" not in inherited
        assert not re.search(r"^(KUBERNETES_SERVICE_|AZURE_CLIENT_SECRET)", inherited, re.MULTILINE)
        assert select.select([readers_own], [], [], 0)[0] == [], "something connected to the reader's own"

    assert not env_file.exists()
    assert len(started) == 4
    assert not any(Path(f"/proc/{pid}").exists() for pid in started)


def test_demo_interrupted_while_starting_cleans_up(tmp_path):
    with demo(tmp_path) as process:
        started = wait_for(
            lambda: len(children(process)) == 2 and children(process), "etcd and the API server"
        )

        process.send_signal(signal.SIGINT)

        assert "Traceback" not in process.stdout.read()
        assert process.wait(60) == 130
    # A child that was being spawned ends by its death signal, and is listed until init reaps it.
    wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in started), "its children to end")
