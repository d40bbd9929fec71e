"""`python -m demo`, as `make demo` runs it."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.process import ROOT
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
    raise AssertionError(f"the demo ended before {text!r}:\n{output}")


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_demo_syncs_rotates_shows_the_results_and_stops(tmp_path):
    with demo(tmp_path) as process:
        output = process.stdout.read()
        assert process.wait() == 0, output

    assert output.index("DB_PASSWORD=correct-horse") < output.index("DB_PASSWORD=battery-staple")
    assert output.index("fails the check minLength: 10") < output.rindex("DB_PASSWORD=battery-staple")
    assert "DB_PASSWORD=oops" not in output
    for shown in ("TRIGGER", "kind: Secret", "reason: Synced", "kvsync_sync_duration_seconds_count"):
        assert shown in output


def test_kept_demo_prints_commands_that_work_and_stops_on_ctrl_c(tmp_path):
    with demo(tmp_path, "--keep") as process:
        read_until(process, "Still running")
        commands = [line.strip() for line in read_until(process, "Ctrl-C").splitlines()]
        started = children(process)

        def shell(word):
            script = f"{commands[0]}; {next(line for line in commands if word in line)}"
            env = os.environ | {"KUBECACHEDIR": str(tmp_path.with_name("kubectl-cache"))}
            return subprocess.run(["sh", "-ec", script], env=env, capture_output=True, check=True).stdout

        assert b"Synced" in shell("get keyvaultsecrets")
        shell("PUT")
        wait_for(lambda: shell("base64 -d") == b"a new value")

        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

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
